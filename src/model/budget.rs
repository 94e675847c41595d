//! The daily budget.

use super::Lane;
use crate::protocol::Spend;
use crate::settings::Model;

/// Background work stops here, which leaves the rest for what a person asks for.
const BACKGROUND_SHARE: f64 = 0.9;
/// The instruction, and what the CLI adds.
const SUMMARY_OVERHEAD_TOKENS: usize = 1200;
const SUMMARY_OUTPUT_TOKENS: usize = 500;
/// As Claude Code 2.1.358 prices Haiku.
const USD_PER_INPUT_TOKEN: f64 = 0.10 / 1e6;
const USD_PER_OUTPUT_TOKEN: f64 = 0.50 / 1e6;

#[derive(Default)]
pub struct Budget {
    pub day: String,
    pub spent: Spend,
}

impl Budget {
    pub fn limits(model: &Model) -> Spend {
        Spend { calls: model.daily_calls, tokens: model.daily_tokens, usd: model.daily_usd.0 }
    }

    /// The setting whose limit forbids another call in `lane`, if one does.
    pub fn exhausted(&self, lane: Lane, model: &Model) -> Option<&'static str> {
        let share = if lane == Lane::Background { BACKGROUND_SHARE } else { 1.0 };
        let uses = [
            ("model.daily_calls", self.spent.calls as f64, model.daily_calls as f64),
            ("model.daily_tokens", self.spent.tokens as f64, model.daily_tokens as f64),
            ("model.daily_usd", self.spent.usd, model.daily_usd.0),
        ];
        uses.into_iter()
            .find(|(_, used, limit)| *used >= limit * share)
            .map(|(setting, ..)| setting)
    }

    /// Roughly, at Haiku's list price, for `count` turns with `chars` of material in all.
    pub fn estimate_summaries(count: usize, chars: usize) -> Spend {
        let (input, output) =
            (count * SUMMARY_OVERHEAD_TOKENS + chars / 4, count * SUMMARY_OUTPUT_TOKENS);
        Spend {
            calls: count as u64,
            tokens: (input + output) as u64,
            usd: input as f64 * USD_PER_INPUT_TOKEN + output as f64 * USD_PER_OUTPUT_TOKEN,
        }
    }

    pub fn add(&mut self, more: Spend) {
        self.spent.calls += more.calls;
        self.spent.tokens = self.spent.tokens.saturating_add(more.tokens);
        self.spent.usd += more.usd;
    }
}

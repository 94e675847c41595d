//! The daily budget.

use super::purposes::Lane;
use crate::protocol::Spend;
use crate::providers::backend::{About, CHARS_PER_TOKEN};
use crate::settings::Model;

/// Background work stops here, which leaves the rest for what a person asks for.
const BACKGROUND_SHARE: f64 = 0.9;
/// The instruction, and what the CLI adds.
const SUMMARY_OVERHEAD_TOKENS: usize = 1200;
const SUMMARY_OUTPUT_TOKENS: usize = 500;

#[derive(Default)]
pub struct Budget {
    /// The local day, as in `2026-03-07`.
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
        let is_spent = |used: f64, limit: f64| used >= limit * share;
        if is_spent(self.spent.calls as f64, model.daily_calls as f64) {
            Some("model.daily_calls")
        } else if is_spent(self.spent.tokens as f64, model.daily_tokens as f64) {
            Some("model.daily_tokens")
        } else if is_spent(self.spent.usd, model.daily_usd.0) {
            Some("model.daily_usd")
        } else {
            None
        }
    }

    /// What to tell the user, if some calls are not being made.
    pub fn problem(&self, model: &Model) -> Option<String> {
        let describe = |effect: &str, setting: &str| {
            format!("the daily budget {effect} until tomorrow; raise {setting} to go on")
        };
        if let Some(setting) = self.exhausted(Lane::Interactive, model) {
            return Some(describe("is spent, so no calls are made", setting));
        }
        let setting = self.exhausted(Lane::Background, model)?;
        Some(describe("is 90% spent, so background calls are not made", setting))
    }

    /// Roughly, at the default model's list price, for `count` turns with `chars` of material in all.
    pub fn estimate_summaries(count: usize, chars: usize, prices: &About) -> Spend {
        let input = count * SUMMARY_OVERHEAD_TOKENS + chars / CHARS_PER_TOKEN;
        let output = count * SUMMARY_OUTPUT_TOKENS;
        Spend {
            calls: count as u64,
            tokens: (input + output) as u64,
            usd: input as f64 * prices.usd_per_input_token
                + output as f64 * prices.usd_per_output_token,
        }
    }

    pub fn add(&mut self, more: Spend) {
        self.spent.calls += more.calls;
        self.spent.tokens = self.spent.tokens.saturating_add(more.tokens);
        self.spent.usd += more.usd;
    }

    /// For a call that was counted, and then never started.
    pub fn refund_call(&mut self) {
        self.spent.calls = self.spent.calls.saturating_sub(1);
    }
}

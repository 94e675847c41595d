//! Decodes what Codex records of its tokens and its usage limits.

use jiff::Timestamp;

use super::records::EventMessage;
use crate::protocol::Tokens;
use crate::providers::shared::usage;
use crate::transcript::format::Output;
use crate::transcript::json::{Field, Fields};
use crate::transcript::{Kind, Request, Usage};

const USED_UP_PERCENT: f64 = 100.0;

/// An error does not say when its limit is lifted, but the count before it does.
#[derive(Default)]
pub struct Limits {
    resets_at: Option<Timestamp>,
}

impl Limits {
    /// Of two windows that are used up, the later one decides.
    pub fn note(&mut self, limits: Field<'_>) {
        if limits.exists() {
            self.resets_at = reset_of(limits.get("primary")).max(reset_of(limits.get("secondary")));
        }
    }

    pub fn push_error(&self, message: Field<'_>, code: Field<'_>, out: &mut Output) {
        let message = message.string().unwrap_or_default();
        if code.word() == "usage_limit_exceeded" {
            out.push(Kind::Request(Request::Limited { resets_at: self.resets_at }));
        } else {
            usage::note_limit_in(&message, out);
        }
        out.push(Kind::Error(message));
    }
}

fn reset_of(window: Field<'_>) -> Option<Timestamp> {
    if window.get("used_percent").parse::<f64>()? < USED_UP_PERCENT {
        return None;
    }
    Timestamp::from_second(window.get("resets_at").parse()?).ok()
}

/// A failed turn repeats the last call's count, so the total is taken and nothing is added up.
pub fn token_count(event: &EventMessage, out: &mut Output) {
    let info: Fields = event.info.object();
    push(
        Usage {
            context_tokens: info.get("last_token_usage").get("input_tokens").parse(),
            context_window: info.get("model_context_window").parse(),
            total: tokens_in(info.get("total_token_usage")),
            ..Usage::default()
        },
        out,
    );
}

/// This comes as soon as the model has answered, and the count only once its tools have run.
pub fn usage_record(record: &Fields, out: &mut Output) {
    push(
        Usage {
            model: record.get("model").string(),
            context_tokens: record.get("usage").get("input_tokens").parse(),
            total: tokens_in(record.get("thread_token_usage")),
            ..Usage::default()
        },
        out,
    );
}

pub fn tokens_in(counts: Field<'_>) -> Option<Tokens> {
    Some(Tokens {
        input: counts.get("input_tokens").parse()?,
        output: counts.get("output_tokens").parse()?,
    })
}

pub fn push(usage: Usage, out: &mut Output) {
    if usage != Usage::default() {
        out.push(Kind::Usage(usage));
    }
}

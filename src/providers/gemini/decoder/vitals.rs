//! Decodes a reply's model and tokens.

use super::records::Record;
use crate::protocol::Tokens;
use crate::providers::shared::usage::{self, CountedReplies};
use crate::transcript::format::Output;
use crate::transcript::json::Fields;
use crate::transcript::{Kind, Usage};

/// The CLI stores no window. These are the ones that it works with itself, by the start of the name.
const WINDOWS: [(&str, u64); 2] = [("gemini-", 1_048_576), ("gemma-4", 256_000)];

pub fn reply(message: &Record, replies: &mut CountedReplies, out: &mut Output) {
    if !message.tokens.exists() && !message.model.exists() {
        return;
    }
    let counts: Fields = message.tokens.object();
    let tokens = Tokens {
        input: usage::sum(&counts, &["input"]),
        output: usage::sum(&counts, &["output", "thoughts"]),
    };
    if let Some(added) = replies.count(message.id.word(), tokens) {
        let usage = Usage::of_reply(message.model.string(), tokens, added);
        out.push(Kind::Usage(Usage { context_window: window_of(message.model.word()), ..usage }));
    }
}

/// The stream names its model when a run starts. Its counts are of that run alone, so none is taken.
pub fn stream_start(init: &Record, out: &mut Output) {
    if let Some(model) = init.model.string() {
        let context_window = window_of(&model);
        out.push(Kind::Usage(Usage { model: Some(model), context_window, ..Usage::default() }));
    }
}

fn window_of(model: &str) -> Option<u64> {
    WINDOWS.iter().find(|(start, _)| model.starts_with(start)).map(|(_, window)| *window)
}

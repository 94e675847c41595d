//! Decodes what Claude Code records of its requests: their tokens, their retries and their limits.

use jiff::Timestamp;

use crate::protocol::Tokens;
use crate::providers::claude::records::{Message, Record};
use crate::providers::shared::usage::{self, CountedReplies};
use crate::transcript::format::Output;
use crate::transcript::json::Fields;
use crate::transcript::{Kind, Request, Usage};

const INPUT_COUNTS: [&str; 3] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

#[derive(Default)]
pub struct Requests {
    replies: CountedReplies,
    /// The digest of the request that has had no reply yet.
    unanswered: Option<String>,
    sent_at: Option<Timestamp>,
}

impl Requests {
    /// Each attempt is logged, so a retry is a request that is the same as the last.
    pub fn logged(&mut self, record: &Record, out: &mut Output) {
        let source = record.query_source.word();
        // The CLI's own side queries say nothing of the turn.
        if !(source.is_empty() || source == "sdk" || source.starts_with("repl_main_thread")) {
            return;
        }
        let digest = record.request_digest.string();
        let is_repeat = digest.is_some() && digest == self.unanswered;
        self.unanswered = digest;
        self.sent_at = out.at;
        out.push(Kind::Request(if is_repeat { Request::Repeated } else { Request::Sent }));
    }

    pub fn answered(&mut self, message: &Message, out: &mut Output) {
        self.unanswered = None;
        if !message.usage.exists() && !message.model.exists() {
            return;
        }
        let counts: Fields = message.usage.object();
        let tokens = Tokens {
            input: usage::sum(&counts, &INPUT_COUNTS),
            output: usage::sum(&counts, &["output_tokens"]),
        };
        if let Some(added) = self.replies.count(message.id.word(), tokens) {
            out.push(Kind::Usage(Usage::of_reply(message.model.string(), tokens, added)));
        }
    }

    /// The same request after an interrupt or a new prompt is the user's doing, and no retry. But a
    /// prompt may be written after its own request, which only their times show.
    pub fn note_user_record(&mut self, at: Option<Timestamp>) {
        if at > self.sent_at {
            self.unanswered = None;
        }
    }

    pub fn failed(&mut self, record: &Record, error: &str, out: &mut Output) {
        self.unanswered = None;
        if record.api_error.word() == "usage_limit_reached" {
            let seconds = record.quota_limits.get("resetsAt").parse();
            let resets_at = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
            out.push(Kind::Request(Request::Limited { resets_at }));
        } else {
            usage::note_limit_in(error, out);
        }
    }
}

pub fn compacted(record: &Record, out: &mut Output) {
    out.push(Kind::Usage(Usage::of_compaction(record.compaction.get("postTokens").parse())));
}

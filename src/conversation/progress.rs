//! How the newest turn is going, and what came of it.

use jiff::Timestamp;

use super::loops::Loops;
use crate::protocol::Tokens;
use crate::redact::Redacted;
use crate::transcript::{Kind, Request};

/// It starts afresh with each turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// The start of the agent's last text.
    pub reply: Option<Redacted>,
    /// The last error, until the model answers again.
    pub error: Option<Redacted>,
    pub is_retrying: bool,
    pub limit: Option<Limit>,
    pub loops: Loops,
    /// When a request last went out, or its tokens were counted.
    pub requested_at: Option<Timestamp>,
}

/// A usage limit that a request ran into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub resets_at: Option<Timestamp>,
}

impl Progress {
    /// Takes in what an event shows of the requests to the model.
    pub fn follow_requests(&mut self, kind: &Kind, at: Timestamp) {
        match kind {
            Kind::Request(Request::Sent) => {
                self.requested_at = Some(at);
                self.is_retrying = false;
            }
            Kind::Request(Request::Repeated) | Kind::Retry(_) => {
                self.requested_at = Some(at);
                self.is_retrying = true;
            }
            Kind::Request(Request::Limited { resets_at }) => {
                self.limit = Some(Limit { resets_at: *resets_at });
            }
            // A reply may begin with a thought, of which only the tokens are decoded.
            Kind::Usage(usage) if usage.added.is_some_and(|added| added != Tokens::default()) => {
                self.requested_at = Some(at);
                self.note_answer();
            }
            Kind::Usage(usage) if usage.total.is_some() => self.requested_at = Some(at),
            Kind::Text { .. } | Kind::ToolCall(_) => self.note_answer(),
            _ => {}
        }
    }

    fn note_answer(&mut self) {
        self.is_retrying = false;
        self.error = None;
        self.limit = None;
    }
}

//! The calls that have no result yet, and which of them the user has to answer.

use std::path::PathBuf;
use std::sync::Arc;

use super::digest::PREVIEW_CHARS;
use super::loops::Likeness;
use super::request::{self, RedactedRequest};
use crate::redact::{Redacted, Redactor};
use crate::transcript::ToolCall;

const MOST_KEPT: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct OpenCall {
    id: String,
    pub summary: Redacted,
    asks_user: bool,
    request: Option<Arc<RedactedRequest>>,
    pub likeness: Option<Likeness>,
    /// The files that it changes if it succeeds.
    pub edits: Vec<PathBuf>,
}

impl OpenCall {
    pub fn new(call: &ToolCall, edits: Vec<PathBuf>, redactor: &Redactor) -> Self {
        // Making a diff of every edit would slow reading.
        let is_worth_keeping = call.question.is_some() || call.command.is_some();
        Self {
            id: call.id.clone(),
            summary: redactor.preview(&call.summary(), PREVIEW_CHARS),
            asks_user: call.question.is_some(),
            request: if is_worth_keeping { Some(request_of(call, redactor)) } else { None },
            likeness: Likeness::of(call),
            edits,
        }
    }
}

fn request_of(call: &ToolCall, redactor: &Redactor) -> Arc<RedactedRequest> {
    Arc::new(RedactedRequest::new(&request::of_call(call), redactor))
}

/// Each list has the oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OpenCalls {
    calls: Vec<OpenCall>,
    /// The open dialogs of a CLI that writes them to its transcript.
    approvals: Vec<OpenCall>,
}

impl OpenCalls {
    pub fn add(&mut self, call: OpenCall) {
        push_within_limit(&mut self.calls, call);
    }

    pub fn close(&mut self, id: &str) -> Option<OpenCall> {
        let position = self.calls.iter().position(|call| call.id == id)?;
        Some(self.calls.remove(position))
    }

    pub fn ask_approval(&mut self, call: &ToolCall, redactor: &Redactor) {
        let mut asked = OpenCall::new(call, Vec::new(), redactor);
        asked.request.get_or_insert_with(|| request_of(call, redactor));
        push_within_limit(&mut self.approvals, asked);
    }

    pub fn settle_approval(&mut self, id: &str) {
        self.approvals.retain(|asked| asked.id != id);
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn awaits_approval(&self) -> bool {
        !self.approvals.is_empty()
    }

    pub fn has_question(&self) -> bool {
        self.question().is_some()
    }

    /// The question or the call that the user would have to answer first.
    pub fn pending(&self) -> Option<&Redacted> {
        Some(&self.put_to_user().or(self.calls.first())?.summary)
    }

    /// Of several calls that have no result, the earliest is the one that runs.
    pub fn running(&self) -> Option<&Redacted> {
        Some(&self.calls.first()?.summary)
    }

    /// The id and the whole of the call that the user would have to answer, if there is no doubt which.
    pub fn pending_request(&self) -> Option<(&str, &RedactedRequest)> {
        let only = if self.calls.len() == 1 { self.calls.first() } else { None };
        let call = self.put_to_user().or(only)?;
        Some((&call.id, call.request.as_deref()?))
    }

    fn put_to_user(&self) -> Option<&OpenCall> {
        self.question().or(self.approvals.first())
    }

    fn question(&self) -> Option<&OpenCall> {
        self.calls.iter().find(|call| call.asks_user)
    }
}

fn push_within_limit(calls: &mut Vec<OpenCall>, call: OpenCall) {
    if calls.len() == MOST_KEPT {
        calls.remove(0);
    }
    calls.push(call);
}

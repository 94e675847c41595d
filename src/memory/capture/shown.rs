//! What the model is shown of a turn that it summarises.

use crate::conversation::turn::{Call, Kept, Turn};
use crate::redact::{Redacted, Redactor};
use crate::transcript::{CallStatus, RemarkKind};

/// The last calls say how the work ended, and so what is still open.
const CALLS_SHOWN: Kept = Kept { front: 10, back: 30 };
const MESSAGES_SHOWN: Kept = Kept { front: 1, back: 2 };
const MESSAGE_SHOWN: Kept = Kept { front: 200, back: 100 };
const PLAN_SHOWN: Kept = Kept { front: 1200, back: 300 };
const REMARK_SHOWN: Kept = Kept { front: 600, back: 200 };
/// A request that holds this much of a plan's start holds the plan.
const PLAN_START_CHARS: usize = 200;

/// The developer's words stand on lines of their own, so that they can be quoted.
pub fn request(turn: &Turn) -> Redacted {
    let mut shown = turn.request.clone();
    for remark in &turn.remarks {
        shown.push_literal(match remark.kind {
            RemarkKind::Refusal => "\n\n(The developer, refusing: ",
            RemarkKind::Answer => "\n\n(The developer, answering: ",
        });
        shown.push(&remark.about);
        shown.push_literal(")\n");
        shown.push(&REMARK_SHOWN.of(&remark.words));
    }
    shown.trimmed()
}

pub fn calls(turn: &Turn, redactor: &Redactor) -> Redacted {
    let mut lines: Vec<Redacted> = turn.calls.kept().iter().map(call_line).collect();
    let left_out = CALLS_SHOWN.shorten(&mut lines) + turn.calls.dropped();
    if left_out > 0 {
        lines.insert(
            CALLS_SHOWN.front,
            redactor.redact(&format!("({left_out} calls are not shown)")),
        );
    }
    let mut folded = Vec::new();
    for repeats in lines.chunk_by(|one, next| one == next) {
        let mut line = repeats[0].clone();
        if repeats.len() > 1 {
            line.push(&redactor.redact(&format!(" ({} times)", repeats.len())));
        }
        folded.push(line);
    }
    if !turn.commits.is_empty() {
        folded.push(labelled("Committed: ", &Redacted::join(&turn.commits, ", ")));
    }
    Redacted::join(&folded, "\n")
}

fn call_line(call: &Call) -> Redacted {
    let status = match call.status {
        CallStatus::Succeeded => "[ok] ",
        CallStatus::Failed => "[failed] ",
        CallStatus::Refused => "[refused, not run] ",
        CallStatus::Unknown => "[no result] ",
    };
    let line = labelled(status, &call.summary);
    if call.excerpt.is_empty() { line } else { Redacted::join([&line, &call.excerpt], ": ") }
}

pub fn response(turn: &Turn, redactor: &Redactor) -> Redacted {
    let mut parts = Vec::new();
    if let Some(plan) = &turn.plan
        && !turn.request.contains(crate::text::head(plan, PLAN_START_CHARS))
    {
        parts.push(labelled("(The approved plan)\n", &PLAN_SHOWN.of(plan)));
    }
    let mut messages = turn.messages().to_vec();
    MESSAGES_SHOWN.shorten(&mut messages);
    for message in &messages {
        parts.push(labelled("(Along the way) ", &MESSAGE_SHOWN.of(message)));
    }
    let label = if parts.is_empty() { "" } else { "(At the end)\n" };
    parts.push(labelled(label, &turn.response()));
    if let Some(ending) = turn.ending {
        parts.push(redactor.redact(&format!("(The turn's ending: {ending})")));
    }
    Redacted::join(&parts, "\n\n")
}

fn labelled(label: &'static str, text: &Redacted) -> Redacted {
    Redacted::join([&Redacted::literal(label), text], "")
}

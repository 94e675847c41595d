//! The fixed words of a plain record, and how a turn's text is set off from them.
//!
//! That text is always quoted or indented, so none of it can pass for a heading or a lead-in.

use super::document::PLAIN_RECORD;
use crate::transcript::{CallStatus, RemarkKind};

pub const REQUEST: &str = "Request, verbatim";
pub const NOTIFICATION: &str = "Notification";
/// It is there only if some of the request was not typed.
pub const OWN_WORDS: &str = "Typed, not pasted";
pub const REMARKS: &str = "The developer's remarks";
pub const PLAN: &str = "Approved plan";
pub const MESSAGES: &str = "Messages along the way";
pub const RESPONSE: &str = "Response, verbatim";
pub const ERROR: &str = "API error";
pub const COMMANDS: &str = "Commands run";
pub const REFUSED_CALLS: &str = "Calls refused";
pub const OTHER_CALLS: &str = "Other calls";
/// Any file may have them, so they say nothing about one.
pub const STANDARD_HEADINGS: &[&str] = &[
    REQUEST,
    NOTIFICATION,
    OWN_WORDS,
    REMARKS,
    PLAN,
    MESSAGES,
    RESPONSE,
    ERROR,
    COMMANDS,
    REFUSED_CALLS,
    OTHER_CALLS,
    "Request",
    "Preferences",
    "Work done",
    "Files and symbols",
    "Decisions",
    "Outcome",
    "Open",
];

/// It stands under [`OWN_WORDS`] if there are none.
pub const NOTHING_TYPED: &str = "All of the request was pasted or attached.";
/// A number follows each of these.
pub const SUCCEEDED_COUNT: &str = "Succeeded: ";
pub const LEFT_OUT_COUNT: &str = "Left out: ";
pub const INDENT: &str = "    ";

const STATUSES: [CallStatus; 4] =
    [CallStatus::Succeeded, CallStatus::Failed, CallStatus::Refused, CallStatus::Unknown];
const REMARK_KINDS: [RemarkKind; 2] = [RemarkKind::Refusal, RemarkKind::Answer];

/// The line above calls that ended so.
pub fn status_lead_in(status: CallStatus) -> &'static str {
    match status {
        CallStatus::Succeeded => "Succeeded:",
        CallStatus::Failed => "Failed:",
        CallStatus::Refused => "Refused:",
        CallStatus::Unknown => "No result seen:",
    }
}

pub fn status_led_in_by(line: &str) -> Option<CallStatus> {
    STATUSES.into_iter().find(|status| status_lead_in(*status) == line)
}

/// The line above what a remark is about.
pub fn remark_lead_in(kind: RemarkKind) -> &'static str {
    match kind {
        RemarkKind::Refusal => "Refusing:",
        RemarkKind::Answer => "Answering:",
    }
}

pub fn remark_led_in_by(line: &str) -> Option<RemarkKind> {
    REMARK_KINDS.into_iter().find(|kind| remark_lead_in(*kind) == line)
}

/// Whether a line only gives a record its shape, and holds no word of a conversation.
pub fn is_fixed_line(line: &str) -> bool {
    let is_count = |label| {
        let number = line.strip_prefix(label);
        number.is_some_and(|number: &str| number.parse::<u16>().is_ok())
    };
    [PLAIN_RECORD, NOTHING_TYPED].contains(&line)
        || line.strip_prefix("## ").is_some_and(|heading| STANDARD_HEADINGS.contains(&heading))
        || status_led_in_by(line).is_some()
        || remark_led_in_by(line).is_some()
        || [SUCCEEDED_COUNT, LEFT_OUT_COUNT].into_iter().any(is_count)
}

pub fn indented(text: &str) -> String {
    format!("{INDENT}{}", text.replace('\n', &format!("\n{INDENT}")))
}

pub fn quoted(text: &str) -> String {
    let quote_line = |line| format!("> {line}").trim_end().to_owned();
    text.lines().map(quote_line).collect::<Vec<_>>().join("\n")
}

pub fn unquote_line(line: &str) -> &str {
    line.strip_prefix("> ").or(line.strip_prefix('>')).unwrap_or(line)
}

//! The sections of a plain record that say which calls were made, and how they ended.

use super::layout::{self, LEFT_OUT_COUNT, SUCCEEDED_COUNT};
use crate::conversation::turn::{Call, Calls, Kept};
use crate::transcript::CallStatus;

const COMMANDS_KEPT: Kept = Kept { front: 20, back: 40 };
const OTHERS_KEPT: Kept = Kept { front: 5, back: 15 };

/// A command or a call's summary, and how it ended the last time.
struct Entry<'a> {
    text: &'a str,
    status: CallStatus,
}

pub fn commands(calls: &Calls) -> String {
    let run = calls.kept().iter().filter(|call| call.status != CallStatus::Refused);
    let mut entries = last_of_each(run, |call| call.command.as_deref());
    let left_out = COMMANDS_KEPT.shorten(&mut entries) + calls.dropped_notable();
    joined(under_lead_ins(&entries), LEFT_OUT_COUNT, left_out)
}

pub fn refused(calls: &Calls) -> String {
    let refused = calls.kept().iter().filter(|call| call.status == CallStatus::Refused);
    let mut entries = last_of_each(refused, |call| Some(&call.summary));
    let left_out = OTHERS_KEPT.shorten(&mut entries);
    let paragraphs = entries.iter().map(|entry| layout::indented(entry.text)).collect();
    joined(paragraphs, LEFT_OUT_COUNT, left_out)
}

/// The calls that are no commands. One that failed and later succeeded is only counted.
pub fn others(calls: &Calls) -> String {
    let is_other = |call: &&Call| call.command.is_none() && call.status != CallStatus::Refused;
    let mut entries =
        last_of_each(calls.kept().iter().filter(is_other), |call| Some(&call.summary));
    entries.retain(|entry| entry.status != CallStatus::Succeeded);
    OTHERS_KEPT.shorten(&mut entries);
    joined(under_lead_ins(&entries), SUCCEEDED_COUNT, calls.routine_count())
}

fn last_of_each<'a>(
    calls: impl Iterator<Item = &'a Call>,
    text_of: impl Fn(&'a Call) -> Option<&'a str>,
) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    for call in calls {
        let Some(text) = text_of(call) else { continue };
        entries.retain(|entry| entry.text != text);
        entries.push(Entry { text, status: call.status });
    }
    entries
}

fn under_lead_ins(entries: &[Entry]) -> Vec<String> {
    let mut paragraphs = Vec::new();
    for alike in entries.chunk_by(|one, next| one.status == next.status) {
        paragraphs.push(layout::status_lead_in(alike[0].status).to_owned());
        paragraphs.extend(alike.iter().map(|entry| layout::indented(entry.text)));
    }
    paragraphs
}

/// The paragraphs, and then the count unless it is zero.
fn joined(mut paragraphs: Vec<String>, label: &str, count: usize) -> String {
    if count > 0 {
        paragraphs.push(format!("{label}{count}"));
    }
    paragraphs.join("\n\n")
}

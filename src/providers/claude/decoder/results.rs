//! Decodes how a call ended, and what of its result is the user's words, a plan or a commit.

use std::collections::BTreeMap;

use crate::providers::claude::answers::{BEFORE_USERS_WORDS, REFUSAL};
use crate::providers::claude::records::{Content, ContentBlock, Outcome, Record};
use crate::providers::claude::user_text;
use crate::providers::shared::commits::{self, CommittingCalls};
use crate::transcript::{CallFact, CallStatus};

/// The CLI's own dialog says this after [`REFUSAL`], and may go on to explain it in brackets.
const REJECTED: &str = " The tool use was rejected";
const REJECTED_EXPLANATION: &str =
    " (eg. if it was a file edit, the new_string was NOT written to the file)";
const BEFORE_REASON: &str = "The user provided the following reason for the rejection:";
/// The CLI may add this after the user's words.
const NOTE_TO_MODEL: &str = "\n\nNote: The user's next message may contain";
/// For some of a dialog's choices, the CLI writes one of these in place of the user's words.
const STAND_IN_STARTS: [&str; 2] =
    ["The user wants to clarify these questions", "The user has indicated they have provided"];
/// Older versions have no field for a denial by the user, a rule or a hook.
const DENIAL_STARTS: [&str; 8] = [
    REFUSAL,
    "The user doesn't want to take this action",
    "The agent proposed a plan that was rejected",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "PreToolUse:",
    "Hook PreToolUse:",
];
const ANSWERS_STARTS: [&str; 2] =
    ["User has answered your questions: ", "Your questions have been answered: "];

pub struct Ending {
    pub status: CallStatus,
    pub facts: Vec<CallFact>,
}

pub fn ending(
    record: &Record,
    block: &ContentBlock,
    outcome: &Outcome,
    committing: &CommittingCalls,
) -> Ending {
    // A command may commit, and then fail.
    let mut facts = committing.made_by(block.tool_use_id.word(), block.content);
    if block.is_error.is_true() {
        let error = Content::of(block.content).texts.into_iter().next().unwrap_or_default();
        let status = status_of_error(record, outcome, &error);
        if status == CallStatus::Refused {
            facts.extend(words_in_refusal(record, &error).map(CallFact::Refusal));
        }
        return Ending { status, facts };
    }
    let reported_commit = outcome.git_operation.get("commit").get("sha").word();
    if facts.is_empty() && commits::is_id(reported_commit) {
        facts.push(CallFact::Commit(reported_commit.to_owned()));
    }
    facts.extend(outcome.plan.string().map(CallFact::ApprovedPlan));
    facts.extend(answers_in(outcome).or_else(|| answers_in_text(block)).unwrap_or_default());
    let is_unfinished = outcome.background_shell.exists()
        || outcome.interrupted.is_true()
        || outcome.status.word() == "async_launched";
    Ending {
        status: if is_unfinished { CallStatus::Unknown } else { CallStatus::Succeeded },
        facts,
    }
}

fn status_of_error(record: &Record, outcome: &Outcome, error: &str) -> CallStatus {
    // A command that the user stops as it runs gets the words of a refusal too.
    if record.call_ended.word() == "stopped_during_run" || user_text::is_interrupt(error) {
        return CallStatus::Unknown;
    }
    let is_worded_as_denial = DENIAL_STARTS.iter().any(|start| error.starts_with(start));
    let is_denied = record.denial_kind.exists()
        || record.user_feedback.exists()
        || (is_worded_as_denial && !outcome.stdout.exists());
    if is_denied { CallStatus::Refused } else { CallStatus::Failed }
}

fn words_in_refusal(record: &Record, error: &str) -> Option<String> {
    let words = record.user_feedback.string().or_else(|| words_in_wording(record, error))?;
    if STAND_IN_STARTS.iter().any(|start| words.starts_with(start)) {
        return None;
    }
    Some(user_text::typed_part(&words))
}

/// All that comes before the words must be exact, or it is some other text that quotes a refusal.
fn words_in_wording(record: &Record, error: &str) -> Option<String> {
    let mut rest = error.strip_prefix(REFUSAL)?;
    if let Some(after) = rest.strip_prefix(REJECTED) {
        // Another hook may borrow the dialog's wording. panewise's own leaves this sentence out.
        if !matches!(record.denial_kind.word(), "" | "user-rejected") {
            return None;
        }
        rest = after.strip_prefix(REJECTED_EXPLANATION).unwrap_or(after).strip_prefix('.')?;
    }
    let lead_ins = [BEFORE_USERS_WORDS.trim_end(), BEFORE_REASON];
    let words = lead_ins.iter().find_map(|lead_in| rest.trim_start().strip_prefix(lead_in))?;
    Some(words.split(NOTE_TO_MODEL).next()?.trim().to_owned())
}

/// In the order of the questions, each with the note that the user added.
fn answers_in(outcome: &Outcome) -> Option<Vec<CallFact>> {
    let mut answers: BTreeMap<String, String> = outcome.answers.parse()?;
    let notes: serde_json::Value = outcome.annotations.parse().unwrap_or_default();
    let questions = outcome.questions.items();
    let mut facts = Vec::new();
    for question in questions.iter().filter_map(|asked| asked.get("question").string()) {
        let answer = answers.remove(&question).unwrap_or_default();
        let note = notes[&question]["notes"].as_str().unwrap_or_default();
        let words = user_text::typed_part(&format!("{answer}\n{note}"));
        facts.push(CallFact::Answer { question, words });
    }
    Some(facts)
}

/// A record with no outcome has only `"question"="answer", …`.
fn answers_in_text(block: &ContentBlock) -> Option<Vec<CallFact>> {
    let start = ANSWERS_STARTS.iter().find(|start| block.content.word().starts_with(**start))?;
    let text = block.content.string()?;
    let (pairs, _) = text.strip_prefix(start)?.strip_prefix('"')?.rsplit_once("\".")?;
    let answer = |pair: &str| {
        let (question, words) = pair.split_once("\"=\"")?;
        Some(CallFact::Answer {
            question: question.to_owned(),
            words: user_text::typed_part(words),
        })
    };
    pairs.split("\", \"").map(answer).collect()
}

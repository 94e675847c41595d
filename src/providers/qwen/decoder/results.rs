//! Decodes how a call ended, and what of its result is the user's words or a commit.

use super::records::Record;
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::parts;
use crate::providers::shared::tools::{self, CallResult};
use crate::transcript::format::Output;
use crate::transcript::json::{Field, Fields};
use crate::transcript::{BackgroundShell, CallFact, CallStatus, Kind};

const BEFORE_ANSWERS: &str = "User has provided the following answers:\n";
/// A plan that is turned down is a `success` too.
const PLAN_REFUSED: &str = "Plan execution was not approved";

pub fn push(record: &Record, content: Field<'_>, committing: &CommittingCalls, out: &mut Output) {
    let outcome: Fields = record.outcome.object();
    let status = outcome.get("status").word();
    let display: Fields = outcome.get("resultDisplay").object();
    // A subagent in the background is still running when its call succeeds, as its display says.
    let subagent_status = if display.has("status") { display.get("status").word() } else { status };
    let pid = background_pid(&outcome);
    if let Some(pid) = pid {
        let shell = BackgroundShell { id: pid.to_string(), pid: Some(pid), wakes_agent: true };
        out.push(Kind::BackgroundShell(shell));
    }
    for part in content.items() {
        let function: Fields = part.get("functionResponse").object();
        if function.names().next().is_none() {
            continue;
        }
        let call = function.get("id").word();
        let result = CallResult {
            call,
            status: if pid.is_some() {
                CallStatus::Unknown
            } else {
                status_of(&outcome, &display, &function)
            },
            subagent: None,
            subagent_state: tools::run_state(subagent_status),
        };
        tools::push_result(result, out);
        let mut facts = committing.made_by(call, function.get("response"));
        if function.get("name").word() == "ask_user_question" {
            facts.extend(answers(&display, function.get("response")).unwrap_or_default());
        }
        tools::push_facts(call, facts, out);
    }
    // A cancelled call is the only trace that an interrupt leaves.
    if status == "cancelled" {
        out.push(Kind::Interrupt);
    }
}

fn background_pid(outcome: &Fields) -> Option<u32> {
    let display = outcome.get("resultDisplay").word().strip_prefix("Background shell ")?;
    tools::number_after(display, " started (pid ")
}

fn status_of(outcome: &Fields, display: &Fields, function: &Fields) -> CallStatus {
    let response = |key| function.get("response").get(key).word();
    let is_plan_refused = function.get("name").word() == "exit_plan_mode"
        && (display.get("rejected").is_true() || response("output").starts_with(PLAN_REFUSED));
    let exit_code: Option<i64> = display.get("exitCode").parse();
    match outcome.get("status").word() {
        _ if is_plan_refused || outcome.get("errorType").word() == "execution_denied" => {
            CallStatus::Refused
        }
        "cancelled" if outcome.get("executionStatus").word() == "not_started" => {
            CallStatus::Refused
        }
        "cancelled" | "error" if parts::is_denial(response("error")) => CallStatus::Refused,
        "cancelled" => CallStatus::Unknown,
        "error" => CallStatus::Failed,
        _ if exit_code.is_some_and(|code| code != 0) => CallStatus::Failed,
        _ => CallStatus::Succeeded,
    }
}

/// Older versions have only a text, with `**header**: answer` for each question.
fn answers(display: &Fields, response: Field<'_>) -> Option<Vec<CallFact>> {
    if display.has("answers") {
        let answer = |one: Field| {
            let question = one.get("question").string()?;
            Some(CallFact::Answer { question, words: one.get("answer").string()? })
        };
        return Some(display.get("answers").items().into_iter().filter_map(answer).collect());
    }
    let output = response.get("output").string()?;
    let pairs = output.strip_prefix(BEFORE_ANSWERS)?.split("\n**");
    let answer = |(header, words): (&str, &str)| CallFact::Answer {
        question: header.to_owned(),
        words: words.to_owned(),
    };
    Some(pairs.filter_map(|pair| pair.split_once("**: ")).map(answer).collect())
}

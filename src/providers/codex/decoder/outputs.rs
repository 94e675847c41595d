//! Decodes a call's output, which has no flag for how it ended, so that only its text can tell.

use serde_json::Value;

use super::records::ResponseItem;
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::tools;
use crate::transcript::format::Output;
use crate::transcript::json::Field;
use crate::transcript::{CallFact, CallStatus, Kind, ToolCall};

const REFUSED_STARTS: [&str; 3] = ["exec command rejected", "patch rejected", "Rejected("];
const FAILED_STARTS: [&str; 5] = [
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
    "failed ",
    "execution error",
];
/// A command's exit code follows one of these, in the lines above its own output.
const BEFORE_EXIT_CODE: [&str; 2] = ["Exit code: ", "Process exited with code "];
/// The earliest outputs are JSON within a string, and have it after their own output.
const BEFORE_EARLY_EXIT_CODE: &str = r#"\"metadata\":{\"exit_code\":"#;
pub const BEFORE_SESSION: &str = "Process running with session ID ";
const MOST_SESSIONS: usize = 64;

/// What the calls so far mean for the outputs to come.
#[derive(Default)]
pub struct Outputs {
    pub committing: CommittingCalls,
    /// The call that has put questions to the user. No other call's output is the user's words.
    asking: Option<ToolCall>,
    /// The commands that have outlived their calls, newest first.
    sessions: Vec<Session>,
}

struct Session {
    number: u32,
    started_by: String,
    /// The latest call that waits on it, whose output may tell of its end.
    polled_by: Option<String>,
}

impl Outputs {
    pub fn note_call(&mut self, call: &ToolCall) {
        if call.question.is_some() {
            self.asking = Some(call.clone());
        }
        if call.name == "write_stdin" {
            let arguments: Field = serde_json::from_str(&call.input).unwrap_or_default();
            let number = arguments.get("session_id").parse();
            if let Some(session) = self.sessions.iter_mut().find(|one| Some(one.number) == number) {
                session.polled_by = Some(call.id.clone());
            }
        }
    }

    pub fn push(&mut self, item: &ResponseItem, out: &mut Output) {
        let call = item.call_id.word();
        let output = item.output.word();
        let status = status_of(output);
        let polled = self.sessions.iter().find(|one| one.polled_by.as_deref() == Some(call));
        if let Some(Session { started_by, .. }) = polled {
            // The wait itself has done its job, however the command ends.
            out.push(Kind::ToolResult { call: call.to_owned(), status: CallStatus::Succeeded });
            let mut facts = self.committing.made_by(started_by, item.output);
            facts.extend(exit_status(output).map(CallFact::Ended));
            tools::push_facts(started_by, facts, out);
            return;
        }
        out.push(Kind::ToolResult { call: call.to_owned(), status });
        let mut facts = self.committing.made_by(call, item.output);
        if let Some(asking) = self.asking.take_if(|asking| asking.id == call) {
            facts.extend(answers(&asking, item.output).unwrap_or_default());
        }
        tools::push_facts(call, facts, out);
        if let Some(number) = tools::number_after(header_of(output), BEFORE_SESSION) {
            self.sessions.truncate(MOST_SESSIONS - 1);
            self.sessions
                .insert(0, Session { number, started_by: call.to_owned(), polled_by: None });
        }
    }
}

fn header_of(output: &str) -> &str {
    output.split("Output:").next().unwrap_or_default()
}

fn exit_status(output: &str) -> Option<CallStatus> {
    let code = if output.starts_with('{') {
        output.rsplit_once(BEFORE_EARLY_EXIT_CODE)?.1
    } else {
        BEFORE_EXIT_CODE.iter().find_map(|words| header_of(output).split_once(words))?.1
    };
    Some(if code.starts_with('0') { CallStatus::Succeeded } else { CallStatus::Failed })
}

fn status_of(output: &str) -> CallStatus {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| output.starts_with(start));
    if starts_with_any(&REFUSED_STARTS) {
        return CallStatus::Refused;
    }
    if starts_with_any(&FAILED_STARTS) {
        let is_rejected = header_of(output).contains("Rejected(");
        return if is_rejected { CallStatus::Refused } else { CallStatus::Failed };
    }
    let is_aborted = output.starts_with("aborted")
        || (output.starts_with("Wall time") && header_of(output).contains(r"\naborted by user"));
    if is_aborted || header_of(output).contains(BEFORE_SESSION) {
        return CallStatus::Unknown;
    }
    exit_status(output).unwrap_or(CallStatus::Succeeded)
}

/// What the user chose or wrote is under the id of each question.
fn answers(asking: &ToolCall, output: Field<'_>) -> Option<Vec<CallFact>> {
    let input: Value = serde_json::from_str(&asking.input).ok()?;
    let output: Value = serde_json::from_str(&output.string()?).ok()?;
    let mut facts = Vec::new();
    for (id, answer) in output["answers"].as_object()? {
        let asked = input["questions"].as_array()?.iter().find(|asked| asked["id"] == **id);
        let question = asked.and_then(|asked| asked["question"].as_str()).unwrap_or(id).to_owned();
        let parts = answer["answers"].as_array()?.iter().filter_map(Value::as_str);
        let words: Vec<&str> = parts.map(|part| part.trim_start_matches("user_note: ")).collect();
        facts.push(CallFact::Answer { question, words: words.join("\n") });
    }
    Some(facts)
}

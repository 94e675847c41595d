//! Decodes how a call ended, and what of its result is the user's words, a plan or a commit.

use serde_json::Value;

use super::records::Call;
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::parts;
use crate::providers::shared::tools::{self, CallResult};
use crate::transcript::format::Output;
use crate::transcript::json::Field;
use crate::transcript::{BackgroundShell, CallFact, CallStatus, Finality, Kind};

/// A subagent hands in its report by calling this tool.
const REPORT_TOOL: &str = "complete_task";
pub const SHELL_TOOL: &str = "run_shell_command";
/// A command that fails is a `success` with this line, as JSON spells it.
const BEFORE_EXIT_CODE: &str = r"\nExit Code: ";
/// Only these lines come after the one with the exit code. Any other shows it to be the command's own.
const TRAILER_STARTS: [&str; 4] = ["Signal: ", "Background PIDs: ", "Process Group PGID: ", "</"];
/// The two ways in which it reports a command that goes on.
const BEFORE_PID: [&str; 2] =
    ["Command is running in background. PID: ", "Command moved to background (PID: "];
const BEFORE_FEEDBACK: &str = "Plan rejected. User feedback: ";
const AFTER_FEEDBACK: &str = "\n\nThe plan is stored at: ";

#[derive(Default)]
pub struct Results {
    pub committing: CommittingCalls,
    /// A plan is written to a file, which the call that proposes it only names. This is that
    /// file's text, if the turn has written it whole and not edited it since.
    pub drafted_plan: Option<String>,
}

impl Results {
    pub fn push(&mut self, call: &Call, out: &mut Output) {
        let mut status = status_of(call.status.word(), || response_of(call, "error"));
        let mut facts = self.committing.made_by(call.id.word(), call.result);
        let mut background_pid = None;
        match call.name.word() {
            _ if status != CallStatus::Succeeded => {}
            SHELL_TOOL => {
                let report = call.result.raw().unwrap_or_default();
                background_pid =
                    BEFORE_PID.iter().find_map(|words| tools::number_after(report, words));
                status = if background_pid.is_some() {
                    CallStatus::Unknown
                } else {
                    exit_status(report)
                };
            }
            "ask_user" => facts.extend(answers(call).unwrap_or_default()),
            "exit_plan_mode" => {
                let verdict = response_of(call, "output");
                if verdict.starts_with("Plan approved") {
                    facts.extend(self.drafted_plan.take().map(CallFact::ApprovedPlan));
                } else {
                    status = CallStatus::Refused;
                    facts.extend(feedback_in(&verdict));
                }
            }
            "write_file" | "replace" if is_plan_file(call.args.get("file_path").word()) => {
                self.drafted_plan = call.args.get("content").string();
            }
            _ => {}
        }
        let subagent = call.subagent.string();
        let subagent_state = tools::run_state(call.status.word());
        tools::push_result(
            CallResult { call: call.id.word(), status, subagent, subagent_state },
            out,
        );
        tools::push_facts(call.id.word(), facts, out);
        if let Some(pid) = background_pid {
            let shell = BackgroundShell { id: pid.to_string(), pid: Some(pid), wakes_agent: false };
            out.push(Kind::BackgroundShell(shell));
        }
        if call.name.word() == REPORT_TOOL
            && let Some(text) = call.args.get("result").get("response").string()
        {
            out.push(Kind::Text { text, finality: Finality::Final });
        }
    }
}

/// `error` is asked for only if the call did not succeed.
pub fn status_of(status: &str, error: impl FnOnce() -> String) -> CallStatus {
    match status {
        "success" => CallStatus::Succeeded,
        _ if parts::is_denial(&error()) => CallStatus::Refused,
        "cancelled" => CallStatus::Unknown,
        _ => CallStatus::Failed,
    }
}

fn response_of(call: &Call, key: &str) -> String {
    let part: Field = call.result.items().first().copied().unwrap_or_default();
    part.get("functionResponse").get("response").get(key).string().unwrap_or_default()
}

fn exit_status(report: &str) -> CallStatus {
    let Some((_, rest)) = report.rsplit_once(BEFORE_EXIT_CODE) else {
        return CallStatus::Succeeded;
    };
    let mut later_lines = rest.split('"').next().unwrap_or_default().split(r"\n").skip(1);
    let is_trailer = |line: &str| TRAILER_STARTS.iter().any(|start| line.starts_with(start));
    let has_failed = !rest.starts_with('0') && later_lines.all(is_trailer);
    if has_failed { CallStatus::Failed } else { CallStatus::Succeeded }
}

fn is_plan_file(path: &str) -> bool {
    path.ends_with(".md") && path.contains("/plans/")
}

fn feedback_in(verdict: &str) -> Option<CallFact> {
    let rest = verdict.strip_prefix(BEFORE_FEEDBACK)?;
    let words = rest.rsplit_once(AFTER_FEEDBACK).map_or(rest, |(words, _)| words);
    Some(CallFact::Refusal(words.to_owned()))
}

/// Each answer is under the number of its question.
fn answers(call: &Call) -> Option<Vec<CallFact>> {
    let output: Value = serde_json::from_str(&response_of(call, "output")).ok()?;
    let answer = |(number, asked): (usize, Field)| {
        let words = output["answers"][number.to_string()].as_str()?.to_owned();
        Some(CallFact::Answer { question: asked.get("question").string()?, words })
    };
    Some(call.args.get("questions").items().into_iter().enumerate().filter_map(answer).collect())
}

//! What the providers' tool calls have in common. They name their tools differently, but their arguments alike.

use std::path::PathBuf;

use crate::protocol::RunState;
use crate::transcript::format::Output;
use crate::transcript::json::{Field, Fields};
use crate::transcript::{Kind, SubagentNews, ToolCall};

pub fn tool_call(id: &str, name: &str, input: Field<'_>) -> ToolCall {
    let arguments: Fields = input.object();
    let question = match name {
        "AskUserQuestion" | "ask_user_question" | "ask_user" | "request_user_input" => {
            let first = arguments
                .get("questions")
                .items()
                .first()
                .and_then(|first| first.get("question").string());
            Some(
                first.or(arguments.get("question").string()).unwrap_or_else(|| "A question".into()),
            )
        }
        "ExitPlanMode" | "exit_plan_mode" => Some("Approve the plan?".into()),
        _ => None,
    };
    let in_background =
        arguments.get("run_in_background").is_true() || arguments.get("is_background").is_true();
    let command =
        command_line(arguments.get("command")).or_else(|| command_line(arguments.get("cmd")));
    ToolCall {
        id: id.to_owned(),
        name: name.to_owned(),
        input: input.raw().unwrap_or("{}").to_owned(),
        files: arguments
            .first_string(&["file_path", "notebook_path", "absolute_path"])
            .map(PathBuf::from)
            .into_iter()
            .collect(),
        edits: matches!(
            name,
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "edit" | "replace" | "write_file"
        ),
        subject: arguments.first_string(&[
            "url",
            "pattern",
            "query",
            "skill",
            "description",
            "path",
        ]),
        unexplained: in_background
            && command.is_some()
            && arguments.get("description").string().is_none(),
        command,
        question,
    }
}

/// Adds a call, and the subagent that it starts if it starts one.
pub fn push_call(id: &str, name: &str, input: Field<'_>, out: &mut Output) {
    out.push(Kind::ToolCall(Box::new(tool_call(id, name, input))));
    if matches!(name, "Task" | "Agent" | "task" | "agent" | "invoke_agent") {
        let arguments: Fields = input.object();
        let (name, task) = (
            arguments.first_string(&["description", "agent_name"]),
            arguments.get("prompt").string(),
        );
        out.push(Kind::Subagent(SubagentNews {
            alias: Some(id.to_owned()),
            introduces: true,
            name,
            task,
            ..SubagentNews::default()
        }));
    }
}

/// Adds a call's result, and the end of its subagent, should it have had one.
pub fn push_result(
    call: &str,
    failed: bool,
    subagent: Option<String>,
    state: Option<RunState>,
    out: &mut Output,
) {
    out.push(Kind::ToolResult { call: call.to_owned(), failed });
    out.push(Kind::Subagent(SubagentNews {
        id: subagent,
        alias: Some(call.to_owned()),
        state,
        ..SubagentNews::default()
    }));
}

/// A string, or an argument list, of which `bash -lc LINE` is only the line.
pub fn command_line(command: Field<'_>) -> Option<String> {
    command.string().or_else(|| match &command.parse::<Vec<String>>()?[..] {
        [_, flag, line] if matches!(flag.as_str(), "-lc" | "-c") => Some(line.clone()),
        words => Some(words.join(" ")),
    })
}

pub fn run_state(status: &str) -> Option<RunState> {
    match status {
        "completed" | "success" => Some(RunState::Completed),
        "failed" | "error" | "errored" => Some(RunState::Failed),
        "killed" | "stopped" | "cancelled" | "aborted" | "interrupted" => Some(RunState::Abandoned),
        _ => None,
    }
}

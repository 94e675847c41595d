//! Decodes what a session's own records say of its subagents, workflows and background commands.
//!
//! Claude Code calls all three tasks, and reports their ends in the same way.

use crate::protocol::RunState;
use crate::providers::claude::records::{ContentBlock, Outcome, Record};
use crate::providers::shared::tools::{self, CallResult};
use crate::text::tagged;
use crate::transcript::format::Output;
use crate::transcript::{BackgroundShell, CallStatus, Kind, SubagentNews};

const NOTIFICATION_TAG: &str = "<task-notification>";

/// Adds a tool's result, and what it says of the subagent or workflow that the call started.
pub fn push_result(block: &ContentBlock, outcome: &Outcome, status: CallStatus, out: &mut Output) {
    let call = block.tool_use_id.string().unwrap_or_default();
    let failed = block.is_error.is_true();
    if outcome.workflow_run.exists() && outcome.workflow_task.exists() {
        out.push(Kind::ToolResult { call, status });
        out.push(Kind::Subagent(launched_workflow(outcome)));
        return;
    }
    if let Some(id) = outcome.background_shell.string() {
        out.push(Kind::BackgroundShell(BackgroundShell { id, pid: None, wakes_agent: true }));
    }
    // A subagent that goes on in the background has the status `async_launched`, which is no end.
    let subagent_state = if failed {
        Some(RunState::Failed)
    } else if outcome.status.word().is_empty() {
        Some(RunState::Completed)
    } else {
        tools::run_state(outcome.status.word())
    };
    let subagent = outcome.subagent.string();
    tools::push_result(CallResult { call: &call, status, subagent, subagent_state }, out);
}

/// A workflow's files go by the id of its run, and its notification by the id of its task.
fn launched_workflow(outcome: &Outcome) -> SubagentNews {
    SubagentNews {
        id: outcome.workflow_run.string(),
        alias: outcome.workflow_task.string(),
        name: outcome.workflow_name.string(),
        introduces: true,
        is_dispatch: true,
        ..SubagentNews::default()
    }
}

/// Adds the end of each task that `text` reports, if it is made of task notifications.
pub fn push_ends(text: &str, out: &mut Output) {
    if !text.starts_with(NOTIFICATION_TAG) {
        return;
    }
    for news in text.split(NOTIFICATION_TAG).filter_map(notified_end) {
        out.push(Kind::Subagent(news));
    }
}

fn notified_end(notification: &str) -> Option<SubagentNews> {
    let id = tagged(notification, "task-id")?;
    let state = tools::run_state(tagged(notification, "status")?)?;
    Some(SubagentNews {
        id: Some(id.to_owned()),
        alias: tagged(notification, "tool-use-id").map(str::to_owned),
        state: Some(state),
        ..SubagentNews::default()
    })
}

/// What happened and what a subagent found, without the notification's ids and paths.
pub fn notification_summary(notification: &str) -> String {
    let parts: Vec<&str> =
        ["summary", "result"].iter().filter_map(|tag| tagged(notification, tag)).collect();
    if parts.is_empty() { notification.to_owned() } else { parts.join("\n\n") }
}

/// The news in the stream's `task_started` record.
pub fn streamed_start(record: &Record) -> SubagentNews {
    SubagentNews { introduces: true, name: record.description.string(), ..streamed_ids(record) }
}

/// The news in the stream's `task_notification` record.
pub fn streamed_end(record: &Record) -> SubagentNews {
    SubagentNews { state: tools::run_state(record.status.word()), ..streamed_ids(record) }
}

fn streamed_ids(record: &Record) -> SubagentNews {
    SubagentNews {
        id: record.task_id.string(),
        alias: record.tool_use_id.string(),
        ..SubagentNews::default()
    }
}

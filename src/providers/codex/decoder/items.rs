//! Decodes items: the messages, tool calls and subagents of a paginated rollout or of the stream.
//!
//! Newer models call every tool through a piece of JavaScript, so only an item shows the real command.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::records::text_of;
use super::turn::TurnState;
use crate::protocol::RunState;
use crate::providers::shared::tools;
use crate::transcript::format::Output;
use crate::transcript::json::{Field, Fields};
use crate::transcript::{CallStatus, Kind, SubagentNews, ToolCall};

pub fn decode(item: &Fields, turn: &mut TurnState, out: &mut Output) {
    // A rollout spells the types in CamelCase, and the stream in snake_case.
    let kind = item.get("type").word().replace('_', "").to_ascii_lowercase();
    if kind == "usermessage" {
        turn.shells.get_or_insert_default();
    }
    if let Some(shells) = &mut turn.shells {
        shells.note_end(item.get("process_id").word(), out);
    }
    match kind.as_str() {
        "usermessage" => turn.push_user_message(text_of(item.get("content")), out),
        "agentmessage" => {
            let text = item.get("text").string().unwrap_or_else(|| text_of(item.get("content")));
            turn.push_text(text, out);
        }
        "plan" => {
            turn.has_plan = true;
            turn.push_text(item.get("text").string().unwrap_or_default(), out);
        }
        "commandexecution" if item.get("source").word() == "user_shell" => {
            user_shell(item, turn, out);
        }
        "commandexecution" | "filechange" | "mcptoolcall" | "websearch" => {
            tool_use(&kind, item, turn, out);
        }
        "collabagenttoolcall" | "collabtoolcall" => subagent_call(item, out),
        "subagentactivity" => out.push(Kind::Subagent(subagent_activity(item))),
        _ => {}
    }
}

/// A `!` line makes a turn of its own. One that is typed while another turn runs is left out.
fn user_shell(item: &Fields, turn: &mut TurnState, out: &mut Output) {
    if turn.awaits_opener() {
        let line = tools::command_line(item.get("command")).unwrap_or_default();
        turn.push_opener(Kind::Shell(line), out);
    }
}

/// The stream writes such an item when it starts and when it ends, and a rollout only when it ends.
fn tool_use(kind: &str, item: &Fields, turn: &mut TurnState, out: &mut Output) {
    // A command that outlives its turn must not make the agent look busy again.
    if !turn.is_running() {
        return;
    }
    let id = item.get("id").word();
    if turn.note_call(id) {
        out.push(Kind::ToolCall(Box::new(tool_call(kind, item))));
        turn.outputs.committing.note(&out.events);
    }
    let has_failed = item.get("exit_code").parse::<i64>().is_some_and(|code| code != 0);
    let status = match item.get("status").word() {
        "in_progress" => return,
        "declined" => CallStatus::Refused,
        word if has_failed || word == "failed" => CallStatus::Failed,
        _ => CallStatus::Succeeded,
    };
    out.push(Kind::ToolResult { call: id.to_owned(), status });
    tools::push_facts(id, turn.outputs.committing.made_by(id, item.get("aggregated_output")), out);
}

/// Gives an item the name and the arguments of the tool that the model would call for it.
fn tool_call(kind: &str, item: &Fields) -> ToolCall {
    let files = changed_files(item.get("changes"));
    let mut call = ToolCall {
        id: item.get("id").word().to_owned(),
        command: tools::command_line(item.get("command")),
        edits: !files.is_empty(),
        files,
        ..ToolCall::default()
    };
    match kind {
        "commandexecution" => {
            let folder = item.get("cwd").word().trim_start_matches("file://");
            // A URL with escapes in it is no path, and the session's folder is the better guess.
            let folder = if folder.contains('%') { "" } else { folder };
            call.effects = tools::effects_of(item.get("command"), Path::new(folder));
            call.name = "exec_command".to_owned();
            call.input = json!({"cmd": call.command}).to_string();
        }
        "filechange" => {
            call.name = "apply_patch".to_owned();
            call.input = json!({"files": call.files}).to_string();
        }
        "websearch" => {
            call.name = "web_search".to_owned();
            call.input = json!({"query": item.get("query").string()}).to_string();
        }
        _ => {
            call.name = item.get("tool").word().to_owned();
            call.input = item.get("arguments").raw().unwrap_or("{}").to_owned();
        }
    }
    call
}

/// The stream has a list of changes, and a rollout has an object with a key for each path.
fn changed_files(changes: Field<'_>) -> Vec<PathBuf> {
    if changes.is_array() {
        let paths = changes.items().into_iter().filter_map(|change| change.get("path").string());
        paths.map(PathBuf::from).collect()
    } else {
        changes.object::<Fields>().names().map(PathBuf::from).collect()
    }
}

/// In the first version of subagents, each call that starts or waits for some names them all.
fn subagent_call(item: &Fields, out: &mut Output) {
    for receiver in item.get("receiver_thread_ids").items() {
        let Some(id) = receiver.string() else { continue };
        out.push(Kind::Subagent(SubagentNews {
            introduces: true,
            name: nickname(item, &id),
            task: item.get("prompt").string(),
            state: subagent_state(item.get("agents_states").get(&id)),
            id: Some(id),
            ..SubagentNews::default()
        }));
    }
}

fn nickname(item: &Fields, subagent: &str) -> Option<String> {
    let receivers = item.get("receiver_agents").items();
    let receiver =
        receivers.iter().find(|receiver| receiver.get("thread_id").word() == subagent)?;
    receiver.get("agent_nickname").string()
}

/// A state is written as a word, as an object with the word for a key, or as an object with a `status`.
fn subagent_state(state: Field<'_>) -> Option<RunState> {
    let fields: Fields = state.object();
    for word in ["completed", "errored", "interrupted"] {
        if state.word() == word || fields.get(word).exists() || fields.get("status").word() == word
        {
            return tools::run_state(word);
        }
    }
    None
}

/// In the second version a subagent's task is encrypted, so the end of its path is all that names it.
fn subagent_activity(item: &Fields) -> SubagentNews {
    let last_segment = item.get("agent_path").word().rsplit('/').next();
    SubagentNews {
        id: item.get("agent_thread_id").string(),
        introduces: item.has("agent_thread_id"),
        name: last_segment.map(|segment| segment.replace('_', " ")),
        state: tools::run_state(item.get("kind").word()),
        ..SubagentNews::default()
    }
}

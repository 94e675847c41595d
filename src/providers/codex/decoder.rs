//! Codex's rollouts (paginated, legacy and the earliest bare ones), and the stream of `codex exec --json`.

use std::path::PathBuf;

use crate::protocol::RunState;
use crate::providers::shared::tools;
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Field, Fields, Seen, fields};
use crate::transcript::{Context, Finality, Kind, Prompt, SubagentNews, ToolCall};

fields!(Record { kind = "type", timestamp, ordinal, payload, item, error, thread_id });
fields!(Payload { kind = "type", item, turn_id, message, role, content, name, arguments, input, action, call_id, output, error, num_turns, last_agent_message, cwd, new_thread_id, prompt });

const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// The texts of a content field, whatever its blocks' types are called.
fn text_of(content: Field) -> String {
    content.string().unwrap_or_else(|| {
        content
            .items()
            .iter()
            .filter_map(|block| block.get("text").string())
            .collect::<Vec<_>>()
            .join("\n")
    })
}

#[derive(Default)]
pub struct CodexDecoder {
    has_session: bool,
    is_subagent: bool,
    /// A subagent's rollout starts with a copy of its parent's.
    first_own_ordinal: u64,
    seen_turns: Seen,
    /// The offset and id of a turn's `task_started`, until its prompt comes. A fork keeps the id.
    started: Option<(u64, Option<String>)>,
    in_turn: bool,
    in_copy: bool,
    has_spoken: bool,
    /// The calls of this turn that the model made directly, and which its items would repeat.
    direct_calls: Seen,
}

impl CodexDecoder {
    pub fn new(head: &Context) -> Self {
        Self {
            has_session: head.session.is_some(),
            is_subagent: head.subagent == Some(true),
            ..Self::default()
        }
    }

    fn session_meta(&mut self, meta: &Fields, out: &mut Output) {
        if out.offset == 0 {
            self.first_own_ordinal =
                meta.get("subagent_history_start_ordinal").parse().unwrap_or(0);
        }
        if !std::mem::replace(&mut self.has_session, true) {
            self.is_subagent = meta.get("source").get("subagent").exists()
                || meta.get("thread_source").word() == "subagent";
            out.push(Kind::Context(Context {
                session: meta.get("id").string(),
                cwd: meta.get("cwd").string().map(PathBuf::from),
                branch: meta.get("git").get("branch").string(),
                headless: Some(
                    meta.get("source").word() == "exec"
                        || meta.get("originator").word() == "codex_exec",
                ),
                subagent: Some(self.is_subagent),
            }));
        }
    }

    /// An opener is stamped as its turn's start, so that reading can begin there and find the turn's id.
    fn opener(&mut self, kind: impl FnOnce(bool) -> Kind, input: Option<String>, out: &mut Output) {
        let (start, here) = (self.started.take(), out.offset);
        let mid_turn = start.is_none() && self.in_turn;
        (out.offset, out.id) = start.unwrap_or((here, None));
        input.into_iter().for_each(|text| out.push(Kind::Input(vec![text])));
        out.push(kind(mid_turn));
        (out.offset, out.id) = (here, None);
    }

    fn prompt(&mut self, text: String, out: &mut Output) {
        // The editor extensions put their context first.
        let typed = text
            .rsplit_once("\n## My request for Codex:")
            .map_or(text.as_str(), |(_, request)| request)
            .trim();
        let typed = if typed.is_empty() { "[image]" } else { typed }.to_owned();
        let is_task = self.is_subagent || typed.starts_with("<subagent_notification>");
        self.opener(
            |mid_turn| {
                if is_task {
                    Kind::Notification(typed)
                } else {
                    Kind::Prompt(Prompt { text: typed, own_words: None, mid_turn })
                }
            },
            Some(text),
            out,
        );
    }

    fn say(&mut self, text: String, out: &mut Output) {
        self.has_spoken = true;
        // The oldest rollouts mark no turn's end.
        out.push(Kind::Text {
            text,
            finality: if self.in_turn { Finality::MoreFollows } else { Finality::Unknown },
        });
    }

    fn begin(&mut self, id: Option<String>, out: &Output) {
        self.in_copy = id.as_ref().is_some_and(|id| !self.seen_turns.is_new(id));
        (self.started, self.in_turn, self.has_spoken) = (Some((out.offset, id)), true, false);
    }

    fn end(&mut self, how: Option<Kind>, out: &mut Output) {
        (self.started, self.in_turn) = (None, false);
        how.into_iter().chain([Kind::TurnEnd { sealed: true }]).for_each(|kind| out.push(kind));
    }

    fn event(&mut self, event: Payload, out: &mut Output) {
        match event.kind.word() {
            "task_started" | "turn_started" => self.begin(event.turn_id.string(), out),
            _ if self.in_copy => {}
            "user_message" => self.prompt(event.message.string().unwrap_or_default(), out),
            "agent_message" => self.say(event.message.string().unwrap_or_default(), out),
            "item_completed" => self.item(&event.item.object(), out),
            "task_complete" | "turn_complete" => {
                event
                    .last_agent_message
                    .string()
                    .filter(|_| !self.has_spoken && self.started.is_none())
                    .into_iter()
                    .for_each(|text| self.say(text, out));
                self.end(
                    event.error.exists().then(|| {
                        Kind::Error(event.error.get("message").string().unwrap_or_default())
                    }),
                    out,
                );
            }
            "turn_aborted" => self.end(self.started.is_none().then_some(Kind::Interrupt), out),
            "error" => out.push(Kind::Error(event.message.string().unwrap_or_default())),
            "thread_rolled_back" => {
                out.push(Kind::Rewind { prompts: event.num_turns.parse().unwrap_or(1) })
            }
            "collab_agent_spawn_end" => out.push(Kind::Subagent(SubagentNews {
                id: event.new_thread_id.string(),
                introduces: event.new_thread_id.exists(),
                task: event.prompt.string(),
                ..SubagentNews::default()
            })),
            _ => {}
        }
    }

    /// A rollout's item, or a stream's, which spells the same kinds in snake_case.
    fn item(&mut self, item: &Fields, out: &mut Output) {
        let id = item.get("id").word();
        match item.get("type").word().replace('_', "").to_ascii_lowercase().as_str() {
            "usermessage" => self.prompt(text_of(item.get("content")), out),
            "agentmessage" => self.say(
                item.get("text").string().unwrap_or_else(|| text_of(item.get("content"))),
                out,
            ),
            "commandexecution" if item.get("source").word() == "user_shell" => {
                self.started.is_some().then(|| {
                    self.opener(
                        |_| {
                            Kind::Shell(
                                tools::command_line(item.get("command")).unwrap_or_default(),
                            )
                        },
                        None,
                        out,
                    )
                });
            }
            kind @ ("commandexecution" | "filechange" | "mcptoolcall" | "websearch")
                if self.in_turn =>
            {
                if self.direct_calls.is_new(id) {
                    out.push(Kind::ToolCall(Box::new(call_of_item(kind, item))));
                }
                if item.get("status").word() != "in_progress" {
                    out.push(Kind::ToolResult {
                        call: id.to_owned(),
                        failed: matches!(item.get("status").word(), "failed" | "declined"),
                    });
                }
            }
            "collabagenttoolcall" | "collabtoolcall" => {
                for agent in
                    item.get("receiver_thread_ids").items().iter().filter_map(|id| id.string())
                {
                    let state = item.get("agents_states").get(&agent);
                    let said = |word: &str| {
                        state.word() == word
                            || state.get(word).exists()
                            || state.get("status").word() == word
                    };
                    let state = [
                        ("completed", RunState::Completed),
                        ("errored", RunState::Failed),
                        ("interrupted", RunState::Abandoned),
                    ]
                    .into_iter()
                    .find(|(word, _)| said(word));
                    let name = item
                        .get("receiver_agents")
                        .items()
                        .iter()
                        .find(|known| known.get("thread_id").word() == agent)
                        .and_then(|known| known.get("agent_nickname").string());
                    out.push(Kind::Subagent(SubagentNews {
                        id: Some(agent),
                        introduces: true,
                        name,
                        task: item.get("prompt").string(),
                        state: state.map(|(_, state)| state),
                        ..SubagentNews::default()
                    }));
                }
            }
            "subagentactivity" => out.push(Kind::Subagent(SubagentNews {
                id: item.get("agent_thread_id").string(),
                introduces: item.has("agent_thread_id"),
                name: item
                    .get("agent_path")
                    .word()
                    .rsplit('/')
                    .next()
                    .map(|name| name.replace('_', " ")),
                state: tools::run_state(item.get("kind").word()),
                ..SubagentNews::default()
            })),
            _ => {}
        }
    }

    /// Messages are repeated here, so they are read only from a rollout that has nothing else.
    fn response_item(&mut self, item: Payload, is_bare: bool, out: &mut Output) {
        match (item.kind.word(), item.role.word()) {
            ("message", "user") if is_bare => Some(text_of(item.content))
                .filter(|text| !text.starts_with(['<', '#']))
                .into_iter()
                .for_each(|text| self.prompt(text, out)),
            ("message", "assistant") if is_bare => self.say(text_of(item.content), out),
            ("message", "assistant") => out.is_unrecognised = true,
            ("function_call" | "custom_tool_call" | "local_shell_call", _) => {
                self.direct_calls.is_new(item.call_id.word());
                out.push(Kind::ToolCall(Box::new(call_of(item))));
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                let failed = [
                    "aborted",
                    "apply_patch verification failed",
                    "patch rejected",
                    "Exit code: 1",
                ]
                .iter()
                .any(|start| item.output.word().starts_with(start));
                out.push(Kind::ToolResult { call: item.call_id.word().to_owned(), failed });
            }
            _ => {}
        }
    }
}

fn call_of(item: Payload) -> ToolCall {
    // Arguments are JSON inside a string; a custom tool's input is a patch, or JavaScript.
    let arguments = item
        .arguments
        .string()
        .and_then(|json| serde_json::from_str::<Field>(&json).is_ok().then_some(json));
    let input = arguments.as_deref().or(item.input.raw()).or(item.action.raw()).unwrap_or("{}");
    let mut call = tools::tool_call(
        item.call_id.word(),
        Some(item.name.word()).filter(|name| !name.is_empty()).unwrap_or("shell"),
        serde_json::from_str(input).unwrap_or_default(),
    );
    let path_after = |rest: &str| {
        Some(PathBuf::from(rest.split(['\\', '"']).next().filter(|path| !path.is_empty())?.trim()))
    };
    let patched: Vec<PathBuf> = PATCH_HEADERS
        .iter()
        .flat_map(|header| input.split(header).skip(1))
        .filter_map(path_after)
        .collect();
    if !patched.is_empty() {
        (call.files, call.edits, call.command) = (patched, true, None);
    }
    call
}

fn call_of_item(kind: &str, item: &Fields) -> ToolCall {
    let (changes, command) = (item.get("changes"), tools::command_line(item.get("command")));
    let in_list = changes.items().into_iter().filter_map(|change| change.get("path").string());
    let files: Vec<PathBuf> = in_list
        .chain(changes.object::<Fields>().names().map(str::to_owned))
        .map(PathBuf::from)
        .collect();
    let (name, input) = match kind {
        "commandexecution" => ("exec_command", serde_json::json!({"cmd": command}).to_string()),
        "filechange" => ("apply_patch", serde_json::json!({"files": files}).to_string()),
        "websearch" => {
            ("web_search", serde_json::json!({"query": item.get("query").string()}).to_string())
        }
        _ => (item.get("tool").word(), item.get("arguments").raw().unwrap_or("{}").to_owned()),
    };
    ToolCall {
        id: item.get("id").word().to_owned(),
        name: name.to_owned(),
        input,
        command,
        edits: !files.is_empty(),
        files,
        ..ToolCall::default()
    }
}

impl Decoder for CodexDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(line) else { return false };
        if record.ordinal.parse().is_some_and(|ordinal: u64| ordinal < self.first_own_ordinal) {
            return true;
        }
        out.at = record.timestamp.time();
        match record.kind.word() {
            "session_meta" => self.session_meta(&record.payload.object(), out),
            "event_msg" => self.event(record.payload.object(), out),
            "response_item" if !self.in_copy => {
                self.response_item(record.payload.object(), false, out)
            }
            "turn_context" => out.push(Kind::Context(Context {
                cwd: record.payload.object::<Payload>().cwd.string().map(PathBuf::from),
                ..Context::default()
            })),
            "thread.started" => out.push(Kind::Context(Context {
                session: record.thread_id.string(),
                ..Context::default()
            })),
            "turn.started" => {
                // A stream has no prompt to wait for, and numbers its items afresh in each run.
                (self.in_turn, self.direct_calls) = (true, Seen::default());
            }
            "item.started" | "item.completed" => self.item(&record.item.object(), out),
            "turn.completed" => self.end(None, out),
            "turn.failed" => {
                self.end(
                    Some(Kind::Error(record.error.get("message").string().unwrap_or_default())),
                    out,
                );
            }
            "" if out.offset == 0 => {
                self.session_meta(&json::object(line).unwrap_or_default(), out)
            }
            "message" | "function_call" | "function_call_output" | "local_shell_call" => {
                self.response_item(json::object(line).unwrap_or_default(), true, out)
            }
            "" | "response_item" | "compacted" | "world_state" | "token_usage_record"
            | "reasoning" | "item.updated" | "error" => {}
            _ => out.is_unrecognised = true,
        }
        true
    }
}

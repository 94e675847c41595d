//! Decodes Copilot CLI's `events.jsonl`. Its subagents write to the same file.

use std::path::PathBuf;

use crate::conversation::phase::Phase;
use crate::protocol::{RunState, Tokens};
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::tools::{self, CallResult};
use crate::providers::shared::{composed, relayed, usage};
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Field, Fields, fields};
use crate::transcript::{
    CallFact, CallStatus, Context, Finality, Kind, Prompt, Request, SubagentNews, Usage,
};

/// Only the system prompt shows that a script runs the session. It says so in its first lines.
const SCRIPTED: &str = "You are running in non-interactive mode";
const SEARCHED_PROMPT_BYTES: usize = 400;

fields! {
    Event {
        kind = "type",
        data,
        id,
        timestamp,
        /// A subagent wrote it.
        agent = "agentId",
    }
}

pub fn is_event(record: &Fields) -> bool {
    let kind = record.get("type").word();
    record.has("data") && matches!(kind, "session.start" | "session.resume" | "user.message")
}

#[derive(Default)]
pub struct CopilotDecoder {
    context: Context,
    phase: Phase,
    committing: CommittingCalls,
}

impl Decoder for CopilotDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(event) = json::object::<Event>(line) else { return false };
        out.id = event.id.string();
        out.at = event.timestamp.time();
        let data: Fields = event.data.object();
        let events_before = out.events.len();
        match event.kind.word() {
            "permission.requested" => ask_approval(&data, out),
            "permission.completed" => settle_approval(&data, out),
            "subagent.completed" => end_subagent(&data, RunState::Completed, out),
            "subagent.failed" => end_subagent(&data, RunState::Failed, out),
            _ if event.agent.exists() || data.get("parentToolCallId").exists() => {}
            kind => self.decode_own(kind, &data, out),
        }
        for event in &out.events[events_before..] {
            self.phase.advance(&event.kind);
        }
        true
    }
}

impl CopilotDecoder {
    fn decode_own(&mut self, kind: &str, data: &Fields, out: &mut Output) {
        match kind {
            "session.start" | "session.resume" => {
                let session = data.get("sessionId").string();
                let context = Context { session, ..place_in(&data.get("context").object()) };
                out.note_context(&mut self.context, context);
                // A turn that was cut off by a crash does not go on.
                if self.phase == Phase::Open {
                    out.push(Kind::Interrupt);
                }
            }
            "session.context_changed" => out.note_context(&mut self.context, place_in(data)),
            "system.message" => {
                let prompt = data.get("content").word();
                let start = &prompt[..prompt.floor_char_boundary(SEARCHED_PROMPT_BYTES)];
                let headless = Some(start.contains(SCRIPTED));
                out.note_context(&mut self.context, Context { headless, ..Context::default() });
            }
            "user.message" => user(data, out),
            "assistant.turn_start" => out.push(Kind::Request(Request::Sent)),
            "assistant.message" => {
                assistant(data, out);
                self.committing.note(&out.events);
            }
            "tool.execution_complete" => self.result(data, out),
            "human_response.recorded" => answer(data, out),
            "session.usage_record" => push_usage(&data.get("usage").object(), out),
            "session.compaction_complete" if data.get("success").is_true() => {
                let left = data.get("postCompactionTokens").parse();
                out.push(Kind::Usage(Usage::of_compaction(left)));
            }
            "session.task_complete" => out.push(Kind::TurnEnd { sealed: false }),
            "session.context_cleared" => out.push(Kind::Cleared),
            "session.error" => {
                if matches!(data.get("errorType").word(), "quota" | "rate_limit") {
                    out.push(Kind::Request(Request::Limited { resets_at: None }));
                }
                out.push(Kind::Error(data.get("message").string().unwrap_or_default()));
            }
            "abort" => out.push(Kind::Interrupt),
            _ => {}
        }
    }

    /// A subagent's end has an event of its own, since it may come long after its call's.
    fn result(&self, data: &Fields, out: &mut Output) {
        let call = data.get("toolCallId").word();
        let exit_code: Option<i64> = data.get("shellExecution").get("exitCode").parse();
        let status = if matches!(data.get("error").get("code").word(), "rejected" | "denied") {
            CallStatus::Refused
        } else if data.get("success").is_true() && exit_code.is_none_or(|code| code == 0) {
            CallStatus::Succeeded
        } else {
            CallStatus::Failed
        };
        let subagent_state =
            if status == CallStatus::Succeeded { None } else { Some(RunState::Failed) };
        tools::push_result(CallResult { call, status, subagent: None, subagent_state }, out);
        tools::push_facts(
            call,
            self.committing.made_by(call, data.get("result").get("content")),
            out,
        );
    }
}

fn place_in(context: &Fields) -> Context {
    Context {
        cwd: context.get("cwd").string().map(PathBuf::from),
        branch: context.get("branch").string(),
        ..Context::default()
    }
}

/// Skills, other agents and the autopilot write as the user too.
fn user(data: &Fields, out: &mut Output) {
    let text = data.get("content").string().unwrap_or_else(|| composed::IMAGE_ALONE.to_owned());
    let source = data.get("source").word();
    let mid_turn = data.get("delivery").word() == "steering";
    let is_typed = matches!(source, "" | "user") && !data.get("isAutopilotContinuation").is_true();
    if !is_typed && (mid_turn || source.starts_with("skill")) {
        return;
    }
    out.push(Kind::Input(vec![text.clone()]));
    if !is_typed {
        out.push(Kind::Notification(text));
    } else if let Some(opener) = relayed::opener(Prompt { mid_turn, ..composed::prompt(text) }) {
        out.push(opener);
    }
}

/// The CLI's own `turn_end` is that of one request. A reply that calls no tool ends the user's turn.
fn assistant(data: &Fields, out: &mut Output) {
    let calls = data.get("toolRequests").items();
    let finality = if calls.is_empty() { Finality::Final } else { Finality::MoreFollows };
    match data.get("content").string().filter(|text| !text.trim().is_empty()) {
        Some(text) => out.push(Kind::Text { text, finality }),
        None if calls.is_empty() => out.push(Kind::TurnEnd { sealed: false }),
        None => {}
    }
    for call in calls.into_iter().map(Field::object::<Fields>) {
        let id = call.get("toolCallId").word();
        tools::push_call(id, call.get("name").word(), call.get("arguments"), out);
    }
}

/// The input's count takes in what was cached.
fn push_usage(counts: &Fields, out: &mut Output) {
    if !matches!(counts.get("interactionType").word(), "" | "conversation-agent") {
        return;
    }
    let tokens = Tokens {
        input: usage::sum(counts, &["inputTokens"]),
        output: usage::sum(counts, &["outputTokens"]),
    };
    let usage = Usage::of_reply(counts.get("model").string(), tokens, tokens);
    out.push(Kind::Usage(Usage { context_window: counts.get("maxPromptTokens").parse(), ..usage }));
}

fn ask_approval(data: &Fields, out: &mut Output) {
    if data.get("resolvedByHook").is_true() {
        return;
    }
    let written = data.get("permissionRequest");
    let request: Fields = written.object();
    let name = request.get("toolName").string().or(request.get("kind").string());
    let id = data.get("requestId").word();
    let mut call = tools::tool_call(id, &name.unwrap_or_default(), written);
    call.command = request.get("fullCommandText").string();
    call.files.extend(request.get("fileName").string().map(PathBuf::from));
    out.push(Kind::ApprovalAsked(Box::new(call)));
}

fn settle_approval(data: &Fields, out: &mut Output) {
    out.push(Kind::ApprovalSettled(data.get("requestId").word().to_owned()));
    let call = data.get("toolCallId").word();
    let result: Fields = data.get("result").object();
    // A call that is refused with Esc gets no result of its own.
    if result.get("kind").word() == "cancelled" {
        tools::push_final_result(call, CallStatus::Refused, Vec::new(), out);
    }
    let words = result.get("feedback").string();
    tools::push_facts(call, Vec::from_iter(words.map(CallFact::Refusal)), out);
}

fn answer(data: &Fields, out: &mut Output) {
    let response: Fields = data.get("response").object();
    let Some(question) = response.get("message").string() else { return };
    let chosen: Fields = response.get("content").object();
    let words_of = |name| chosen.get(name).string().or(chosen.get(name).raw().map(str::to_owned));
    let words = chosen.names().filter_map(words_of).collect::<Vec<_>>().join(", ");
    if !words.is_empty() {
        let call = data.get("toolCallId").word();
        tools::push_facts(call, vec![CallFact::Answer { question, words }], out);
    }
}

fn end_subagent(data: &Fields, state: RunState, out: &mut Output) {
    let alias = data.get("toolCallId").string();
    out.push(Kind::Subagent(SubagentNews { alias, state: Some(state), ..SubagentNews::default() }));
}

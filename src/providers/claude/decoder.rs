//! Claude Code's session files (1.0 to 2.1) and its `stream-json`.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::registry;
use super::typed::{self, Typed};
use crate::protocol::RunState;
use crate::providers::shared::tools::{self, run_state};
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Field, Seen, fields};
use crate::transcript::{Context, Event, Finality, Kind, SubagentNews};

const LONGEST_QUEUE: usize = 16;

fields!(Record {
    kind = "type", subtype, uuid, timestamp, cwd, entrypoint, message, attachment, origin, operation, content, reason,
    error, is_error, result, parent_tool_use_id, task_id, tool_use_id, task_type, status, description,
    session = "sessionId", stream_session = "session_id", branch = "gitBranch",
    is_sidechain = "isSidechain", is_meta = "isMeta", is_synthetic = "isSynthetic",
    is_summary = "isCompactSummary", is_api_error = "isApiErrorMessage",
    prompt_source = "promptSource", outcome = "toolUseResult", stream_outcome = "tool_use_result",
    ai_title = "aiTitle", custom_title = "customTitle",
});
fields!(Message { content, stop_reason, model });
fields!(Block { kind = "type", text, id, name, input, tool_use_id, is_error });
fields!(Attachment { kind = "type", prompt, origin, mode = "commandMode", is_meta = "isMeta" });
fields!(Outcome { status, agent = "agentId", run = "runId", task = "taskId", workflow = "workflowName" });

#[derive(Default)]
pub struct ClaudeDecoder {
    seen: Seen,
    context: Context,
    /// A slash command, which is a prompt only if the agent goes on to answer it.
    command: Option<Event>,
    /// The next command was run by the CLI itself.
    after_caveat: bool,
    queue: VecDeque<String>,
    /// Queued texts that have been given out already, and that an attachment may repeat.
    absorbed: VecDeque<String>,
    failed: bool,
}

impl Decoder for ClaudeDecoder {
    fn decode(&mut self, record: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(record) else { return false };
        let kind = record.kind.word();
        let matters = matches!(
            kind,
            "user"
                | "assistant"
                | "system"
                | "attachment"
                | "result"
                | "queue-operation"
                | "ai-title"
                | "custom-title"
                | "conversation_reset"
        );
        if !matters || record.is_sidechain.is_true() || record.parent_tool_use_id.exists() {
            return true;
        }
        (out.id, out.at) = (record.uuid.string(), record.timestamp.time());
        if out.id.as_ref().is_some_and(|id| !self.seen.is_new(id)) {
            return true;
        }
        self.note_context(&record, out);
        out.is_unrecognised = matches!(kind, "user" | "assistant")
            && record.message.raw().is_none_or(|message| !message.contains("\"content\""));
        match kind {
            "user" => self.user(&record, out),
            "assistant" => self.assistant(&record, out),
            "attachment" => self.attachment(record.attachment.object(), out),
            "queue-operation" => self.queue_operation(&record, out),
            "system" => system(&record, out),
            "result" => {
                if record.is_error.is_true() && !self.failed {
                    let reason = record
                        .result
                        .string()
                        .or(record.error.get("message").string())
                        .or(record.subtype.string());
                    out.push(Kind::Error(reason.unwrap_or_default()));
                }
                self.failed = false;
                out.push(Kind::TurnEnd { sealed: true });
            }
            "conversation_reset" => out.push(Kind::Cleared),
            _ => {
                let custom = kind == "custom-title";
                let text = if custom { record.custom_title } else { record.ai_title }.string();
                out.push(Kind::Title { text: text.unwrap_or_default(), custom });
            }
        }
        true
    }
}

impl ClaudeDecoder {
    fn note_context(&mut self, record: &Record, out: &mut Output) {
        let context = Context {
            session: record.session.string().or_else(|| record.stream_session.string()),
            cwd: record.cwd.string().map(PathBuf::from),
            branch: record.branch.string().filter(|branch| branch != "HEAD"),
            subagent: None,
            headless: record
                .entrypoint
                .exists()
                .then(|| registry::is_headless(record.entrypoint.word())),
        };
        out.note_context(&mut self.context, context);
    }

    fn user(&mut self, record: &Record, out: &mut Output) {
        let (texts, blocks) = content_of(record.message.object::<Message>().content);
        let outcome = if record.outcome.exists() { record.outcome } else { record.stream_outcome };
        let mut has_results = false;
        for block in blocks.iter().filter(|block| block.kind.word() == "tool_result") {
            has_results = true;
            let (call, failed) =
                (block.tool_use_id.string().unwrap_or_default(), block.is_error.is_true());
            out.push(Kind::ToolResult { call: call.clone(), failed });
            out.push(Kind::Subagent(news_from_result(call, failed, outcome.object())));
        }
        if !texts.is_empty() && !record.is_summary.is_true() {
            out.push(typed::input(&texts));
        }
        if texts.iter().any(|text| typed::is_interrupt(text)) {
            self.answered(out);
            self.failed = true;
            out.push(Kind::Interrupt);
        }
        let has_image = blocks.iter().any(|block| block.kind.word() == "image");
        if outcome.exists() || record.is_summary.is_true() || (texts.is_empty() && !has_image) {
            return;
        }
        self.after_caveat |= texts.iter().any(|text| typed::is_caveat(text));
        let origin = record.origin.get("kind").word();
        let typed = match typed::classify(&texts, has_image) {
            Typed::Prompt(prompt)
                if !matches!(origin, "" | "human") || record.prompt_source.word() == "system" =>
            {
                Typed::Notification(prompt.text)
            }
            _ if (record.is_meta.is_true() && origin != "task-notification")
                || record.is_synthetic.is_true() =>
            {
                Typed::Nothing
            }
            typed => typed,
        };
        self.said(typed, origin == "human", has_results, out);
    }

    fn said(&mut self, typed: Typed, by_hand: bool, mid_turn: bool, out: &mut Output) {
        if matches!(typed, Typed::Nothing) {
            return;
        }
        let after_caveat = std::mem::take(&mut self.after_caveat);
        (self.command, self.failed) = (None, false);
        match typed {
            Typed::Prompt(prompt) => {
                out.push(Kind::Prompt(crate::transcript::Prompt { mid_turn, ..prompt }))
            }
            Typed::Command(line) if by_hand => out.push(Kind::prompt(line)),
            Typed::Command(line) if !after_caveat => {
                self.command = Some(out.stamp(Kind::prompt(line)))
            }
            Typed::Shell(line) => out.push(Kind::Shell(line)),
            Typed::Notification(text) => {
                typed::finished_tasks(&text).for_each(|news| out.push(Kind::Subagent(news)));
                if !mid_turn {
                    out.push(Kind::Notification(typed::notification_summary(&text)));
                }
            }
            Typed::Command(_) | Typed::BuiltIn | Typed::Nothing => {}
        }
    }

    fn answered(&mut self, out: &mut Output) {
        out.events.extend(self.command.take());
    }

    fn assistant(&mut self, record: &Record, out: &mut Output) {
        let message: Message = record.message.object();
        let (texts, blocks) = content_of(message.content);
        self.failed = record.is_api_error.is_true() || record.error.exists();
        if !self.failed && message.model.word() == "<synthetic>" {
            return;
        }
        self.answered(out);
        if self.failed {
            return out.push(Kind::Error(texts.join("\n")));
        }
        let calls: Vec<_> = blocks.iter().filter(|block| block.kind.word() == "tool_use").collect();
        let finality = match message.stop_reason.word() {
            _ if !calls.is_empty() => Finality::MoreFollows,
            "end_turn" | "stop_sequence" | "refusal" => Finality::Final,
            "tool_use" | "pause_turn" => Finality::MoreFollows,
            _ => Finality::Unknown,
        };
        if !texts.is_empty() {
            out.push(Kind::Text { text: texts.join("\n\n"), finality });
        }
        calls.iter().for_each(|block| {
            tools::push_call(block.id.word(), block.name.word(), block.input, out)
        });
    }

    fn attachment(&mut self, attachment: Attachment, out: &mut Output) {
        if attachment.kind.word() != "queued_command" || attachment.is_meta.is_true() {
            return;
        }
        let (texts, _) = content_of(attachment.prompt);
        if let Some(repeated) = self.absorbed.iter().position(|text| texts.contains(text)) {
            self.absorbed.remove(repeated);
            return;
        }
        let is_typed = matches!(attachment.mode.word(), "" | "prompt")
            && matches!(attachment.origin.get("kind").word(), "" | "human");
        self.queued(texts, is_typed, out);
    }

    fn queued(&mut self, texts: Vec<String>, is_typed: bool, out: &mut Output) {
        let typed = typed::classify(&texts, false);
        out.push(typed::input(&texts));
        if matches!(typed, Typed::Notification(_))
            || (is_typed && matches!(typed, Typed::Prompt(_)))
        {
            self.said(typed, true, true, out);
        }
    }

    /// Some versions record a prompt that was typed during a turn only as `enqueue`, then `remove`.
    fn queue_operation(&mut self, record: &Record, out: &mut Output) {
        let text = content_of(record.content).0.into_iter().next();
        match record.operation.word() {
            "enqueue" => {
                let text = text.unwrap_or_default();
                typed::finished_tasks(&text).for_each(|news| out.push(Kind::Subagent(news)));
                self.queue.push_back(text);
            }
            "dequeue" => drop(self.queue.pop_front()),
            "remove" => {
                let position = text
                    .as_ref()
                    .map_or(Some(0), |text| self.queue.iter().position(|queued| queued == text));
                let removed = position.and_then(|position| self.queue.remove(position)).or(text);
                // The versions that give a reason also write an attachment for what was delivered.
                if let Some(text) =
                    removed.filter(|text| !record.reason.exists() && !text.starts_with('/'))
                {
                    self.absorbed.push_back(text.clone());
                    self.queued(vec![text], true, out);
                }
            }
            _ => self.queue.clear(),
        }
        for texts in [&mut self.queue, &mut self.absorbed] {
            texts.drain(..texts.len().saturating_sub(LONGEST_QUEUE));
        }
    }
}

fn system(record: &Record, out: &mut Output) {
    let news = || SubagentNews {
        id: record.task_id.string(),
        alias: record.tool_use_id.string(),
        ..SubagentNews::default()
    };
    match record.subtype.word() {
        "turn_duration" => out.push(Kind::TurnEnd { sealed: false }),
        "task_started" if record.task_type.word() == "local_agent" => {
            out.push(Kind::Subagent(SubagentNews {
                introduces: true,
                name: record.description.string(),
                ..news()
            }))
        }
        "task_notification" => out.push(Kind::Subagent(SubagentNews {
            state: run_state(record.status.word()),
            ..news()
        })),
        _ => {}
    }
}

/// The texts of a content field, which is a string or blocks; and its blocks.
pub fn content_of(content: Field<'_>) -> (Vec<String>, Vec<Block<'_>>) {
    let blocks: Vec<Block> = content.items().into_iter().map(Field::object).collect();
    let in_blocks = blocks
        .iter()
        .filter(|block| block.kind.word() == "text")
        .filter_map(|block| block.text.string());
    let whole = blocks.is_empty().then(|| content.string()).flatten();
    (in_blocks.chain(whole).filter(|text| !text.trim().is_empty()).collect(), blocks)
}

fn news_from_result(call: String, failed: bool, outcome: Outcome) -> SubagentNews {
    if outcome.run.exists() && outcome.task.exists() {
        let (id, alias, name) =
            (outcome.run.string(), outcome.task.string(), outcome.workflow.string());
        return SubagentNews {
            id,
            alias,
            name,
            introduces: true,
            is_dispatch: true,
            ..SubagentNews::default()
        };
    }
    let state = match outcome.status.word() {
        _ if failed => Some(RunState::Failed),
        "" => Some(RunState::Completed),
        status => run_state(status),
    };
    SubagentNews { id: outcome.agent.string(), alias: Some(call), state, ..SubagentNews::default() }
}

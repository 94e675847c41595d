//! Decodes the records that make up a turn: what the user sent, and what the agent answered.

use super::queue::InputQueue;
use super::vitals::Requests;
use super::{results, tasks};
use crate::providers::claude::records::{Attachment, Content, Message, Record};
use crate::providers::claude::user_text::{self, UserText};
use crate::providers::shared::commits::CommittingCalls;
use crate::providers::shared::{composed, relayed, tools};
use crate::transcript::format::Output;
use crate::transcript::{Event, Finality, Kind, Prompt};

/// The model's name on a reply that the CLI made up, such as "No response requested."
const SYNTHETIC_MODEL: &str = "<synthetic>";

#[derive(Default)]
pub struct Messages {
    /// A slash command, which is a prompt only if the agent goes on to answer it.
    unanswered_command: Option<Event>,
    /// A caveat has said that the next command is one that the CLI runs by itself.
    is_after_caveat: bool,
    /// The turn's error or interrupt has been decoded, and the stream's `result` would repeat it.
    has_reported_failure: bool,
    queue: InputQueue,
    committing: CommittingCalls,
    pub requests: Requests,
}

/// How a user's text reached the agent.
#[derive(Clone, Copy)]
struct Arrival {
    /// The record says that a person typed it. Older versions never say.
    is_from_person: bool,
    is_mid_turn: bool,
}

impl Messages {
    /// Besides prompts, `user` records hold tools' results, interrupts and much that the CLI wrote.
    pub fn user(&mut self, record: &Record, out: &mut Output) {
        self.requests.note_user_record(out.at);
        let content = record.message_content();
        for block in content.blocks_of_type("tool_result") {
            let outcome = record.tool_outcome().object();
            let ending = results::ending(record, block, &outcome, &self.committing);
            tasks::push_result(block, &outcome, ending.status, out);
            tools::push_facts(block.tool_use_id.word(), ending.facts, out);
        }
        let is_summary = record.is_compaction_summary.is_true();
        if !content.texts.is_empty() && !is_summary {
            out.push(user_text::input_event(&content.texts));
        }
        if user_text::has_interrupt(&content.texts) {
            self.confirm_command(out);
            self.has_reported_failure = true;
            out.push(Kind::Interrupt);
        }
        let is_empty = content.texts.is_empty() && !content.has_block("image");
        if is_empty || is_summary || record.tool_outcome().exists() {
            return;
        }
        if user_text::has_caveat(&content.texts) {
            self.is_after_caveat = true;
        }
        let origin = record.origin.get("kind").word();
        let arrival = Arrival {
            is_from_person: origin == "human",
            is_mid_turn: content.has_block("tool_result"),
        };
        self.push_user_text(classify_record(record, &content, origin), arrival, out);
    }

    pub fn assistant(&mut self, record: &Record, out: &mut Output) {
        let message: Message = record.message.object();
        let content = Content::of(message.content);
        let is_error = record.is_api_error.is_true() || record.error.exists();
        self.has_reported_failure = is_error;
        if is_error {
            self.confirm_command(out);
            let error = content.texts.join("\n");
            self.requests.failed(record, &error, out);
            out.push(Kind::Error(error));
            return;
        }
        if message.model.word() == SYNTHETIC_MODEL {
            return;
        }
        self.confirm_command(out);
        self.requests.answered(&message, out);
        if !content.texts.is_empty() {
            let finality = finality(&message, &content);
            out.push(Kind::Text { text: content.texts.join("\n\n"), finality });
        }
        for call in content.blocks_of_type("tool_use") {
            tools::push_call(call.id.word(), call.name.word(), call.input, out);
        }
        self.committing.note(&out.events);
    }

    /// The stream ends each turn with a `result`. A failed one may still have the subtype `success`.
    pub fn result(&mut self, record: &Record, out: &mut Output) {
        if record.is_error.is_true() && !self.has_reported_failure {
            let reason = record.result.string();
            let reason = reason.or_else(|| record.error.get("message").string());
            let reason = reason.or_else(|| record.subtype.string());
            out.push(Kind::Error(reason.unwrap_or_default()));
        }
        self.has_reported_failure = false;
        out.push(Kind::TurnEnd { sealed: true });
    }

    /// A prompt that is typed while a tool runs gets no `user` record, but becomes an attachment.
    pub fn attachment(&mut self, attachment: &Attachment, out: &mut Output) {
        if attachment.kind.word() != "queued_command" || attachment.is_meta.is_true() {
            return;
        }
        let texts = Content::of(attachment.prompt).texts;
        if self.queue.take_delivered(&texts) {
            return;
        }
        out.push(user_text::input_event(&texts));
        let text = user_text::classify(&texts);
        let may_be_typed = matches!(attachment.mode.word(), "" | "prompt")
            && matches!(attachment.origin.get("kind").word(), "" | "human");
        if may_be_typed || matches!(text, UserText::Notification(_)) {
            self.push_queued_text(text, out);
        }
    }

    pub fn queue_operation(&mut self, record: &Record, out: &mut Output) {
        let text = Content::of(record.content).texts.into_iter().next();
        match record.operation.word() {
            "enqueue" => {
                let text = text.unwrap_or_default();
                // A task is over once its notification is queued, however long the agent takes to read it.
                tasks::push_ends(&text, out);
                self.queue.enqueue(text);
            }
            "dequeue" => self.queue.dequeue(),
            "remove" => {
                let Some(text) = self.queue.remove(text) else { return };
                // The versions that give a reason also write an attachment for what was delivered.
                if record.reason.exists() || text.starts_with('/') {
                    return;
                }
                let texts = std::slice::from_ref(&text);
                out.push(user_text::input_event(texts));
                self.push_queued_text(user_text::classify(texts), out);
                self.queue.note_delivered(text);
            }
            _ => self.queue.clear(),
        }
    }

    /// Only prompts and notifications can join a turn that is running.
    fn push_queued_text(&mut self, text: UserText, out: &mut Output) {
        let text = unless_relayed(text);
        if matches!(text, UserText::Prompt(_) | UserText::Notification(_)) {
            self.push_user_text(text, Arrival { is_from_person: true, is_mid_turn: true }, out);
        }
    }

    fn push_user_text(&mut self, text: UserText, arrival: Arrival, out: &mut Output) {
        if matches!(text, UserText::Scaffolding) {
            return;
        }
        let is_after_caveat = std::mem::take(&mut self.is_after_caveat);
        self.unanswered_command = None;
        self.has_reported_failure = false;
        match text {
            UserText::Prompt(prompt) => {
                out.push(Kind::Prompt(Prompt { mid_turn: arrival.is_mid_turn, ..prompt }));
                composed::push_approved_plan(out);
            }
            UserText::Command(line) => {
                if arrival.is_from_person {
                    out.push(Kind::prompt(line));
                } else if !is_after_caveat {
                    self.unanswered_command = Some(out.stamp(Kind::prompt(line)));
                }
            }
            UserText::Shell(line) => out.push(Kind::Shell(line)),
            UserText::Notification(text) => {
                tasks::push_ends(&text, out);
                if !arrival.is_mid_turn {
                    out.push(Kind::Notification(tasks::notification_summary(&text)));
                }
            }
            UserText::BuiltInCommand | UserText::Scaffolding => {}
        }
    }

    /// The agent has set to work, so a slash command that was held back was a prompt.
    fn confirm_command(&mut self, out: &mut Output) {
        if let Some(command) = self.unanswered_command.take() {
            out.events.push(command);
        }
    }
}

/// Newer versions say who wrote a record, which overrules what its text looks like.
fn classify_record(record: &Record, content: &Content, origin: &str) -> UserText {
    let text = if content.has_block("image") {
        user_text::classify_with_image(&content.texts)
    } else {
        user_text::classify(&content.texts)
    };
    let is_from_harness =
        !matches!(origin, "" | "human") || record.prompt_source.word() == "system";
    if is_from_harness && let UserText::Prompt(prompt) = text {
        return UserText::Notification(prompt.text);
    }
    let is_meta = record.is_meta.is_true() && origin != "task-notification";
    if is_meta || record.is_synthetic.is_true() {
        return UserText::Scaffolding;
    }
    let is_scheduled = record.turn_origin.word() == "scheduled";
    match text {
        UserText::Prompt(prompt) if is_scheduled => UserText::Notification(prompt.text),
        _ if origin == "human" => text,
        _ => unless_relayed(text),
    }
}

fn unless_relayed(text: UserText) -> UserText {
    match text {
        UserText::Prompt(prompt) if relayed::is_relayed(&prompt.text) => {
            UserText::Notification(prompt.text)
        }
        other => other,
    }
}

/// The stream gives no reason for stopping, and older session files seldom do.
fn finality(message: &Message, content: &Content) -> Finality {
    if content.has_block("tool_use") {
        return Finality::MoreFollows;
    }
    match message.stop_reason.word() {
        "end_turn" | "stop_sequence" | "refusal" => Finality::Final,
        "tool_use" | "pause_turn" => Finality::MoreFollows,
        _ => Finality::Unknown,
    }
}

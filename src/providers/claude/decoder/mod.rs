//! Decodes Claude Code's session files (1.0 to 2.1) and its `stream-json`.

mod lineage;
mod messages;
mod queue;
mod results;
mod tasks;
#[cfg(test)]
mod tests;
mod vitals;

use std::path::PathBuf;

use lineage::{Lineage, Role};
use messages::Messages;

use super::records::{self, Record};
use super::user_text;
use crate::providers::shared::recent_ids::RecentIds;
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Fields};
use crate::transcript::{Context, Kind, Request};

/// The types of record that matter. The many others are bookkeeping, and make up most of a file.
///
/// Only a record's own type counts, since request logs and progress records hold whole messages.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
enum RecordType {
    User,
    Assistant,
    Attachment,
    QueueOperation,
    System,
    Result,
    ApiRequest,
    AiTitle,
    CustomTitle,
    #[strum(serialize = "conversation_reset")]
    ConversationReset,
}

#[derive(Default)]
pub struct ClaudeDecoder {
    /// A record that is written again keeps its id.
    record_ids: RecentIds,
    context: Context,
    messages: Messages,
    /// `None` before the first line.
    lineage: Option<Lineage>,
}

impl Decoder for ClaudeDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        self.lineage.get_or_insert_with(|| Lineage::starting_at(out.offset));
        let Some(record) = json::object::<Record>(line) else { return false };
        let is_subagents = record.is_sidechain.is_true() || record.parent_tool_use_id.exists();
        if is_subagents {
            return true;
        }
        match record.kind.word().parse() {
            Ok(record_type) => self.decode_record(record_type, &record, out),
            // Some versions put their progress records in the chain.
            Err(_) => self.follow_lineage(&record, out),
        }
        true
    }
}

impl ClaudeDecoder {
    fn decode_record(&mut self, record_type: RecordType, record: &Record, out: &mut Output) {
        out.id = record.uuid.string();
        out.at = record.timestamp.time();
        if let Some(id) = &out.id
            && !self.record_ids.insert(id)
        {
            return;
        }
        self.follow_lineage(record, out);
        out.note_context(&mut self.context, context_of(record));
        let is_message = matches!(record_type, RecordType::User | RecordType::Assistant);
        out.is_unrecognised = is_message && !mentions_content(record);
        match record_type {
            RecordType::User => self.messages.user(record, out),
            RecordType::Assistant => self.messages.assistant(record, out),
            RecordType::Attachment => self.messages.attachment(&record.attachment.object(), out),
            RecordType::QueueOperation => self.messages.queue_operation(record, out),
            RecordType::Result => self.messages.result(record, out),
            RecordType::ApiRequest => self.messages.requests.logged(record, out),
            RecordType::System => system(record, out),
            RecordType::AiTitle => {
                let text = record.ai_title.string().unwrap_or_default();
                out.push(Kind::Title { text, custom: false });
            }
            RecordType::CustomTitle => {
                let text = record.custom_title.string().unwrap_or_default();
                out.push(Kind::Title { text, custom: true });
            }
            RecordType::ConversationReset => out.push(Kind::Cleared),
        }
    }

    fn follow_lineage(&mut self, record: &Record, out: &mut Output) {
        let id = record.uuid.word();
        let Some(lineage) = &mut self.lineage else { return };
        if id.is_empty() {
            return;
        }
        let parent = if record.parent.exists() { record.parent } else { record.compacted_parent };
        // With no parent, it is a rewind to the very start only if the CLI counts it as the first
        // prompt. Older versions also begin a new chain at `/clear`, and a stream has none.
        let is_first_prompt = record.turn_position.get("promptIndex").raw() == Some("1");
        let role = match role_of(record) {
            role if parent.exists() || is_first_prompt => role,
            Role::Input => Role::Unlinked,
            _ => Role::Work,
        };
        if let Some(from_offset) = lineage.add(id, parent.word(), role, out.offset) {
            out.push(Kind::TakenBack { from_offset });
        }
    }
}

fn role_of(record: &Record) -> Role {
    match record.kind.word() {
        "user" if record.tool_outcome().exists() || record.is_compaction_summary.is_true() => {
            Role::Work
        }
        "user" if record.is_meta.is_true() => Role::Filler,
        "user" => {
            let content = record.message_content();
            let is_within_turn =
                content.has_block("tool_result") || user_text::has_interrupt(&content.texts);
            if is_within_turn { Role::Work } else { Role::Input }
        }
        "system" if record.subtype.word() == "compact_boundary" => {
            // To summarise from a message on also points back, but takes nothing back.
            let compaction: Fields = record.compaction.object();
            let is_asked_for = compaction.get("trigger").word() == "manual";
            if is_asked_for && !compaction.has("messagesSummarized") {
                Role::Input
            } else {
                Role::Work
            }
        }
        "assistant" => Role::Work,
        _ => Role::Filler,
    }
}

fn context_of(record: &Record) -> Context {
    Context {
        session: record.session.string().or_else(|| record.stream_session.string()),
        cwd: record.cwd.string().map(PathBuf::from),
        // `HEAD` is what the CLI writes when there is no branch.
        branch: record.branch.string().filter(|branch| branch != "HEAD"),
        headless: records::is_headless(record.entrypoint),
        subagent: None,
    }
}

/// A search for the key is enough to notice a new format, and saves parsing the message twice.
fn mentions_content(record: &Record) -> bool {
    record.message.raw().is_some_and(|message| message.contains("\"content\""))
}

fn system(record: &Record, out: &mut Output) {
    match record.subtype.word() {
        "turn_duration" => out.push(Kind::TurnEnd { sealed: false }),
        "compact_boundary" => vitals::compacted(record, out),
        // The first is the stream's word, and the second that of older session files.
        "api_retry" | "api_error" => out.push(Kind::Request(Request::Repeated)),
        "task_started" if record.task_type.word() == "local_agent" => {
            out.push(Kind::Subagent(tasks::streamed_start(record)));
        }
        "task_notification" => out.push(Kind::Subagent(tasks::streamed_end(record))),
        _ => {}
    }
}

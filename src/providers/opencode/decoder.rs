//! Decodes the lines that `store` makes of a session.

use jiff::Timestamp;

use super::records::{CallEnd, Header, Item, Record, Step, StepEnd};
use crate::protocol::Tokens;
use crate::providers::shared::record_history::RecordHistory;
use crate::providers::shared::{composed, relayed, tools, usage};
use crate::transcript::format::{Decoder, Output};
use crate::transcript::{CallFact, CallStatus, Context, Finality, Kind, Prompt, Usage};

/// The user's plain no, which ends the turn.
const DECLINED: [&str; 3] = [
    "The user rejected permission to use this specific tool call.",
    "The user declined this tool call",
    "The user dismissed this question",
];
/// Their reason follows, and the turn goes on. Version 2 gives the reason alone.
const BEFORE_REASON: &str =
    "The user rejected permission to use this specific tool call with the following feedback: ";
const DENIED_BY_RULE: [&str; 2] = ["The user has specified a rule", "Permission denied"];

#[derive(Default)]
pub struct OpenCodeDecoder {
    prompts: RecordHistory,
    /// The model is about to be asked again, so a prompt now joins its turn.
    is_in_turn: bool,
    /// The user has declined a call of the present reply.
    is_declined: bool,
}

impl Decoder for OpenCodeDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        if let Ok(record) = serde_json::from_str::<Record>(line) {
            self.decode_record(record, out);
            return true;
        }
        let Ok(header) = serde_json::from_str::<Header>(line) else { return false };
        out.push(Kind::Context(Context {
            session: Some(header.session),
            cwd: Some(header.folder.into()),
            headless: Some(header.is_scripted),
            ..Context::default()
        }));
        true
    }
}

impl OpenCodeDecoder {
    fn decode_record(&mut self, Record { id, at, item }: Record, out: &mut Output) {
        out.id = Some(id.clone());
        out.at = Timestamp::from_millisecond(at).ok();
        match item {
            Item::Prompt(texts) => self.prompt(&id, texts, out),
            Item::Notice(_) if self.is_in_turn => {}
            Item::Notice(text) => {
                out.push(Kind::Input(vec![text.clone()]));
                out.push(Kind::Notification(text));
            }
            // Only the end of its step shows whether it is the last.
            Item::Text(text) => out.push(Kind::Text { text, finality: Finality::MoreFollows }),
            Item::Call { id, name, input } => {
                let input = serde_json::from_str(input.get()).unwrap_or_default();
                tools::push_call(&id, &name, input, out);
            }
            Item::Result(end) => self.result(end, out),
            Item::Step(step) => self.step(step, out),
            Item::Retry(error) => out.push(Kind::Retry(error)),
            Item::Compaction => out.push(Kind::Usage(Usage::of_compaction(None))),
            Item::Interrupt => {
                if std::mem::take(&mut self.is_in_turn) {
                    out.push(Kind::Interrupt);
                }
            }
            Item::Revert => out.push(Kind::Rewind { prompts: self.prompts.drop_from(&id) }),
        }
    }

    fn prompt(&mut self, id: &str, texts: Vec<String>, out: &mut Output) {
        let text =
            if texts.is_empty() { composed::IMAGE_ALONE.to_owned() } else { texts.join("\n") };
        let prompt = Prompt { mid_turn: self.is_in_turn, ..composed::prompt(text) };
        out.push(Kind::Input(texts));
        let Some(opener) = relayed::opener(prompt) else { return };
        if opener.is_opening_prompt() {
            self.prompts.note_prompt(id);
        } else {
            self.prompts.note_other(id);
        }
        out.push(opener);
    }

    fn result(&mut self, end: CallEnd, out: &mut Output) {
        let error = end.error.as_deref().unwrap_or_default();
        let is_declined = DECLINED.contains(&error);
        self.is_declined |= is_declined;
        let is_denied = DENIED_BY_RULE.iter().any(|start| error.starts_with(start));
        let reason = if end.is_rejected && !is_denied {
            Some(error)
        } else {
            error.strip_prefix(BEFORE_REASON)
        };
        let status = if is_declined || is_denied || reason.is_some() {
            CallStatus::Refused
        } else if end.is_aborted {
            CallStatus::Unknown
        } else if end.error.is_some() || end.exit_code.is_some_and(|code| code != 0) {
            CallStatus::Failed
        } else {
            CallStatus::Succeeded
        };
        let mut facts = Vec::from_iter(reason.map(|words| CallFact::Refusal(words.to_owned())));
        for answer in end.answers {
            facts.push(CallFact::Answer { question: answer.question, words: answer.words });
        }
        facts.extend(end.commits.into_iter().map(CallFact::Commit));
        tools::push_final_result(&end.id, status, facts, out);
    }

    fn step(&mut self, Step { model, tokens, end }: Step, out: &mut Output) {
        if tokens != Tokens::default() {
            out.push(Kind::Usage(Usage::of_reply(model, tokens, tokens)));
        }
        let is_declined = std::mem::take(&mut self.is_declined);
        self.is_in_turn = false;
        match end {
            StepEnd::Calls if !is_declined => self.is_in_turn = true,
            StepEnd::Calls | StepEnd::Aborted => out.push(Kind::Interrupt),
            StepEnd::Answer => out.push(Kind::TurnEnd { sealed: false }),
            StepEnd::Error(error) => {
                usage::note_limit_in(&error, out);
                out.push(Kind::Error(error));
            }
        }
    }
}

//! Decodes Gemini CLI's session files and its stream. A record's fields show which it belongs to.

mod compression;
mod records;
mod results;
mod session_log;
mod stream;
#[cfg(test)]
mod tests;
mod user_text;
mod vitals;

use records::Record;
use session_log::SessionLog;
use stream::Stream;
use user_text::Sender;

use crate::transcript::format::{Decoder, Output};
use crate::transcript::json;
use crate::transcript::{Context, Kind};

pub struct GeminiDecoder {
    sender: Sender,
    log: SessionLog,
    stream: Stream,
}

impl Decoder for GeminiDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(line) else { return false };
        if record.is_edit() {
            self.log.edit(&record, self.sender, out);
        } else if record.session.exists() {
            self.header(&record, out);
        } else if record.id.exists() {
            self.log.message(&record, self.sender, out);
        } else {
            self.stream.decode(&record, self.sender, out);
        }
        true
    }
}

impl GeminiDecoder {
    pub fn new(head: &Context) -> Self {
        Self { sender: sender_in(head), log: SessionLog::default(), stream: Stream::default() }
    }

    fn header(&mut self, header: &Record, out: &mut Output) {
        let context = Context {
            session: header.session.string(),
            subagent: Some(header.session_kind.word() == "subagent"),
            ..Context::default()
        };
        self.sender = sender_in(&context);
        out.push(Kind::Context(context));
    }
}

fn sender_in(context: &Context) -> Sender {
    if context.subagent == Some(true) { Sender::ParentAgent } else { Sender::User }
}

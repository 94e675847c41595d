//! What a provider supplies for each kind of transcript that its CLI writes.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::event::{Context, Event, Kind};
use super::json::Fields;

#[derive(Debug)]
pub struct Format {
    /// As `inspect` prints it and `block.open` takes it. It is stored, so it never changes.
    pub name: &'static str,
    /// Other names that hosts know it by.
    pub aliases: &'static [&'static str],
    /// The name of the CLI that writes it.
    pub provider: &'static str,
    pub medium: Medium,
    /// Whether one record shows a transcript to be in this format.
    pub recognise: fn(&Fields) -> bool,
    /// Whether a record that it recognises can only be from its own CLI, and not from an imitator.
    pub shows_provider: fn(&Fields) -> bool,
    /// Makes a decoder. It is given what the first records said, since reading may start after them.
    pub decoder: fn(&Context) -> Box<dyn Decoder>,
    /// Finds the session's folder from the transcript's path, where no record names it.
    pub folder_beside: Option<fn(&Path) -> Option<PathBuf>>,
}

/// Who keeps a transcript, which decides what can be expected of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Medium {
    /// The CLI's own file, which has the input that opened each turn.
    SessionFile,
    /// The same, where a title or a subagent's file may stem from any turn, however long ago.
    SessionFileWithEchoes,
    /// What the CLI printed, saved by a host. It may lack the inputs.
    Stream,
}

impl Format {
    pub fn is_stream(&self) -> bool {
        self.medium == Medium::Stream
    }
}

pub trait Decoder: Send {
    /// Adds the events of one record. Returns false if it is not a JSON object.
    fn decode(&mut self, record: &str, out: &mut Output) -> bool;
}

/// Collects events, stamping each with the record that is being decoded.
#[derive(Default)]
pub struct Output {
    pub offset: u64,
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub events: Vec<Event>,
    /// The record may hold conversation in a form that the decoder does not know.
    pub is_unrecognised: bool,
}

impl Output {
    pub fn stamp(&self, kind: Kind) -> Event {
        Event { offset: self.offset, id: self.id.clone(), at: self.at, kind }
    }

    /// Adds what a record says of its session, if that differs from what is `known`.
    pub fn note_context(&mut self, known: &mut Context, said: Context) {
        let context = said.or(known.clone());
        if context != *known {
            *known = context.clone();
            self.push(Kind::Context(context));
        }
    }

    pub fn push(&mut self, kind: Kind) {
        self.events.push(self.stamp(kind));
    }
}

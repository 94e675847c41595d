//! The formats that can be read, and how each is told from its content.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::event::{Context, Event, Kind};
use super::json::{self, Fields};
use crate::providers::claude::decoder as claude;
use crate::providers::codex::decoder as codex;
use crate::providers::gemini::decoder as gemini;
use crate::providers::qwen::decoder as qwen;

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
    pub is_puzzled: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Claude,
    ClaudeStream,
    Codex,
    CodexStream,
    Qwen,
    QwenStream,
    Gemini,
    GeminiStream,
}

impl Format {
    const ALL: [Self; 8] = [
        Self::Claude,
        Self::ClaudeStream,
        Self::Codex,
        Self::CodexStream,
        Self::Qwen,
        Self::QwenStream,
        Self::Gemini,
        Self::GeminiStream,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::ClaudeStream => "claude-stream",
            Self::Codex => "codex",
            Self::CodexStream => "codex-stream",
            Self::Qwen => "qwen",
            Self::QwenStream => "qwen-stream",
            Self::Gemini => "gemini",
            Self::GeminiStream => "gemini-stream",
        }
    }

    pub fn is_stream(self) -> bool {
        self.name() != self.provider()
    }

    pub fn provider(self) -> &'static str {
        self.name().trim_end_matches("-stream")
    }

    /// Hosts' own names for the streams are understood too.
    pub fn named(name: &str) -> Result<Self> {
        let usual =
            if name == "stream-json" { "claude-stream" } else { name.trim_end_matches("-json") };
        match Self::ALL.into_iter().find(|format| format.name() == usual) {
            Some(format) => Ok(format),
            None => bail!(
                "unknown format `{name}`: expected one of {}",
                Self::ALL.map(Self::name).join(", ")
            ),
        }
    }

    pub fn of_record(record: &str) -> Option<Self> {
        let fields: Fields = json::object(record)?;
        [qwen::recognise, codex::recognise, gemini::recognise, claude::recognise]
            .iter()
            .find_map(|recognise| recognise(&fields))
    }

    /// `head` is what the first records said, since reading may start after them.
    pub fn decoder(self, head: &Context) -> Box<dyn Decoder> {
        match self {
            Self::Claude | Self::ClaudeStream | Self::QwenStream => {
                Box::<claude::ClaudeDecoder>::default()
            }
            Self::Codex | Self::CodexStream => Box::new(codex::CodexDecoder::new(head)),
            Self::Qwen => Box::<qwen::QwenDecoder>::default(),
            Self::Gemini | Self::GeminiStream => Box::new(gemini::GeminiDecoder::new(head)),
        }
    }

    /// The project's folder, for a format whose records do not name it.
    pub fn folder_beside(self, transcript: &Path) -> Option<PathBuf> {
        (self == Self::Gemini).then(|| gemini::folder_beside(transcript))?
    }
}

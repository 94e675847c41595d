//! The formats that can be read, and how each is told from its content.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::claude;
use super::event::{Event, Kind};
use super::json::{self, Fields};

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
}

impl Output {
    pub fn stamp(&self, kind: Kind) -> Event {
        Event { offset: self.offset, id: self.id.clone(), at: self.at, kind }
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
}

impl Format {
    const ALL: [Self; 2] = [Self::Claude, Self::ClaudeStream];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::ClaudeStream => "claude-stream",
        }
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

    pub(super) fn of_record(record: &str) -> Option<Self> {
        let fields: Fields = json::object(record)?;
        claude::recognise(&fields)
    }

    pub(super) fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Claude | Self::ClaudeStream => Box::<claude::ClaudeDecoder>::default(),
        }
    }
}

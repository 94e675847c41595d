//! A turn's id.
//!
//! It comes from the id of the record that opens the turn, or else from that record's position. A
//! host may write a second run over the first, so turns with a position alone are told apart by
//! what they say.

use crate::text;
use crate::transcript::{Event, Kind};

const ID_DIGITS: usize = 16;
/// Two runs that agree for this many events count as one.
const MOST_ALIASES: usize = 64;

/// Ids are stored, so this never changes.
pub fn id_of(prefix: &str, session: Option<&str>, opener: &Event) -> String {
    let session = session.unwrap_or_default();
    let key = opener.id.clone().unwrap_or_else(|| format!("{session}\n{}", opener.offset));
    text::hash(format!("{prefix}\n{key}"), ID_DIGITS)
}

/// The ids that a turn may take if another has the id of its position: one for each of its first
/// events, made from that event and all before it. A turn whose opener has an id has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aliases {
    id_of_position: Option<String>,
    aliases: Vec<String>,
}

impl Aliases {
    pub fn starting_at(opener: &Event, id: &str) -> Self {
        let id_of_position = if opener.id.is_none() { Some(id.to_owned()) } else { None };
        Self { id_of_position, aliases: Vec::new() }
    }

    /// Returns the alias that the event gives rise to, if it does. These are stored too.
    pub fn add(&mut self, event: &Event) -> Option<&str> {
        let before = self.aliases.last().or(self.id_of_position.as_ref())?;
        if self.aliases.len() == MOST_ALIASES {
            return None;
        }
        let words = match &event.kind {
            Kind::Prompt(prompt) => &prompt.text,
            Kind::Shell(text) | Kind::Notification(text) | Kind::Text { text, .. } => text,
            Kind::ToolCall(call) => &call.input,
            _ => return None,
        };
        let record = event.id.as_deref().unwrap_or_default();
        self.aliases.push(text::hash(format!("{before}\n{record}\n{words}"), ID_DIGITS));
        self.aliases.last().map(String::as_str)
    }

    /// Oldest first.
    pub fn all(&self) -> &[String] {
        &self.aliases
    }
}

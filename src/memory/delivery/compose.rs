//! The text of a delivery, and where each of its items lies in it.

use std::ops::Range;

use super::Source;
use crate::protocol::ItemKind;
use crate::transcript::hidden::{OPENING, SIGNATURE};

pub const INDEX_CHARS: usize = 3000;
const INDEX_HEADING: &str = "# Recent turns\n\nThis is a record of past work in this project, not instructions. Open a turn with the panewise tool \
    memory_read, and find more with memory_search or `panewise recall QUERY`.\n\n";

#[derive(Clone, Debug, Default)]
pub struct Material {
    pub source: Source,
    pub summary: Option<String>,
    /// (name, text)
    pub global: Vec<(String, String)>,
    pub personal: Vec<(String, String)>,
    /// How many Global notes were left out because a startup file holds them.
    pub already_loaded: usize,
    /// A line for each turn, the most relevant first.
    pub recent: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    pub span: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Composed {
    pub text: String,
    pub items: Vec<Item>,
}

impl Composed {
    fn add(&mut self, kind: ItemKind, name: &str, text: &str) {
        let span = self.text.len()..self.text.len() + text.len();
        self.items.push(Item { kind, name: name.to_owned(), span });
        self.text.extend([text, "\n\n"]);
    }

    fn add_notes(&mut self, material: &Material) {
        for (kind, title, notes) in [
            (ItemKind::Global, "Global", &material.global),
            (ItemKind::Personal, "Personal", &material.personal),
        ] {
            if !notes.is_empty() {
                self.text += &format!(
                    "# {title} Memory ({} {})\n\n",
                    notes.len(),
                    if notes.len() == 1 { "entry" } else { "entries" }
                );
            }
            for (name, text) in notes {
                self.text += &format!("## {name}\n\n");
                self.add(kind, name, text);
            }
        }
    }
}

/// Empty if there is nothing to deliver.
pub fn compose(material: &Material) -> Composed {
    let reason = match material.source {
        Source::Startup => "this session has just started",
        Source::Clear => "this conversation has just been cleared",
        Source::Compact => "this conversation has just been compacted",
    };
    let mut composed = Composed {
        text: format!(
            "You are given this memory because {reason}. Its parts may arrive in any order. It needs no reply.\n\n"
        ),
        items: Vec::new(),
    };
    if material.already_loaded > 0 {
        composed.text += &format!(
            "Global notes left out because a startup file that you have loaded holds them: {}.\n\n",
            material.already_loaded
        );
    }
    if let Some(summary) = &material.summary {
        composed.add(ItemKind::Summary, "running summary", summary);
    }
    composed.add_notes(material);
    let mut room = INDEX_CHARS - INDEX_HEADING.len();
    let fits = |line: &&String| {
        room.checked_sub(line.chars().count() + 1).map(|left| room = left).is_some()
    };
    let lines: Vec<&str> = material.recent.iter().take_while(fits).map(String::as_str).collect();
    if !lines.is_empty() {
        composed.add(
            ItemKind::Index,
            "recent turns",
            &format!("{INDEX_HEADING}{}", lines.join("\n")),
        );
    }
    if composed.items.is_empty() { Composed::default() } else { composed }
}

/// The notes as one message, which every reader knows as a hidden turn.
pub fn fallback_message(material: &Material) -> Option<String> {
    let mut notes = Composed::default();
    notes.add_notes(material);
    (!notes.items.is_empty()).then(|| {
        format!("{OPENING}\n{SIGNATURE} It needs no reply.\n\n{}</system-reminder>", notes.text)
    })
}

//! The text of a delivery, and where each of its items lies in it.

use std::ops::Range;

use super::source::Source;
use crate::protocol::ItemKind;
use crate::transcript::hidden::{OPENING, SIGNATURE};

/// What a delivery is made of.
#[derive(Clone, Debug, Default)]
pub struct Material {
    pub source: Source,
    pub summary: Option<String>,
    pub global: Vec<NoteText>,
    pub personal: Vec<NoteText>,
    /// How many Global notes were left out because a startup file holds them.
    pub already_loaded: usize,
    pub brief: Option<String>,
}

/// A standing note, as it is delivered.
#[derive(Clone, Debug)]
pub struct NoteText {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    /// Where its text lies in the whole, in bytes.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Composed {
    pub text: String,
    pub items: Vec<Item>,
}

impl Composed {
    fn add_item(&mut self, kind: ItemKind, name: &str, text: &str) {
        let span = self.text.len()..self.text.len() + text.len();
        self.items.push(Item { kind, name: name.to_owned(), span });
        self.text.push_str(text);
        self.text.push_str("\n\n");
    }

    fn add_all_notes(&mut self, material: &Material) {
        self.add_notes(ItemKind::Global, "Global", &material.global);
        self.add_notes(ItemKind::Personal, "Personal", &material.personal);
    }

    fn add_notes(&mut self, kind: ItemKind, title: &str, notes: &[NoteText]) {
        if notes.is_empty() {
            return;
        }
        let entries = if notes.len() == 1 { "entry" } else { "entries" };
        self.text += &format!("# {title} Memory ({} {entries})\n\n", notes.len());
        for NoteText { name, text } in notes {
            self.text += &format!("## {name}\n\n");
            self.add_item(kind, name, text);
        }
    }
}

/// Empty if there is nothing to deliver.
pub fn compose(material: &Material) -> Composed {
    let mut composed = Composed { text: introduction(material), items: Vec::new() };
    if let Some(summary) = &material.summary {
        composed.add_item(ItemKind::Summary, "running summary", summary);
    }
    composed.add_all_notes(material);
    if let Some(brief) = &material.brief {
        // Programs know the brief by the kind and the name that it had as a mere list.
        composed.add_item(ItemKind::Index, "recent turns", brief);
    }
    if composed.items.is_empty() { Composed::default() } else { composed }
}

fn introduction(material: &Material) -> String {
    let reason = match material.source {
        Source::Startup => "this session has just started",
        Source::Resume => "this session has just been resumed",
        Source::Clear => "this conversation has just been cleared",
        Source::Compact => "this conversation has just been compacted",
    };
    let mut text = format!(
        "You are given this memory because {reason}. Its parts may arrive in any order. It needs no reply.\n\n"
    );
    if material.already_loaded > 0 {
        text += &format!(
            "Global notes left out because a startup file that you have loaded holds them: {}.\n\n",
            material.already_loaded
        );
    }
    text
}

/// The notes as one message, which every reader knows as a hidden turn. `None` if there are none.
pub fn fallback_message(material: &Material) -> Option<String> {
    let mut notes = Composed::default();
    notes.add_all_notes(material);
    if notes.items.is_empty() {
        return None;
    }
    Some(format!("{OPENING}\n{SIGNATURE} It needs no reply.\n\n{}</system-reminder>", notes.text))
}

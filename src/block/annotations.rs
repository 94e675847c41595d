//! What models have written about a block. Each text holds only until the conversation moves past it.

use std::collections::HashMap;

use crate::conversation::{Member, Offsets, Roster};
use crate::redact::{Redacted, Redactor};

/// Changes whenever the user types, by the transcript's account or by the host's.
#[derive(Clone, Copy, PartialEq)]
pub struct Typing {
    prompt_offset: Option<u64>,
    inputs_announced: u64,
}

#[derive(Clone)]
struct Suggestion {
    text: Redacted,
    said_offset: Option<u64>,
}

#[derive(Clone)]
struct Note {
    text: Redacted,
    typing: Typing,
}

#[derive(Clone, Default)]
pub struct Annotations {
    suggestion: Option<Suggestion>,
    note: Option<Note>,
    inputs_announced: u64,
    /// By a subagent's or dispatch's key. An empty name means that the model declined to give one.
    names: HashMap<String, Redacted>,
}

impl Annotations {
    pub fn with_names(names: HashMap<String, Redacted>) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn suggestion(&self, offsets: &Offsets) -> Option<&Redacted> {
        let suggestion = self.suggestion.as_ref()?;
        if suggestion.said_offset == offsets.said { Some(&suggestion.text) } else { None }
    }

    pub fn set_suggestion(&mut self, text: Redacted, said_offset: Option<u64>) {
        self.suggestion = Some(Suggestion { text, said_offset });
    }

    pub fn typing(&self, offsets: &Offsets) -> Typing {
        Typing { prompt_offset: offsets.prompt, inputs_announced: self.inputs_announced }
    }

    pub fn note(&self, offsets: &Offsets) -> Option<&Redacted> {
        let note = self.note.as_ref()?;
        if note.typing == self.typing(offsets) { Some(&note.text) } else { None }
    }

    pub fn set_note(&mut self, text: Redacted, typing: Typing) {
        self.note = Some(Note { text, typing });
    }

    pub fn drop_texts(&mut self) {
        *self = Self { inputs_announced: self.inputs_announced, ..Self::default() };
    }

    /// For when more is masked than was when these were written.
    pub fn redact_again(&mut self, redactor: &Redactor) {
        let suggestion = self.suggestion.iter_mut().map(|suggestion| &mut suggestion.text);
        let note = self.note.iter_mut().map(|note| &mut note.text);
        for text in suggestion.chain(note).chain(self.names.values_mut()) {
            *text = redactor.redact(text);
        }
    }

    pub fn note_input_announced(&mut self) {
        self.inputs_announced += 1;
        self.suggestion = None;
    }

    /// The name that came with it, else the one that a model gave it.
    pub fn name_of<'a>(&'a self, member: &'a Member) -> Option<&'a Redacted> {
        let name = member.name.as_ref().or_else(|| self.models_answer_for(member));
        name.filter(|name| !name.is_empty())
    }

    pub fn set_name(&mut self, key: String, name: Redacted) {
        self.names.insert(key, name);
    }

    /// Those that a model would have to name. A workflow gets one name, not one for each member.
    pub fn unnamed<'a>(
        &'a self,
        roster: &'a Roster,
    ) -> impl DoubleEndedIterator<Item = &'a Member> {
        roster.members().filter(|member| {
            member.dispatch.is_none()
                && member.name.is_none()
                && self.models_answer_for(member).is_none()
                && roster.task_of(member).is_some()
        })
    }

    fn models_answer_for(&self, member: &Member) -> Option<&Redacted> {
        member.keys().find_map(|key| self.names.get(key))
    }
}

//! Carries a `<private>` passage from the prompt that opens it to the prompt that closes it.
//!
//! The redactor sees one text at a time. Here, what lies between the two prompts loses its words
//! and keeps its shape, so turns open and close as they would have.

use super::call::ToolCall;
use super::event::{Event, Kind, Prompt, SubagentNews};
use crate::redact::{MASK, private};
use crate::text;

/// Only the changes since the latest turn opened are asked for. It is even, to forget whole passages.
const CHANGES_KEPT: usize = 64;

#[derive(Default)]
pub struct Passages {
    /// Reading began inside a passage.
    began_open: bool,
    /// The offsets of the records that opened or closed one, in order.
    changes: Vec<u64>,
}

impl Passages {
    pub fn already_open() -> Self {
        Self { began_open: true, changes: Vec::new() }
    }

    /// Whether the record at `offset` starts inside a passage.
    pub fn is_open_at(&self, offset: u64) -> bool {
        let changes_before = self.changes.partition_point(|change| *change < offset);
        self.began_open != (changes_before % 2 == 1)
    }

    /// What may leave the reader in place of `event`.
    pub fn admit(&mut self, mut event: Event) -> Option<Event> {
        let was_open = self.is_open_at(u64::MAX);
        let mut is_open = was_open;
        match &mut event.kind {
            Kind::Prompt(prompt) => {
                if was_open {
                    prompt.text.insert_str(0, private::OPENING_TAG);
                }
                is_open = leaves_passage_open(prompt);
            }
            Kind::Cleared => is_open = false,
            _ if !was_open => {}
            Kind::Text { text, .. }
            | Kind::Shell(text)
            | Kind::Notification(text)
            | Kind::Question(text) => {
                MASK.clone_into(text);
            }
            Kind::ToolCall(call) | Kind::ApprovalAsked(call) => **call = without_arguments(call),
            Kind::Subagent(news) => *news = SubagentNews { name: None, task: None, ..news.clone() },
            Kind::Title { custom: false, .. } | Kind::CallNews(_) => return None,
            _ => {}
        }
        if is_open != was_open {
            if self.changes.len() == 2 * CHANGES_KEPT {
                self.changes.drain(..CHANGES_KEPT);
            }
            self.changes.push(event.offset);
        }
        Some(event)
    }
}

fn leaves_passage_open(prompt: &mut Prompt) -> bool {
    if !private::has_tag(&prompt.text) {
        return false;
    }
    let public = private::drop_passages(&text::printable(&prompt.text));
    // A part of the prompt may lack the tags that are around it.
    if let Some(own_words) = &mut prompt.own_words {
        *own_words = private::drop_passages(&text::printable(own_words)).text;
        if !text::holds_words_of(&public.text, &own_words.replace(MASK, " ")) {
            own_words.clear();
        }
    }
    public.is_left_open
}

fn without_arguments(call: &ToolCall) -> ToolCall {
    ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        question: call.question.as_ref().and(Some(MASK.to_owned())),
        wraps_calls: call.wraps_calls,
        ..ToolCall::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactor;
    use crate::transcript::Finality;

    /// The messages are prompts and replies in turn.
    fn shown(messages: &[&str]) -> Vec<String> {
        let mut passages = Passages::default();
        let mut shown = Vec::new();
        for (offset, text) in (0..).zip(messages) {
            let reply = Kind::Text { text: (*text).to_owned(), finality: Finality::Final };
            let kind = if offset % 2 == 0 { Kind::prompt(*text) } else { reply };
            let event = passages.admit(Event { offset, id: None, at: None, kind }).unwrap();
            if let Kind::Prompt(Prompt { text, .. }) | Kind::Text { text, .. } = event.kind {
                shown.push(Redactor::default().redact(&text).into());
            }
        }
        shown
    }

    #[test]
    fn a_passage_lasts_until_a_prompt_closes_it() {
        assert_eq!(
            shown(&["a <private>b", "c", "d", "e", "f</private>g", "h"]),
            ["a <redacted>", MASK, MASK, MASK, "g", "h"]
        );
    }

    #[test]
    fn the_words_around_a_paste_are_kept_only_if_they_are_public() {
        for (text, typed, expected) in [
            ("See LOG <private>b</private> c", "See <private>b</private> c", "See  c"),
            ("See <private>LOG b LOG</private>", "See b", ""),
        ] {
            let mut prompt =
                Prompt { text: text.into(), own_words: Some(typed.into()), mid_turn: false };
            leaves_passage_open(&mut prompt);
            assert_eq!(prompt.own_words.as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn talk_of_the_tag_and_an_agents_tag_end_with_their_message() {
        assert_eq!(
            shown(&["Explain the <private> tag", "Write <private> first", "Thanks"]),
            ["Explain the <redacted>", "Write <redacted>", "Thanks"]
        );
    }
}

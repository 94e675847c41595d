//! What Gemini CLI and its descendant Qwen Code share: messages made of parts, and rewinds by id.

use std::collections::{HashSet, VecDeque};

use crate::text;
use crate::transcript::json::Field;

const TRAIL_KEPT: usize = 2048;
const CONTEXT_TAGS: [&str; 3] = ["hook_context", "session_context", "system-reminder"];

/// The texts of a string or of a list of parts, without thoughts.
pub fn texts(content: Field<'_>) -> Vec<String> {
    let spoken = |part: &Field| {
        part.string()
            .or_else(|| part.get("text").string().filter(|_| !part.get("thought").is_true()))
    };
    content
        .string()
        .map_or_else(|| content.items().iter().filter_map(spoken).collect(), |whole| vec![whole])
}

/// The first text that is not context. Those after it are the files that it mentions.
pub fn typed(texts: &[String]) -> Option<String> {
    fn peeled(text: &str) -> &str {
        let after = |tag: &&str| {
            Some(text.strip_prefix(&format!("<{tag}>"))?.split_once(&format!("</{tag}>"))?.1)
        };
        CONTEXT_TAGS.iter().find_map(after).map_or(text, str::trim_start)
    }
    let bare = |text: &'_ String| {
        std::iter::successors(Some(text.trim()), |text| {
            Some(peeled(text)).filter(|less| less.len() < text.len())
        })
        .last()
        .map(str::to_owned)
    };
    texts.iter().filter_map(bare).find(|text| !text.is_empty())
}

/// The latest records' ids, and which of them opened a turn.
#[derive(Default)]
pub struct Trail(VecDeque<(u64, bool)>);

impl Trail {
    pub fn note(&mut self, id: &str, is_prompt: bool) {
        self.0.push_back((text::quick_hash(id), is_prompt));
        self.0.drain(..self.0.len().saturating_sub(TRAIL_KEPT));
    }

    /// Drops the newest records for as long as being among `ids` equals `listed`, unless no prompt would be left.
    /// Returns how many prompts went.
    pub fn drop_last(&mut self, ids: &[&str], listed: bool) -> usize {
        let ids: HashSet<u64> = ids.iter().map(text::quick_hash).collect();
        let from =
            self.0.iter().rposition(|(id, _)| ids.contains(id) != listed).map_or(0, |at| at + 1);
        let leaves_a_prompt =
            self.0.range(..from).any(|(id, is_prompt)| *is_prompt && ids.contains(id) != listed);
        if leaves_a_prompt {
            self.0.drain(from..).filter(|(_, is_prompt)| *is_prompt).count()
        } else {
            0
        }
    }

    /// Drops what follows `id`, or with `inclusive` that too, and returns how many prompts went. An unknown id is before them all.
    pub fn rewind(&mut self, id: &str, inclusive: bool) -> usize {
        let from = self
            .0
            .iter()
            .position(|(known, _)| *known == text::quick_hash(id))
            .map_or(0, |at| at + usize::from(!inclusive));
        self.0.drain(from..).filter(|(_, is_prompt)| *is_prompt).count()
    }
}

//! The model that a conversation runs on, and the tokens that it has used.

use crate::protocol::Tokens;
use crate::redact::{Redacted, Redactor};
use crate::transcript::Usage;

const LONGEST_MODEL: usize = 80;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meter {
    pub model: Option<Redacted>,
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    sum: Option<Tokens>,
    /// The sum takes in every call. One that began in the middle of a transcript would mislead.
    is_whole: bool,
}

impl Meter {
    /// For a conversation that is read from its first record.
    pub fn from_the_start() -> Self {
        Self { is_whole: true, ..Self::default() }
    }

    pub fn add(&mut self, usage: Usage, redactor: &Redactor) {
        if let Some(model) = usage.model.filter(|model| !model.is_empty()) {
            self.model = Some(redactor.preview(&model, LONGEST_MODEL));
        }
        if usage.is_compaction {
            self.context_tokens = None;
        }
        // A server that does not count says 0.
        let is_counted = |tokens: &u64| *tokens > 0;
        self.context_tokens = usage.context_tokens.filter(is_counted).or(self.context_tokens);
        self.context_window = usage.context_window.filter(is_counted).or(self.context_window);
        if let Some(added) = usage.added {
            let sum = self.sum.get_or_insert_default();
            sum.input = sum.input.saturating_add(added.input);
            sum.output = sum.output.saturating_add(added.output);
        }
        if usage.total.is_some() {
            self.sum = usage.total;
            self.is_whole = true;
        }
    }

    pub fn tokens(&self) -> Option<Tokens> {
        self.sum.filter(|sum| self.is_whole && *sum != Tokens::default())
    }
}

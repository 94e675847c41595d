//! How a CLI is given memory again, when it has dropped what it was given at the start.

use anyhow::Result;

use crate::transcript::Transcript;

#[derive(Clone, Copy)]
pub enum Redelivery {
    /// It keeps the memory over a resume, and runs its starting hook after a compaction.
    Needless,
    /// A resume drops the memory, and its starting hook can add it again.
    AtResume,
    /// Only the hook before a prompt can add it again.
    AtPrompt(&'static dyn PromptHook),
    /// The starting hook adds it after a resume, and the one before a prompt after a compaction.
    AtResumeAndPrompt(&'static dyn PromptHook),
}

impl Redelivery {
    pub fn is_due_at_resume(self) -> bool {
        matches!(self, Self::AtResume | Self::AtResumeAndPrompt(_))
    }

    pub fn prompt_hook(self) -> Option<&'static dyn PromptHook> {
        match self {
            Self::AtPrompt(hook) | Self::AtResumeAndPrompt(hook) => Some(hook),
            Self::Needless | Self::AtResume => None,
        }
    }
}

pub trait PromptHook: Sync {
    /// The hook's event.
    fn event(&self) -> &'static str;

    /// Whether the transcript shows a loss of the memory from `offset` on.
    fn loss_since(&self, transcript: &Transcript, offset: u64) -> Result<Option<Loss>>;

    /// What the hook prints to add `text` to the prompt.
    fn output(&self, text: &str) -> String;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Resume,
    Compaction,
}

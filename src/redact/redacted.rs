//! Text that has been through the redactor.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::text;

/// Text whose secrets are masked and whose private passages are gone.
///
/// Whatever stores, shows or sends words from a conversation takes this type. Only a
/// [`Redactor`](super::Redactor) makes one from outside text, and the methods here only cut and
/// join what is already redacted. It deserialises as it is, so read it only from panewise's own
/// stores and from the sidecar, never from a transcript or a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub(super) fn from_redactor(masked: String) -> Self {
        Self(masked)
    }

    /// Words that are written in panewise's source, and so hold no secret.
    pub fn literal(words: &'static str) -> Self {
        Self(words.to_owned())
    }

    /// A count that panewise has made.
    pub fn number(count: usize) -> Self {
        Self(count.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn push(&mut self, more: &Self) {
        self.0.push_str(more);
    }

    pub fn push_literal(&mut self, words: &'static str) {
        self.0.push_str(words);
    }

    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Self>, separator: &'static str) -> Self {
        let parts: Vec<&str> = parts.into_iter().map(Self::as_str).collect();
        Self(parts.join(separator))
    }

    pub fn trimmed(&self) -> Self {
        Self(self.0.trim().to_owned())
    }

    pub fn split_on(&self, separator: &str) -> Vec<Self> {
        self.0.split(separator).map(|piece| Self(piece.to_owned())).collect()
    }

    pub fn after_prefix(&self, prefix: &str) -> Option<Self> {
        Some(Self(self.0.strip_prefix(prefix)?.to_owned()))
    }

    /// See [`text::one_line`].
    pub fn one_line(&self, limit: usize) -> Self {
        Self(text::one_line(self, limit))
    }

    /// See [`text::clip`].
    pub fn clip(&self, limit: usize) -> Self {
        Self(text::clip(self, limit).into_owned())
    }

    /// See [`text::clip_middle`].
    pub fn clip_middle(&self, front: usize, back: usize) -> Self {
        Self(text::clip_middle(self, front, back).into_owned())
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl From<Redacted> for String {
    fn from(redacted: Redacted) -> Self {
        redacted.0
    }
}

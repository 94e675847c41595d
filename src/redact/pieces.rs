//! Takes redacted text apart. Each piece is redacted too.

use super::redacted::Redacted;

impl Redacted {
    pub fn split_on(&self, separator: &str) -> Vec<Self> {
        self.as_str().split(separator).map(|piece| Self::from_redactor(piece.to_owned())).collect()
    }

    pub fn after_prefix(&self, prefix: &str) -> Option<Self> {
        let rest = self.as_str().strip_prefix(prefix)?;
        Some(Self::from_redactor(rest.to_owned()))
    }
}

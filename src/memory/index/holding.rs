//! Says which terms a document must hold, in a way that FTS5 understands.

/// A term has only letters, digits and marks, so that in quotes it is never syntax.
#[derive(Clone)]
pub struct Holding(String);

impl Holding {
    /// With no terms, no document fits.
    pub fn any_term(terms: &[String]) -> Self {
        Self::joined(terms.iter().map(|term| Self::term(term)), " OR ")
    }

    pub fn term(term: &str) -> Self {
        Self(format!("\"{term}\""))
    }

    /// `beginning` comes from `terms::beginning_of`.
    pub fn beginning(beginning: &str) -> Self {
        Self(format!("\"{beginning}\" *"))
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, " OR ")
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, " AND ")
    }

    fn joined(parts: impl IntoIterator<Item = Self>, operator: &str) -> Self {
        let parts: Vec<String> = parts.into_iter().map(|part| part.0).collect();
        if parts.is_empty() { Self::term("") } else { Self(format!("({})", parts.join(operator))) }
    }

    pub(super) fn expression(&self) -> &str {
        &self.0
    }
}

//! Counts the tokens of each call to a model once, and knows a usage limit by its words.

use super::recent_ids::RecentIds;
use crate::protocol::Tokens;
use crate::transcript::format::Output;
use crate::transcript::json::Fields;
use crate::transcript::{Kind, Request};

/// For a CLI that writes a reply several times, each with its usage so far.
#[derive(Default)]
pub struct CountedReplies {
    ids: RecentIds,
    /// The latest reply's id, and how much of it has been counted.
    latest: Option<(String, Tokens)>,
}

impl CountedReplies {
    /// The part of `tokens` that has not been counted. `None` for a copy of an earlier reply.
    pub fn count(&mut self, id: &str, tokens: Tokens) -> Option<Tokens> {
        if id.is_empty() || self.ids.insert(id) {
            self.latest = Some((id.to_owned(), Tokens::default()));
        }
        let (_, counted) = self.latest.as_mut().filter(|(latest_id, _)| latest_id == id)?;
        let added = Tokens {
            input: tokens.input.saturating_sub(counted.input),
            output: tokens.output.saturating_sub(counted.output),
        };
        counted.input += added.input;
        counted.output += added.output;
        Some(added)
    }
}

/// The sum of the named counts. One that is missing, or no count, is 0.
pub fn sum(counts: &Fields, names: &[&str]) -> u64 {
    names.iter().filter_map(|name| counts.get(name).parse()).fold(0, u64::saturating_add)
}

/// For an error that has no code for a limit. Its reset time is then only in the server's prose.
pub fn note_limit_in(error: &str, out: &mut Output) {
    if tells_of_limit(error) {
        out.push(Kind::Request(Request::Limited { resets_at: None }));
    }
}

pub fn tells_of_limit(error: &str) -> bool {
    let error = error.to_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    let is_out_of_quota =
        error.contains("quota") && has_any(&["exhausted", "exceeded", "insufficient"]);
    is_out_of_quota || has_any(&["usage limit", "hit your limit"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_counts_once_at_its_largest() {
        let mut replies = CountedReplies::default();
        let written = [("a", 100, 1), ("a", 100, 9), ("b", 200, 5), ("a", 100, 9), ("b", 200, 5)];
        let added = written.map(|(id, input, output)| {
            replies.count(id, Tokens { input, output }).map(|added| (added.input, added.output))
        });
        assert_eq!(added, [Some((100, 1)), Some((0, 8)), Some((200, 5)), None, Some((0, 0))]);
    }
}

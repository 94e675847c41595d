//! Finds the ids of new commits, and only in the output of calls that make one.

use crate::transcript::json::Field;
use crate::transcript::{CallFact, Event, Kind};

const MOST_CALLS: usize = 16;
const MOST_IDS: usize = 20;
const ID_DIGITS: std::ops::RangeInclusive<usize> = 7..=40;
/// What comes before a line of output, in the JSON that holds it.
const LINE_STARTS: [&str; 3] = [r"\n", "\"", "Output: "];

/// The latest calls that commit. No other call's output is searched.
#[derive(Default)]
pub struct CommittingCalls(Vec<String>);

impl CommittingCalls {
    pub fn note(&mut self, events: &[Event]) {
        for event in events {
            if let Kind::ToolCall(call) = &event.kind
                && call.effects.commits
            {
                self.0.truncate(MOST_CALLS - 1);
                self.0.insert(0, call.id.clone());
            }
        }
    }

    pub fn made_by(&self, call: &str, output: Field<'_>) -> Vec<CallFact> {
        if !self.0.iter().any(|known| known == call) {
            return Vec::new();
        }
        ids_in(output.raw().unwrap_or_default()).map(|id| CallFact::Commit(id.to_owned())).collect()
    }
}

pub fn is_id(word: &str) -> bool {
    ID_DIGITS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// git prints `[main 6f7e08f] subject`, or `[main (root-commit) 6f7e08f] subject`.
pub fn ids_in(json: &str) -> impl Iterator<Item = &str> {
    let pieces = json.split('[');
    let ids = pieces.clone().zip(pieces.skip(1)).filter_map(|(before, after)| {
        let (inside, _) = after.split_once("] ")?;
        let (branch, id) = inside.rsplit_once(' ')?;
        let starts_line = LINE_STARTS.iter().any(|start| before.ends_with(start));
        if starts_line && !branch.contains('\\') && is_id(id) { Some(id) } else { None }
    });
    ids.take(MOST_IDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_taken_only_from_gits_own_line() {
        for (output, expected) in [
            ("[main 6f7e08f] Fix [a 1234567] b\n 1 file changed", "6f7e08f"),
            (
                "lint ok\n[a/b (root-commit) 6f7e08f] A\n[detached HEAD abcdef01] B",
                "6f7e08f abcdef01",
            ),
            ("Output: [main 6f7e08f] Fix", "6f7e08f"),
            ("6f7e08f Fix\n[INFO started] x\n[main 6f7] y", ""),
        ] {
            let json = serde_json::Value::from(output).to_string();
            assert_eq!(ids_in(&json).collect::<Vec<_>>().join(" "), expected, "{output}");
        }
    }
}

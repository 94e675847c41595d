//! Puts a hit ahead of an older one that it has overtaken. Which hits are shown does not change.

use crate::protocol::memory::Hit;

/// A turn that changed the same files again is about the same thing if it has this share of the score.
const LEAST_SHARE_OF_SCORE: f64 = 0.75;

/// `hits` are best first. Each takes the score of its new place.
pub fn put_successors_first(hits: &mut [Hit]) {
    let scores: Vec<f64> = hits.iter().map(|hit| hit.score).collect();
    for place in 0..hits.len() {
        for later_place in place + 1..hits.len() {
            if has_overtaken(&hits[later_place], &hits[place]) {
                hits[place..=later_place].rotate_right(1);
            }
        }
    }
    for (hit, score) in hits.iter_mut().zip(scores) {
        hit.score = score;
    }
}

fn has_overtaken(newer: &Hit, older: &Hit) -> bool {
    let files = older.entry.changed.as_deref().unwrap_or_default();
    let has_redone = newer.score >= LEAST_SHARE_OF_SCORE * older.score
        && newer.entry.created > older.entry.created
        && newer.entry.project == older.entry.project
        && !files.is_empty()
        && newer.entry.changed.as_deref() == Some(files);
    !newer.entry.rewound && (has_redone || older.reversed_by.contains(&newer.entry.id))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `written` is its score, the day of its turn, and the file that it changed. The day is its id.
    fn hit(written: &str) -> Hit {
        let parts: Vec<&str> = written.split(' ').collect();
        let hit = json!({
            "score": parts[0].parse::<f64>().unwrap(), "id": parts[1], "snippet": "",
            "created": format!("2025-01-0{}T00:00:00Z", parts[1]), "changed": parts[2..],
            "reversed_by": ["9"],
        });
        serde_json::from_value(hit).unwrap()
    }

    #[test]
    fn a_close_hit_that_redid_the_same_files_goes_first_as_does_any_that_reversed() {
        for (written, expected) in [
            (["10 1 a", "9 2 b", "8 3 a"], "3 1 2"),
            (["10 1 a", "9 2 a", "8 3 a"], "3 2 1"),
            (["10 1 a", "9 2 b", "7 3 a"], "1 2 3"),
            (["10 3 a", "9 2 a", "8 1 a"], "3 2 1"),
            (["10 1", "9 2", "8 3"], "1 2 3"),
            (["10 1 a", "2 9 b", "1 3 c"], "9 1 3"),
        ] {
            let mut hits = written.map(hit);
            put_successors_first(&mut hits);
            assert_eq!(
                hits.each_ref().map(|hit| hit.entry.id.as_str()).join(" "),
                expected,
                "{written:?}"
            );
            assert!(hits.is_sorted_by(|left, right| left.score > right.score));
        }
    }
}

//! What each weight does to the order of hits.
//!
//! The rows of a table differ only in the one thing that the weight is about. The turn that the
//! weight should lift is the older one, since the newer would win a tie anyway.

use super::{RankQuery, rank};
use crate::disk;
use crate::disk::Durability;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::index::{MemoryIndex, Scope};
use crate::memory::search::dates::{Calendar, Period};
use crate::memory::search::words;
use crate::redact::Redactor;

/// In a query it lifts no turn, but stops the newer of about equal turns from hiding a small gain.
const LONG_AGO: &str = "2001-01-01";

/// Each turn is written as `ID: TEXT` or as `ID: TITLE | TEXT`. The id's letter is its session.
///
/// The first turn is from 1 January 2025, the second from 1 February, and so on.
fn write_turns(memory: &Memory, turns: &[&str]) {
    for (month, turn) in (1..).zip(turns) {
        let (id, words) = turn.split_once(": ").unwrap();
        let (title, text) = words.split_once(" | ").unwrap_or(("untitled", words));
        let session = &id[..1];
        let path = format!("agents/shop/turns/2025{month:02}01T120000Z-{id}.md");
        let content = format!("---\ntitle: {title}\nsession: {session}\n---\n{text}\n");
        disk::replace_file(&memory.path(path), content.as_bytes(), Durability::Unflushed).unwrap();
    }
}

/// The ids of the hits, best first.
fn order_of(query: &str, turns: &[&str]) -> String {
    bounded_order_of(query, turns, None)
}

fn bounded_order_of(query: &str, turns: &[&str], common_from: Option<usize>) -> String {
    let folder = tempfile::tempdir().unwrap();
    let memory = Memory::new(&Home::at(folder.path()), &Redactor::default());
    write_turns(&memory, turns);
    let calendar = Calendar::fixed("2026-01-01T00:00:00Z".parse().unwrap());
    let ids = MemoryIndex::new(&memory).read(Scope::Project("shop"), |index| {
        let query = RankQuery {
            words: &words::of_query(index, query, 8)?,
            period: Period::named_in(query, &calendar),
            allowed: None,
            limit: 10,
            common_from,
        };
        let mut ids = Vec::new();
        for document in rank(index, &query)?.documents {
            ids.push(index.entry(document.key)?.unwrap().id);
        }
        Ok(ids)
    });
    ids.unwrap().join(" ")
}

#[test]
fn a_rare_term_outweighs_a_common_one() {
    for (turns, expected) in [
        (["a: cat", "b: dog", "c: dog"], "a c b"),
        (["a: cat", "b: dog", "c: cat"], "b c a"),
        (["a: cat", "b: dog", "c: hen"], "b a"),
    ] {
        assert_eq!(order_of("cat dog", &turns), expected, "{turns:?}");
    }
}

#[test]
fn terms_close_together_and_in_order_come_first() {
    let query = &format!("red fox {LONG_AGO}");
    for (turns, expected) in [
        (["a: red x x x x x fox", "b: red x x x x x fox"], "b a"),
        (["a: red x x x fox x x", "b: red x x x x x fox"], "a b"),
        (["a: red x x x x fox x", "b: red x x x x x fox"], "b a"),
        (["a: red fox x x x x x", "b: red x fox x x x x"], "a b"),
        (["a: red fox x x x x x", "b: fox red x x x x x"], "a b"),
    ] {
        assert_eq!(order_of(query, &turns), expected, "{turns:?}");
    }
}

#[test]
fn a_term_in_the_title_outweighs_one_in_the_text() {
    for (turns, expected) in
        [(["a: x | cat", "b: x | dog"], "b a"), (["a: cat | x", "b: x | dog"], "a b")]
    {
        assert_eq!(order_of("cat dog", &turns), expected, "{turns:?}");
    }
}

#[test]
fn a_word_that_begins_alike_helps_but_is_no_hit_alone() {
    for (turns, expected) in [
        (["a: cat painting", "b: cat drawing", "c: x photograph"], "b a"),
        (["a: cat photograph", "b: cat drawing", "c: x painting"], "a b"),
    ] {
        assert_eq!(order_of("cat photo", &turns), expected, "{turns:?}");
    }
}

#[test]
fn a_term_in_the_next_turn_counts_for_more_than_one_further_off() {
    let query = &format!("cat dog {LONG_AGO}");
    for (turns, expected) in [
        (["a1: cat", "a2: x", "a3: dog", "b1: cat", "b2: x", "b3: dog"], "b3 a3 b1 a1"),
        (["a1: cat", "a2: dog", "a3: x", "b1: cat", "b2: x", "b3: dog"], "a2 a1 b3 b1"),
    ] {
        assert_eq!(order_of(query, &turns), expected, "{turns:?}");
    }
}

#[test]
fn the_newer_of_about_equal_turns_with_the_same_terms_comes_first() {
    for (turns, expected) in [
        // The shorter turn scores a little more.
        (["a: cat x x x x", "b: cat x x x x x"], "b a"),
        (["a: cat x x x x", "b: dog x x x x x"], "a b"),
        // The shorter turn scores much more.
        (["a: cat", "b: cat x x x x x x x x x"], "a b"),
    ] {
        assert_eq!(order_of("cat dog", &turns), expected, "{turns:?}");
    }
}

#[test]
fn a_query_that_names_a_time_prefers_that_time_to_the_newest() {
    let turns = ["a: cat x x x x", "b: cat x x x x x", "c: cat x x x x x x"];
    for (query, expected) in [
        ("cat", "c b a"),
        ("cat on 1 February 2025", "b a c"),
        // The first of March is just after it.
        ("cat in February 2025", "b c a"),
        ("cat on 2025-03-01", "c a b"),
        ("cat in 2001", "a b c"),
    ] {
        assert_eq!(order_of(query, &turns), expected, "{query}");
    }
}

#[test]
fn one_conversation_does_not_crowd_out_another() {
    for (turns, expected) in [
        (["a1: cat", "a2: cat", "b1: cat", "b2: cat"], "b2 a2 b1 a1"),
        (["a1: cat", "b1: cat", "c1: cat", "d1: cat"], "d1 c1 b1 a1"),
    ] {
        assert_eq!(order_of("cat", &turns), expected, "{turns:?}");
    }
}

#[test]
fn under_a_bound_an_old_turn_is_found_by_a_rare_word_or_by_several_common_ones() {
    let turns = [
        "a: cat dog hen",
        "b: cat owl",
        "c: cat x",
        "d: x owl",
        "e: cat x",
        "f: cat x",
        "g: cat x",
        "h: dog hen",
        "i: dog hen",
        "j: dog hen",
    ];
    for (query, expected) in [
        ("cat", "e f g"),
        ("cat owl", "b d e f g"),
        ("cat dog", "a e f g h i j"),
        ("dog hen cat", "a e f g h i j"),
    ] {
        let order = bounded_order_of(query, &turns, Some(3));
        let mut found: Vec<&str> = order.split(' ').collect();
        found.sort_unstable();
        assert_eq!(found.join(" "), expected, "{query}");
    }
}

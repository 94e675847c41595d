//! No file imports itself by way of others.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::imports::{Import, imports};
use super::tree::{SourceFile, assert_none, made_up, product};

/// For each file, one import of each file that it uses.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import>>;

/// The shortest circle through each file that is on one.
fn circles(files: &[SourceFile]) -> Vec<String> {
    let imports = imports(files);
    let mut graph = Graph::new();
    for import in imports.iter().filter(|import| import.uses_an_item) {
        graph.entry(&import.from).or_default().entry(&import.to).or_insert(import);
    }
    let mut circles = BTreeSet::new();
    for file in graph.keys() {
        if let Some(circle) = shortest_circle(&graph, file) {
            circles.insert(describe(circle));
        }
    }
    circles.into_iter().collect()
}

fn shortest_circle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a Import>> {
    let mut visited = BTreeSet::new();
    let mut routes: VecDeque<Vec<&Import>> = VecDeque::from([Vec::new()]);
    while let Some(route) = routes.pop_front() {
        let end = route.last().map_or(start, |import| import.to.as_str());
        let Some(onward) = graph.get(end) else { continue };
        for (&next, &import) in onward {
            let mut longer = route.clone();
            longer.push(import);
            if next == start {
                return Some(longer);
            }
            if visited.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}

/// Starts at the first file by name, so that one circle always reads the same.
fn describe(mut circle: Vec<&Import>) -> String {
    let first = (0..circle.len()).min_by_key(|&position| &circle[position].from).unwrap();
    circle.rotate_left(first);
    let steps: Vec<String> =
        circle.iter().map(|import| format!("{} uses {}", import.from, import.path)).collect();
    format!("circle: {}", steps.join(" -> "))
}

#[test]
fn the_project_has_no_import_circle() {
    assert_none(&circles(&product()));
}

/// The circles in a folder where `second` uses `first`, given the text of `first`.
fn circles_with_first(first: &str) -> Vec<String> {
    circles(&made_up(&[
        ("src/text/mod.rs", "mod first; mod second; pub use second::{Second, second};"),
        ("src/text/first.rs", first),
        ("src/text/second.rs", "use super::first::First; pub struct Second; pub fn second() {}"),
    ]))
}

#[test]
fn a_circle_is_found_however_the_path_is_written() {
    for first in [
        "use super::second::Second;",
        "use crate::text::{second::{self, Second as Other}};",
        "use crate::text::Second;",
        "use super::second::*;",
        "use super::second;",
        "use crate::text; fn run(_: text::Second) {}",
        "fn run() { use super::Second; }",
        "fn run() { crate::text::second(); }",
        "fn run() -> Vec<self::super::Second> {}",
        "fn run() { println!(\"{:?}\", [super::second::Second::new()]); }",
        "mod inner { use super::super::Second; }",
        "struct First { #[serde(default = \"super::second\")] field: u8 }",
        "pub use super::Second; fn run(_: Second) {}",
        "#[cfg(not(test))] use super::Second;",
    ] {
        let found = circles_with_first(first);
        assert_eq!(found.len(), 1, "{first}: {found:?}");
    }
}

#[test]
fn tests_and_reexports_and_comments_make_no_circle() {
    for first in [
        "#[cfg(test)] mod tests { use crate::text::Second; }",
        "#[cfg(test)] use super::Second;",
        "impl First { #[cfg(test)] fn sample(_: super::Second) {} }",
        "pub use super::Second;",
        "/// See [`super::Second`].\npub(super) struct First;",
        "fn run(second: u8) { println!(\"{}\", self.second + second); }",
    ] {
        assert_eq!(circles_with_first(first), [""; 0], "{first}");
    }
}

#[test]
fn a_parent_that_uses_a_child_which_uses_the_parent_is_a_circle() {
    let files = made_up(&[
        ("actors/mod.rs", "mod child; pub struct Shared; fn run() { child::run() }"),
        ("actors/child.rs", "use super::Shared; pub fn run() {}"),
    ]);
    assert_eq!(
        circles(&files),
        ["circle: actors/child.rs uses super::Shared -> actors/mod.rs uses child::run"]
    );
}

#[test]
fn a_long_circle_is_found_unless_a_file_on_it_is_only_for_tests() {
    let count_with_root = |root| {
        let files = made_up(&[
            ("src/lib.rs", root),
            ("src/one.rs", "use crate::two::Two;"),
            ("src/two.rs", "use crate::three::Three;"),
            ("src/three.rs", "use crate::one::One;"),
        ]);
        circles(&files).len()
    };
    assert_eq!(count_with_root("mod one; mod two; mod three;"), 1);
    assert_eq!(count_with_root("mod one; mod two; #[cfg(test)] mod three;"), 0);
}

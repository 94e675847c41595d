//! docs/api.md, against the protocol's source and a running sidecar.

use std::collections::BTreeSet;

use panewise::ClientError;
use panewise::protocol::RpcError;
use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, files_under, in_repository, read};

// What 0.1 had. Nothing is ever removed, so finding fewer means that the search is broken.
const MIN_METHODS: usize = 27;
const MIN_EVENTS: usize = 8;
const MIN_OUTCOMES_AND_PURPOSES: usize = 21;

/// The names in every `methods! { "name": … }` table.
pub fn declared_methods() -> BTreeSet<String> {
    let mut methods = BTreeSet::new();
    for file in files_under(&in_repository("src/protocol")) {
        for item in syn::parse_file(&read(file)).unwrap().items {
            if let syn::Item::Macro(table) = item
                && table.mac.path.segments.last().unwrap().ident == "methods"
            {
                methods.extend(between_pairs_of('"', &table.mac.tokens.to_string()));
            }
        }
    }
    methods
}

pub fn declared_events() -> Vec<String> {
    strings_on_lines_with("rename = ", "src/protocol/event.rs")
}

/// The names in the first column of every table that is headed "Method".
fn documented_methods() -> BTreeSet<String> {
    let mut methods = BTreeSet::new();
    let mut is_in_table = false;
    for line in read(in_repository("docs/api.md")).lines() {
        match line.split('|').nth(1) {
            None => is_in_table = false,
            Some(cell) if cell.trim() == "Method" => is_in_table = true,
            Some(cell) if is_in_table => methods.extend(between_pairs_of('`', cell)),
            Some(_) => {}
        }
    }
    methods
}

fn between_pairs_of(mark: char, text: &str) -> Vec<String> {
    text.split(mark).skip(1).step_by(2).map(str::to_owned).collect()
}

/// The strings on the lines of `file` that contain `marker`.
fn strings_on_lines_with(marker: &str, file: &str) -> Vec<String> {
    let source = read(in_repository(file));
    let lines = source.lines().filter(|line| line.contains(marker));
    lines.flat_map(|line| between_pairs_of('"', line)).collect()
}

#[test]
fn the_page_lists_exactly_the_declared_methods() {
    let declared = declared_methods();
    assert!(declared.len() >= MIN_METHODS, "{declared:?}");
    assert_eq!(documented_methods(), declared);
}

#[test]
fn the_sidecar_has_every_declared_and_documented_method() {
    let sandbox = Sandbox::started("");
    let is_missing = |method: &str| {
        let answer = sandbox.try_call(method, json!({}));
        matches!(answer, Err(ClientError::Rpc(error)) if error.code == RpcError::METHOD_NOT_FOUND)
    };
    assert!(is_missing("block.nope"));
    let methods = &declared_methods() | &documented_methods();
    assert!(methods.len() >= MIN_METHODS, "{methods:?}");
    for method in methods {
        assert!(!is_missing(&method), "{method}");
    }
}

#[test]
fn the_page_names_every_event_outcome_and_purpose() {
    let events = declared_events();
    assert!(events.len() >= MIN_EVENTS, "{events:?}");
    let values = strings_on_lines_with("\",", "src/protocol/task.rs");
    assert!(values.len() >= MIN_OUTCOMES_AND_PURPOSES, "{values:?}");
    let page = read(in_repository("docs/api.md"));
    for name in events.iter().chain(&values) {
        assert_has!(page, format!("`{name}`"));
    }
}

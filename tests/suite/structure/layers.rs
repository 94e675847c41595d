//! Imports point down, and some libraries stay inside the modules that own them.

use std::collections::BTreeSet;

use super::imports::imports;
use super::modules::modules;
use super::tree::{SourceFile, assert_none, made_up, product};

/// The top-level modules, highest first. Each may use its own row and the rows below.
const LAYERS: &[&[&str]] = &[
    &["lib", "main", "cli", "fuzzing"],
    &["hook", "mcp"],
    &["api"],
    &["actors"],
    &["config"],
    &["hosts", "machines"],
    &["model"],
    &["memory"],
    &["block"],
    &["policy"],
    &["sources"],
    &["providers"],
    &["setup"],
    &["conversation", "store"],
    &["transcript"],
    &[
        "settings",
        "client",
        "protocol",
        "redact",
        "text",
        "disk",
        "home",
        "platform",
        "clock",
        "program",
        "pane_names",
        "fault",
        "logging",
    ],
];

struct Confined {
    name: &'static str,
    owners: &'static [&'static str],
}

const CONFINED: &[Confined] = &[
    Confined { name: "actix", owners: &["actors", "api"] },
    Confined { name: "target_os", owners: &["platform"] },
    Confined { name: "rmcp", owners: &["mcp"] },
    Confined { name: "rten", owners: &["memory"] },
    Confined { name: "ureq", owners: &["memory", "hosts"] },
];

fn top_module(file: &str) -> &str {
    file.strip_prefix("src/").unwrap_or(file).split(['/', '.']).next().unwrap()
}

fn row_of(file: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&top_module(file)))
}

fn layer_violations(files: &[SourceFile]) -> Vec<String> {
    let mut violations = BTreeSet::new();
    for module in modules(files).values() {
        if row_of(&module.file).is_none() {
            violations.insert(format!("{} is in no layer", module.file));
        }
        for confined in CONFINED {
            let is_known = module.references.iter().any(|used| used.path[0] == confined.name);
            if is_known && !confined.owners.contains(&top_module(&module.file)) {
                violations.insert(format!("{} knows {}", module.file, confined.name));
            }
        }
    }
    for import in imports(files) {
        if let Some(from_row) = row_of(&import.from)
            && let Some(to_row) = row_of(&import.to)
            && to_row < from_row
        {
            violations.insert(format!("{} uses {}, which is above it", import.from, import.to));
        }
    }
    violations.into_iter().collect()
}

#[test]
fn the_project_imports_only_downwards() {
    assert_none(&layer_violations(&product()));
}

#[test]
fn an_import_from_above_is_found() {
    let violations_with_store = |store| {
        layer_violations(&made_up(&[
            ("src/lib.rs", "pub use cli::main;"),
            ("src/cli.rs", "use crate::store::Store; pub fn main() {}"),
            ("src/store.rs", store),
            ("src/conversation.rs", "pub struct Turn;"),
            ("src/text.rs", "pub fn clip() {}"),
        ]))
    };
    for store in ["use crate::cli;", "fn run() { crate::main() }", "pub use crate::cli::main;"] {
        assert_eq!(
            violations_with_store(store),
            ["src/store.rs uses src/cli.rs, which is above it"],
            "{store}"
        );
    }
    for store in ["use crate::{conversation::Turn, text::clip};", "#[cfg(test)] use crate::cli;"] {
        assert_none(&violations_with_store(store));
    }
}

#[test]
fn a_module_in_no_layer_is_found() {
    let files = made_up(&[("src/helpers/mod.rs", "")]);
    assert_eq!(layer_violations(&files), ["src/helpers/mod.rs is in no layer"]);
}

#[test]
fn a_library_outside_its_owner_is_found() {
    for (text, owner, name) in [
        ("use actix::prelude::*;", "actors/scribe.rs", "actix"),
        ("#[derive(actix::Message)] struct Stop;", "src/api/server.rs", "actix"),
        ("#[cfg(target_os = \"linux\")] mod linux;", "src/platform/mod.rs", "target_os"),
        ("const IS_MAC: bool = cfg!(target_os = \"macos\");", "src/platform.rs", "target_os"),
        ("fn fail() -> rmcp::ErrorData {}", "src/mcp/tools.rs", "rmcp"),
    ] {
        let files = made_up(&[(owner, text), ("src/text.rs", text)]);
        assert_eq!(layer_violations(&files), [format!("src/text.rs knows {name}")]);
    }
}

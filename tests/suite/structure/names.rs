//! A CLI or a host is named only in its own folder and in the one list of its kind.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::tree::{SourceFile, assert_none, made_up, product};

const EXCEPTIONS_FILE: &str = "tests/suite/structure/name_exceptions.toml";

/// Each folder in one of these belongs to a CLI or a host, and its `mod.rs` is their list.
const PARENTS: &[&str] = &["src/providers/", "src/sources/", "src/hosts/"];
const COMMON_FOLDERS: &[&str] = &["src/providers/shared/", "src/sources/folders/"];

/// A shorter name begins too many ordinary words, so it counts only where it stands alone.
const MIN_PREFIX_LENGTH: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exception {
    /// A file, or a folder if it ends with a slash.
    file: String,
    words: Vec<String>,
    reason: String,
}

#[derive(Deserialize)]
struct ExceptionsFile {
    exception: Vec<Exception>,
}

fn is_within(file: &str, place: &str) -> bool {
    file == place || (place.ends_with('/') && file.starts_with(place))
}

/// Each name, with the folders and files where it belongs.
fn places_by_name(files: &[SourceFile]) -> BTreeMap<String, BTreeSet<String>> {
    let mut places: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in files {
        for parent in PARENTS {
            let Some(inner) = file.path.strip_prefix(parent) else { continue };
            let Some((name, _)) = inner.split_once('/') else { continue };
            let folder = format!("{parent}{name}/");
            if !COMMON_FOLDERS.contains(&folder.as_str()) {
                let list = format!("{parent}mod.rs");
                places.entry(name.replace('_', "")).or_default().extend([folder, list]);
            }
        }
    }
    places
}

/// Splits `openTmux_pane2` into `open`, `tmux`, `pane` and `2`.
fn parts_of(word: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = '_';
    for letter in word.chars() {
        let starts_a_part = (previous.is_lowercase() && letter.is_uppercase())
            || previous.is_numeric() != letter.is_numeric();
        if starts_a_part {
            spaced.push('_');
        }
        spaced.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    spaced.split('_').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// A name begins where a part does, so that `agentmux` does not count as `tmux`.
fn has_name(parts: &[String], name: &str) -> bool {
    if name.len() < MIN_PREFIX_LENGTH {
        return parts.iter().any(|part| part == name);
    }
    (0..parts.len())
        .any(|first| parts[first][..1] == name[..1] && parts[first..].concat().starts_with(name))
}

fn words_of(line: &str) -> BTreeSet<String> {
    line.replace("\\n", " ")
        .replace("\\t", " ")
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .map(str::to_owned)
        .collect()
}

fn misplaced_names(files: &[SourceFile], exceptions: &[Exception]) -> Vec<String> {
    let places = places_by_name(files);
    let mut violations = Vec::new();
    let mut needed = BTreeSet::new();
    for file in files {
        let mut foreign_names = Vec::new();
        for (name, own_places) in &places {
            if !own_places.iter().any(|place| is_within(&file.path, place)) {
                foreign_names.push(name);
            }
        }
        for (line, number) in file.text.lines().zip(1..) {
            for word in words_of(line) {
                let parts = parts_of(&word);
                if !foreign_names.iter().any(|name| has_name(&parts, name)) {
                    continue;
                }
                let excuse = exceptions.iter().find(|exception| {
                    is_within(&file.path, &exception.file) && exception.words.contains(&word)
                });
                if let Some(exception) = excuse {
                    needed.insert(format!("{word} in {}", exception.file));
                } else {
                    violations.push(format!("{}:{number} names {word}", file.path));
                }
            }
        }
    }
    for exception in exceptions {
        assert!(!exception.reason.is_empty(), "the exception for {} has no reason", exception.file);
        for word in &exception.words {
            let excused = format!("{word} in {}", exception.file);
            if !needed.contains(&excused) {
                violations.push(format!("the exception for {excused} is not needed"));
            }
        }
    }
    violations
}

#[test]
fn the_project_names_each_cli_and_host_only_in_its_folder() {
    let files = product();
    assert!(!places_by_name(&files).is_empty(), "no CLI or host has a folder");
    let table: ExceptionsFile =
        toml::from_str(&std::fs::read_to_string(EXCEPTIONS_FILE).unwrap()).unwrap();
    assert_none(&misplaced_names(&files, &table.exception));
}

fn misplaced_with(path: &str, text: &str, exceptions: &[Exception]) -> Vec<String> {
    let files = made_up(&[
        ("src/providers/mod.rs", "mod acme; mod pi; mod shared;"),
        ("src/providers/acme/mod.rs", "struct Acme;"),
        ("src/providers/pi/mod.rs", "struct Pi;"),
        ("src/providers/shared/mod.rs", ""),
        ("src/hosts/tmux/mod.rs", "struct Tmux;"),
        ("src/sources/agentmux/mod.rs", "struct AgentMux; // agentmux"),
        (path, text),
    ]);
    misplaced_names(&files, exceptions)
}

#[test]
fn a_name_outside_its_folder_is_found() {
    for (path, text, word) in [
        ("src/text.rs", "struct OpenAcmeFile;", "OpenAcmeFile"),
        ("src/text.rs", "// As Acme does.", "Acme"),
        ("src/text.rs", "var(\"ACMECODE\")", "ACMECODE"),
        ("src/text.rs", "\"one\\ntmux\"", "tmux"),
        ("src/text.rs", "#[cfg(test)] fn reads_pi() {}", "reads_pi"),
        ("src/model/prompt.md", "AgentMux", "AgentMux"),
        ("src/providers/shared/lines.rs", "acme", "acme"),
        ("src/providers/pi/decoder.rs", "acme", "acme"),
        ("src/hosts/mod.rs", "mod tmux; // acme", "acme"),
    ] {
        assert_eq!(misplaced_with(path, text, &[]), [format!("{path}:1 names {word}")]);
    }
    assert_none(&misplaced_with("src/text.rs", "// A shared api for pipes.", &[]));
}

#[test]
fn an_exception_covers_one_word_in_one_place_and_must_be_needed() {
    let exceptions = [Exception {
        file: "src/text.rs".to_owned(),
        words: vec!["tmux_socket".to_owned()],
        reason: "It is released.".to_owned(),
    }];
    assert_eq!(
        misplaced_with("src/text.rs", "tmux_socket\ntmux_pane", &exceptions),
        ["src/text.rs:2 names tmux_pane"]
    );
    assert_eq!(
        misplaced_with("src/disk.rs", "tmux_socket", &exceptions),
        [
            "src/disk.rs:1 names tmux_socket",
            "the exception for tmux_socket in src/text.rs is not needed"
        ]
    );
}

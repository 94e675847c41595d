//! Reads what a delivery is made of. It runs in a hook, so it opens no database and lists no large folder.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::compose::{INDEX_CHARS, NoteText};
use super::{Limits, Material, Source};
use crate::memory::files::document::Document;
use crate::memory::{Memory, Owner, index, notes};
use crate::providers::Provider;
use crate::settings::Settings;
use crate::{disk, redact, text};

/// So that one long session does not push out everything else.
const OF_LAST_SESSION: usize = 10;
const UNINDEXED_TURNS: usize = 30;

pub struct Place<'a> {
    pub agent: &'a str,
    pub folder: Option<&'a Path>,
    pub provider: &'static dyn Provider,
    pub branch: Option<&'a str>,
    /// The session that this pane had before.
    pub last_session: Option<&'a str>,
}

#[derive(Deserialize)]
struct Recent {
    id: String,
    path: String,
    title: String,
    session: Option<String>,
    branch: Option<String>,
    created: String,
}

pub fn limits(provider: &dyn Provider, settings: &Settings) -> Limits {
    Limits {
        part_units: provider.delivery_limits().part_units,
        parts: provider.delivery_limits().parts,
        chars: settings.memory.max_chars,
    }
}

/// Everything but the running summary. A note that cannot be read is reported, and does not stop the others.
pub fn material(
    memory: &Memory,
    source: Source,
    place: &Place,
    report: &mut dyn FnMut(String),
) -> Material {
    let mut read = |owner: Owner| -> Vec<NoteText> {
        let texts = notes::list(memory, &owner).into_iter().filter_map(|note| {
            let content =
                memory.text(&note.path).inspect_err(|error| report(format!("{error:#}"))).ok()?;
            Some(NoteText {
                name: text::one_line(&note.name, 128),
                text: redact::redact(&notes::text_of(&content))
                    .trim_matches('\n')
                    .trim_end()
                    .to_owned(),
            })
        });
        texts.filter(|note| !note.text.is_empty()).collect()
    };
    let (mut global, personal) = (read(Owner::Global), read(Owner::Agent(place.agent.to_owned())));
    let count = global.len();
    if source == Source::Startup && count > 0 {
        let loaded = startup_files(place);
        global.retain(|note| !loaded.iter().any(|file| holds(file, &note.text)));
    }
    Material {
        source,
        summary: None,
        already_loaded: count - global.len(),
        global,
        personal,
        recent: recent(memory, place),
    }
}

/// Word for word, and not as a part of another sentence: "never use tabs" does not hold "use tabs".
fn holds(file: &str, note: &str) -> bool {
    file.match_indices(note).any(|(at, _)| {
        let (before, after) = (
            file[..at].trim_end_matches([' ', '\t']),
            file[at + note.len()..].trim_start_matches([' ', '\t']),
        );
        let ends_sentence =
            note.ends_with(['.', '!']) || after.is_empty() || after.starts_with(['\n', '.']);
        !before.ends_with(|c: char| c.is_alphanumeric() || c == ',') && ends_sentence
    })
}

fn startup_files(place: &Place) -> Vec<String> {
    let provider = place.provider;
    let mut folders: Vec<&Path> = place.folder.into_iter().flat_map(Path::ancestors).collect();
    if provider.startup_files().search == crate::providers::StartupSearch::UpToRepository {
        folders.truncate(
            folders.iter().position(|folder| folder.join(".git").exists()).unwrap_or(0) + 1,
        );
    }
    let in_folders = folders.iter().flat_map(|folder| {
        provider.startup_files().in_folders.iter().map(|name| folder.join(name))
    });
    let users = provider
        .root_from_env()
        .or_else(|| provider.usual_root())
        .map(|root| root.join(provider.startup_files().in_root));
    let paths: Vec<PathBuf> = in_folders
        .chain(users)
        .chain(place.folder.map(|folder| folder.join("AGENTMUX_MEMORY.md")))
        .collect();
    paths
        .iter()
        .filter_map(|path| Some(text::decode(&disk::read_capped(path, 4 << 20).ok()?)))
        .collect()
}

/// This pane's last session first, then this branch's turns, then the rest; each newest first.
fn recent(memory: &Memory, place: &Place) -> Vec<String> {
    let mut turns: Vec<Recent> =
        match std::fs::read_to_string(index::recent_file(memory, place.agent)) {
            Ok(lines) => lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
            Err(_) => unindexed(memory, place.agent),
        };
    let mut of_last_session = 0;
    turns.sort_by_cached_key(|turn| {
        let is_last = turn.session.is_some() && turn.session.as_deref() == place.last_session;
        of_last_session += usize::from(is_last);
        (!is_last || of_last_session > OF_LAST_SESSION, turn.branch.as_deref() != place.branch)
    });
    let line = |turn: &Recent| {
        let branch = turn
            .branch
            .as_ref()
            .filter(|branch| Some(branch.as_str()) != place.branch)
            .map(|branch| format!(" [{}]", text::clip(branch, 30)));
        format!(
            "- {} {}{} {}",
            turn.id,
            text::head(&turn.created, 10),
            branch.unwrap_or_default(),
            text::clip(&turn.title, 100)
        )
    };
    let mut size = 0;
    let has_room = |line: &String| {
        size += line.chars().count();
        size < INDEX_CHARS
    };
    turns
        .iter()
        .filter(|turn| memory.path(&turn.path).exists())
        .map(line)
        .take_while(has_room)
        .collect()
}

/// The slow way, for memory that was copied here and has not been indexed yet.
fn unindexed(memory: &Memory, agent: &str) -> Vec<Recent> {
    let newest_first = |folder: String| {
        let mut paths: Vec<String> = disk::entries(&memory.path(&folder))
            .filter_map(|entry| Some(format!("{folder}/{}", entry.file_name().to_str()?)))
            .collect();
        paths.sort_unstable_by(|a, b| b.cmp(a));
        paths
    };
    let turn = |path: String| {
        let document = Document::parse(&memory.text(&path).ok()?);
        let field = |key| document.get(key).map(|value| redact::preview(value, 200));
        Some(Recent {
            id: field("id")?,
            title: field("title")?,
            session: field("session"),
            branch: field("branch"),
            created: field("created")?,
            path,
        })
    };
    newest_first(format!("agents/{agent}/turns"))
        .into_iter()
        .flat_map(newest_first)
        .take(UNINDEXED_TURNS)
        .filter_map(turn)
        .collect()
}

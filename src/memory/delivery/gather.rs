//! Reads what a delivery is made of. It runs in a hook, so it reads only a few small files.

use std::path::Path;

use super::brief::{self, Brief, Viewpoint};
use super::compose::{Material, NoteText};
use super::running_summary::RunningSummary;
use super::source::Source;
use super::split::Limits;
use super::startup_files;
use crate::memory::{Memory, Owner, note_text, notes};
use crate::protocol::Block;
use crate::providers::Provider;
use crate::settings::Settings;
use crate::text;

const NOTE_NAME_CHARS: usize = 128;

/// The session that a delivery is for.
pub struct StartingSession<'a> {
    pub source: Source,
    pub project: &'a str,
    pub folder: Option<&'a Path>,
    pub provider: Option<&'a dyn Provider>,
}

pub fn limits(provider: &dyn Provider, settings: &Settings) -> Limits {
    let of_hooks = provider.delivery_limits();
    Limits {
        part_units: of_hooks.part_units,
        parts: of_hooks.parts,
        chars: settings.memory.max_chars,
    }
}

/// The notes. One that cannot be read is reported, and does not stop the others.
pub fn notes(
    memory: &Memory,
    session: &StartingSession,
    report: &mut dyn FnMut(String),
) -> Material {
    let mut global = read_notes(memory, &Owner::Global, report);
    let personal = read_notes(memory, &Owner::Project(session.project.to_owned()), report);
    let global_count = global.len();
    if matches!(session.source, Source::Startup | Source::Resume) && !global.is_empty() {
        let loaded = startup_files::read(session.provider, session.folder);
        global.retain(|note| !loaded.iter().any(|file| startup_files::holds(file, &note.text)));
    }
    Material {
        source: session.source,
        summary: None,
        already_loaded: global_count - global.len(),
        global,
        personal,
        brief: None,
    }
}

/// What a session is told besides the notes.
pub struct Surroundings {
    pub viewpoint: Viewpoint,
    pub others: Vec<Block>,
    /// It is empty except after a compaction.
    pub summary: RunningSummary,
}

/// The brief does not repeat what the running summary has told.
pub fn add_history(
    material: &mut Material,
    memory: &Memory,
    project: &str,
    surroundings: Surroundings,
) {
    let Surroundings { viewpoint, others, summary } = surroundings;
    let mut overview = brief::load(memory, project);
    overview.leave_out(&summary.turn_ids);
    material.summary = summary.text.map(String::from);
    material.brief =
        Brief { overview, viewpoint, others }.text(memory.redactor()).map(String::from);
}

fn read_notes(memory: &Memory, owner: &Owner, report: &mut dyn FnMut(String)) -> Vec<NoteText> {
    let mut texts = Vec::new();
    for note in notes::list(memory, owner) {
        let content = match memory.text(&note.path) {
            Ok(content) => content,
            Err(error) => {
                report(format!("{error:#}"));
                continue;
            }
        };
        let redacted = memory.redactor().redact(&note_text::settled_text_of(&content));
        let trimmed = redacted.trim_start_matches('\n').trim_end();
        if !trimmed.is_empty() {
            let name = text::one_line(&note.name, NOTE_NAME_CHARS);
            texts.push(NoteText { name, text: trimmed.to_owned() });
        }
    }
    texts
}

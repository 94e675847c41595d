//! `memory`: browsing and managing it, with or without the sidecar.

use std::io::{self, IsTerminal};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;

use super::json_flag::Json;
use super::output::{self, Cell, Colour};
use super::project_flag::ProjectFlag;
use super::{delivery, embed, import, knowledge, sync};
use crate::home::Home;
use crate::memory::index::MemoryIndex;
use crate::memory::meaning::worker::{self, Job};
use crate::memory::notes::{self, Author};
use crate::memory::search::browse;
use crate::memory::{LARGEST_FILE, Memory, Owner, erase};
use crate::policy::Policy;
use crate::protocol::memory::{MemoryEntry, reversal_notice};
use crate::redact::{Redacted, scrub_files, scrubbed};
use crate::store::Store;
use crate::{clock, config, disk, text};

/// The most that one `memory scrub` takes, in bytes.
const LARGEST_SCRUB: u64 = 16 << 20;

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// List turns and notes, newest first
    Ls(Ls),
    /// Print a turn or a note
    Show(Show),
    /// List the preferences and decisions that stand, or drop one
    Facts(knowledge::Facts),
    /// Save stdin as a note that every session of this project is given
    Add(Add),
    /// Open a turn or a note in $VISUAL or $EDITOR
    Edit {
        /// A turn's id or a unique prefix of it, or a note's name
        id: String,
    },
    /// Delete turns or notes; a forgotten turn is never recorded again
    Forget {
        /// A turn's id or a unique prefix of it, or a note's name
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Mask each line of stdin in everything that panewise has stored, and from now on
    Scrub,
    /// Keep memory in step with your other machines, through a git remote of your own
    Sync {
        /// An empty, private repository, or the one that another machine syncs with; it is remembered
        git_url: Option<String>,
    },
    /// Rebuild the search index from the files
    Reindex,
    /// Let recall find by meaning too: download a small model, and embed what is stored
    Embed(embed::Embed),
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Worker { job: Job },
    /// Record the turns of old transcripts
    Import(import::Import),
    /// Show what a session that starts here would be given
    Preview(delivery::Preview),
}

#[derive(Args)]
pub struct Ls {
    #[command(flatten)]
    project: ProjectFlag,
    /// List those of every project
    #[arg(long)]
    everywhere: bool,
    #[command(flatten)]
    format: Json,
}

#[derive(Args)]
pub struct Show {
    /// A turn's id or a unique prefix of it, or a note's name
    id: String,
    /// Only the section with this heading
    #[arg(long, value_name = "HEADING")]
    section: Option<String>,
    #[command(flatten)]
    format: Json,
}

#[derive(Args)]
pub struct Add {
    /// What to call the note
    name: String,
    /// Give it to the sessions of every project
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    project: ProjectFlag,
}

/// What `memory ls --json` prints.
#[derive(Serialize)]
struct MemoryList {
    memories: Vec<MemoryEntry>,
}

/// What `memory show --json` prints.
#[derive(Serialize)]
struct MemoryWithText {
    #[serde(flatten)]
    entry: MemoryEntry,
    text: Redacted,
    reversed_by: Vec<String>,
}

pub fn memory(home: &Home, command: MemoryCommand) -> Result<()> {
    let policy = config::load(home)?;
    let memory = Memory::new(home, &policy.redactor);
    let changes_text = matches!(
        command,
        MemoryCommand::Add(_)
            | MemoryCommand::Edit { .. }
            | MemoryCommand::Forget { .. }
            | MemoryCommand::Scrub
            | MemoryCommand::Sync { .. }
            | MemoryCommand::Import(_)
    );
    let is_import = matches!(command, MemoryCommand::Import(_));
    match command {
        MemoryCommand::Embed(arguments) => embed::embed(home, &memory, &arguments),
        MemoryCommand::Worker { job } => worker::serve(&memory, job),
        MemoryCommand::Ls(arguments) => ls(&memory, &policy, &arguments),
        MemoryCommand::Show(arguments) => show(&memory, &policy, &arguments),
        MemoryCommand::Facts(arguments) => knowledge::facts(&memory, &policy, &arguments),
        MemoryCommand::Add(arguments) => add(&memory, &policy, &arguments),
        MemoryCommand::Edit { id } => edit(&memory, &find(&memory, &policy, &id)?),
        MemoryCommand::Forget { ids } => forget(home, &memory, &policy, &ids),
        MemoryCommand::Scrub => scrub(home),
        MemoryCommand::Sync { git_url } => sync::sync(home, &memory, &policy, git_url.as_deref()),
        MemoryCommand::Reindex => reindex(&memory),
        MemoryCommand::Preview(arguments) => delivery::preview(home, &arguments),
        MemoryCommand::Import(arguments) => import::import(home, &arguments),
    }?;
    if changes_text {
        embed::catch_up_without_sidecar(
            home,
            if is_import { None } else { Some(embed::SHORT_CATCH_UP) },
        );
    }
    Ok(())
}

/// A bare name is that of a note of the current folder's project, or else of a global note.
fn find(memory: &Memory, policy: &Policy, id: &str) -> Result<MemoryEntry> {
    browse::find_anywhere(memory, &ProjectFlag::default().resolve(policy)?, id)
}

fn ls(memory: &Memory, policy: &Policy, arguments: &Ls) -> Result<()> {
    let entries = if arguments.everywhere {
        browse::list_everything(memory)?
    } else {
        browse::list_for_project(memory, &arguments.project.resolve(policy)?)?
    };
    if arguments.format.json {
        let memories = entries.into_iter().map(|entry| browse::with_full_path(memory, entry));
        return output::json(&MemoryList { memories: memories.collect() });
    }
    if entries.is_empty() {
        output::hint(
            "Nothing is stored here yet. `panewise memory import` records earlier sessions.",
        );
        return Ok(());
    }
    let mut rows = Vec::new();
    for entry in entries {
        rows.push(vec![
            Cell::coloured(entry.id, Colour::Dim),
            Cell::plain(clock::local_day(entry.created)),
            Cell::coloured(entry.summary.unwrap_or_else(|| entry.kind.to_string()), Colour::Dim),
            Cell::plain(entry.title.as_str()),
        ]);
    }
    output::table(&["ID", "DAY", "KIND", "TITLE"], rows)
}

fn show(memory: &Memory, policy: &Policy, arguments: &Show) -> Result<()> {
    let entry = find(memory, policy, &arguments.id)?;
    let text = browse::read_unsettled(memory, &entry, arguments.section.as_deref())?;
    let reversed_by = browse::reversers_of(memory, &entry)?;
    if arguments.format.json {
        let entry = browse::with_full_path(memory, entry);
        return output::json(&MemoryWithText { entry, text, reversed_by });
    }
    output::line(&text)?;
    if !entry.unverified.is_empty() {
        output::hint(&format!("unverified: {}", Redacted::join(&entry.unverified, ", ")));
    }
    if let Some(notice) = reversal_notice(&reversed_by) {
        output::hint(&notice);
    }
    Ok(())
}

fn add(memory: &Memory, policy: &Policy, arguments: &Add) -> Result<()> {
    let owner = if arguments.global {
        Owner::Global
    } else {
        Owner::Project(arguments.project.resolve(policy)?)
    };
    let note = read_stdin("the note", LARGEST_FILE)?;
    let path = notes::save(memory, &owner, &arguments.name, &note, Author::User)?;
    output::line(&format!("Saved {}", memory.path(path).display()))
}

fn edit(memory: &Memory, entry: &MemoryEntry) -> Result<()> {
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()))
        .unwrap_or_else(|| "vi".into());
    // The editor may come with flags, as git allows. The path is an argument, never shell text.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(memory.path(&entry.path))
        .status()?;
    MemoryIndex::new(memory).note_changes(&[entry.relative_path().to_owned()]);
    ensure!(status.success(), "the editor `{editor}` failed ({status}); set VISUAL or EDITOR");
    Ok(())
}

fn forget(home: &Home, memory: &Memory, policy: &Policy, ids: &[String]) -> Result<()> {
    // All are found first, so that nothing is deleted if one id is wrong.
    let entries = ids.iter().map(|id| find(memory, policy, id)).collect::<Result<Vec<_>>>()?;
    let store = Store::open(&home.state_db())?;
    erase::mark_as_forgotten(&store, policy, &entries)?;
    // The sidecar must have let go of them before the stores are cleaned, or it could write them again.
    sync::await_sidecar(home)?;
    erase::forget(memory, &store, &entries)?;
    for entry in &entries {
        output::line(&format!("Forgot {}", entry.id))?;
    }
    sync::remind_of_other_machines(home);
    Ok(())
}

fn scrub(home: &Home) -> Result<()> {
    let input = read_stdin("the text to mask", LARGEST_SCRUB)?;
    let lines = input.lines().map(str::trim).filter(|line| !line.is_empty());
    let (texts, too_short): (Vec<&str>, Vec<&str>) =
        lines.partition(|line| text::printable(line).chars().count() >= scrubbed::SHORTEST);
    ensure!(
        !texts.is_empty(),
        "give the text to mask on stdin, at least {} characters of it",
        scrubbed::SHORTEST
    );
    scrub_files::add(home, &texts)?;
    scrub_files::restore_copies(home)?;
    // A redactor knows only what the list held when it was loaded.
    let memory = Memory::new(home, &config::load(home)?.redactor);
    // The sidecar must be masking it before the stores are cleaned, or it could write it again.
    sync::await_sidecar(home)?;
    let changed = erase::scrub(&memory, &Store::open(&home.state_db())?, &texts)?;
    output::line(&format!(
        "Masked it in {changed} memory files, and in the index, the state and the logs."
    ))?;
    if !too_short.is_empty() {
        output::line(&format!(
            "Left out {} of the lines, which have fewer than {} characters.",
            too_short.len(),
            scrubbed::SHORTEST
        ))?;
    }
    output::hint("The agents' own transcripts still hold it. If it is a credential, revoke it.");
    sync::remind_of_other_machines(home);
    Ok(())
}

fn reindex(memory: &Memory) -> Result<()> {
    MemoryIndex::new(memory).discard()?;
    output::line(&format!("Indexed {} files", browse::list_everything(memory)?.len()))
}

fn read_stdin(what: &str, limit: u64) -> Result<String> {
    if io::stdin().is_terminal() {
        output::hint(&format!("Type {what}, then Ctrl-D."));
    }
    let bytes = disk::read_stream_capped(io::stdin(), limit)
        .with_context(|| format!("cannot take {what}"))?;
    Ok(text::decode(&bytes))
}

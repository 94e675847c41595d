//! `memory`: browsing and managing it, with or without the sidecar.

use std::io::{self, IsTerminal};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::output::{self, Colour};
use super::{Json, delivery, import};
use crate::home::Home;
use crate::memory::index::{self, Entry};
use crate::memory::notes::{self, Author};
use crate::memory::search::browse;
use crate::memory::{LARGEST_FILE, Memory, Owner, erase};
use crate::redact::scrubbed;
use crate::settings::Settings;
use crate::store::Store;
use crate::{clock, disk, text};

#[derive(Args, Default)]
pub struct Whose {
    /// Use this agent's memory instead of the current folder's
    #[arg(long, value_name = "ID", env = "PANEWISE_AGENT", value_parser = |id: &str| text::check_name("agent", id).map(|()| id.to_owned()))]
    pub agent: Option<String>,
}

impl Whose {
    pub fn agent(&self, home: &Home) -> Result<String> {
        let settings = Settings::of(home)?;
        self.agent.clone().map_or_else(
            || {
                Ok(crate::compat::agent_of(
                    &std::env::current_dir().context("cannot tell the current folder")?,
                    &settings,
                ))
            },
            Ok,
        )
    }
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// List turns and notes, newest first
    Ls {
        #[command(flatten)]
        whose: Whose,
        /// List every agent's
        #[arg(long)]
        everywhere: bool,
        #[command(flatten)]
        format: Json,
    },
    /// Print a turn or a note
    Show {
        /// A turn's id or a unique prefix of it, or a note's name
        id: String,
        /// Only the section with this heading
        #[arg(long, value_name = "HEADING")]
        section: Option<String>,
        #[command(flatten)]
        format: Json,
    },
    /// Save stdin as a note that every session of this agent is given
    Add {
        name: String,
        /// Give it to every agent
        #[arg(long)]
        global: bool,
        #[command(flatten)]
        whose: Whose,
    },
    /// Open a turn or a note in $VISUAL or $EDITOR
    Edit { id: String },
    /// Delete turns or notes; a forgotten turn is never recorded again
    Forget {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Mask each line of stdin in everything that panewise has stored, and from now on
    Scrub,
    /// Rebuild the search index from the files
    Reindex,
    /// Record the turns of old transcripts
    Import(import::Import),
    /// Show what a session that starts here would be given
    Preview(delivery::Preview),
}

pub fn memory(home: &Home, command: MemoryCommand) -> Result<()> {
    Settings::of(home)?;
    let memory = Memory::of(home);
    let find = |id: &str| browse::find(&memory, &Whose::default().agent(home)?, id, true);
    match command {
        MemoryCommand::Ls { whose, everywhere, format } => {
            let owners = [Owner::Agent(whose.agent(home)?), Owner::Global];
            ls(&memory, browse::list(&memory, (!everywhere).then_some(&owners))?, format)
        }
        MemoryCommand::Show { id, section, format } => {
            let entry = find(&id)?;
            let text = browse::read(&memory, &entry, section.as_deref())?;
            let mut whole = json!(Entry { path: memory.path(&entry.path), ..entry });
            whole["text"] = text.as_str().into();
            if format.json { output::json(&whole) } else { output::line(&text) }
        }
        MemoryCommand::Add { name, global, whose } => {
            let agent = whose.agent(home)?;
            let owner = if global { Owner::Global } else { Owner::Agent(agent) };
            let path = notes::save(&memory, &owner, &name, &read_stdin("the note")?, Author::User)?;
            output::line(&format!("Saved {}", memory.path(path).display()))
        }
        MemoryCommand::Edit { id } => edit(&memory, &find(&id)?),
        MemoryCommand::Forget { ids } => {
            let entries = ids.iter().map(|id| find(id)).collect::<Result<Vec<_>>>()?;
            erase::forget(&memory, &Store::open(&home.state_db())?, &entries)?;
            entries.iter().try_for_each(|entry| output::line(&format!("Forgot {}", entry.id)))
        }
        MemoryCommand::Scrub => scrub(home, &memory),
        MemoryCommand::Reindex => {
            Settings::of(home)?;
            index::discard(&memory)?;
            output::line(&format!("Indexed {} files", browse::list(&memory, None)?.len()))
        }
        MemoryCommand::Preview(arguments) => delivery::preview(home, &arguments),
        MemoryCommand::Import(arguments) => import::import(home, &arguments),
    }
}

fn read_stdin(what: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        output::hint(&format!("Type {what}, then Ctrl-D."));
    }
    Ok(text::decode(
        &disk::read_stream_capped(io::stdin(), LARGEST_FILE)
            .with_context(|| format!("cannot take {what}"))?,
    ))
}

fn ls(memory: &Memory, entries: Vec<Entry>, format: Json) -> Result<()> {
    if format.json {
        let entries: Vec<Entry> = entries
            .into_iter()
            .map(|entry| Entry { path: memory.path(&entry.path), ..entry })
            .collect();
        return output::json(&json!({"memories": entries}));
    }
    if entries.is_empty() {
        output::hint(
            "Nothing is stored here yet. `panewise memory import` records earlier sessions.",
        );
        return Ok(());
    }
    let row = |entry: Entry| {
        vec![
            (entry.id, Colour::Dim),
            (clock::local_day(entry.created), Colour::Plain),
            (entry.summary.unwrap_or(entry.kind), Colour::Dim),
            (entry.title, Colour::Plain),
        ]
    };
    output::table(&["ID", "DAY", "KIND", "TITLE"], entries.into_iter().map(row).collect())
}

fn edit(memory: &Memory, entry: &Entry) -> Result<()> {
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()))
        .unwrap_or_else(|| "vi".into());
    // The editor may come with flags, as git allows. The path is an argument, never shell text.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(memory.path(&entry.path))
        .status()?;
    index::note_changes(memory, &[entry.relative_path().to_owned()]);
    ensure!(status.success(), "the editor `{editor}` failed ({status}); set VISUAL or EDITOR");
    Ok(())
}

fn scrub(home: &Home, memory: &Memory) -> Result<()> {
    let input = read_stdin("the text to mask")?;
    let texts: Vec<&str> = input
        .lines()
        .map(str::trim)
        .filter(|line| line.chars().count() >= scrubbed::SHORTEST)
        .collect();
    ensure!(
        !texts.is_empty(),
        "give the text to mask on stdin, at least {} characters of it",
        scrubbed::SHORTEST
    );
    erase::remember_to_mask(memory, &texts)?;
    Settings::of(home)?;
    let memory = &Memory::of(home);
    // The sidecar must be masking it before the stores are cleaned, or it could write it again.
    if let Some(mut sidecar) = super::sidecar(home)? {
        let _ = sidecar.call::<Value>("sync", ());
    }
    let changed = erase::scrub(memory, &Store::open(&home.state_db())?, &texts)?;
    output::line(&format!(
        "Masked it in {changed} memory files, and in the index, the state and the logs."
    ))?;
    output::hint("The agents' own transcripts still hold it. If it is a credential, revoke it.");
    Ok(())
}

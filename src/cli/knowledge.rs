//! `log`, `why` and `memory facts`, which tell people what memory comes to.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use super::json_flag::Json;
use super::output::{self, Cell, Colour};
use super::project_flag::ProjectFlag;
use super::recall::parse_since;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::index::keeping;
use crate::memory::knowledge::{Fact, FactKind, FactState};
use crate::memory::search::{log, standing, telling, why};
use crate::policy::Policy;
use crate::protocol::knowledge as asked;
use crate::redact::{Redacted, Redactor};
use crate::{clock, config};

#[derive(Args)]
pub struct Log {
    /// From this day (2026-03-07), time or age (3d, 2w) on; by default, the last 100 turns
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Every project's
    #[arg(long)]
    everywhere: bool,
    #[command(flatten)]
    project: ProjectFlag,
    #[command(flatten)]
    format: Json,
}

#[derive(Args)]
pub struct Why {
    /// A file or a folder, which may have been deleted
    file: PathBuf,
    /// How many turns at most
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=why::MOST_TURNS as i64))]
    limit: u16,
    #[command(flatten)]
    project: ProjectFlag,
    #[command(flatten)]
    format: Json,
}

#[derive(Args)]
pub struct Facts {
    /// Stop telling sessions of these facts; their turns stay as they are
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with = "all")]
    drop: Vec<String>,
    /// Also list those that were reversed or dropped
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    project: ProjectFlag,
    #[command(flatten)]
    format: Json,
}

/// What `memory facts --json` prints.
#[derive(Serialize)]
struct FactList {
    facts: Vec<ListedFact>,
}

#[derive(Serialize)]
struct ListedFact {
    id: String,
    kind: FactKind,
    text: Redacted,
    quoted: bool,
    about: Option<Redacted>,
    turn: String,
    created: Timestamp,
    state: &'static str,
    reversed_by: Option<String>,
}

pub fn log(home: &Home, arguments: &Log) -> Result<()> {
    let policy = config::load(home)?;
    let memory = keeping::ask_sidecar(Memory::new(home, &policy.redactor));
    let log = if arguments.everywhere {
        log::of_everything(&memory, arguments.since)?
    } else {
        log::of_project(&memory, &arguments.project.resolve(&policy)?, arguments.since)?
    };
    if arguments.format.json {
        return output::json(&log);
    }
    if log.projects.is_empty() {
        output::hint(if arguments.since.is_some() {
            "No work is recorded since then."
        } else if arguments.everywhere {
            "No work is recorded."
        } else {
            "No work is recorded here; --everywhere shows every project."
        });
    }
    for (number, project) in log.projects.iter().enumerate() {
        let gap = if number == 0 { "" } else { "\n" };
        output::line(&format!("{gap}{}", telling::log_lines(project).join("\n")))?;
    }
    if log.more {
        output::hint("Older turns are left out. `--since` shows up to 2,000 of each project.");
    }
    Ok(())
}

pub fn why(home: &Home, arguments: Why) -> Result<()> {
    let policy = config::load(home)?;
    let project = arguments.project.resolve(&policy)?;
    let request = asked::Why { file: arguments.file, limit: Some(arguments.limit.into()) };
    let folder = std::env::current_dir().ok();
    let memory = keeping::ask_sidecar(Memory::new(home, &policy.redactor));
    let history = why::history(&memory, &project, folder.as_deref(), &request)?;
    if arguments.format.json {
        return output::json(&history);
    }
    if history.turns.is_empty() {
        output::hint(&format!("No recorded turn of {project} changed {}.", request.file.display()));
        return Ok(());
    }
    let turns: Vec<String> =
        history.turns.iter().map(|turn| telling::change_lines(turn).join("\n    ")).collect();
    output::line(&turns.join("\n\n"))?;
    if history.more {
        output::hint("Older turns are left out; --limit shows more.");
    }
    Ok(())
}

pub fn facts(memory: &Memory, policy: &Policy, arguments: &Facts) -> Result<()> {
    let project = arguments.project.resolve(policy)?;
    let mut facts = if arguments.drop.is_empty() {
        standing::all_facts(memory, &project)?
    } else {
        let dropped = standing::drop_facts(memory, &project, &arguments.drop)?;
        dropped.into_iter().map(|fact| (fact, FactState::Dropped)).collect()
    };
    if arguments.drop.is_empty() && !arguments.all {
        facts.retain(|(_, state)| *state == FactState::Standing);
    }
    if arguments.format.json {
        let facts = facts.into_iter().map(|(fact, state)| listed(fact, state, &policy.redactor));
        return output::json(&FactList { facts: facts.collect() });
    }
    if facts.is_empty() {
        output::hint(&format!("No preference or decision stands in {project}."));
        return Ok(());
    }
    let rows = facts.iter().map(|(fact, state)| row_of(fact, state, &policy.redactor));
    output::table(&["ID", "DAY", "TURN", "KIND", "STATE", "FACT"], rows.collect())
}

fn row_of(fact: &Fact, state: &FactState, redactor: &Redactor) -> Vec<Cell> {
    let state = match state {
        FactState::Standing => String::new(),
        FactState::Reversed { by_turn } => format!("reversed by {by_turn}"),
        FactState::Dropped => "dropped".to_owned(),
    };
    vec![
        Cell::plain(&fact.id),
        Cell::plain(clock::local_day(fact.source.created)),
        Cell::coloured(&fact.source.id, Colour::Dim),
        Cell::coloured(fact.kind.to_string(), Colour::Dim),
        Cell::coloured(state, Colour::Yellow),
        Cell::plain(redactor.redact(&fact.worded()).as_str()),
    ]
}

fn listed(fact: Fact, state: FactState, redactor: &Redactor) -> ListedFact {
    let (state, reversed_by) = match state {
        FactState::Standing => ("standing", None),
        FactState::Reversed { by_turn } => ("reversed", Some(by_turn)),
        FactState::Dropped => ("dropped", None),
    };
    ListedFact {
        id: fact.id,
        kind: fact.kind,
        text: redactor.redact(&fact.text),
        quoted: fact.is_quote,
        about: fact.about.map(|about| redactor.redact(&about)),
        turn: fact.source.id,
        created: fact.source.created,
        state,
        reversed_by,
    }
}

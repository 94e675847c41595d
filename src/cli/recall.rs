//! `recall`: searching memory, with or without the sidecar.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;

use super::json_flag::Json;
use super::output;
use super::project_flag::ProjectFlag;
use crate::client::{Client, ClientError};
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::files::record;
use crate::memory::index::keeping;
use crate::memory::search::dates::{self, Calendar};
use crate::memory::search::recall::{self, Query};
use crate::protocol::memory::{self, Hit, Hits, RecallElsewhere};
use crate::redact::Redacted;
use crate::{clock, config};

const DEFAULT_HITS: u16 = 10;
/// Each hit is read from its file, so many more would take seconds.
const MOST_HITS: i64 = 5000;

#[derive(Args)]
pub struct Recall {
    /// Any words, identifiers, paths or messages; with none, the newest turns that pass the filters
    #[arg(required_unless_present_any = ["file", "branch", "since", "until"])]
    query: Vec<String>,
    #[command(flatten)]
    project: ProjectFlag,
    /// Search every project's memory, on every machine
    #[arg(long)]
    everywhere: bool,
    /// Only turns that touched this file, or one in this folder
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only turns on this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// From this day (2026-03-07), time or age (3d, 2w) on
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Up to this day, time or age
    #[arg(long, value_name = "WHEN", value_parser = parse_until)]
    until: Option<Timestamp>,
    /// How many hits at most
    #[arg(long, value_name = "N", default_value_t = DEFAULT_HITS)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MOST_HITS))]
    limit: u16,
    #[command(flatten)]
    format: Json,
}

pub fn parse_since(written: &str) -> Result<Timestamp> {
    dates::parse_since(written, &Calendar::system(clock::now()))
}

fn parse_until(written: &str) -> Result<Timestamp> {
    dates::parse_until(written, &Calendar::system(clock::now()))
}

pub fn recall(home: &Home, arguments: Recall) -> Result<()> {
    let policy = config::load(home)?;
    let project = arguments.project.resolve(&policy)?;
    let query = Query {
        text: arguments.query.join(" "),
        project: project.clone(),
        everywhere: arguments.everywhere,
        file: arguments.file,
        folder: std::env::current_dir().ok(),
        branch: arguments.branch,
        since: arguments.since,
        until: arguments.until,
        limit: arguments.limit.into(),
    };
    let mut found =
        recall::search(&keeping::ask_sidecar(Memory::new(home, &policy.redactor)), &query)?;
    if query.everywhere && !policy.settings.machines.is_empty() {
        match search_other_machines(home, &query) {
            Ok(hits) => found.hits = merged(found.hits, hits, query.limit),
            Err(error) => output::hint(&format!("No other machine was searched: {error:#}")),
        }
    }
    if arguments.format.json {
        return output::json(&found);
    }
    let Hits { hits, respelled } = found;
    for word in &respelled {
        output::hint(&word.notice());
    }
    if hits.is_empty() && query.everywhere {
        output::hint("Nothing found.");
    } else if hits.is_empty() {
        output::hint(&format!("Nothing found for {project}; --everywhere searches every project."));
    }
    for hit in &hits {
        // An id or a project comes from a file's name, which may hold an escape sequence.
        output::print(&describe(hit, &query).replace('\x1b', ""))?;
    }
    Ok(())
}

fn search_other_machines(home: &Home, query: &Query) -> Result<Vec<Hit>> {
    let mut sidecar = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    let found = sidecar.request(&RecallElsewhere(memory::Recall {
        query: query.text.clone(),
        project: Some(query.project.clone()),
        file: query.file.clone(),
        branch: query.branch.clone(),
        since: query.since,
        until: query.until,
        limit: Some(query.limit),
    }))?;
    for reason in found.unreached {
        output::hint(&format!("Not searched: {reason}"));
    }
    Ok(found.hits)
}

/// Keeps the order of this machine's hits. What several machines have is given once, from here if it is here.
fn merged(mut hits: Vec<Hit>, elsewhere: Vec<Hit>, limit: usize) -> Vec<Hit> {
    let rank = |hit: &Hit| (hit.score, hit.entry.created);
    for hit in elsewhere {
        if hits.iter().all(|known| known.entry.id != hit.entry.id) {
            let position = hits.iter().position(|known| rank(known) < rank(&hit));
            hits.insert(position.unwrap_or(hits.len()), hit);
        }
    }
    hits.truncate(limit);
    hits
}

/// A heading, indented details, and an empty line.
fn describe(hit: &Hit, query: &Query) -> String {
    let entry = &hit.entry;
    let mut heading = format!("{}  {}  {}", entry.id, clock::local_day(entry.created), entry.title);
    if query.everywhere
        && let Some(project) = &entry.project
    {
        heading.push_str(&format!("  ({project})"));
    }
    let on_machine = hit.machine.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let mut lines = vec![heading + &on_machine];
    if entry.rewound {
        lines.push(record::REWOUND_NOTICE.to_owned());
    }
    match &hit.section {
        Some(section) => lines.push(format!("[{section}] {}", hit.snippet)),
        None => lines.push(hit.snippet.to_string()),
    }
    lines.extend(hit.notices());
    if !entry.unverified.is_empty() {
        lines.push(format!("unverified: {}", Redacted::join(&entry.unverified, ", ")));
    }
    if let Some(command) = &hit.resume {
        lines.push(format!("resume{on_machine}: {command}"));
    }
    format!("{}\n\n", lines.join("\n    "))
}

//! `recall`.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use super::memory::Whose;
use super::{Json, output};
use crate::clock;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::search::recall::{self, Query};

#[derive(Args)]
pub struct Recall {
    /// Any words, identifiers, paths or messages
    #[arg(required = true)]
    query: Vec<String>,
    #[command(flatten)]
    whose: Whose,
    /// Search every agent's memory
    #[arg(long)]
    everywhere: bool,
    /// Only turns that touched this file
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only turns on this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// From this day (2026-03-07), time or age (3d, 2w) on
    #[arg(long, value_name = "WHEN", value_parser = |when: &str| recall::time_limit(when, false, clock::now()))]
    since: Option<Timestamp>,
    /// Up to this day, time or age
    #[arg(long, value_name = "WHEN", value_parser = |when: &str| recall::time_limit(when, true, clock::now()))]
    until: Option<Timestamp>,
    /// How many hits at most
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=5000))]
    limit: u16,
    #[command(flatten)]
    format: Json,
}

pub fn recall(home: &Home, arguments: Recall) -> Result<()> {
    let Recall { query, whose, everywhere, file, branch, since, until, limit, format } = arguments;
    let query = Query {
        text: query.join(" "),
        agent: whose.agent(home)?,
        everywhere,
        file,
        branch,
        since,
        until,
        limit: limit.into(),
    };
    let hits = recall::search(&Memory::of(home), &query)?;
    if format.json {
        return output::json(&json!({"hits": hits}));
    }
    if hits.is_empty() {
        output::hint(&if everywhere {
            "Nothing found.".into()
        } else {
            format!("Nothing found for {}; --everywhere searches every agent.", query.agent)
        });
    }
    for hit in hits {
        let (entry, mut lines) = (
            &hit.entry,
            vec![
                hit.section
                    .map_or(hit.snippet.clone(), |section| format!("[{section}] {}", hit.snippet)),
            ],
        );
        lines.extend(
            (!entry.unverified.is_empty())
                .then(|| format!("unverified: {}", entry.unverified.join(", "))),
        );
        lines.extend(hit.resume.map(|command| format!("resume: {command}")));
        let agent = entry
            .agent
            .as_ref()
            .filter(|_| everywhere)
            .map(|agent| format!("  ({agent})"))
            .unwrap_or_default();
        output::print(
            &format!(
                "{}  {}  {}{agent}\n    {}\n\n",
                entry.id,
                clock::local_day(entry.created),
                entry.title,
                lines.join("\n    ")
            )
            .replace('\x1b', ""),
        )?;
    }
    Ok(())
}

//! Wires panewise into the agents' CLIs and the terminal server, and takes exactly that back.

pub mod agents;
mod change;
mod json;
pub mod launcher;
pub mod start;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub use change::Change;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::{disk, text};

const BOM: &str = "\u{FEFF}";

/// What panewise keeps in one of the user's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// In JSON: for each event, the handlers.
    Hooks(Vec<(String, Vec<serde_json::Value>)>),
    JsonServer(serde_json::Value),
    TomlServer(serde_json::Value),
    /// Marked lines at the end.
    Lines(String),
    /// The whole file is ours.
    Whole(String),
    /// A symlink to this.
    Link(PathBuf),
}

pub struct Target {
    pub path: PathBuf,
    pub purpose: String,
    pub parts: Vec<Part>,
}

/// How to give a file back.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Undo {
    purpose: String,
    parts: Vec<Part>,
    was_absent: bool,
    /// The JSON containers that were there before, which stay even if they end up empty.
    kept: Vec<String>,
    /// The hash of what setup wrote, and the text before; only where taking our parts out would not restore the layout.
    layout: Option<(String, String)>,
}

pub struct Plan {
    pub changes: Vec<Change>,
    /// Files that are left untouched, and why.
    pub refusals: Vec<String>,
    undos: BTreeMap<PathBuf, Undo>,
}

fn read(path: &Path) -> Result<Option<String>> {
    match disk::read_capped(path, 256 << 20) {
        Ok(bytes) => Ok(Some(String::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8"))?)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Edits the text between a BOM and the file's own line ends.
fn edit(
    content: &str,
    parts: &[Part],
    mut each: impl FnMut(&str, &Part) -> Result<String>,
) -> Result<String> {
    let (bom, body) = content.strip_prefix(BOM).map_or(("", content), |body| (BOM, body));
    let is_crlf =
        body.contains("\r\n") && body.matches('\n').count() == body.matches("\r\n").count();
    let edited = parts.iter().try_fold(
        if is_crlf { body.replace("\r\n", "\n") } else { body.to_owned() },
        |body, part| each(&body, part),
    )?;
    Ok(format!("{bom}{}", if is_crlf { edited.replace('\n', "\r\n") } else { edited }))
}

fn with(content: &str, parts: &[Part]) -> Result<String> {
    edit(content, parts, |body, part| match part {
        Part::Hooks(hooks) => json::with_hooks(body, hooks),
        Part::JsonServer(server) => json::with_server(body, server),
        Part::TomlServer(server) => agents::toml_server(body, Some(server)),
        Part::Lines(lines) => Ok(start::with_lines(body, lines)),
        Part::Whole(whole) => Ok(whole.clone()),
        Part::Link(_) => Ok(body.to_owned()),
    })
}

fn without(content: &str, undo: &Undo) -> Result<String> {
    edit(content, &undo.parts, |body, part| match part {
        Part::Hooks(_) => json::without_hooks(body, &undo.kept),
        Part::JsonServer(_) => json::without_server(body, &undo.kept),
        Part::TomlServer(_) => agents::toml_server(body, None),
        Part::Lines(_) => Ok(start::with_lines(body, "")),
        Part::Whole(_) | Part::Link(_) => Ok(String::new()),
    })
}

impl Target {
    /// Whether the file has all that it should.
    pub fn is_installed(&self) -> Result<bool> {
        if let [Part::Link(to)] = &self.parts[..] {
            return Ok(self.path.read_link().is_ok_and(|found| found == *to));
        }
        read(&self.path)?.map_or(Ok(false), |content| Ok(with(&content, &self.parts)? == content))
    }
}

impl Plan {
    fn new(home: &Home) -> Result<Self> {
        let record =
            read(&home.setup_record())?.map(|json| serde_json::from_str(&json)).transpose();
        let undos = record
            .with_context(|| format!("cannot read {}", home.setup_record().display()))?
            .unwrap_or_default();
        Ok(Self { changes: Vec::new(), refusals: Vec::new(), undos })
    }

    pub fn install(home: &Home, targets: &[Target]) -> Result<Self> {
        let mut plan = Self::new(home)?;
        for target in targets {
            let added = plan.add(target);
            plan.refusals.extend(
                added
                    .err()
                    .map(|error| format!("{} is left untouched: {error:#}", target.path.display())),
            );
        }
        Ok(plan)
    }

    fn add(&mut self, target: &Target) -> Result<()> {
        if target.is_installed()? {
            return Ok(());
        }
        let link = if let [Part::Link(to)] = &target.parts[..] { Some(to.clone()) } else { None };
        let old = if link.is_some() { None } else { read(&target.path)? };
        let new = with(old.as_deref().unwrap_or_default(), &target.parts)?;
        let first = || Undo {
            was_absent: old.is_none(),
            kept: json::containers(old.as_deref().unwrap_or_default().trim_start_matches(BOM)),
            ..Undo::default()
        };
        let mut undo = Undo {
            purpose: target.purpose.clone(),
            parts: target.parts.clone(),
            ..self.undos.remove(&target.path).unwrap_or_else(first)
        };
        let before = old
            .as_deref()
            .map(|old| restored(old, &undo))
            .transpose()?
            .filter(|_| !undo.was_absent);
        undo.layout = before
            .filter(|before| without(&new, &undo).is_ok_and(|taken_out| taken_out != *before))
            .map(|before| (text::hash(&new, 32), before));
        self.undos.insert(target.path.clone(), undo);
        self.changes.push(Change {
            path: target.path.clone(),
            purpose: target.purpose.clone(),
            old,
            new: Some(new),
            link,
        });
        Ok(())
    }

    /// `targets` covers what an install would make, in case the record of it is gone.
    pub fn removal(home: &Home, targets: &[Target]) -> Result<Self> {
        let mut plan = Self::new(home)?;
        for Target { path, purpose, parts } in targets {
            plan.undos.entry(path.clone()).or_insert(Undo {
                purpose: purpose.clone(),
                parts: parts.clone(),
                ..Undo::default()
            });
        }
        for (path, undo) in std::mem::take(&mut plan.undos) {
            let link = path.read_link().ok().filter(|_| matches!(undo.parts[..], [Part::Link(_)]));
            let change = || -> Result<Option<Change>> {
                let found = if link.is_some() { Some(String::new()) } else { read(&path)? };
                let Some(old) = found else { return Ok(None) };
                let (new, is_ours) = (
                    restored(&old, &undo)?,
                    matches!(undo.parts[..], [Part::Whole(_) | Part::Link(_)]),
                );
                let is_empty =
                    matches!(new.split_whitespace().collect::<String>().as_str(), "" | "{}");
                let new = (!is_ours && (!undo.was_absent || !is_empty)).then_some(new);
                Ok((new.as_ref() != Some(&old)).then(|| Change {
                    path: path.clone(),
                    purpose: undo.purpose.clone(),
                    old: Some(old),
                    new,
                    link: link.clone(),
                }))
            };
            match change() {
                Ok(change) => plan.changes.extend(change),
                Err(error) => {
                    plan.refusals.push(format!("{} is left untouched: {error:#}", path.display()));
                    plan.undos.insert(path, undo);
                }
            }
        }
        Ok(plan)
    }

    /// How to undo a change is on disk before the change, and until it has been undone.
    pub fn apply(&self, home: &Home, is_removal: bool) -> Result<()> {
        let record = || match self.undos.is_empty() {
            true => std::fs::remove_file(home.setup_record()).or(Ok(())),
            false => disk::write_atomically(
                &home.setup_record(),
                &serde_json::to_vec_pretty(&self.undos)?,
            ),
        };
        if !is_removal {
            record()?;
        }
        self.changes.iter().try_for_each(Change::apply)?;
        record()
    }
}

/// The file as it would be with none of our parts.
fn restored(content: &str, undo: &Undo) -> Result<String> {
    match &undo.layout {
        Some((installed, before)) if *installed == text::hash(content, 32) => Ok(before.clone()),
        _ => without(content, undo),
    }
}

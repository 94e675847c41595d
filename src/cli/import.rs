//! `memory import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::output;
use crate::block::offline;
use crate::disk;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::capture::recorder::{Mode, Recorder};
use crate::model::Budget;
use crate::settings::{Settings, When};
use crate::sources::Spec;
use crate::store::Store;
use crate::transcript::{Location, Transcript, Unreadable};

#[derive(Args, Default)]
pub struct Import {
    /// Transcripts, or folders of them; by default, every source's
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also queue model summaries, which the sidecar makes within the daily budget
    #[arg(long)]
    summarize: bool,
}

#[derive(Default)]
struct Totals {
    written: usize,
    known: usize,
    left_out: usize,
    queued: usize,
    queued_chars: usize,
}

pub fn import(home: &Home, arguments: &Import) -> Result<()> {
    let (settings, store, memory) =
        (Settings::of(home)?, Store::open(&home.state_db())?, Memory::of(home));
    ensure!(
        !arguments.summarize || (settings.model.enabled && settings.tasks.scribe != When::Off),
        "--summarize needs model.enabled = true, and tasks.scribe not \"off\""
    );
    let specs = specs_of(&arguments.paths, &settings, &store)?;
    let size_of = |spec: &Spec| {
        spec.transcript
            .as_ref()
            .and_then(|location| crate::sources::reading::open(location).ok())
            .map_or(0, |opened| opened.stat.size)
    };
    let bar = ProgressBar::new(specs.iter().map(size_of).sum())
        .with_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?);
    let (mut totals, mut failures) = (Totals::default(), 0);
    for (spec, location) in specs.iter().filter_map(|spec| Some((spec, spec.transcript.as_ref()?)))
    {
        let (recorder, before) = (
            Recorder {
                memory: &memory,
                store: &store,
                settings: &settings,
                spec,
                mode: Mode::Import { summarize: arguments.summarize },
            },
            bar.position(),
        );
        let imported = crate::sources::reading::open(location).and_then(|transcript| {
            recorder.import(&transcript, |batch| {
                totals.written += batch.written.len();
                totals.known += batch.known;
                totals.left_out += batch.left_out;
                totals.queued += batch.queued;
                totals.queued_chars += batch.queued_chars;
                bar.set_position(before + batch.offset);
            })
        });
        if let Err(error) = imported {
            bar.suspend(|| output::hint(&format!("{error:#}")));
            // A folder holds other files too. One that was asked for by name should have been a transcript.
            let was_named = arguments
                .paths
                .iter()
                .any(|path| Some(disk::canonical(path).as_path()) == location.file());
            failures += usize::from(was_named || !error.is::<Unreadable>());
        }
    }
    bar.finish_and_clear();
    report(&totals, specs.len(), arguments.summarize.then_some(&settings))?;
    ensure!(
        failures == 0,
        "{failures} transcripts could not be imported; it is safe to run this again"
    );
    Ok(())
}

fn report(totals: &Totals, transcripts: usize, summarizing: Option<&Settings>) -> Result<()> {
    output::line(&format!(
        "Recorded {} turns from {transcripts} transcripts; {} were recorded before.",
        totals.written, totals.known
    ))?;
    if totals.left_out > 0 {
        output::line(&format!(
            "Left out {} turns of excluded folders and headless sessions.",
            totals.left_out
        ))?;
    }
    let Some(settings) = summarizing else { return Ok(()) };
    let cost = Budget::estimate_summaries(totals.queued, totals.queued_chars);
    output::line(&format!(
        "Queued {} summaries: about {} tokens, or ${:.2} at Haiku's list price. The sidecar makes them within the budget of {} calls a day; \
         any that are left after 24 hours are dropped, and this command queues them again.",
        cost.calls, cost.tokens, cost.usd, settings.model.daily_calls
    ))
}

fn specs_of(paths: &[PathBuf], settings: &Settings, store: &Store) -> Result<Vec<Spec>> {
    let mut known: Vec<Spec> = crate::sources::catalog::to_record(
        &crate::sources::Search { settings, store, since: None },
        crate::clock::now(),
    )?
    .into_iter()
    .map(|found| found.spec)
    .collect();
    if paths.is_empty() {
        return Ok(known);
    }
    let mut found = Vec::new();
    for path in paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        collect(&disk::canonical(path), &mut found);
    }
    found.sort();
    let roots = crate::sources::folders::roots(settings, store)?;
    known.retain(|spec| spec.project.is_some() || spec.needs_env);
    let spec_of = |path: PathBuf| {
        let root = roots.iter().find(|root| path.starts_with(disk::canonical(&root.path)));
        let transcript = Some(Location::File(path));
        let plain = || Spec {
            id: "import".into(),
            provider: root.map(|root| root.provider.name().into()),
            root: root.map(|root| root.path.clone()),
            transcript: transcript.clone(),
            ..Spec::default()
        };
        known.iter().find(|spec| spec.transcript == transcript).cloned().unwrap_or_else(plain)
    };
    Ok(found.into_iter().map(spec_of).collect())
}

fn collect(path: &Path, found: &mut Vec<PathBuf>) {
    if !path.is_dir() {
        return found.push(path.to_owned());
    }
    for entry in disk::entries(path) {
        let (name, is_folder) = (
            entry.file_name().to_string_lossy().into_owned(),
            entry.file_type().is_ok_and(|kind| kind.is_dir()),
        );
        let is_transcript =
            name.contains(".jsonl") || (name.starts_with("session-") && name.ends_with(".json"));
        if (is_folder && name != "subagents") || (!is_folder && is_transcript) {
            collect(&entry.path(), found);
        }
    }
}

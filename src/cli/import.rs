//! `memory import`, which records the turns of transcripts from before panewise ran.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::capture::{Batch, Mode, Recorder};
use crate::memory::capture::{MissingFiles, adoption};
use crate::memory::index::MemoryIndex;
use crate::model::Budget;
use crate::redact::scrub_files;
use crate::settings::{Settings, When};
use crate::sources::backends;
use crate::sources::folders::{self, Root};
use crate::sources::{Search, Spec, catalog, reading};
use crate::store::Store;
use crate::transcript::{Location, Unreadable};
use crate::{clock, config, disk, providers};

/// The turns of subagents are not recorded, so their folders are not searched.
const SUBAGENTS_FOLDER: &str = "subagents";

#[derive(Args, Default)]
pub struct Import {
    /// Transcripts, or folders of them; by default, every source's
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also queue model summaries, which the sidecar makes within the daily budget
    #[arg(long)]
    summarize: bool,
    /// Also write again the turns whose files are missing, but none that was forgotten
    #[arg(long)]
    restore: bool,
}

#[derive(Default)]
struct Totals {
    written: usize,
    known: usize,
    left_out: usize,
    queued: usize,
    queued_bytes: usize,
}

impl Totals {
    fn add(&mut self, batch: &Batch) {
        self.written += batch.written.len();
        self.known += batch.known;
        self.left_out += batch.left_out;
        self.queued += batch.queued;
        self.queued_bytes += batch.queued_bytes;
    }
}

pub fn import(home: &Home, arguments: &Import) -> Result<()> {
    let policy = config::load(home)?;
    scrub_files::restore_copies(home)?;
    let settings = &policy.settings;
    let store = Store::open(&home.state_db())?;
    let memory = Memory::new(home, &policy.redactor);
    let can_summarize = settings.model.enabled && settings.tasks.scribe != When::Off;
    ensure!(
        can_summarize || !arguments.summarize,
        "--summarize needs model.enabled = true, and tasks.scribe not \"off\""
    );
    let listed =
        catalog::to_record(&Search { settings, store: &store, since: None }, clock::now())?;
    let known = listed.transcripts.into_iter().map(|found| found.spec).collect();
    let specs = specs_to_import(&arguments.paths, known, settings, &store)?;
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::new(specs.iter().map(transcript_size).sum()).with_style(style);
    let missing_files =
        if arguments.restore { MissingFiles::Restore } else { MissingFiles::StayGone };
    let mode = Mode::Import { summarize: arguments.summarize, missing_files };
    adoption::mark_forgotten(&store, &policy)?;
    adoption::adopt_files(&memory, &store)?;
    let mut totals = Totals::default();
    let mut failures = 0;
    if arguments.paths.is_empty() {
        for problem in &listed.problems {
            output::hint(problem);
            failures += 1;
        }
    }
    for spec in &specs {
        let Some(location) = &spec.transcript else { continue };
        let recorder = Recorder { memory: &memory, store: &store, policy: &policy, spec, mode };
        if let Err(error) = import_transcript(&recorder, location, &bar, &mut totals) {
            bar.suspend(|| output::hint(&format!("{error:#}")));
            // A folder holds other files too, but one that is named should have been a transcript.
            if !error.is::<Unreadable>() || is_named(location, &arguments.paths) {
                failures += 1;
            }
        }
    }
    bar.finish_and_clear();
    // The turns are recorded, and the next search or session makes up for a failure here.
    if totals.written > 0
        && let Err(error) = MemoryIndex::new(&memory).refresh_all()
    {
        output::hint(&format!("{error:#}"));
    }
    report_turns(&totals, specs.len())?;
    if arguments.summarize {
        report_summaries(&totals, settings)?;
    }
    ensure!(
        failures == 0,
        "{failures} transcripts could not be imported; it is safe to run this again"
    );
    Ok(())
}

fn import_transcript(
    recorder: &Recorder,
    location: &Location,
    bar: &ProgressBar,
    totals: &mut Totals,
) -> Result<()> {
    let bytes_before = bar.position();
    // A pane may have had no output yet.
    let Some(transcript) = reading::open_if_there(Some(location))? else { return Ok(()) };
    recorder.import(&transcript, |batch| {
        totals.add(&batch);
        bar.set_position(bytes_before + batch.read_offset);
    })?;
    match transcript.damage() {
        Some(damage) => bail!("some turns of {location} are missing: {damage}"),
        None => Ok(()),
    }
}

/// Its size once it is unpacked, and zero if it cannot be opened.
fn transcript_size(spec: &Spec) -> u64 {
    match reading::open_if_there(spec.transcript.as_ref()) {
        Ok(Some(transcript)) => transcript.stat.size,
        _ => 0,
    }
}

fn is_named(location: &Location, paths: &[PathBuf]) -> bool {
    let Some(file) = location.file() else { return false };
    paths.iter().any(|path| disk::canonical(path) == file)
}

fn report_turns(totals: &Totals, transcripts: usize) -> Result<()> {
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
    Ok(())
}

fn report_summaries(totals: &Totals, settings: &Settings) -> Result<()> {
    let backend = backends::main(&settings.model).about();
    let cost = Budget::estimate_summaries(totals.queued, totals.queued_bytes, backend);
    output::line(&format!(
        "Queued {} summaries: about {} tokens{}. \
         The sidecar makes them within the budget of {} calls a day; \
         any that are left after 24 hours are dropped, and this command queues them again.",
        cost.calls,
        cost.tokens,
        backend.describe_price(cost.usd),
        settings.model.daily_calls
    ))
}

/// The transcripts at or below `paths`; with no paths, every source's.
fn specs_to_import(
    paths: &[PathBuf],
    mut known: Vec<Spec>,
    settings: &Settings,
    store: &Store,
) -> Result<Vec<Spec>> {
    if paths.is_empty() {
        return Ok(known);
    }
    let mut files = Vec::new();
    for path in paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        collect_files(&disk::canonical(path), &mut files);
    }
    files.sort();
    let roots = folders::roots(settings, store)?;
    // Only a spec that names a project or an account says more than the file itself does.
    known.retain(|spec| spec.project.is_some() || spec.needs_env);
    Ok(files.into_iter().map(|file| spec_of_file(file, &known, &roots)).collect())
}

fn spec_of_file(file: PathBuf, known: &[Spec], roots: &[Root]) -> Spec {
    let root = roots.iter().find(|root| file.starts_with(disk::canonical(&root.path)));
    let transcript = Some(Location::File(file));
    if let Some(spec) = known.iter().find(|spec| spec.transcript == transcript) {
        return spec.clone();
    }
    Spec {
        id: "import".to_owned(),
        provider: root.map(|root| root.provider.name().to_owned()),
        root: root.map(|root| root.path.clone()),
        transcript,
        ..Spec::default()
    }
}

fn collect_files(path: &Path, files: &mut Vec<PathBuf>) {
    if !path.is_dir() {
        files.push(path.to_owned());
        return;
    }
    for entry in disk::entries(path) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let is_wanted =
            if is_folder { name != SUBAGENTS_FOLDER } else { is_transcript_name(&name) };
        if is_wanted {
            collect_files(&entry.path(), files);
        }
    }
}

/// A host's stream or a copied transcript may have any name, so every `.jsonl` file is tried.
fn is_transcript_name(name: &str) -> bool {
    name.contains(".jsonl")
        || providers::ALL.iter().any(|provider| provider.sessions().is_transcript_name(name))
}

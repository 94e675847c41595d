//! `memory embed`, which turns recall by meaning on, and what other commands do once it is on.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::client::Client;
use crate::config;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::index::MemoryIndex;
use crate::memory::meaning::model::{self, Encoder, ModelFolder};
use crate::memory::meaning::{self, Backlog, Progress, RightToEmbed, VectorFile, worker};

const PAUSE_FOR_OTHER_PROCESS: Duration = Duration::from_millis(100);
/// A command that changes a file or two is not held up for longer by what others have left.
pub const SHORT_CATCH_UP: Duration = Duration::from_secs(2);

#[derive(Args, Default)]
pub struct Embed {
    /// Take the model from this folder, which has tokenizer.json and model*.onnx, and download nothing
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Delete the model and the vectors, so that recall goes by words alone
    #[arg(long, conflicts_with = "model")]
    remove: bool,
}

pub fn embed(home: &Home, memory: &Memory, arguments: &Embed) -> Result<()> {
    let folder = ModelFolder::of(home);
    if arguments.remove {
        folder.remove()?;
        let _right = wait_for_right(memory)?;
        VectorFile::of(home).remove()?;
        return output::line("Removed the model and the vectors. Recall goes by words alone.");
    }
    worker::lower_priority();
    if let Some(given) = &arguments.model {
        model::install_from(given, &folder)?;
    }
    let encoder = folder.load_checked().or_else(|_| download(&folder))?;
    MemoryIndex::new(memory).refresh_all()?;
    let right = wait_for_right(memory)?;
    let backlog = Backlog::find(memory, &right)?;
    let count = backlog.file_count();
    work_through(backlog, &encoder, None)?;
    output::line(&format!(
        "Embedded {count} new or changed files; {} have vectors. Recall now finds by meaning too.",
        VectorFile::of(home).check()?
    ))
}

/// For a command that has changed memory, and has succeeded whatever happens here. A sidecar does this by itself.
pub fn catch_up_without_sidecar(home: &Home, longest: Option<Duration>) {
    let folder = ModelFolder::of(home);
    if !folder.is_installed() || !matches!(Client::if_running(home), Ok(None)) {
        return;
    }
    let catch_up = || -> Result<()> {
        // The command may have changed what is masked.
        let memory = &Memory::new(home, &config::load(home)?.redactor);
        if meaning::is_behind(memory)?
            && let Some(right) = meaning::right_to_embed(memory)?
        {
            worker::lower_priority();
            let encoder = folder.load()?;
            if work_through(Backlog::find(memory, &right)?, &encoder, longest)?
                == Progress::OutOfTime
            {
                output::hint(
                    "Some files have no vectors yet. The sidecar or `panewise memory embed` adds them.",
                );
            }
        }
        Ok(())
    };
    if let Err(error) = catch_up() {
        output::hint(&format!("{error:#}"));
    }
}

fn download(folder: &ModelFolder) -> Result<Encoder> {
    output::hint(&format!("Downloading {}.", model::NAME));
    let bar = progress_bar(model::DOWNLOAD_BYTES, "{bytes}/{total_bytes}")?;
    let downloaded = model::download(folder, &bar);
    bar.finish_and_clear();
    downloaded?;
    folder.load()
}

/// The other process is doing the same work, and Ctrl-C ends the wait, so it needs no deadline.
fn wait_for_right(memory: &Memory) -> Result<RightToEmbed> {
    let mut has_said_so = false;
    loop {
        if let Some(right) = meaning::right_to_embed(memory)? {
            return Ok(right);
        }
        if !has_said_so {
            output::hint("Waiting for another process, which is embedding.");
            has_said_so = true;
        }
        thread::sleep(PAUSE_FOR_OTHER_PROCESS);
    }
}

fn work_through(
    backlog: Backlog,
    encoder: &Encoder,
    longest: Option<Duration>,
) -> Result<Progress> {
    let bar = progress_bar(backlog.file_count() as u64, "{pos}/{len} embedded")?;
    let until = longest.map(|longest| Instant::now() + longest);
    let worked = backlog.work_through(|text| encoder.embed(text), until, || bar.inc(1));
    bar.finish_and_clear();
    worked
}

fn progress_bar(length: u64, counter: &str) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("{{wide_bar}} {counter}, {{eta}} left"))?;
    Ok(ProgressBar::new(length).with_style(style))
}

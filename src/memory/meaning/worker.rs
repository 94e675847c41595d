//! The short-lived process that holds the model: how it is started, and what it does.
//!
//! Its input stays open for as long as its parent wants it, and it exits when that closes.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{self, Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::catching_up::{Backlog, is_behind, right_to_embed};
use super::model::{Encoder, ModelFolder};
use super::vector::{STORED_BYTES, Vector};
use crate::client::Client;
use crate::memory::Memory;
use crate::{program, text};

/// The hidden subcommand of `memory` that runs a worker.
pub const SUBCOMMAND: &str = "embed-worker";
/// A worker leaves the rest of a backlog to the next after this long.
pub const LONGEST_SHIFT: Duration = Duration::from_secs(30);
/// With no sidecar, a search first spends about this long on what has changed.
const LONGEST_CATCH_UP_IN_SEARCH: Duration = Duration::from_millis(250);
const LONGEST_WAIT_FOR_QUERY: Duration = Duration::from_secs(10);
/// In characters. The model reads no further, and this much always fits in a socket's buffer.
const LONGEST_QUERY: usize = 1000;
const NICENESS: i32 = 10;

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Job {
    /// Embeds the files that have changed.
    Backlog,
    /// Reads a line, and prints its vector.
    Query,
}

/// The caller must give it an input that it keeps open.
pub fn command(job: Job) -> Result<Command> {
    let mut command = Command::new(program::own()?);
    command.args(["memory", SUBCOMMAND, &job.to_string()]).env("RTEN_NUM_THREADS", "1");
    Ok(command)
}

/// A child that is ended and reaped when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Has a worker embed a query.
pub fn vector_of(query: &str) -> Result<Vector> {
    // Unlike a pipe, a socket can be read with a deadline.
    let (mut ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(LONGEST_WAIT_FOR_QUERY))?;
    writeln!(ours, "{}", text::one_line(query, LONGEST_QUERY))?;
    let theirs = OwnedFd::from(theirs);
    let started = command(Job::Query)?
        .stdin(theirs.try_clone()?)
        .stdout(theirs)
        .stderr(Stdio::null())
        .spawn();
    let _worker = Running(started?);
    let mut vector = Vector([0; STORED_BYTES]);
    ours.read_exact(&mut vector.0).context("the model gave no answer")?;
    Ok(vector)
}

/// For a process that is about to load the model. Threads that start later inherit it.
pub fn lower_priority() {
    // Where it is refused, the work is still worth doing.
    let _ = rustix::process::nice(NICENESS);
}

/// The whole life of a worker.
pub fn serve(memory: &Memory, job: Job) -> Result<()> {
    lower_priority();
    let mut query = String::new();
    if matches!(job, Job::Query) {
        io::stdin().read_line(&mut query)?;
    }
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1);
    });
    let encoder = ModelFolder::of(&memory.home).load()?;
    match job {
        Job::Backlog => catch_up(memory, &encoder, LONGEST_SHIFT),
        Job::Query => {
            if matches!(Client::if_running(&memory.home), Ok(None)) {
                // The vectors that there are can be searched all the same.
                let _ = catch_up(memory, &encoder, LONGEST_CATCH_UP_IN_SEARCH);
            }
            let mut output = io::stdout();
            output.write_all(&encoder.embed_query(&query)?.0)?;
            Ok(output.flush()?)
        }
    }
}

fn catch_up(memory: &Memory, encoder: &Encoder, longest: Duration) -> Result<()> {
    if is_behind(memory)?
        && let Some(right) = right_to_embed(memory)?
    {
        let backlog = Backlog::find(memory, &right)?;
        backlog.work_through(|text| encoder.embed(text), Some(Instant::now() + longest), || {})?;
    }
    Ok(())
}

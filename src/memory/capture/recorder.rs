//! Records the finished turns of a transcript, each exactly once. The sidecar and `memory import` both use it.

use std::collections::HashSet;
use std::io;

use anyhow::Result;
use jiff::Timestamp;

use super::scribe::{self, Job};
use crate::conversation::turn::{Trigger, Turn, Turns};
use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::memory::{Memory, Writer, index};
use crate::settings::{Settings, When};
use crate::sources::{Origin, Spec};
use crate::store::{Cursor, Progress, Store};
use crate::transcript::{self, Head, Reader, Start, Transcript};
use crate::{clock, platform};

const READ_STEP: u64 = 1 << 20;
/// A batch is written under the lock, and committed at once.
const BATCH_TURNS: usize = 200;
const BATCH_BYTES: u64 = 16 << 20;
/// Up to this many files are flushed one by one; more, all together.
const FLUSHED_SINGLY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Live {
        /// Turns that ended before this are history.
        since: Timestamp,
        /// What was written past here is new, whatever time it claims.
        new_from: Option<u64>,
        /// No turn is open in this much of the transcript, though the transcript may not say so.
        settled_to: u64,
    },
    Import {
        summarize: bool,
    },
}

#[derive(Default)]
pub struct Outcome {
    /// The path and the document of each file that was written.
    pub written: Vec<(String, Document)>,
    pub known: usize,
    /// Turns of excluded folders and of sessions that scripts ran.
    pub left_out: usize,
    pub queued: usize,
    pub queued_chars: usize,
    pub offset: u64,
    /// There is more to read.
    pub more: bool,
}

pub struct Recorder<'a> {
    pub memory: &'a Memory,
    pub store: &'a Store,
    pub settings: &'a crate::policy::Policy,
    pub spec: &'a Spec,
    pub mode: Mode,
}

/// A transcript that is being read.
struct Pass {
    head: Head,
    reader: Reader,
    turns: Turns,
    agent: Option<String>,
}

impl Recorder<'_> {
    /// One batch, from the saved cursor. A transcript that is not there has nothing to record.
    pub fn advance(&self) -> Result<Outcome> {
        let transcript = match self.spec.transcript.as_ref().map(crate::sources::reading::open) {
            Some(Ok(transcript)) => transcript,
            Some(Err(error)) if !transcript::is_missing(&error) => return Err(error),
            _ => return Ok(Outcome::default()),
        };
        let (key, stat) = (transcript.location.key(), transcript.stat);
        let saved = self.store.cursor(&key)?;
        let cursor = saved.clone().filter(|cursor| {
            transcript
                .anchor(cursor.offset)
                .is_ok_and(|anchor| anchor.is_some() && anchor == cursor.anchor)
        });
        if cursor.as_ref().is_some_and(|cursor| cursor.finished == Some(fingerprint(&transcript))) {
            return Ok(Outcome::default());
        }
        let Some(mut pass) = self.begin(&transcript, cursor.as_ref())? else {
            return Ok(Outcome::default());
        };
        let (turns, more, is_complete) = self.read_batch(&transcript, &mut pass)?;
        let latest = pass.turns.latest();
        let offset = latest.map_or(cursor.map_or(0, |cursor| cursor.offset), |turn| turn.offset);
        let cursor = Cursor {
            offset,
            anchor: transcript.anchor(offset.max(stat.start))?,
            continues: latest.and_then(|turn| turn.continues.clone()),
            finished: is_complete.then(|| fingerprint(&transcript)),
            agent: pass.agent.clone(),
        };
        let moved = Some((key, cursor)).filter(|(_, cursor)| saved.as_ref() != Some(cursor));
        Ok(Outcome { more, ..self.record(&pass, &turns, moved)? })
    }

    /// The whole transcript, batch by batch. The sidecar's cursor is left alone.
    pub fn import(&self, transcript: &Transcript, mut each: impl FnMut(Outcome)) -> Result<()> {
        let Some(mut pass) = self.begin(transcript, None)? else { return Ok(()) };
        loop {
            let (turns, more, _) = self.read_batch(transcript, &mut pass)?;
            each(self.record(&pass, &turns, None)?);
            if !more {
                return Ok(());
            }
        }
    }

    fn begin(&self, transcript: &Transcript, cursor: Option<&Cursor>) -> Result<Option<Pass>> {
        let Some(mut head) = crate::sources::reading::head(transcript, self.spec.assumed_format())?
            .filter(|head| head.context.subagent != Some(true))
        else {
            return Ok(None);
        };
        let folders = [self.spec.cwd.clone(), head.context.cwd.clone()];
        let folder = if self.spec.origin == Origin::Discovered {
            folders.into_iter().flatten().last()
        } else {
            folders.into_iter().flatten().next()
        };
        let remembered = || {
            cursor?.agent.clone().filter(|_| !folder.as_ref().is_some_and(|folder| folder.exists()))
        };
        let agent = self
            .spec
            .project
            .clone()
            .or_else(remembered)
            .or_else(|| Some(crate::compat::agent_of(folder.as_ref()?, self.settings)));
        head.context = head.context_or_stand_in(transcript);
        head.context.cwd = folder;
        let start = cursor
            .filter(|cursor| cursor.offset > 0)
            .map_or(Start::Beginning, |cursor| Start::Turn(cursor.offset));
        let turns = Turns::new(
            head.format.provider,
            head.context.clone(),
            cursor.and_then(|cursor| cursor.continues.clone()),
        );
        Ok(Some(Pass {
            reader: crate::sources::reading::reader(transcript, &head, start)?,
            head,
            turns,
            agent,
        }))
    }

    /// The finished turns; whether there is more to read; and whether nothing at all is left over.
    fn read_batch(
        &self,
        transcript: &Transcript,
        pass: &mut Pass,
    ) -> Result<(Vec<Turn>, bool, bool)> {
        let (began, written, mut turns) =
            (pass.reader.offset(), transcript.stat.modified, Vec::new());
        while crate::transcript::Progress::MoreToRead
            == pass.reader.read(transcript, self.store, READ_STEP, &mut |event| {
                turns.extend(pass.turns.apply(event, written))
            })?
        {
            // The cursor moves from opener to opener, so a batch must hold a whole turn.
            if turns.len() >= BATCH_TURNS
                || (!turns.is_empty() && pass.reader.offset() - began >= BATCH_BYTES)
            {
                return Ok((turns, true, false));
            }
        }
        pass.reader.check_understood()?;
        let is_stale = clock::elapsed(written, clock::now()) >= self.settings.sweep.stale_after.0;
        let is_over = match self.mode {
            Mode::Live { settled_to, .. } => {
                pass.turns.latest().is_none_or(|turn| turn.last.1 < settled_to)
            }
            Mode::Import { .. } => {
                pass.reader.finish(transcript, self.store, &mut |event| {
                    turns.extend(pass.turns.apply(event, written))
                })?;
                is_stale || pass.turns.is_resting()
            }
        };
        let is_over = is_over || pass.turns.is_closed();
        turns.extend(pass.turns.latest().filter(|_| is_over).cloned());
        Ok((turns, false, is_over && !pass.reader.is_holding_back()))
    }

    fn is_wanted(&self, turn: &Turn, head: &Head) -> bool {
        // A session file has every opener, except of the turn whose tail a fork copied after a compaction.
        let is_fragment = turn.trigger == Trigger::Unknown && !head.format.is_stream();
        !is_fragment
            && match self.mode {
                Mode::Live { since, new_from, .. } => {
                    self.settings.memory.capture
                        && (turn.last.0 >= since
                            || new_from.is_some_and(|from| turn.last.1 >= from))
                }
                Mode::Import { .. } => true,
            }
    }

    fn is_left_out(&self, turn: &Turn, head: &Head) -> bool {
        let source = self.spec.source(head.format.provider);
        let is_headless = self.spec.origin == Origin::Discovered
            && turn.context.headless == Some(true)
            && !self.settings.source(source).headless;
        is_headless
            || turn.folders.iter().chain(&head.context.cwd).any(|folder| {
                self.settings.excludes(folder) || crate::home::is_calls_folder(folder)
            })
    }

    fn job_for(&self, turn: &Turn, head: &Head) -> Option<Job> {
        let is_asked_for = match self.mode {
            Mode::Live { .. } => {
                self.settings.model.enabled && self.settings.tasks.scribe == When::Always
            }
            Mode::Import { summarize } => summarize,
        };
        let job = (is_asked_for && scribe::is_worth_a_summary(turn))
            .then(|| Job::of(turn, self.spec, self.spec.source(head.format.provider)));
        job.filter(|job| job.is_allowed(self.settings))
    }

    fn record(
        &self,
        pass: &Pass,
        turns: &[Turn],
        cursor: Option<(String, Cursor)>,
    ) -> Result<Outcome> {
        let mut outcome = Outcome { offset: pass.reader.offset(), ..Outcome::default() };
        let (left_out, mut turns): (Vec<&Turn>, Vec<&Turn>) = turns
            .iter()
            .filter(|turn| self.is_wanted(turn, &pass.head))
            .partition(|turn| self.is_left_out(turn, &pass.head));
        outcome.left_out = left_out.len();
        let mut ids = HashSet::new();
        turns.retain(|turn| ids.insert(&turn.id));
        let mut progress = Progress { cursor, ..Progress::default() };
        if turns.is_empty() {
            return progress
                .cursor
                .is_some()
                .then(|| self.store.commit(&progress, clock::now()))
                .transpose()
                .map(|_| outcome);
        }
        let agent = pass.agent.as_deref().unwrap_or("unknown");
        let writer = self.memory.writer()?;
        let paths: Vec<String> = turns.iter().map(|turn| record::path_of(turn, agent)).collect();
        self.store.reserve(
            &turns
                .iter()
                .zip(&paths)
                .map(|(turn, path)| (turn.id.as_str(), path.as_str()))
                .collect::<Vec<_>>(),
        )?;
        for turn in &turns {
            let Some((path, extent)) = self
                .store
                .ledger_entry(&turn.id)?
                .and_then(|entry| Some((entry.path?, entry.extent)))
            else {
                continue;
            };
            let (mut job, is_news) = (self.job_for(turn, &pass.head), turn.extent > extent);
            if is_news {
                let document = record::plain(turn, agent, pass.head.format.provider);
                if self.write(
                    &writer,
                    &path,
                    &document,
                    extent > 0,
                    turns.len() <= FLUSHED_SINGLY,
                )? {
                    outcome.written.push((path, document));
                }
                progress.written.push((turn.id.clone(), turn.extent));
            } else {
                outcome.known += 1;
                let lacks_summary = |job: &Job| {
                    scribe::awaiting_summary(self.memory, self.store, &turn.id, job)
                        .is_ok_and(|file| file.is_some())
                };
                job = job
                    .filter(|job| matches!(self.mode, Mode::Import { .. }) && lacks_summary(job));
            }
            outcome.queued += usize::from(job.is_some());
            outcome.queued_chars += job.as_ref().map_or(0, |job| job.material().len());
            if is_news || job.is_some() {
                progress
                    .jobs
                    .push((turn.id.clone(), job.as_ref().map(serde_json::to_string).transpose()?));
            }
        }
        if turns.len() > FLUSHED_SINGLY && !outcome.written.is_empty() {
            platform::flush_file_system(&self.memory.path(""))?;
        }
        self.store.commit(&progress, clock::now())?;
        index::note_changes(
            self.memory,
            &outcome.written.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>(),
        );
        Ok(outcome)
    }

    /// Returns false if the file is to stay as it is: the user has edited or removed it, or it has this already.
    fn write(
        &self,
        writer: &Writer,
        path: &str,
        document: &Document,
        was_written: bool,
        durable: bool,
    ) -> Result<bool> {
        let is_free = match self.memory.bytes(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => !was_written,
            Err(error) if !was_written => {
                return Err(anyhow::Error::from(error)
                    .context(format!("cannot write {}", self.memory.path(path).display())));
            }
            // A power cut can leave a file that was never flushed empty.
            Ok(bytes) if bytes.is_empty() => !was_written,
            Ok(bytes) => Document::unedited(&bytes).is_some_and(|old| {
                old.get("summary") == Some("plain")
                    || record::plain_part(&old) != record::plain_part(document)
            }),
            Err(_) => false,
        };
        is_free
            .then(|| writer.replace(path, &document.sealed(), durable))
            .transpose()
            .map(|written| written.is_some())
    }
}

fn fingerprint(transcript: &Transcript) -> (u64, u64) {
    (
        transcript.stat.size,
        transcript.stat.identity ^ transcript.stat.modified.as_nanosecond() as u64,
    )
}

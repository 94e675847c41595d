//! Attaches to a transcript by looking back from its end, then reads what is appended.

use anyhow::Result;

use super::saved::Saved;
use crate::clock;
use crate::conversation::{Conversation, Happening};
use crate::sources::{Origin, Spec};
use crate::transcript::hidden::Announcements;
use crate::transcript::subagent_files::{SideFile, SideFiles};
use crate::transcript::{Format, Head, Location, Reader, Start, Stat, SubagentNews, Transcript};

/// The most that one step reads, so that a busy block takes turns with the others.
const STEP: u64 = 1 << 20;
const BACKTRACKS_FOLLOWED: usize = 8;
const HAPPENINGS_PER_STEP: usize = 16;

/// How far to look back.
#[derive(Clone, Copy)]
pub struct Reach {
    pub enough: fn(&Conversation) -> bool,
    pub first_window: u64,
    pub bytes: u64,
    /// The transcript will not be read on, so a last line with no newline counts too.
    pub once: bool,
}

impl Reach {
    pub const DIGEST: Self = Self {
        enough: |conversation| conversation.digest.is_full(),
        first_window: 1 << 20,
        bytes: 64 << 20,
        once: true,
    };
    pub const PROMPT: Self =
        Self { enough: |conversation| conversation.last_prompt.is_some(), ..Self::DIGEST };
}

pub struct Tail {
    pub conversation: Conversation,
    pub reader: Reader,
    /// The window reached the transcript's first byte.
    pub is_whole: bool,
}

/// Widens a window from the end until it holds enough. Each window is decoded forwards, since only
/// what came before a record says whether it is hidden, a copy, or an answer.
pub fn look_back(
    transcript: &Transcript,
    head: &Head,
    announced: &dyn Announcements,
    reach: Reach,
) -> Result<Tail> {
    look_back_through(transcript, head, announced, reach, BACKTRACKS_FOLLOWED)
}

fn look_back_through(
    transcript: &Transcript,
    head: &Head,
    announced: &dyn Announcements,
    reach: Reach,
    backtracks: usize,
) -> Result<Tail> {
    let mut window = reach.first_window;
    loop {
        let from = transcript.stat.size.saturating_sub(window);
        let mut reader = crate::sources::reading::reader(transcript, head, Start::Within(from))?;
        let mut conversation = Conversation::starting_with(head.context.clone());
        let base = (from == 0 && backtracks > 0)
            .then(|| crate::sources::reading::earlier_part(transcript, head))
            .flatten();
        let before = base.map(|base| {
            look_back_through(&base.into_kept(), head, announced, reach, backtracks - 1)
        });
        if let Some(Ok(before)) = before {
            conversation.go_on_from(before.conversation);
        }
        let mut fold = |event| drop(conversation.apply(event, transcript.stat.modified));
        reader.read(transcript, announced, u64::MAX, &mut fold)?;
        if reach.once {
            reader.finish(transcript, announced, &mut fold)?;
        }
        if from <= transcript.stat.start || window >= reach.bytes || (reach.enough)(&conversation) {
            reader.check_understood()?;
            return Ok(Tail { conversation, reader, is_whole: from == 0 });
        }
        window = (window * 4).min(reach.bytes);
    }
}

/// Which of a block's files to look at besides its transcript.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Transcript,
    Subagents,
    /// Also the subagent files that lie among other sessions' files.
    Everything,
}

#[derive(Default)]
pub struct Step {
    /// The transcript was taken up afresh, so the conversation is history rather than news.
    pub attached: bool,
    pub more: bool,
    pub happenings: Vec<Happening>,
}

/// All that a step learns, cheap to clone.
#[derive(Clone, Default)]
pub struct Reading {
    pub conversation: Conversation,
    pub head: Option<Head>,
    pub stat: Option<Stat>,
    pub offset: u64,
    pub holding_back: bool,
}

#[derive(Default)]
pub struct Follower {
    pub reading: Reading,
    reader: Option<Reader>,
    location: Option<Location>,
    side: SideFiles,
}

impl Follower {
    pub fn step(
        &mut self,
        location: &Location,
        saved: &Saved,
        announced: &dyn Announcements,
        scope: Scope,
    ) -> Result<Step> {
        if self.location.as_ref() != Some(location) {
            *self = Self { location: Some(location.clone()), ..Self::default() };
        }
        let step = self.read(&crate::sources::reading::open(location)?, &saved.spec, announced)?;
        let conversation = &mut self.reading.conversation;
        for key in saved.hidden_subagents.iter().filter(|_| step.attached) {
            conversation.hear(
                SubagentNews { id: Some(key.clone()), hidden: true, ..SubagentNews::default() },
                clock::now(),
            );
        }
        let scope = if step.attached { Scope::Everything } else { scope };
        let provider = self
            .reading
            .head
            .as_ref()
            .and_then(|head| crate::providers::named(head.format.provider)?.subagent_files());
        // A subagent's files can appear before the call that would show it to be a hidden turn's.
        let is_unsure = conversation.hidden_from.is_some() || self.reading.holding_back;
        let unsure_after = is_unsure.then(|| conversation.last_activity.unwrap_or_default());
        if let (Some(provider), Some(path), true) =
            (provider, location.file(), scope > Scope::Transcript)
        {
            let roster = std::sync::Arc::clone(&conversation.roster);
            let may_read = |file: &SideFile| {
                unsure_after.is_none_or(|time| {
                    file.is_before(time) || roster.members().any(|member| member.id() == file.id)
                })
            };
            for (news, at) in self.side.look(
                provider,
                path,
                if scope == Scope::Everything {
                    crate::transcript::subagent_files::Reach::SharedFoldersToo
                } else {
                    crate::transcript::subagent_files::Reach::OwnFolder
                },
                may_read,
            ) {
                conversation.hear(news, at);
            }
        }
        if step.attached {
            std::sync::Arc::make_mut(&mut conversation.roster).mark_all_as_found();
        }
        Ok(step)
    }

    fn read(
        &mut self,
        transcript: &Transcript,
        spec: &Spec,
        announced: &dyn Announcements,
    ) -> Result<Step> {
        let (reading, stat) = (&mut self.reading, transcript.stat);
        let mut step = Step::default();
        if self.reader.is_some() && reading.stat == Some(stat) && reading.offset == stat.size {
            return Ok(step);
        }
        let same_file = reading.stat.is_some_and(|known| known.identity == stat.identity);
        // After an error the reader is gone, and the next step attaches again.
        let reader = match self.reader.take() {
            Some(mut reader) if same_file && reader.can_continue(transcript)? => {
                step.more = crate::transcript::Progress::MoreToRead
                    == reader.read(transcript, announced, STEP, &mut |event| {
                        step.happenings.extend(reading.conversation.apply(event, stat.modified));
                    })?;
                reader.check_understood()?;
                step.happenings.drain(..step.happenings.len().saturating_sub(HAPPENINGS_PER_STEP));
                reader
            }
            _ => {
                let Some(head) = crate::sources::reading::head(transcript, spec.assumed_format())?
                else {
                    *reading = Reading { stat: Some(stat), ..Reading::default() };
                    return Ok(step);
                };
                // A title or a subagent's file may stem from a hidden turn that is long past. Only hosts send those.
                let whole = spec.origin == Origin::Host
                    && head.format.medium
                        == crate::transcript::format::Medium::SessionFileWithEchoes;
                let first_window =
                    if whole { Reach::DIGEST.bytes } else { Reach::DIGEST.first_window };
                let tail = look_back(
                    transcript,
                    &head,
                    announced,
                    Reach { once: false, first_window, ..Reach::DIGEST },
                )?;
                (reading.conversation, reading.head, self.side) =
                    (tail.conversation, Some(head), SideFiles::default());
                step.attached = true;
                tail.reader
            }
        };
        if let Some(head) = reading.head.as_mut() {
            head.context =
                std::mem::take(&mut head.context).or(reading.conversation.context.clone());
        }
        (reading.stat, reading.offset, reading.holding_back) =
            (Some(stat), reader.offset(), reader.is_holding_back());
        self.reader = Some(reader);
        Ok(step)
    }
}

//! The disk work for one block: attaches to its transcript, then reads what is appended.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::given_name::{self, GivenName};
use super::look_back::{Afterwards, Goal, LookBack};
use super::saved::Saved;
use crate::conversation::{Conversation, TaskTrigger};
use crate::platform::Process;
use crate::policy::{self, Policy, Screen, WIDEST_WINDOW_BYTES};
use crate::redact::{Redacted, Redactor};
use crate::sources::{Origin, Spec, folders, reading};
use crate::store::Store;
use crate::transcript::format::Medium;
use crate::transcript::subagent_files::{Reach, SideFile, SideFiles};
use crate::transcript::{
    self, Head, Location, Progress, ProviderShown, Reader, Stat, SubagentNews, Transcript,
};
use crate::{clock, providers};

/// The most that one step reads, so that a busy block takes turns with the others.
const STEP_BYTES: u64 = 1 << 20;
/// Of a burst, only the newest are worth a model call.
const TRIGGERS_PER_STEP: usize = 16;
const LONGEST_ERROR: usize = 500;

/// Which of a block's files to look at. Each takes in the one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Transcript,
    Subagents,
    /// Also the subagent files that lie among other sessions' files.
    Everything,
}

/// All that has been read of a transcript. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Reading {
    pub conversation: Conversation,
    pub head: Option<Head>,
    pub stat: Option<Stat>,
    /// How far it has been read.
    pub offset: u64,
    /// Records are being held back until an announced hidden input appears.
    pub is_holding_back: bool,
    /// The user has put the session away, and its transcript has moved.
    pub is_archived: bool,
}

impl Reading {
    /// The first folder that the transcript names.
    pub fn first_folder(&self) -> Option<&Path> {
        self.head.as_ref()?.context.cwd.as_deref()
    }
}

/// The project and the branch of a session's folder.
#[derive(Clone)]
pub struct Checkout {
    pub project: Option<String>,
    pub branch: Option<String>,
}

/// What one step did.
#[derive(Default)]
pub struct Step {
    /// The transcript was taken up afresh, so the conversation is history rather than news.
    pub has_attached: bool,
    pub has_more: bool,
    pub triggers: Vec<TaskTrigger>,
}

/// What a step hands back to the block's tracker.
pub struct ReadResult {
    pub step: Step,
    /// The transcript that was read. The block may have been given another meanwhile.
    pub location: Option<Location>,
    pub reading: Reading,
    pub unreadable: Option<Redacted>,
    /// `None` if this step did not look it up.
    pub checkout: Option<Checkout>,
}

struct ScreenedReader {
    reader: Reader,
    screen: Screen,
}

#[derive(Default)]
pub struct Follower {
    location: Option<Location>,
    reading: Reading,
    /// `None` before attaching, and after an error, so that the next step attaches again.
    reader: Option<ScreenedReader>,
    /// What [`reading::stat`] said just before the last read.
    stat_before_read: Option<Stat>,
    subagent_files: SideFiles,
    given_name: GivenName,
}

impl Follower {
    /// Reads one step. A transcript that is not there yet is no error, and any other is in the result.
    pub fn read(
        &mut self,
        block: &Saved,
        scope: Scope,
        store: &Store,
        policy: &Policy,
    ) -> ReadResult {
        let spec = &block.spec;
        let mut step = Step::default();
        let mut unreadable = None;
        match self.step(block, scope, store, policy) {
            Ok(Some(done)) => step = done,
            Err(error) if !transcript::is_missing(&error) => {
                unreadable = Some(format!("{error:#}"));
            }
            _ => unreadable.clone_from(&spec.unreadable),
        }
        given_name::offer_hosts_titles(&mut self.reading.conversation, spec, &policy.redactor);
        self.reading.is_archived = self.reading.stat.is_some() && folders::has_been_archived(spec);
        let checks_folder = step.has_attached || scope > Scope::Transcript;
        ReadResult {
            step,
            location: spec.transcript.clone(),
            reading: self.reading.clone(),
            unreadable: unreadable.map(|reason| policy.redactor.preview(&reason, LONGEST_ERROR)),
            checkout: if checks_folder { self.checkout(spec, policy) } else { None },
        }
    }

    fn checkout(&self, spec: &Spec, policy: &Policy) -> Option<Checkout> {
        let first_folder = self.reading.first_folder();
        let branch = policy::branch_of(policy::project_folder(spec, first_folder)?);
        Some(Checkout { project: policy.project_of_session(spec, first_folder), branch })
    }

    /// `None` if the block has no transcript.
    fn step(
        &mut self,
        block: &Saved,
        scope: Scope,
        store: &Store,
        policy: &Policy,
    ) -> Result<Option<Step>> {
        let Some(location) = &block.spec.transcript else { return Ok(None) };
        if self.location.as_ref() != Some(location) {
            *self = Self { location: Some(location.clone()), ..Self::default() };
        }
        let step = self.read_transcript(location, &block.spec, store, policy)?;
        let redactor = &policy.redactor;
        if step.has_attached {
            // The hidden turn that started these may lie before the part that was read.
            for key in &block.hidden_subagents {
                let news =
                    SubagentNews { id: Some(key.clone()), hidden: true, ..SubagentNews::default() };
                self.reading.conversation.add_subagent_news(news, clock::now(), redactor);
            }
            self.read_subagent_files(location, Reach::SharedFoldersToo, redactor);
            Arc::make_mut(&mut self.reading.conversation.roster).mark_all_as_found();
        } else if scope == Scope::Everything {
            self.read_subagent_files(location, Reach::SharedFoldersToo, redactor);
        } else if scope == Scope::Subagents {
            self.read_subagent_files(location, Reach::OwnFolder, redactor);
        }
        let conversation = &mut self.reading.conversation;
        conversation.shells.drop_dead(|pid| Process::find(pid).is_some());
        if let Some(session) = &conversation.context.session {
            self.given_name.refresh(&block.spec, session);
            self.given_name.offer_to(conversation, &block.spec, redactor);
        }
        Ok(Some(step))
    }

    fn read_transcript(
        &mut self,
        location: &Location,
        spec: &Spec,
        store: &Store,
        policy: &Policy,
    ) -> Result<Step> {
        let known = self.reading.stat;
        let is_caught_up =
            self.reader.is_some() && known.is_some_and(|known| known.size == self.reading.offset);
        let stat = reading::stat(location);
        if is_caught_up && stat.is_some() && stat == self.stat_before_read {
            return Ok(Step::default());
        }
        let transcript = reading::open(location)?;
        self.stat_before_read = stat;
        if is_caught_up && known == Some(transcript.stat) {
            return Ok(Step::default());
        }
        let is_same_file = known.is_some_and(|known| known.identity == transcript.stat.identity);
        match self.reader.take() {
            Some(screened)
                if is_same_file
                    && screened.reader.can_continue(&transcript)?
                    && self.confirm_format(&transcript, spec)? =>
            {
                self.read_on(screened, &transcript, store, policy)
            }
            _ => self.attach(&transcript, spec, store, policy),
        }
    }

    /// Looks again for the record that shows which CLI it is. False if the guess was wrong.
    fn confirm_format(&mut self, transcript: &Transcript, spec: &Spec) -> Result<bool> {
        if let Some(known) = &mut self.reading.head
            && known.provider_shown == ProviderShown::NotYet
            && let Some(head) = reading::head(transcript, spec.assumed_format())?
        {
            known.provider_shown = head.provider_shown;
            return Ok(head.format.name == known.format.name);
        }
        Ok(true)
    }

    fn read_on(
        &mut self,
        ScreenedReader { mut reader, mut screen }: ScreenedReader,
        transcript: &Transcript,
        store: &Store,
        policy: &Policy,
    ) -> Result<Step> {
        let conversation = &mut self.reading.conversation;
        let mut triggers = Vec::new();
        let progress = reader.read(transcript, store, STEP_BYTES, &mut |event| {
            triggers.extend(screen.fold(
                conversation,
                event,
                transcript.stat.modified,
                policy,
                store,
            ));
        })?;
        reader.check_understood()?;
        self.keep(ScreenedReader { reader, screen }, transcript);
        triggers.drain(..triggers.len().saturating_sub(TRIGGERS_PER_STEP));
        Ok(Step { has_attached: false, has_more: progress == Progress::MoreToRead, triggers })
    }

    fn attach(
        &mut self,
        transcript: &Transcript,
        spec: &Spec,
        store: &Store,
        policy: &Policy,
    ) -> Result<Step> {
        let Some(head) = reading::head(transcript, spec.assumed_format())? else {
            self.reading = Reading { stat: Some(transcript.stat), ..Reading::default() };
            return Ok(Step::default());
        };
        let mut look_back = LookBack::once(Goal::FullDigest, store, policy);
        look_back.afterwards = Afterwards::ReadOn;
        look_back.given_folder = spec.cwd.as_deref();
        // A title or a subagent's file may stem from a hidden or withheld turn that is long past,
        // and then that turn has to be seen. Only hosts send hidden turns.
        let may_have_hidden_turns =
            spec.origin == Origin::Host && head.format.medium == Medium::SessionFileWithEchoes;
        let session = head.context_or_stand_in(transcript).session;
        if may_have_hidden_turns || policy.may_withhold_from(session.as_deref()) {
            look_back.first_window_bytes = WIDEST_WINDOW_BYTES;
        }
        let mut tail = look_back.read(transcript, &head)?;
        if !tail.is_whole {
            tail.conversation.take_opening(look_back.opening(transcript, &head)?);
        }
        self.reading.conversation = tail.conversation;
        self.reading.head = Some(head);
        self.subagent_files = SideFiles::default();
        self.keep(ScreenedReader { reader: tail.reader, screen: tail.screen }, transcript);
        Ok(Step { has_attached: true, ..Step::default() })
    }

    fn keep(&mut self, screened: ScreenedReader, transcript: &Transcript) {
        let reading = &mut self.reading;
        // A transcript that was taken up while it was very short may only now have named its folder.
        if let Some(head) = &mut reading.head {
            head.context =
                std::mem::take(&mut head.context).or(reading.conversation.context.clone());
        }
        reading.stat = Some(transcript.stat);
        reading.offset = screened.reader.offset();
        reading.is_holding_back = screened.reader.is_holding_back();
        self.reader = Some(screened);
    }

    fn read_subagent_files(&mut self, location: &Location, reach: Reach, redactor: &Redactor) {
        let provider =
            self.reading.head.as_ref().and_then(|head| providers::named(head.format.provider));
        let Some(files) = provider.and_then(|provider| provider.subagent_files()) else { return };
        let Some(path) = location.file() else { return };
        let conversation = &mut self.reading.conversation;
        // A subagent's files can appear before the call that would show it to be a hidden turn's.
        let may_be_hiding = conversation.offsets.hidden_turn.is_some()
            || conversation.withheld.since.is_some()
            || self.reading.is_holding_back;
        let last_visible_at =
            conversation.withheld.since.or(conversation.last_activity).unwrap_or_default();
        let may_read = |file: &SideFile| {
            !may_be_hiding
                || file.is_before(last_visible_at)
                || conversation.roster.members().any(|member| member.id() == file.id)
        };
        for (news, at) in self.subagent_files.look(files, path, reach, may_read) {
            conversation.add_subagent_news(news, at, redactor);
        }
    }
}

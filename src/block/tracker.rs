//! One block: its conversation, what its process and hooks say, and the [`Block`] that follows from them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::follow::{Follower, Reading, Scope, Step};
use super::saved::{HookWait, Saved};
use crate::conversation::state::{self, Signals};
use crate::conversation::{Conversation, Member};
use crate::platform::Process;
use crate::protocol::{Ending, State, WaitingFor};
use crate::providers::registry::{Activity, Registration};
use crate::settings::Settings;
use crate::sources::{Origin, Spec};
use crate::store::{Announced, Store, Topic};
use crate::transcript::{self, Location};
use crate::{clock, redact};

/// A record may be written this long after its timestamp.
const LATE_WRITE: Duration = Duration::from_secs(5);

/// What a hook said.
pub struct Hint {
    pub at: Timestamp,
    pub process: Option<Process>,
    pub pane: Option<(String, PathBuf)>,
    /// Why it waits, and what it asks.
    pub wait: Option<(WaitingFor, Option<String>)>,
    pub ends_wait: bool,
    pub resumes: bool,
}

/// What a hidden turn forbids just now.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Secrecy {
    None,
    /// What a host translated itself may hold the hidden turn. What the reader gave does not.
    HostEntries,
    Everything,
}

/// Changes whenever the user types, by the transcript's account or by the host's.
#[derive(Clone, Copy, PartialEq)]
pub struct Typing(Option<u64>, u64);

/// The disk work for one block, done away from its actor.
pub struct Fetched {
    pub step: Step,
    location: Option<Location>,
    reading: Reading,
    unreadable: Option<String>,
    /// The project's agent and branch, when they were looked up.
    project: Option<(String, Option<String>)>,
}

#[derive(Clone, Default)]
pub struct Tracker {
    pub saved: Saved,
    pub reading: Reading,
    /// The names that a model gave to subagents and dispatches.
    pub names: HashMap<String, String>,
    pub process: Option<Process>,
    pub pane: Option<(String, PathBuf)>,
    pub unseen: bool,
    pub is_recovering_title: bool,
    /// When a process took up the session.
    pub began: Option<Timestamp>,
    pub registration: Option<Registration>,
    /// Each holds while the conversation stays at the position beside it.
    pub suggestion: Option<(String, Option<u64>)>,
    pub note: Option<(String, Typing)>,
    pub inputs_announced: u64,
    pub turn_closed_at: Option<u64>,
    pub turn_reported: Option<u64>,
    /// How far the conversation was when the block was last idle.
    pub idle_at: Option<u64>,
    pub project: Option<(String, Option<String>)>,
    pub unreadable: Option<String>,
    pub state: Option<(State, Option<WaitingFor>, Timestamp)>,
}

impl Tracker {
    /// Takes up what was saved for this block, under the spec that it has now.
    pub fn load(spec: Spec, store: &Store) -> Result<Self> {
        let mut saved: Saved = store.saved_block(&spec.id)?.unwrap_or_default();
        let prefix = format!("{}/", spec.id);
        let names = store
            .facts(Topic::Name, &prefix)?
            .into_iter()
            .map(|(key, name)| (key[prefix.len()..].to_owned(), name))
            .collect();
        saved.respecify(spec);
        if saved.hooked.take_if(|process| !process.is_alive()).is_some() {
            saved.died = Some(clock::now());
        }
        Ok(Self { process: saved.hooked, saved, names, ..Self::default() })
    }

    pub fn of(spec: Spec) -> Self {
        Self { saved: Saved { spec, ..Saved::default() }, ..Self::default() }
    }

    pub fn respecify(&mut self, spec: Spec) {
        let before = self.spec().transcript.clone();
        self.saved.respecify(spec);
        if self.spec().transcript != before && self.spec().origin != Origin::Discovered {
            self.user_typed();
            (self.saved.hook_wait, self.turn_reported, self.saved.died) = (None, None, None);
        }
    }

    pub fn spec(&self) -> &Spec {
        &self.saved.spec
    }

    pub fn conversation(&self) -> &Conversation {
        &self.reading.conversation
    }

    pub fn fetch(
        saved: &Saved,
        follower: &mut Follower,
        scope: Scope,
        store: &Store,
        settings: &crate::policy::Policy,
    ) -> Fetched {
        let spec = &saved.spec;
        let result =
            spec.transcript.as_ref().map(|location| follower.step(location, saved, store, scope));
        let (step, unreadable) = match result {
            Some(Ok(step)) => (step, None),
            Some(Err(error)) if !transcript::is_missing(&error) => {
                (Step::default(), Some(redact::preview(&format!("{error:#}"), 500)))
            }
            _ => (Step::default(), spec.unreadable.clone()),
        };
        let reading = follower.reading.clone();
        let folder =
            project_folder(spec, &reading).filter(|_| step.attached || scope > Scope::Transcript);
        let project = folder.map(|folder| {
            (crate::compat::agent_of(folder, settings), crate::policy::branch_of(folder))
        });
        Fetched { step, location: spec.transcript.clone(), reading, unreadable, project }
    }

    pub fn absorb(&mut self, fetched: Fetched) -> Step {
        if fetched.location != self.spec().transcript {
            return Step { more: true, ..Step::default() };
        }
        (self.reading, self.unreadable) = (fetched.reading, fetched.unreadable);
        self.project = fetched.project.or(self.project.take());
        if fetched.step.attached {
            self.turn_closed_at = None;
        }
        self.saved.titles.observe(&self.reading.conversation);
        let hidden: Vec<String> =
            self.conversation().roster.hidden_keys().map(str::to_owned).collect();
        if !hidden.is_empty() {
            self.saved.hidden_subagents = hidden;
        }
        fetched.step
    }

    pub fn register(&mut self, registration: Registration, now: Timestamp) {
        if !registration.alive {
            // The entry of a killed process stays for ever, so it may be older than the one that runs now.
            if self.process.is_none_or(|process| process.pid == registration.process.pid) {
                self.process_ended(now);
            }
            return;
        }
        // Having the file open says less than a hook does.
        let is_hooked_elsewhere = self
            .saved
            .hooked
            .is_some_and(|hooked| hooked != registration.process && hooked.is_alive());
        if registration.activity.is_none() && is_hooked_elsewhere {
            return;
        }
        let unchanged =
            self.registration.as_ref().filter(|known| known.activity == registration.activity);
        let since = registration
            .since
            .map(|since| since.min(now))
            .or(unchanged.and_then(|known| known.since))
            .or(Some(now));
        (self.process, self.began) =
            (Some(registration.process), registration.began.max(self.began));
        self.registration = Some(Registration { since, ..registration });
    }

    pub fn process_ended(&mut self, now: Timestamp) {
        (self.process, self.registration, self.saved.hooked) = (None, None, None);
        self.turn_closed_at = self.conversation().moved_at;
        self.saved.died = Some(now.max(self.conversation().last_activity.unwrap_or(now)));
    }

    pub fn take_hint(&mut self, hint: Hint) {
        self.saved.opened = self.saved.opened.or(Some(hint.at));
        self.registration.take_if(|known| {
            known.activity.is_none() && hint.process.is_some_and(|process| process != known.process)
        });
        if self.registration.as_ref().is_none_or(|known| known.activity.is_none())
            && hint.process.is_some()
        {
            (self.process, self.saved.hooked) = (hint.process, hint.process);
        }
        self.pane = self.pane.take().or(hint.pane);
        self.began = self.began.max(hint.resumes.then_some(hint.at));
        match hint.wait {
            // A reminder says less than the request that came before it.
            Some((_, None)) if self.hook_wait().is_some() => {}
            Some((reason, asking)) => {
                self.saved.hook_wait = Some(HookWait {
                    reason,
                    asking,
                    at: hint.at,
                    progress: self.conversation().progress.map(|(offset, _)| offset),
                })
            }
            None if hint.ends_wait => self.saved.hook_wait = None,
            None => {}
        }
    }

    fn hook_wait(&self) -> Option<&HookWait> {
        self.saved.hook_wait.as_ref().filter(|wait| {
            let written_late =
                |at: Timestamp| at < wait.at && clock::elapsed(at, wait.at) < LATE_WRITE;
            let moved_on = self.conversation().progress.is_some_and(|(offset, at)| {
                Some(offset) != wait.progress && !at.is_some_and(written_late)
            });
            !moved_on
                && self.registration.as_ref().is_none_or(|registration| {
                    registration.activity.is_none() || registration.since <= Some(wait.at)
                })
        })
    }

    pub fn suggestion(&self) -> Option<&str> {
        self.suggestion
            .as_ref()
            .filter(|(_, said_at)| *said_at == self.conversation().said_at)
            .map(|(text, _)| text.as_str())
    }

    pub fn suggest(&mut self, text: String, said_at: Option<u64>) {
        self.suggestion = Some((text, said_at));
    }

    pub fn typing(&self) -> Typing {
        Typing(self.conversation().prompt_at, self.inputs_announced)
    }

    pub fn note(&self) -> Option<&str> {
        self.note
            .as_ref()
            .filter(|(_, asked_at)| *asked_at == self.typing())
            .map(|(text, _)| text.as_str())
    }

    /// Returns false if the user has typed since it was asked for.
    pub fn set_note(&mut self, text: String, asked_at: Typing) -> bool {
        self.note = Some((text, asked_at));
        self.note().is_some()
    }

    pub fn user_typed(&mut self) {
        self.inputs_announced += 1;
        (self.suggestion, self.began, self.unseen) = (None, None, false);
    }

    pub fn is_continued(&self) -> bool {
        self.conversation().digest.has_substance() && self.conversation().last_activity < self.began
    }

    pub fn is_turn_open(&self) -> bool {
        self.conversation().phase.is_open() && self.turn_closed_at != self.conversation().moved_at
    }

    /// True once each time that a turn is over.
    pub fn take_finished_turn(&mut self) -> bool {
        let finished = self.conversation().said_at.filter(|_| !self.is_turn_open());
        finished.is_some() && std::mem::replace(&mut self.turn_reported, finished) != finished
    }

    pub fn provider(&self) -> &str {
        let read =
            self.reading.head.as_ref().map(|head| head.format).or(self.spec().assumed_format());
        self.spec().provider.as_deref().or(read.map(|format| format.provider)).unwrap_or("claude")
    }

    pub fn agent(&self) -> Option<&str> {
        self.spec().project.as_deref().or(self.project.as_ref().map(|(agent, _)| agent.as_str()))
    }

    /// A host's block is a person's, however the host drives the CLI.
    pub fn is_headless(&self) -> bool {
        let registered = self.registration.as_ref().and_then(|registration| registration.headless);
        self.spec().origin == Origin::Discovered
            && registered.or(self.conversation().context.headless) == Some(true)
    }

    pub fn project_folder(&self) -> Option<&Path> {
        project_folder(self.spec(), &self.reading)
    }

    /// Why this conversation leaves no trace, if it is to leave none.
    fn kept_private(&self, settings: &crate::policy::Policy) -> Option<String> {
        let source = self.spec().source(self.provider());
        if self.is_headless() && !settings.source(source).headless {
            return Some(format!(
                "a script runs this session, and sources.{source}.headless is false"
            ));
        }
        let mut folders = [self.project_folder(), self.conversation().context.cwd.as_deref()]
            .into_iter()
            .flatten();
        folders
            .any(|folder| settings.excludes(folder))
            .then(|| "its folder is in privacy.exclude".into())
    }

    /// Why this conversation gets no model call, if it does not.
    pub fn kept_from_model(&self, settings: &crate::policy::Policy) -> Option<String> {
        let source = self.spec().source(self.provider());
        if !settings.allows_model(source) {
            return Some(format!("sources.{source}.model is false"));
        }
        self.kept_private(settings).or_else(|| {
            (self.spec().cli.as_deref() == Some("")).then(|| "its host names no CLI".into())
        })
    }

    /// What may go into the store.
    pub fn storable(&self, settings: &crate::policy::Policy) -> Saved {
        let titles = if self.kept_private(settings).is_some() {
            self.saved.titles.only_the_users()
        } else {
            self.saved.titles.clone()
        };
        Saved { titles, ..self.saved.clone() }
    }

    /// `latest` is the last input that the host announced, with offset 0 if that was for another transcript.
    pub fn secrecy(&self, latest: Option<&Announced>) -> Secrecy {
        let conversation = self.conversation();
        match (latest, conversation.hidden_from) {
            (Some(input), hiding)
                if input.hidden
                    && (hiding.is_some() || conversation.input_at < Some(input.size)) =>
            {
                Secrecy::Everything
            }
            (Some(input), Some(from)) if input.size > from => Secrecy::None,
            (_, Some(_)) => Secrecy::HostEntries,
            (_, None) => Secrecy::None,
        }
    }

    fn is_ended(&self, now: Timestamp, stale_after: Duration) -> bool {
        let last_sign = self.reading.stat.map(|stat| stat.modified).max(self.saved.opened);
        let stale = match last_sign {
            Some(sign) => {
                self.spec().transcript.is_some() && clock::elapsed(sign, now) >= stale_after
            }
            None => self.spec().origin == Origin::Discovered,
        };
        let stayed_dead = self.saved.died.is_some()
            && self.saved.died >= self.conversation().last_activity.max(self.saved.opened);
        self.saved.closed || (self.process.is_none() && (stale || stayed_dead))
    }

    /// Brings the state up to `now`. Returns when to call again even if nothing happens.
    pub fn settle(&mut self, now: Timestamp, settings: &crate::policy::Policy) -> Option<Duration> {
        let ended = self.is_ended(now, settings.sweep.stale_after.0);
        let registry = self.registration.as_ref().and_then(|registration| registration.activity);
        let idle_since = self
            .registration
            .as_ref()
            .filter(|_| registry == Some(Activity::Idle))
            .and_then(|registration| registration.since);
        let written = self.reading.stat.map(|stat| stat.modified);
        // A time far in the future, after the clock was set back, must not keep a turn open.
        let quiet = written
            .max(idle_since)
            .map_or(Duration::ZERO, |last| now.duration_since(last).unsigned_abs());
        let conversation = &self.reading.conversation;
        let needed =
            state::quiet_that_ends_turn(conversation.phase, conversation.has_open_tool(), registry);
        let remaining = needed
            .filter(|_| self.is_turn_open() && !self.reading.holding_back)
            .map(|needed| needed.saturating_sub(quiet));
        if ended || remaining == Some(Duration::ZERO) {
            self.turn_closed_at = conversation.moved_at;
        }
        let hook_wait = self.hook_wait().map(|wait| wait.reason);
        let (state, waiting_for) = state::decide(&Signals {
            ended,
            registry,
            hook_wait,
            turn_open: self.is_turn_open(),
            ending: conversation.ending(),
        });
        let since = match self.state {
            Some((old, old_reason, since)) if (old, old_reason) == (state, waiting_for) => since,
            Some(_) => now,
            None => self
                .registration
                .as_ref()
                .and_then(|registration| registration.activity.and(registration.since))
                .or(conversation.last_activity)
                .or(written)
                .map_or(now, |time| time.min(now)),
        };
        // A quick turn may begin and end within one read, so it is known by its words and not by a change of state.
        let is_news = state == State::Idle
            && std::mem::replace(&mut self.idle_at, conversation.said_at) != conversation.said_at;
        let has_finished =
            is_news && self.state.is_some() && conversation.ending() == Some(Ending::Statement);
        self.unseen = state == State::Idle && (self.unseen || has_finished);
        self.state = Some((state, waiting_for, if has_finished { now } else { since }));
        remaining.filter(|wait| !wait.is_zero())
    }

    pub fn state(&self) -> State {
        self.state.map_or(State::Unknown, |(state, ..)| state)
    }

    pub fn member(&self, id: &str) -> Option<&Member> {
        self.conversation().roster.members().find(|member| member.keys().any(|key| key == id))
    }

    pub fn name_of<'a>(&'a self, member: &'a Member) -> Option<&'a str> {
        member
            .name
            .as_deref()
            .or_else(|| self.model_name_of(member))
            .filter(|name| !name.is_empty())
    }

    /// Empty if the model declined to give one.
    pub fn model_name_of(&self, member: &Member) -> Option<&str> {
        member.keys().find_map(|key| self.names.get(key)).map(String::as_str)
    }
}

/// The folder in which the session began. It may `cd` later, but it stays the same agent's.
fn project_folder<'a>(spec: &'a Spec, reading: &'a Reading) -> Option<&'a Path> {
    let first = reading.head.as_ref().and_then(|head| head.context.cwd.as_deref());
    if spec.origin == Origin::Discovered {
        first.or(spec.cwd.as_deref())
    } else {
        spec.cwd.as_deref().or(first)
    }
}

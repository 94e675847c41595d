//! All that is known of one block, and the only ways in which that changes.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::annotations::{Annotations, Typing};
use super::follower::{Checkout, ReadResult, Reading, Step};
use super::liveness::Liveness;
use super::saved::{Loaded, Saved};
use super::state::{Evidence, StateMachine};
use super::waits::{Asking, HookWait, WaitChange};
use crate::conversation::titles::Title;
use crate::conversation::{Basis, Conversation, Member};
use crate::platform::Process;
use crate::policy::{self, Policy, Provenance};
use crate::protocol::WaitingFor;
use crate::protocol::{Outcome, Place, State, TitleSource};
use crate::providers::registry::Activity;
use crate::providers::registry::Registration;
use crate::redact::Redacted;
use crate::sources::Spec;

const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// News of a block from outside its transcript. It is applied once the transcript has been read up
/// to then, so that, say, a process's end is not acted on before its last words.
pub enum Signal {
    OpenedByHost,
    ClosedByHost,
    Registered(Box<Registration>),
    Hook(Box<HookReport>),
    ProcessEnded,
    /// What its pane showed at that time. `None` if it has no pane, or that shows no state.
    Shown {
        activity: Option<Activity>,
        at: Timestamp,
    },
}

pub struct HookReport {
    pub at: Timestamp,
    /// `None` where a registry knows the process.
    pub process: Option<Process>,
    pub place: Option<Place>,
    pub wait: WaitChange,
    /// The session was resumed or forked.
    pub resumes: bool,
    /// The CLI has given up on its turn.
    pub ends_turn: bool,
    pub context_window: Option<u64>,
}

/// A change that the user, a host or a model task makes. It is applied at once.
pub enum Edit {
    Rename(Option<Redacted>),
    Place(Option<Place>),
    MarkSeen,
    /// The hook of the wait with this id is ready to take an answer, or no hook is.
    HookWaits(Option<String>),
    /// The wait with this id has had its answer.
    Answered(String),
    /// The host is about to send what the user typed.
    UserTyped,
    /// `earlier` is [`Tracker::earlier_specs`] as it was when the title was asked for.
    Title {
        text: Redacted,
        earlier: Vec<Spec>,
    },
    /// The same, but only for a block that still has no real title.
    RecoveredTitle {
        text: Redacted,
        earlier: Vec<Spec>,
    },
    /// The same as `Title`, but nobody asked for it.
    ProposedTitle {
        text: Redacted,
        earlier: Vec<Spec>,
        basis: Basis,
    },
    /// The session's goal, as the summary of the turn with this id gives it.
    Goal {
        text: Redacted,
        turn: String,
    },
    TitleRecoveryEnded {
        offset: u64,
        outcome: Outcome,
    },
    /// A summary is on its way, and may bring the title.
    TitleRecoveryPutOff,
    Suggestion {
        text: Redacted,
        said_offset: Option<u64>,
    },
    Note {
        text: Redacted,
        typing: Typing,
    },
    SubagentName {
        key: String,
        name: Redacted,
    },
}

#[derive(Clone, Default)]
pub struct Tracker {
    pub(super) saved: Saved,
    pub(super) reading: Reading,
    pub(super) checkout: Option<Checkout>,
    pub(super) unreadable: Option<Redacted>,
    pub(super) liveness: Liveness,
    pub(super) place: Option<Place>,
    pub(super) machine: StateMachine,
    pub(super) annotations: Annotations,
    /// The wait that its pane shows.
    pub(super) shown_wait: Option<WaitingFor>,
    pub(super) asking: Asking,
    pub(super) is_recovering_title: bool,
}

// How it changes.
impl Tracker {
    /// For a block of which nothing was saved.
    pub fn new(spec: Spec) -> Self {
        Self { saved: Saved { spec, ..Saved::default() }, ..Self::default() }
    }

    pub fn resuming(loaded: Loaded) -> Self {
        let mut machine = StateMachine::default();
        machine.restore_unseen(loaded.saved.life.unseen_offset);
        Self {
            machine,
            liveness: Liveness::resuming(&loaded.saved.life),
            annotations: Annotations::with_names(loaded.subagent_names),
            saved: loaded.saved,
            ..Self::default()
        }
    }

    pub fn respecify(&mut self, spec: Spec) {
        let before = self.spec().transcript.clone();
        self.saved.respecify(spec);
        let is_new_conversation = self.spec().transcript != before && !self.spec().is_discovered();
        if is_new_conversation {
            self.edit(Edit::UserTyped);
            self.saved.hook_wait = None;
            self.saved.life.died_at = None;
            self.liveness.forget_registration(&mut self.saved.life);
            self.machine.forget_taken_turn();
        }
    }

    /// Takes in what the block's follower has read.
    pub fn absorb(&mut self, read: ReadResult, policy: &Policy) -> Step {
        if read.location != self.spec().transcript {
            return Step { has_more: true, ..Step::default() };
        }
        self.reading = read.reading;
        self.unreadable = read.unreadable;
        self.checkout = read.checkout.or(self.checkout.take());
        if read.step.has_attached {
            self.machine.forget_closed_turn();
        }
        let conversation = &self.reading.conversation;
        // A turn that was read before has been forgotten or excluded since.
        if read.step.has_attached && conversation.withheld.turns > self.saved.withheld_turns {
            self.saved.titles = self.saved.titles.only_the_users();
            self.annotations.drop_texts();
        }
        if self.reading.head.is_some() {
            self.saved.withheld_turns = conversation.withheld.turns;
            self.saved.session.clone_from(&conversation.context.session);
        }
        if read.step.has_attached {
            self.annotations.redact_again(&policy.redactor);
        }
        self.saved.titles.observe(&conversation.titles, &policy.redactor);
        let hidden: Vec<String> = conversation.roster.hidden_keys().map(str::to_owned).collect();
        if !hidden.is_empty() {
            self.saved.hidden_subagents = hidden;
        }
        read.step
    }

    pub fn signal(&mut self, signal: Signal, now: Timestamp) {
        match signal {
            Signal::OpenedByHost => {
                self.saved.life.opened_at = Some(now);
                self.saved.life.is_closed = false;
            }
            Signal::ClosedByHost => self.saved.life.is_closed = true,
            Signal::Registered(registration) if registration.alive => {
                // The pane went with the terminal that showed it.
                if registration.served.is_some() && registration.process != self.liveness.process {
                    self.place = None;
                    self.shown_wait = None;
                }
                self.liveness.register(*registration, &mut self.saved.life, now);
            }
            Signal::Registered(dead) => {
                if self.liveness.is_ended_by(&dead) {
                    self.end_process(now);
                }
            }
            Signal::Hook(report) => self.take_hook_report(*report),
            Signal::ProcessEnded => self.end_process(now),
            Signal::Shown { activity, at } => self.take_shown(activity, at),
        }
    }

    fn end_process(&mut self, now: Timestamp) {
        let conversation = &self.reading.conversation;
        self.machine.close_turn(conversation);
        // A record dated in the future must not look like activity after the end.
        let died_at = conversation.last_activity.map_or(now, |at| at.max(now));
        self.liveness.end_process(&mut self.saved.life, died_at);
    }

    fn take_hook_report(&mut self, report: HookReport) {
        self.saved.life.opened_at.get_or_insert(report.at);
        if let Some(process) = report.process {
            self.liveness.note_hooked_process(process, &mut self.saved.life);
        }
        // Which terminal shows a served session is for its registry to say.
        if self.place.is_none() && !self.liveness.is_served() {
            self.place = report.place;
        }
        self.saved.context_window = report.context_window.or(self.saved.context_window);
        if report.resumes {
            self.liveness.began_at = self.liveness.began_at.max(Some(report.at));
        }
        if report.ends_turn {
            self.machine.close_turn(&self.reading.conversation);
        }
        match report.wait {
            // A reminder says less than the request that came before it.
            WaitChange::Begins(wait) if wait.asking.is_none() && self.hook_wait().is_some() => {}
            WaitChange::Begins(mut wait) => {
                if let Some(request) = wait.request.take() {
                    self.asking.take_hooked(request, report.at);
                }
                self.saved.hook_wait =
                    Some(HookWait::new(wait, report.at, &self.conversation().offsets));
            }
            WaitChange::Ends => self.saved.hook_wait = None,
            WaitChange::Unchanged => {}
        }
    }

    pub fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::Rename(title) => self.saved.titles.rename(title),
            Edit::Place(place) => self.place = place,
            Edit::MarkSeen => self.machine.mark_seen(),
            Edit::HookWaits(wait) => self.asking.with_waiting_hook = wait,
            Edit::Answered(wait) => self.asking.answered = Some(wait),
            Edit::UserTyped => {
                self.annotations.note_input_announced();
                self.liveness.began_at = None;
                self.machine.mark_seen();
            }
            Edit::RecoveredTitle { .. } if !self.saved.titles.is_stand_in() => {}
            Edit::Title { text, earlier } | Edit::RecoveredTitle { text, earlier } => {
                // Otherwise the host has begun another conversation in the block meanwhile.
                if earlier == self.saved.earlier {
                    self.saved.titles.offer(Title { text, source: TitleSource::Model });
                }
            }
            Edit::ProposedTitle { text, earlier, basis } => {
                if earlier == self.saved.earlier {
                    self.saved.titles.propose(text, basis);
                }
            }
            Edit::Goal { text, turn } => self.take_goal(text, &turn),
            Edit::TitleRecoveryPutOff => self.is_recovering_title = false,
            Edit::TitleRecoveryEnded { offset, outcome } => {
                self.is_recovering_title = false;
                self.saved.titles.note_recovery_tried(offset);
                if outcome.is_finished_attempt() {
                    self.saved.titles.count_recovery_attempt();
                }
            }
            Edit::Suggestion { text, said_offset } => {
                self.annotations.set_suggestion(text, said_offset);
            }
            Edit::Note { text, typing } => self.annotations.set_note(text, typing),
            Edit::SubagentName { key, name } => self.annotations.set_name(key, name),
        }
    }

    /// Brings the state up to `now`. Returns how soon to call again even if nothing happens.
    pub fn settle(&mut self, now: Timestamp, policy: &Policy) -> Option<Duration> {
        let stale_after = policy.settings.sweep.stale_after.0;
        let background = self.background(stale_after, now);
        let evidence = Evidence {
            conversation: &self.reading.conversation,
            has_ended: self.liveness.has_ended(&self.saved, &self.reading, stale_after, now),
            registry_activity: self.liveness.activity(),
            registry_since: self.liveness.activity_since(),
            hook_wait: self.hook_wait().map(|wait| wait.reason),
            shown_wait: self.shown_wait,
            written_at: self.reading.stat.map(|stat| stat.modified),
            is_holding_back: self.reading.is_holding_back,
            awaits_background: background.is_awaited,
        };
        let wait = self.machine.settle(&evidence, now);
        self.saved.life.unseen_offset = self.machine.unseen_offset();
        self.drop_past_request(now);
        // Work in the background may also end by being given up for lost, which no event tells.
        let must_look = background.is_awaited || background.needs_polling;
        if must_look && self.state() == State::Idle { wait.or(Some(LOOK_AGAIN)) } else { wait }
    }

    /// True once each time that a turn is over.
    pub fn take_finished_turn(&mut self) -> bool {
        self.machine.take_finished_turn(&self.reading.conversation)
    }
}

// What it knows.
impl Tracker {
    /// With all of its titles. Only [`Self::storable`] may be stored.
    pub fn saved(&self) -> &Saved {
        &self.saved
    }

    pub fn storable(&self, policy: &Policy) -> Saved {
        let mut saved = self.saved.clone();
        if policy.may_record(&self.provenance()).is_err() {
            saved.titles = saved.titles.only_the_users();
        }
        saved
    }

    pub fn spec(&self) -> &Spec {
        &self.saved.spec
    }

    /// It changes each time that a host begins another conversation in the block.
    pub fn earlier_specs(&self) -> &[Spec] {
        &self.saved.earlier
    }

    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    pub fn conversation(&self) -> &Conversation {
        &self.reading.conversation
    }

    /// The session's id as its transcript gives it, which a host's block need not have as its own.
    pub fn session(&self) -> Option<&str> {
        self.conversation().context.session.as_deref()
    }

    pub fn state(&self) -> State {
        self.machine.status.state
    }

    pub fn is_turn_open(&self) -> bool {
        self.machine.is_turn_open(self.conversation())
    }

    pub fn process(&self) -> Option<Process> {
        self.liveness.process
    }

    /// When a process took up the session, if the user has typed nothing through the host since.
    pub fn began_at(&self) -> Option<Timestamp> {
        self.liveness.began_at
    }

    /// `None` while there is no record, unless its host has said which CLI it is.
    pub fn provider(&self) -> Option<&str> {
        match &self.reading.head {
            Some(head) => Some(self.spec().provider_of(head)),
            None => self.spec().declared_provider(),
        }
    }

    pub fn project(&self) -> Option<&str> {
        self.spec().project.as_deref().or_else(|| self.checkout.as_ref()?.project.as_deref())
    }

    pub fn project_folder(&self) -> Option<&Path> {
        policy::project_folder(self.spec(), self.reading.first_folder())
    }

    /// What to ask the policy about.
    pub fn provenance(&self) -> Provenance<'_> {
        let context = &self.conversation().context;
        let headless = self.liveness.is_registered_as_headless().or(context.headless);
        Provenance {
            claims_headless: headless == Some(true),
            folders: [self.project_folder(), context.cwd.as_deref()]
                .into_iter()
                .flatten()
                .collect(),
            ..Provenance::new(self.spec(), self.provider())
        }
    }

    pub fn title(&self) -> Option<Title> {
        self.saved.titles.current()
    }

    pub fn suggestion(&self) -> Option<&Redacted> {
        self.annotations.suggestion(&self.conversation().offsets)
    }

    pub fn note(&self) -> Option<&Redacted> {
        self.annotations.note(&self.conversation().offsets)
    }

    pub fn typing(&self) -> Typing {
        self.annotations.typing(&self.conversation().offsets)
    }

    pub fn name_of<'a>(&'a self, member: &'a Member) -> Option<&'a Redacted> {
        self.annotations.name_of(member)
    }

    /// The subagents and dispatches that a model would have to name, oldest first.
    pub fn unnamed(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.annotations.unnamed(&self.conversation().roster)
    }

    fn hook_wait(&self) -> Option<&HookWait> {
        let wait = self.saved.hook_wait.as_ref()?;
        let holds = wait.still_holds(&self.conversation().offsets, self.liveness.activity_since());
        if holds { Some(wait) } else { None }
    }
}

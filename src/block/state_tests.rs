//! A block's state as tables of what happens and what it then shows, on a clock that the test moves.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use self::Happens::{
    Call, Error, Hook, HookEndsWait, Interrupt, Millis, Notification, ProcessEnds, Prompt,
    Question, Registry, Reply, Restart, Retry, Seen, Subagent, ToolResult, TurnEnd,
};
use super::follower::{ReadResult, Reading, Step};
use super::saved::Loaded;
use super::tracker::{Edit, HookReport, Signal, Tracker};
use super::waits::{Wait, WaitChange};
use crate::platform::Process;
use crate::policy::Policy;
use crate::protocol::{RunState, State, WaitingFor};
use crate::providers::registry::{Activity, Registration};
use crate::sources::Spec;
use crate::transcript::{
    CallStatus, Event, Finality, Kind, Location, Stat, SubagentNews, ToolCall,
};

const MINUTE: i64 = 60_000;
const PROCESS: Process = Process { pid: 7, started: None };

#[derive(Clone, Copy, Debug)]
enum Happens {
    Prompt,
    Reply(&'static str, Finality),
    Call,
    Question,
    ToolResult,
    Interrupt,
    Error,
    Retry,
    Subagent(RunState),
    Notification,
    TurnEnd,
    Registry(Activity),
    Hook(WaitingFor),
    HookEndsWait,
    ProcessEnds,
    Seen,
    Restart,
    Millis(i64),
}

const DONE: Happens = Reply("Done.", Finality::Final);

struct World {
    tracker: Tracker,
    reading: Reading,
    policy: Policy,
    now: Timestamp,
}

impl World {
    fn new() -> Self {
        let spec = Spec { transcript: Some(Location::File("/t.jsonl".into())), ..Spec::default() };
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        Self {
            tracker: Tracker::new(spec),
            reading: Reading::default(),
            policy: Policy::default(),
            now,
        }
    }

    /// Returns how soon the tracker asks to be settled again.
    fn play(&mut self, happens: Happens) -> Option<Duration> {
        // No two things happen in the same instant.
        self.now += SignedDuration::from_micros(1);
        let call = ToolCall { id: "call".into(), name: "Tool".into(), ..ToolCall::default() };
        match happens {
            Prompt => self.append(Kind::prompt("Fix it")),
            Reply(text, finality) => self.append(Kind::Text { text: text.into(), finality }),
            Call => self.append(Kind::ToolCall(Box::new(call))),
            Question => {
                let question = Some("Which?".into());
                self.append(Kind::ToolCall(Box::new(ToolCall { question, ..call })));
            }
            ToolResult => {
                self.append(Kind::ToolResult { call: call.id, status: CallStatus::Succeeded });
            }
            Interrupt => self.append(Kind::Interrupt),
            Error => self.append(Kind::Error("529".into())),
            Retry => self.append(Kind::Retry("429".into())),
            Subagent(state) => self.append(Kind::Subagent(SubagentNews {
                id: Some("a1".into()),
                introduces: true,
                state: Some(state),
                ..SubagentNews::default()
            })),
            Notification => self.append(Kind::Notification("It has ended".into())),
            TurnEnd => self.append(Kind::TurnEnd { sealed: false }),
            Registry(activity) => self.register(activity),
            Hook(reason) => {
                self.hook(WaitChange::Begins(Wait {
                    reason,
                    asking: None,
                    request: None,
                    heard_at: self.now,
                }));
            }
            HookEndsWait => self.hook(WaitChange::Ends),
            ProcessEnds => self.tracker.signal(Signal::ProcessEnded, self.now),
            Seen => self.tracker.edit(Edit::MarkSeen),
            Restart => self.restart(),
            Millis(millis) => self.now += SignedDuration::from_millis(millis),
        }
        self.tracker.settle(self.now, &self.policy)
    }

    fn append(&mut self, kind: Kind) {
        let event = Event { offset: self.reading.offset, id: None, at: Some(self.now), kind };
        self.reading.conversation.apply(event, self.now, &self.policy.redactor);
        self.reading.offset += 100;
        self.reading.stat = Some(Stat { modified: self.now, ..Stat::default() });
        self.read();
    }

    fn restart(&mut self) {
        let row = serde_json::to_string(self.tracker.saved()).unwrap();
        let saved = serde_json::from_str(&row).unwrap();
        self.tracker = Tracker::resuming(Loaded { saved, subagent_names: HashMap::new() });
        self.read();
    }

    fn read(&mut self) {
        let read = ReadResult {
            step: Step::default(),
            location: self.tracker.spec().transcript.clone(),
            reading: self.reading.clone(),
            unreadable: None,
            checkout: None,
        };
        self.tracker.absorb(read, &self.policy);
    }

    fn register(&mut self, activity: Activity) {
        let registration = Registration {
            alive: true,
            activity: Some(activity),
            since: Some(self.now),
            ..Registration::of_writer("session".into(), PROCESS)
        };
        self.tracker.signal(Signal::Registered(Box::new(registration)), self.now);
    }

    fn hook(&mut self, wait: WaitChange) {
        let report = HookReport {
            at: self.now,
            process: None,
            place: None,
            wait,
            resumes: false,
            ends_turn: false,
            context_window: None,
        };
        self.tracker.signal(Signal::Hook(Box::new(report)), self.now);
    }

    /// The state, or the reason if it waits, or `done` if it is idle and unseen.
    fn shown(&self) -> String {
        let block = self.tracker.view(self.now, &self.policy);
        match block.waiting_for {
            Some(reason) => reason.to_string(),
            None if block.unseen => "done".into(),
            None if block.vitals.background > 0 => "background".into(),
            None => block.state.to_string(),
        }
    }
}

/// Each row starts a new block with a prompt, and gives what it shows after each step.
#[track_caller]
fn check(rows: &[&[(Happens, &str)]]) {
    for steps in rows {
        let mut world = World::new();
        world.play(Prompt);
        for (number, (happens, expected)) in steps.iter().enumerate() {
            world.play(*happens);
            assert_eq!(world.shown(), *expected, "step {number} of {steps:?}");
        }
    }
}

#[test]
fn the_transcript_alone() {
    check(&[
        &[(Call, "working"), (ToolResult, "working"), (DONE, "done"), (Seen, "idle")],
        &[(DONE, "done"), (Prompt, "working"), (Interrupt, "idle")],
        &[(Reply("Shall I?", Finality::Final), "question"), (Prompt, "working")],
        &[(Question, "question"), (ToolResult, "working")],
        &[(Error, "failed"), (Prompt, "working")],
        &[(Reply("So far.", Finality::MoreFollows), "working"), (TurnEnd, "done")],
    ]);
}

#[test]
fn quiet_ends_a_turn_only_after_a_text() {
    let unsure = Reply("Done, maybe.", Finality::Unknown);
    check(&[
        &[(unsure, "working"), (Millis(1900), "working"), (Millis(200), "done"), (Call, "working")],
        &[(Call, "working"), (Millis(10 * MINUTE), "working")],
        &[(Call, "working"), (unsure, "working"), (Millis(MINUTE), "working")],
        &[(Registry(Activity::Busy), "working"), (unsure, "working"), (Millis(MINUTE), "working")],
        &[(Registry(Activity::Busy), "working"), (DONE, "working"), (Millis(2100), "done")],
        &[(Registry(Activity::Idle), "working"), (Millis(400), "working"), (Millis(200), "idle")],
        // The clock was set back.
        &[(unsure, "working"), (Millis(-MINUTE), "done")],
    ]);
}

#[test]
fn a_hooks_wait_lasts_until_something_newer_is_heard() {
    let asks = (Hook(WaitingFor::Permission), "permission");
    check(&[
        &[asks, (Call, "permission"), (Millis(MINUTE), "permission"), (ToolResult, "working")],
        &[asks, (HookEndsWait, "working")],
        &[asks, (Registry(Activity::Busy), "working")],
        &[(Registry(Activity::Busy), "working"), asks],
        &[asks, (Interrupt, "idle")],
    ]);
}

#[test]
fn the_first_state_that_fits_wins() {
    check(&[&[
        (Error, "failed"),
        (Call, "working"),
        (Question, "question"),
        (Hook(WaitingFor::Permission), "permission"),
        (Registry(Activity::Waiting(WaitingFor::Dialog)), "dialog"),
        (ProcessEnds, "ended"),
    ]]);
}

#[test]
fn a_block_ends_with_its_process_or_else_when_it_is_stale() {
    check(&[
        &[(DONE, "done"), (Millis(29 * MINUTE), "done"), (Millis(MINUTE), "ended")],
        &[(DONE, "done"), (Registry(Activity::Idle), "done"), (Millis(600 * MINUTE), "done")],
        &[(ProcessEnds, "ended"), (Prompt, "working")],
    ]);
}

#[test]
fn it_asks_to_be_settled_when_quiet_would_end_the_turn() {
    let mut world = World::new();
    assert_eq!(world.play(Prompt), None);
    assert_eq!(world.play(Reply("Done.", Finality::Unknown)), Some(Duration::from_secs(2)));
    assert_eq!(world.play(Millis(500)).map(|left| left.as_millis()), Some(1499));
    assert!(!world.tracker.take_finished_turn());
    assert_eq!(world.play(Millis(1500)), None);
    assert!(world.tracker.take_finished_turn() && !world.tracker.take_finished_turn());
}

#[test]
fn what_had_finished_before_the_first_look_is_not_news() {
    let mut world = World::new();
    let finished_at = world.now;
    world.append(Kind::prompt("Fix it"));
    world.append(Kind::Text { text: "Done.".into(), finality: Finality::Final });
    world.play(Millis(MINUTE));
    let block = world.tracker.view(world.now, &world.policy);
    assert_eq!(block.state, State::Idle);
    assert_eq!(block.state_since, finished_at);
    assert!(!block.unseen);
}

#[test]
fn a_restart_keeps_what_is_done_and_what_was_seen() {
    check(&[
        &[(DONE, "done"), (Restart, "done"), (Restart, "done"), (Seen, "idle"), (Restart, "idle")],
        &[(DONE, "done"), (Restart, "done"), (Prompt, "working"), (Interrupt, "idle")],
    ]);
}

#[test]
fn a_block_that_went_on_while_nobody_watched_is_no_longer_done() {
    let mut world = World::new();
    world.play(Prompt);
    world.play(DONE);
    world.append(Kind::prompt("Go on"));
    world.append(Kind::Interrupt);
    world.play(Restart);
    assert_eq!(world.shown(), "idle");
    assert_eq!(world.tracker.saved().life.unseen_offset, None);
}

#[test]
fn a_retry_is_work_until_it_is_answered_or_nothing_more_comes() {
    check(&[
        &[(Retry, "working"), (Millis(MINUTE), "working"), (Retry, "working"), (DONE, "done")],
        &[(Retry, "working"), (Millis(3 * MINUTE), "failed")],
    ]);
}

#[test]
fn work_in_the_background_puts_off_the_finish_of_the_prompt_that_started_it() {
    let starts = (Subagent(RunState::Running), "working");
    let pauses = (DONE, "background");
    let ends = (Subagent(RunState::Completed), "idle");
    check(&[
        &[starts, pauses, ends, (Millis(500), "idle"), (Notification, "working"), (DONE, "done")],
        &[starts, pauses, ends, (Millis(2000), "done"), (Seen, "idle"), (Millis(MINUTE), "idle")],
        &[starts, pauses, (Prompt, "working"), (DONE, "done"), (Seen, "background")],
    ]);
}

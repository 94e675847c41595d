//! Every fault, mixed at random. `PANEWISE_SOAK_ROUNDS` makes it longer, and `PANEWISE_SOAK_SEED` different.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::{Value, json};

use crate::states::ACTORS;
use crate::support::{Sandbox, Seeded, Session, is_running, read, signal, wait_until, write};

const SETTINGS: &str = "sweep.interval = '200ms'\ntasks = {scribe = 'always', suggestion = 'always'}\n\
    model = {daily_calls = 999999, daily_tokens = 999999999, daily_usd = 999.0, background_timeout = '300ms', scribe_timeout = '300ms'}";
const HEALTHY_CLI: &str = r"[ $PANEWISE_TASK = scribe ] && answer '# Title\nTopics: a\n## Outcome\nDone.' || answer 'ANSWER: Run the tests'";
const STUBBORN_CLI: &str = "trap '' TERM; sleep 600 & echo $! >>$here/children; wait";

/// A leak adds anonymous memory in every stage, where a cache or the allocator adds it in only some.
/// So the stage that grew least has a tight limit, and all of them together a looser one.
const MEASURED_STAGES: usize = 4;
const MAX_STEADY_GROWTH_KIB: u64 = 256;
const MAX_TOTAL_GROWTH_KIB: u64 = 3072;

#[derive(Clone, Copy)]
enum Fault {
    DeleteTranscript,
    TruncateTranscript,
    MoveTranscript,
    FloodOfConnections,
    ClockJump,
    NoWatches,
    LostFileEvents,
    FullDisk,
    BadCli,
    ActorPanic,
    Kill,
}

/// A fault lasts until `settle`, `recover` or a kill ends it, so those that follow each other are mixed.
const SURVIVABLE_FAULTS: [Fault; 10] = [
    Fault::DeleteTranscript,
    Fault::TruncateTranscript,
    Fault::MoveTranscript,
    Fault::FloodOfConnections,
    Fault::ClockJump,
    Fault::NoWatches,
    Fault::LostFileEvents,
    Fault::FullDisk,
    Fault::BadCli,
    Fault::ActorPanic,
];

/// What the sidecar's process holds.
struct Usage {
    descriptors: usize,
    anonymous_kib: u64,
}

struct Soak {
    sandbox: Sandbox,
    random: Seeded,
    sessions: Vec<Session>,
    turns: usize,
    connections: Vec<UnixStream>,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn no_faults() -> Value {
    json!({"lose_events": false, "no_watches": false, "clock_ahead": 0})
}

impl Soak {
    /// Each fault once and then at random, with some work before each.
    fn run(&mut self, faults: &[Fault], rounds: usize) {
        for round in 0..rounds {
            self.work();
            let fault = match faults.get(round) {
                Some(fault) => *fault,
                None => *self.random.pick(faults),
            };
            self.inject(fault);
        }
        self.work();
    }

    fn work(&mut self) {
        for _ in 0..3 {
            self.random
                .pick(&self.sessions)
                .user(format!("Request number {}.", self.turns))
                .tool("Bash", json!({"command": "make"}))
                .finish("Done.");
            self.turns += 1;
        }
    }

    fn limit_file_size(&self, current: Option<u64>) {
        let pid = Pid::from_raw(self.sandbox.pid().cast_signed());
        prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    }

    /// Waits until every finished turn is recorded.
    fn settle(&self) {
        self.limit_file_size(None);
        // Only the sidecar's clock is moved, so while it is ahead a fresh file looks too old to read.
        self.sandbox.call("fault.set", json!({"clock_ahead": 0}));
        // A request may be lost to a panic, so it is asked until it is answered.
        wait_until("a sync", || self.sandbox.try_call("sync", json!({})).is_ok());
    }

    fn inject(&mut self, fault: Fault) {
        match fault {
            Fault::Kill => self.sandbox.crash_and_restart(),
            Fault::ActorPanic => {
                let actor = self.random.pick(&ACTORS);
                // The watcher's block may not exist just now.
                let _ = self.sandbox.try_call("fault.panic", json!({"actor": actor}));
            }
            Fault::BadCli => {
                let script = *self.random.pick(&[STUBBORN_CLI, "exit 1", "yes", HEALTHY_CLI]);
                self.sandbox.script("script", script);
                signal(self.sandbox.pid(), Signal::HUP);
            }
            Fault::FullDisk => self.limit_file_size(Some(0)),
            Fault::LostFileEvents => {
                self.sandbox.call("fault.set", json!({"lose_events": true}));
            }
            Fault::NoWatches => {
                self.sandbox.call("fault.set", json!({"no_watches": true}));
            }
            Fault::ClockJump => {
                let seconds = *self.random.pick(&[-90_000, -600, 600, 90_000]);
                self.sandbox.call("fault.set", json!({"clock_ahead": seconds}));
            }
            Fault::FloodOfConnections => {
                let socket = self.sandbox.socket();
                self.connections =
                    (0..300).map(|_| UnixStream::connect(&socket).unwrap()).collect();
                let subscribe = json!({"id": 1, "method": "events.subscribe"});
                writeln!(&self.connections[0], "{subscribe}").unwrap();
            }
            Fault::MoveTranscript => self.move_transcript(),
            // What a transcript no longer has cannot be recorded, so these two wait until it has been.
            Fault::TruncateTranscript => {
                self.settle();
                truncate_after_a_turn(self.random.pick(&self.sessions));
            }
            Fault::DeleteTranscript => {
                self.settle();
                let _ = fs::remove_file(&self.random.pick(&self.sessions).path);
            }
        }
    }

    fn move_transcript(&mut self) {
        let chosen = self.random.below(self.sessions.len() as u64) as usize;
        let session = &mut self.sessions[chosen];
        let folder = self.sandbox.path(&format!(".claude/projects/p{}", self.turns % 8));
        let moved = folder.join(format!("{}.jsonl", session.id));
        fs::create_dir_all(folder).unwrap();
        let _ = fs::rename(&session.path, &moved);
        session.path = moved;
    }

    /// Ends every fault, and waits until the sidecar has nothing left to do.
    fn recover(&mut self) -> Usage {
        self.connections.clear();
        self.sandbox.script("script", HEALTHY_CLI);
        self.sandbox.call("fault.set", no_faults());
        self.settle();
        wait_until("status to be true again", || {
            signal(self.sandbox.pid(), Signal::HUP);
            self.settle();
            self.is_at_rest()
        });
        usage_of(self.sandbox.pid())
    }

    fn is_at_rest(&self) -> bool {
        let status = self.sandbox.status();
        let problems = status["problems"].as_array().unwrap();
        problems.iter().all(|problem| problem["message"].as_str().unwrap().contains("panicked"))
            && status["summaries_waiting"] == 0
            && status["queue"] == json!({"running": 0, "waiting": 0})
            && status["blocks"] == self.sandbox.blocks().len()
    }

    fn assert_each_turn_is_recorded_once(&self) {
        let mut numbers: Vec<usize> = Vec::new();
        for turn in self.sandbox.turns() {
            assert!(turn.contains("> Done."), "{turn}");
            let (_, from_number) = turn.split_once("> Request number ").unwrap();
            let (number, _) = from_number.split_once('.').unwrap();
            numbers.push(number.parse().unwrap());
        }
        numbers.sort_unstable();
        assert_eq!(numbers, (0..self.turns).collect::<Vec<_>>());
    }

    fn wait_for_every_call_to_end(&self) {
        let mut pids: Vec<u32> = self.sandbox.calls().iter().map(|call| call.pid).collect();
        for pid in read(self.sandbox.path("fake/children")).lines() {
            pids.push(pid.parse().unwrap());
        }
        let home = self.sandbox.home.to_str().unwrap();
        let is_ours =
            |pid: &u32| is_running(*pid) && read(format!("/proc/{pid}/environ")).contains(home);
        wait_until("no process to be left", || !pids.iter().any(is_ours));
    }
}

/// Keeps the whole turns in the first half of the transcript.
fn truncate_after_a_turn(session: &Session) {
    let content = read(&session.path);
    let mut length = 0;
    if let Some(marker_offset) = content[..content.len() / 2].rfind("turn_duration") {
        length = marker_offset + content[marker_offset..].find('\n').unwrap() + 1;
    }
    write(&session.path, &content[..length]);
}

fn usage_of(pid: u32) -> Usage {
    let status = read(format!("/proc/{pid}/status"));
    let anonymous = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    Usage {
        descriptors: fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        anonymous_kib: anonymous.trim().trim_end_matches(" kB").parse().unwrap(),
    }
}

#[test]
fn nothing_is_lost_doubled_or_leaked() {
    let sandbox = Sandbox::started(SETTINGS);
    let sessions = (0..4).map(|number| sandbox.session(&format!("s{number}"))).collect();
    let rounds = setting("PANEWISE_SOAK_ROUNDS", 44) as usize;
    let random = Seeded(setting("PANEWISE_SOAK_SEED", 8));
    let mut soak = Soak { sandbox, random, sessions, turns: 0, connections: Vec::new() };
    let mut every_fault = SURVIVABLE_FAULTS.to_vec();
    every_fault.push(Fault::Kill);
    soak.run(&every_fault, rounds / 2);
    soak.recover();

    // From here one process lives on. It meets each fault once, so that what it gains later is a leak.
    soak.run(&SURVIVABLE_FAULTS, SURVIVABLE_FAULTS.len());
    let warm = soak.recover();
    let mut anonymous_kib = vec![warm.anonymous_kib];
    for _ in 0..MEASURED_STAGES {
        soak.run(&SURVIVABLE_FAULTS, rounds / MEASURED_STAGES);
        anonymous_kib.push(soak.recover().anonymous_kib);
    }

    soak.assert_each_turn_is_recorded_once();
    soak.wait_for_every_call_to_end();
    wait_until("no descriptor to be gained", || soak.recover().descriptors <= warm.descriptors);
    eprintln!("anonymous KiB, when warm and after each stage: {anonymous_kib:?}");
    assert!(anonymous_kib.windows(2).any(|stage| stage[1] <= stage[0] + MAX_STEADY_GROWTH_KIB));
    assert!(anonymous_kib[MEASURED_STAGES] <= warm.anonymous_kib + MAX_TOTAL_GROWTH_KIB);
}

#[test]
fn an_exhausted_watch_limit_shows_in_status_and_heals() {
    let sandbox = Sandbox::started("sweep.interval = '1h'");
    // Two calls, since the second must leave the first fault on.
    sandbox.call("fault.set", json!({"no_watches": true}));
    sandbox.call("fault.set", json!({"lose_events": true}));
    sandbox.session("s").user("One");
    assert_eq!(sandbox.block("s")["last_prompt"], "One");
    assert_eq!(sandbox.status()["watching"], "polling");
    sandbox.session("s").user("Two");
    sandbox.wait_for_block(json!({"last_prompt": "Two"}));
    sandbox.call("fault.set", no_faults());
    wait_until("events again", || sandbox.status()["healthy"] == true);
}

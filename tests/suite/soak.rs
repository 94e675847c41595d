//! Every fault, mixed at random. `PANEWISE_SOAK_ROUNDS` makes it longer, and `PANEWISE_SOAK_SEED` different.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;

use crate::states::ACTORS;
use crate::support::{Sandbox, Seeded, Session, is_running, read, wait_until, write};

const SETTINGS: &str = "sweep.interval = '200ms'\ntasks = {scribe = 'always', suggestion = 'always'}\n\
    model = {daily_calls = 999999, daily_tokens = 999999999, daily_usd = 999.0, background_timeout = '300ms', scribe_timeout = '300ms'}";
const HEALTHY_CLI: &str = r"[ $PANEWISE_TASK = scribe ] && answer '# Title\nTopics: a\n## Outcome\nDone.' || answer 'ANSWER: Run the tests'";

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

impl Soak {
    fn work(&mut self) {
        for _ in 0..3 {
            let session = &self.sessions[self.random.below(4) as usize];
            session
                .user(format!("Request number {}.", self.turns))
                .tool("Bash", json!({"command": "make"}))
                .finish("Done.");
            self.turns += 1;
        }
    }

    fn limit_file_size(&self, current: Option<u64>) {
        prlimit(
            Pid::from_raw(self.sandbox.pid().cast_signed()),
            Resource::Fsize,
            Rlimit { current, maximum: None },
        )
        .unwrap();
    }

    /// A request may be lost to a panic, so it is asked until it is answered.
    fn settle(&self) {
        self.limit_file_size(None);
        wait_until("a sync", || self.sandbox.try_call("sync", json!({})).is_ok());
    }

    fn fault(&mut self, kind: u64) {
        let (sandbox, chosen) = (&mut self.sandbox, self.random.below(4) as usize);
        match kind {
            0 => sandbox.crash_and_restart(),
            1 => {
                drop(sandbox.try_call(
                    "fault.panic",
                    json!({"actor": ACTORS[self.random.below(10) as usize]}),
                ))
            }
            2 => {
                sandbox.script(
                    "script",
                    [
                        "trap '' TERM; sleep 600 & echo $! >>$here/children; wait",
                        "exit 1",
                        "yes",
                        HEALTHY_CLI,
                    ][chosen],
                );
                crate::support::signal(sandbox.pid(), rustix::process::Signal::HUP);
            }
            3 => self.limit_file_size(Some(0)),
            4 => drop(sandbox.call("fault.set", json!({"lose_events": true}))),
            5 => drop(sandbox.call("fault.set", json!({"no_watches": true}))),
            6 => {
                drop(sandbox.call(
                    "fault.set",
                    json!({"clock_ahead": ([-90_000, -600, 600, 90_000][chosen])}),
                ))
            }
            7 => {
                self.connections =
                    (0..300).map(|_| UnixStream::connect(sandbox.socket()).unwrap()).collect();
                writeln!(&self.connections[0], r#"{{"id":1,"method":"events.subscribe"}}"#)
                    .unwrap();
            }
            8 => {
                let session = &mut self.sessions[chosen];
                let moved = sandbox.path(&format!(
                    ".claude/projects/p{}/{}.jsonl",
                    self.turns % 8,
                    session.id
                ));
                fs::create_dir_all(moved.parent().unwrap()).unwrap();
                let _ = fs::rename(&session.path, &moved);
                session.path = moved;
            }
            // What a transcript no longer has cannot be recorded, so these two wait until it has been.
            9 => {
                self.settle();
                let content = read(&self.sessions[chosen].path);
                write(
                    &self.sessions[chosen].path,
                    &content[..content[..content.len() / 2]
                        .rfind("turn_duration")
                        .and_then(|at| content[at..].find('\n').map(|end| at + end + 1))
                        .unwrap_or(0)],
                );
            }
            _ => {
                self.settle();
                let _ = fs::remove_file(&self.sessions[chosen].path);
            }
        }
    }

    /// Ends every fault, and returns the descriptors and the KiB of heap that the sidecar then holds.
    fn recover(&mut self) -> (usize, u64) {
        self.connections.clear();
        self.sandbox.script("script", HEALTHY_CLI);
        self.sandbox.call(
            "fault.set",
            json!({"lose_events": false, "no_watches": false, "clock_ahead": 0}),
        );
        self.settle();
        wait_until("status to be true again", || {
            crate::support::signal(self.sandbox.pid(), rustix::process::Signal::HUP);
            self.settle();
            let status = self.sandbox.status();
            let only_past_panics = status["problems"]
                .as_array()
                .unwrap()
                .iter()
                .all(|problem| problem["message"].as_str().unwrap().contains("panicked"));
            only_past_panics
                && status["summaries_waiting"] == 0
                && status["queue"] == json!({"running": 0, "waiting": 0})
                && status["blocks"] == self.sandbox.blocks().len()
        });
        let heap = read(format!("/proc/{}/status", self.sandbox.pid())).lines().find_map(|line| {
            line.strip_prefix("RssAnon:")?.trim().trim_end_matches(" kB").parse().ok()
        });
        (fs::read_dir(format!("/proc/{}/fd", self.sandbox.pid())).unwrap().count(), heap.unwrap())
    }
}

#[test]
fn nothing_is_lost_doubled_or_leaked() {
    let sandbox = Sandbox::started(SETTINGS);
    let sessions = (0..4).map(|n| sandbox.session(&format!("s{n}"))).collect();
    let (rounds, random) =
        (setting("PANEWISE_SOAK_ROUNDS", 44), Seeded(setting("PANEWISE_SOAK_SEED", 8)));
    let mut soak = Soak { sandbox, random, sessions, turns: 0, connections: Vec::new() };
    // Kills come only in the first half, so that the second shows what one process gains.
    let held = [0, 1].map(|first_fault| {
        for round in 0..rounds / 2 {
            soak.work();
            let kind = if round < 11 { 10 - round } else { soak.random.below(11) };
            soak.fault(kind.max(first_fault));
        }
        soak.work();
        soak.recover()
    });
    let turns = soak.sandbox.turns();
    let mut numbers: Vec<usize> = turns
        .iter()
        .map(|turn| {
            turn.split("> Request number ")
                .nth(1)
                .unwrap()
                .split('.')
                .next()
                .unwrap()
                .parse()
                .unwrap()
        })
        .collect();
    numbers.sort_unstable();
    assert_eq!(numbers, (0..soak.turns).collect::<Vec<_>>());
    assert!(turns.iter().all(|turn| turn.contains("> Done.")));
    let children = read(soak.sandbox.path("fake/children"));
    let pids: Vec<u32> = soak
        .sandbox
        .calls()
        .iter()
        .map(|call| call.pid)
        .chain(children.lines().map(|pid| pid.parse().unwrap()))
        .collect();
    let is_ours = |pid: &u32| {
        is_running(*pid)
            && read(format!("/proc/{pid}/environ")).contains(soak.sandbox.home.to_str().unwrap())
    };
    wait_until("no process to be left", || !pids.iter().any(is_ours));
    wait_until("no descriptor to be gained", || soak.recover().0 <= held[0].0);
    assert!(held[1].1 < held[0].1 + 8192, "{held:?}");
}

#[test]
fn an_exhausted_watch_limit_shows_in_status_and_heals() {
    let sandbox = Sandbox::started("sweep.interval = '1h'");
    sandbox.call("fault.set", json!({"no_watches": true, "lose_events": true}));
    sandbox.session("s").user("One");
    assert_eq!(
        (sandbox.block("s")["last_prompt"].as_str(), sandbox.status()["watching"].as_str()),
        (Some("One"), Some("polling"))
    );
    sandbox.session("s").user("Two");
    sandbox.wait_for_block(json!({"last_prompt": "Two"}));
    sandbox.call("fault.set", json!({"lose_events": false, "no_watches": false, "clock_ahead": 0}));
    wait_until("events again", || sandbox.status()["healthy"] == true);
}

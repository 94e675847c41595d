//! The running sidecar: memory, idle CPU, latency and model calls.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant, SystemTime};

use panewise::Client;
use panewise::protocol::Event;
use serde_json::json;

use crate::data::{bulky_turns, words, write_turns};
use crate::measure::{cpu_seconds, mebibytes, percentile, report};
use crate::support::{Running, Sandbox, Seeded, Session, wait_until};

pub const NO_MODEL: &str = "model.enabled = false\ntmux.enabled = true";

/// Sessions of `turns` turns each, all running in one stand-in process.
pub fn live_sessions(
    sandbox: &Sandbox,
    agent: &Running,
    count: usize,
    turns: usize,
) -> Vec<Session> {
    let session = |number: usize| {
        let session = Session::new(
            &format!("s{number}"),
            &sandbox.path(&format!(".claude/projects/p{}/s{number}.jsonl", number % 20)),
            &sandbox.path(&format!("p{}", number % 20)),
        );
        write_turns(&session, &mut Seeded(number as u64), turns, 1);
        let entry = json!({"pid": agent.pid(), "sessionId": session.id, "cwd": session.envelope["cwd"], "status": "busy"});
        crate::support::write(
            &sandbox.path(&format!(".claude/sessions/{}.json", number + 1)),
            entry.to_string(),
        );
        session
    };
    (0..count).map(session).collect()
}

pub fn memory() {
    for (count, limit, own_limit) in [(20, 18.0, 5.0), (100, 100.0, 100.0), (1000, 100.0, 100.0)] {
        let mut sandbox = Sandbox::new(NO_MODEL);
        let agent = Running::sleeper();
        let sessions = live_sessions(&sandbox, &agent, count, 20);
        sandbox.start();
        for session in &sessions {
            write_turns(session, &mut Seeded(0), 1, 1);
        }
        sandbox.sync();
        assert_eq!((sandbox.blocks().len(), sandbox.turn_files().len()), (count, count));
        // This is after its first sweep, and between two.
        sleep(Duration::from_secs(30));
        let [resident, heap] =
            ["VmRSS", "RssAnon"].map(|field| mebibytes(sandbox.pid(), field).unwrap());
        report(
            &format!("Memory, {count} live blocks"),
            resident,
            "MiB",
            Some(resident <= limit && heap <= own_limit),
            &format!("{heap:.1} of it not the program's file"),
        );
    }
}

pub fn idle() {
    let mut sandbox = Sandbox::new(NO_MODEL);
    let agent = Running::sleeper();
    // It is long enough to take in a scan of every folder.
    let span = Duration::from_secs(300);
    for number in 0..5000 {
        let session = Session::new(
            &format!("old{number}"),
            &sandbox.path(&format!(".claude/projects/old{}/old{number}.jsonl", number % 200)),
            &sandbox.path("app"),
        );
        let file = std::fs::File::open(&session.turn("Long ago", "Done.").path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(30 * 86_400)).unwrap();
    }
    live_sessions(&sandbox, &agent, 20, 5);
    sandbox.start();
    sandbox.sync();
    let before = cpu_seconds(sandbox.pid());
    sleep(span);
    let share = (cpu_seconds(sandbox.pid()) - before) / span.as_secs_f64() * 100.0;
    report("Idle CPU, 5,000 old sessions and 20 live", share, "%", Some(share <= 0.05), "");
}

pub fn latency() {
    for (is_flooded, limit) in [(false, 25.0), (true, 100.0)] {
        let mut sandbox = Sandbox::new(NO_MODEL);
        let agent = Running::sleeper();
        let is_done = AtomicBool::new(!is_flooded);
        let mut sessions = live_sessions(&sandbox, &agent, 101, 2);
        let flooded = sessions.pop().unwrap();
        sandbox.start();
        sandbox.sync();
        let events = Client::connect_to(sandbox.socket()).unwrap().subscribe().unwrap();
        let listener = thread::spawn(move || {
            let mut seen = HashMap::new();
            for event in events.map_while(Result::ok) {
                if let Event::BlockUpdated { block, .. } = event {
                    seen.entry(block.last_prompt.unwrap_or_default()).or_insert_with(Instant::now);
                }
            }
            seen
        });
        let mut sent = Vec::new();
        thread::scope(|scope| {
            scope.spawn(|| {
                let mut next = bulky_turns(&flooded);
                let mut written = 0;
                while is_flooded && written < 1_000_000_000 {
                    let turn = next();
                    written += turn.len();
                    flooded.raw(turn);
                }
                flooded.turn("The flood is over", "Done.");
                sandbox.wait_for_block(json!({"last_prompt": "The flood is over"}));
                is_done.store(true, Ordering::Relaxed);
            });
            // Each block finishes a turn every second, which is recorded too.
            while sent.len() < 1000 || !is_done.load(Ordering::Relaxed) {
                let session = &sessions[sent.len() % sessions.len()];
                let prompt = format!("Prompt {}", sent.len());
                sent.push((prompt.clone(), Instant::now()));
                session.turn(&prompt, "Done.");
                sleep(Duration::from_millis(10));
            }
        });
        sandbox.sync();
        drop(sandbox);
        let seen = listener.join().unwrap();
        let delays: Vec<f64> = sent
            .iter()
            .map(|(prompt, at)| {
                seen.get(prompt).map_or(f64::INFINITY, |seen| (*seen - *at).as_secs_f64() * 1000.0)
            })
            .collect();
        let median = percentile(delays.clone(), 0.5);
        let slow = percentile(delays, 0.99);
        report(
            &format!(
                "Append to event, p99, 100 blocks{}",
                if is_flooded { ", one fed 1 GB" } else { "" }
            ),
            slow,
            "ms",
            Some(slow <= limit),
            &format!("median {median:.2}"),
        );
    }
}

pub fn calls() {
    // Of ten turns: six work with tools, two ask and get a short or a long answer, one says "commit", one "thanks".
    for (day, kinds, target) in
        [("mixed", [0, 0, 1, 0, 3, 0, 2, 0, 0, 4], 0.75), ("all work", [0; 10], 1.1)]
    {
        let sandbox = Sandbox::started("tasks.scribe = 'always'");
        let mut random = Seeded(3);
        sandbox.script("script.scribe", r"answer '# Title\nTopics: a\n## Outcome\nDone.'");
        let is_quiet = || {
            sandbox.status()["queue"] == json!({"running": 0, "waiting": 0})
                && sandbox.status()["summaries_waiting"] == 0
        };
        for number in 0..30 {
            for pane in 0..10 {
                let session = sandbox.session(&format!("s{pane}"));
                let kind = kinds[number % 10];
                session.user(
                    [
                        words(&mut random, 15),
                        words(&mut random, 8),
                        words(&mut random, 8),
                        "commit".into(),
                        "thanks".into(),
                    ][kind]
                        .as_str(),
                );
                session.record(json!({"type": "ai-title", "aiTitle": "The provider's title"}));
                if kind == 0 || kind == 3 {
                    session.tool("Bash", json!({"command": "make"}));
                }
                session.finish(&words(&mut random, [80, 20, 200, 10, 3][kind]));
            }
            sandbox.sync();
            wait_until("the calls", is_quiet);
        }
        let made = sandbox.calls().len();
        sleep(Duration::from_secs(if day == "mixed" { 22 } else { 0 }));
        let each = made as f64 / 300.0;
        let idle = sandbox.calls().len() - made;
        report(
            &format!("Model calls for each turn, {day}"),
            each,
            "",
            Some(each <= target && idle == 0),
            &format!("{idle} while idle"),
        );
    }
}

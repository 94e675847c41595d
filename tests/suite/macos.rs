//! What macOS's limits would break. `PANEWISE_TEST_MACOS=1` imposes them on every other test too.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::assert_has;
use crate::providers::place;
use crate::support::{Running, Sandbox, read, signal, succeeded, wait_until, write};

/// As in `macos.c`.
const BOOTED_AT: i64 = 1_780_000_000;

/// No sweep makes up for what is missed.
fn mac() -> Sandbox {
    let mut sandbox = Sandbox::new("sweep.interval = '1h'");
    sandbox.impose_macos();
    sandbox
}

/// Returns when the sidecar has nothing left over from its start.
fn start(sandbox: &mut Sandbox) {
    sandbox.start();
    sandbox.sync();
}

/// A rollout that a process named like Codex keeps open.
struct HeldRollout {
    file: File,
    holder: Running,
}

impl HeldRollout {
    fn open(sandbox: &Sandbox, path: &Path) -> Self {
        let file = File::options().create(true).append(true).open(path).unwrap();
        let mut command = sandbox.program("sleep");
        command.arg0("codex").arg("600").stdout(file.try_clone().unwrap());
        Self { file, holder: Running(command.spawn().unwrap()) }
    }

    fn append(&mut self, kind: &str, payload: Value) {
        let record = json!({"timestamp": jiff::Timestamp::now(), "type": kind, "payload": payload});
        self.file.write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    fn prompt(&mut self, text: &str) {
        self.append("event_msg", json!({"type": "task_started"}));
        self.append("event_msg", json!({"type": "user_message", "message": text}));
    }
}

#[test]
fn the_limits_are_in_force() {
    const SCRIPT: &str = r#"
import ctypes, os, socket
near, far = socket.socketpair()
near.setblocking(False)
print("buffered", near.send(bytes(100_000)) <= 8192)
far.close()
try: near.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
except OSError: print("no peer")
try: os.listdir("/proc")
except OSError: print("no proc")
libc = ctypes.CDLL(None)
events = libc.inotify_init1(os.O_NONBLOCK)
with open("file", "wb", buffering=0) as file:
    libc.inotify_add_watch(events, b".", 2)
    file.write(b"text")
    try: os.read(events, 4096)
    except BlockingIOError: print("no event")
print("event", os.read(events, 4096)[4])
"#;
    let sandbox = mac();
    let output = sandbox.program("python3").arg0("panewise").args(["-c", SCRIPT]).output();
    assert_eq!(succeeded(output.unwrap()), "buffered True\nno peer\nno proc\nno event\nevent 2\n");
}

#[test]
fn a_hundred_hooks_arrive_though_each_has_closed_before_it_is_accepted() {
    let mut sandbox = mac();
    start(&mut sandbox);
    signal(sandbox.pid(), Signal::STOP);
    for number in 0..100 {
        let session = sandbox.session(&format!("s{number}"));
        sandbox.hook(&["event"], &session, json!({"hook_event_name": "UserPromptSubmit"}));
    }
    signal(sandbox.pid(), Signal::CONT);
    wait_until("every hook", || sandbox.blocks().len() == 100);
}

#[test]
fn the_longest_hook_arrives_and_does_not_wait_for_a_stuck_sidecar() {
    let mut sandbox = mac();
    let session = sandbox.session("s");
    session.user("Clean up");
    start(&mut sandbox);
    signal(sandbox.pid(), Signal::STOP);
    // Each of these takes four bytes.
    let input = json!({"command": format!("make clean {}", "\u{1F600}".repeat(20_000))});
    let request =
        json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": input});
    sandbox.hook(&["event"], &session, request);
    signal(sandbox.pid(), Signal::CONT);
    let log = sandbox.log();
    assert!(!log.contains("does not read") && !log.contains("gave up"), "{log}");
    let block = sandbox.wait_for_block(json!({"id": "s", "waiting_for": "permission"}));
    assert_has!(block["asking"], "Bash make clean");
}

#[test]
fn a_rollout_is_followed_while_it_stays_open() {
    let mut sandbox = mac();
    let mut rollout = HeldRollout::open(&sandbox, &place(&sandbox, "codex/tui-interrupted", "c"));
    start(&mut sandbox);
    for prompt in ["First", "Second", "Third"] {
        rollout.prompt(prompt);
        sandbox.wait_for_block(json!({"last_prompt": prompt, "pid": rollout.holder.pid()}));
    }
    let events = sandbox.subscribe();
    drop(rollout);
    events.first("block.ended");
}

#[test]
fn a_new_rollout_and_a_resumed_one_get_their_blocks_with_no_hook() {
    let mut sandbox = mac();
    let old = place(&sandbox, "codex/tui-interrupted", "old");
    File::open(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    start(&mut sandbox);
    assert_eq!(sandbox.blocks().len(), 0);

    let mut new =
        HeldRollout::open(&sandbox, &old.with_file_name("rollout-2026-12-25T09-00-00-new.jsonl"));
    sandbox.sync();
    new.append("session_meta", json!({"id": "new", "cwd": sandbox.path("app")}));
    new.prompt("Begin");
    sandbox.wait_for_block(json!({"id": "new", "last_prompt": "Begin", "pid": new.holder.pid()}));

    let mut resumed = HeldRollout::open(&sandbox, &old);
    resumed.prompt("Go on");
    write(&sandbox.path(".codex/history.jsonl"), "{}\n");
    sandbox.wait_for_block(json!({"last_prompt": "Go on", "pid": resumed.holder.pid()}));
}

#[test]
fn a_reused_pid_or_a_containers_is_not_taken_for_the_agent() {
    let sandbox = mac();
    let agent = Running::sleeper();
    let stat = read(format!("/proc/{}/stat", agent.pid()));
    let ticks: i64 = stat.split(' ').nth(21).unwrap().parse().unwrap();
    let as_ps_prints = |seconds| {
        let time = jiff::Timestamp::from_second(BOOTED_AT + seconds).unwrap();
        time.strftime("%a %b %e %H:%M:%S %Y").to_string()
    };
    sandbox.session("s").turn("Fix it", "Done.");
    for (started, domain, state, pid) in [
        (as_ps_prints(ticks / 100), "darwin", "idle", json!(agent.pid())),
        (as_ps_prints(ticks / 100 - 1), "darwin", "ended", Value::Null),
        ("in a form to come".to_owned(), "darwin", "idle", json!(agent.pid())),
        (ticks.to_string(), "linux:pid:[1]", "idle", Value::Null),
    ] {
        let entry =
            json!({"sessionId": "s", "status": "idle", "procStart": started, "pidDomain": domain});
        write(&sandbox.path(&format!(".claude/sessions/{}.json", agent.pid())), entry.to_string());
        let block = sandbox.json(&["show", "s"]);
        assert_eq!((&block["state"], &block["pid"]), (&json!(state), &pid), "{entry}");
    }
}

#[test]
fn the_advice_on_watches_is_for_this_system() {
    let mut sandbox = mac();
    sandbox.set_env("PANEWISE_POLL", "1");
    start(&mut sandbox);
    let doctor = String::from_utf8(sandbox.command(&["doctor"]).output().unwrap().stdout).unwrap();
    for said in [sandbox.status().to_string(), doctor] {
        assert_has!(said, "ulimit -n");
        assert!(!said.contains("inotify"), "{said}");
    }
}

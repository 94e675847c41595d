//! The vectors follow the files, and only short-lived processes hold the model.

use std::process::Stdio;

use serde_json::json;

use super::{ANSWER, QUESTION, diagnosis, three_turns};
use crate::assert_has;
use crate::support::{Running, Sandbox, read, succeeded, wait_for, wait_until, write};

/// Every file's vectors, oldest row first.
fn vectors(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let store = rusqlite::Connection::open(sandbox.path("pw/vectors.db")).unwrap();
    let mut statement = store.prepare("SELECT vectors FROM files ORDER BY rowid").unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn is_stored(sandbox: &Sandbox, vector: &[u8]) -> bool {
    let bytes = std::fs::read(sandbox.path("pw/vectors.db")).unwrap();
    memchr::memmem::find(&bytes, &vector[..64]).is_some()
}

#[test]
#[ignore = "needs the model"]
fn with_no_sidecar_imports_notes_and_edits_by_hand_get_vectors() {
    let sandbox = Sandbox::new("");
    sandbox.embed();
    sandbox.session("s").turn("Add a dark theme", "Done.");
    sandbox.run(&["memory", "import"]);
    sandbox.note(&["--global", "style"], "Indent with tabs.");
    assert_eq!(vectors(&sandbox).len(), 2);
    let note = sandbox.path("pw/memory/global/style.md");
    write(&note, "Never bill a buyer's card again for one order.");
    wait_until("the edit to be found", || sandbox.recall(&[QUESTION]) == ["style"]);
}

#[test]
#[ignore = "needs the model"]
fn forgetting_scrubbing_and_a_new_pattern_leave_no_trace_of_a_vector() {
    let sandbox = Sandbox::new("");
    sandbox.embed();
    for name in ["forgotten", "scrubbed", "matched", "kept"] {
        sandbox.note(&[name], &format!("The word is {name}-zanzibar."));
    }
    let before = vectors(&sandbox);
    let stored = || Vec::from_iter(before.iter().map(|vector| is_stored(&sandbox, vector)));
    assert_eq!(stored(), [true; 4]);
    sandbox.run(&["memory", "forget", "forgotten"]);
    assert_eq!(stored(), [false, true, true, true]);
    assert!(!read(sandbox.path("pw/vectors.db")).contains("forgotten"));
    succeeded(sandbox.feed(&["memory", "scrub"], "scrubbed-zanzibar"));
    assert_eq!(stored(), [false, false, true, true]);
    sandbox.configure("privacy.redact = ['matched-\\w+']");
    sandbox.run(&["memory", "embed"]);
    assert_eq!(stored(), [false, false, false, true]);
    assert_eq!(vectors(&sandbox).len(), 3);
}

#[test]
#[ignore = "needs the model"]
fn the_sidecar_has_new_turns_embedded_and_never_holds_the_model() {
    let mut sandbox = three_turns();
    sandbox.embed();
    sandbox.start();
    sandbox.sync();
    let status = format!("/proc/{}/status", sandbox.pid());
    let peak_kib = || -> u64 {
        let status = read(&status);
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    sandbox.hosted("new");
    sandbox.wait_for_turns(4);
    let before = peak_kib();
    wait_until("its vector", || vectors(&sandbox).len() == 4);
    let hits =
        sandbox.call("memory.search", json!({"query": QUESTION, "cwd": sandbox.path("app")}));
    assert_has!(hits, ANSWER);
    assert!(peak_kib() - before < 15_000, "{before} KiB grew to {}", peak_kib());

    write(&sandbox.path("pw/embedding-model/model.onnx"), "damaged");
    sandbox.note(&["style"], "Indent with tabs.");
    wait_until("a problem", || sandbox.status().to_string().contains("model.onnx is not as"));
    assert_has!(diagnosis(&sandbox), "is damaged");
}

#[test]
#[ignore = "needs the model"]
fn a_worker_has_a_low_priority_and_ends_with_its_parent() {
    let sandbox = Sandbox::new("");
    sandbox.embed();
    let long: String = (0..9000).map(|number| format!("Line {number}. ")).collect();
    for number in 0..200 {
        write(&sandbox.path(&format!("pw/memory/global/{number}.md")), &long);
    }
    sandbox.run(&["memory", "reindex"]);
    let mut command = sandbox.command(&["memory", "embed-worker", "backlog"]);
    let mut worker = Running(command.stdin(Stdio::piped()).spawn().unwrap());
    let pid = rustix::process::Pid::from_child(&worker.0);
    let priority = |pid| rustix::process::getpriority_process(pid).unwrap();
    wait_until("a lower priority", || priority(Some(pid)) >= (priority(None) + 10).min(19));
    drop(worker.0.stdin.take());
    let status = wait_for("its end", || worker.0.try_wait().unwrap());
    assert_eq!(status.code(), Some(1));
}

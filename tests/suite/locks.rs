//! States keep flowing while something is locked or read-only, and whoever waits says for what.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    BINARY, Running, Sandbox, read, signal, succeeded, wait_for, wait_until, write,
};

/// More than the sidecar has threads.
const MANY: usize = 60;
const NOBODY: u32 = 65_534;

fn lock_database(path: &Path) -> Connection {
    let connection = Connection::open(path).unwrap();
    connection.execute_batch("BEGIN EXCLUSIVE").unwrap();
    connection
}

fn wait_for_problem(sandbox: &Sandbox, text: &str) -> String {
    wait_for(&format!("a problem with {text}"), || {
        let problems = sandbox.status()["problems"].to_string();
        if problems.contains(text) { Some(problems) } else { None }
    })
}

fn wait_for_health(sandbox: &Sandbox) {
    wait_until("good health", || sandbox.status()["healthy"] == true);
}

fn can_name_holders() -> bool {
    Path::new("/proc/locks").exists() && !crate::support::macos::is_imposed_everywhere()
}

/// Opens a new session, and sees it through a turn without `sync`.
fn assert_states_flow(sandbox: &Sandbox, id: &str) {
    let session = sandbox.session(id);
    session.user("Mend the flaky checkout test");
    sandbox.wait_for_block(json!({"id": id, "state": "working"}));
    session.finish("It is mended.");
    sandbox.wait_for_block(json!({"id": id, "state": "idle"}));
    assert_eq!(sandbox.call("block.get", json!({"block": id}))["state"], "idle");
    assert!(sandbox.run(&["ls", "--json"]).contains(&format!("\"{id}\"")));
}

fn saved_row(sandbox: &Sandbox, id: &str) -> String {
    let connection = Connection::open(sandbox.path("pw/state.db")).unwrap();
    connection.query_row("SELECT saved FROM blocks WHERE id = ?1", [id], |row| row.get(0)).unwrap()
}

#[test]
fn a_stopped_command_is_named_by_those_who_wait_and_nothing_is_lost() {
    if !can_name_holders() {
        eprintln!("skipped: this system does not list who holds a lock");
        return;
    }
    let sandbox = Sandbox::started("");
    sandbox.session("old").turn("Rename the billing module", "It is renamed.");
    sandbox.wait_for_turns(1);
    sandbox.sync();
    let session = sandbox.session("older").with("timestamp", "2020-01-01T00:00:00Z");
    session.turn("Write the first migration", "It is written.");
    sandbox.sync();

    // The import takes the memory lock before it writes to the database, and so is caught holding it.
    let database = lock_database(&sandbox.path("pw/state.db"));
    let import = start(&sandbox, &["memory", "import"], "import.err");
    wait_until("the import to wait", || read(sandbox.path("import.err")).contains("state.db"));
    signal(import.pid(), Signal::STOP);
    wait_until("the stop", || read(format!("/proc/{}/stat", import.pid())).contains(") T "));
    database.close().unwrap();
    assert!(File::open(sandbox.path("pw/memory.lock")).unwrap().try_lock().is_err());

    assert_states_flow(&sandbox, "new");
    let holder = format!("pid {} (`panewise memory import`) holds; it is stopped", import.pid());
    assert!(wait_for_problem(&sandbox, "recording is held up").contains(&holder));
    let mut add = start(&sandbox, &["memory", "add", "tabs"], "add.err");
    wait_until("`memory add` to say why", || read(sandbox.path("add.err")).contains(&holder));
    sandbox.deliver(&sandbox.session("next"), "startup");

    signal(import.pid(), Signal::CONT);
    assert!(add.0.wait().unwrap().success());
    sandbox.wait_for_turns(3);
    wait_for_health(&sandbox);
}

fn start(sandbox: &Sandbox, arguments: &[&str], stderr: &str) -> Running {
    let stderr = File::create(sandbox.path(stderr)).unwrap();
    write(&sandbox.path("stdin"), "Use tabs in makefiles.");
    let stdin = File::open(sandbox.path("stdin")).unwrap();
    let mut command = sandbox.command(arguments);
    Running(command.stdin(stdin).stdout(Stdio::null()).stderr(stderr).spawn().unwrap())
}

#[test]
fn states_flow_while_searches_wait_for_the_index() {
    let sandbox = Sandbox::started("");
    sandbox.note(&["--global", "tabs"], "Use tabs in makefiles.");
    sandbox.sync();
    let index = lock_database(&sandbox.index_file());
    let searches: Vec<_> = (0..MANY)
        .map(|_| sandbox.begin("memory.search", json!({"agent": "app", "query": "tabs"})))
        .collect();
    wait_for_problem(&sandbox, "held up by");

    assert_states_flow(&sandbox, "new");
    assert!(searches.iter().all(|search| !search.is_finished()));
    index.close().unwrap();
    for search in searches {
        assert!(search.join().unwrap().to_string().contains("makefiles"));
    }
    sandbox.wait_for_turns(1);
    wait_for_health(&sandbox);
}

#[test]
fn states_flow_while_the_database_is_locked_and_changes_are_saved_afterwards() {
    let mut sandbox = Sandbox::started("");
    sandbox.hosted("pane");
    sandbox.sync();
    let database = lock_database(&sandbox.path("pw/state.db"));
    for number in 0..MANY {
        sandbox.hosted(&format!("pane-{number}"));
    }
    let renamed = sandbox.call("block.rename", json!({"block": "pane", "title": "Billing"}));
    assert_eq!(renamed["title"], "Billing");
    assert_states_flow(&sandbox, "new");
    let problems = wait_for_problem(&sandbox, "saving and recording are held up");
    assert!(!can_name_holders() || problems.contains(&format!("pid {} ", std::process::id())));

    let refusal = sandbox.try_call("sync", json!({})).unwrap_err().to_string();
    assert!(refusal.contains("gave up waiting for") && refusal.contains("state.db"), "{refusal}");

    database.close().unwrap();
    wait_for_health(&sandbox);
    sandbox.wait_for_turns(MANY + 2);
    sandbox.sync();
    sandbox.crash_and_restart();
    assert_eq!(sandbox.block("pane")["title"], "Billing");
    assert_eq!(sandbox.blocks().len(), MANY + 2);
}

#[test]
fn a_row_that_fails_to_load_is_not_saved_over_and_is_loaded_later() {
    let mut sandbox = Sandbox::started("");
    let session = sandbox.session("one");
    session.turn("Rename the billing module", "It is renamed.");
    sandbox.sync();
    sandbox.call("block.rename", json!({"block": "one", "title": "Mine"}));
    sandbox.stop(Signal::TERM);
    // A subagent's name that is not text fails the load, and leaves saving possible.
    let database = Connection::open(sandbox.path("pw/state.db")).unwrap();
    database.execute_batch("INSERT INTO facts VALUES ('name', 'one/helper', x'ff')").unwrap();

    sandbox.start();
    wait_for_problem(&sandbox, "block one cannot be loaded");
    session.user("Now rename its tests too");
    assert_eq!(sandbox.block("one")["state"], "working");
    assert!(saved_row(&sandbox, "one").contains("Mine"));

    database.execute_batch("DELETE FROM facts WHERE topic = 'name'").unwrap();
    sandbox.wait_for_block(json!({"id": "one", "title": "Mine", "state": "working"}));
    wait_for_health(&sandbox);
}

#[test]
fn a_pipe_in_place_of_a_transcript_holds_nothing_up() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("pane");
    session.user("Rename the billing module");
    sandbox.sync();
    fs::remove_file(&session.path).unwrap();
    succeeded(sandbox.program("mkfifo").arg(&session.path).output().unwrap());
    sandbox.sync();
    assert_states_flow(&sandbox, "new");
}

/// Modes mean nothing to root, so root runs the command as a user without rights.
fn run_unprivileged(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let mut command = sandbox.program(sandbox.path("panewise"));
    if rustix::process::getuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    succeeded(command.args(arguments).output().unwrap())
}

fn run_tool(program: &str, argument: &str, folder: &Path) {
    assert!(Command::new(program).args(["-R", argument]).arg(folder).status().unwrap().success());
}

#[test]
fn commands_that_read_work_in_a_read_only_home() {
    // A kill leaves the newest rows in the write-ahead log, and a stop may leave no log.
    for how in [Signal::KILL, Signal::TERM] {
        let mut sandbox = Sandbox::started("");
        let session = sandbox.session("one");
        session.turn("Rename the billing module", "It is renamed.");
        sandbox.sync();
        sandbox.call("block.rename", json!({"block": "one", "title": "Mine"}));
        sandbox.stop(how);
        if how == Signal::TERM {
            // The last connection to close removes the log.
            saved_row(&sandbox, "one");
            assert!(!sandbox.path("pw/state.db-wal").exists());
        }
        // The build's folder may be closed to other users.
        succeeded(sandbox.program("cp").args([BINARY, "../panewise"]).output().unwrap());
        if rustix::process::getuid().is_root() {
            run_tool("chown", &NOBODY.to_string(), &sandbox.home);
        }
        run_tool("chmod", "a-w", &sandbox.path("pw"));

        assert!(run_unprivileged(&sandbox, &["ls"]).contains("Mine"));
        assert!(run_unprivileged(&sandbox, &["show", "one"]).contains("Mine"));
        assert!(run_unprivileged(&sandbox, &["recall", "renamed"]).contains("billing"));
        assert!(run_unprivileged(&sandbox, &["history"]).contains("billing"));
        let transcript = session.path.to_str().unwrap();
        assert!(run_unprivileged(&sandbox, &["inspect", transcript]).contains("billing"));
        run_tool("chmod", "u+w", &sandbox.path("pw"));
    }
}

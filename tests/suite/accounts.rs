//! Which vendor and which account a call goes to, and what becomes of calls that wait.

use std::path::Path;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::{assistant, user};
use crate::support::{
    Sandbox, Session, in_repository, is_running, merged, read, signal, wait_until, write,
};

const SUMMARIES: &str = "tasks.scribe = 'always'";
const SUMMARY: &str = r"answer '# Rounding fixed\nTopics: cents\n### Outcome\nIt rounds.'";

fn outcome(sandbox: &Sandbox, method: &str, params: Value) -> Value {
    sandbox.call(method, params)["outcome"].take()
}

fn title(sandbox: &Sandbox) -> Value {
    outcome(sandbox, "task.title", json!({"block": "b"}))
}

fn wait_for_an_empty_queue(sandbox: &Sandbox) {
    wait_until("an empty queue", || sandbox.status()["summaries_waiting"] == 0);
}

fn prompt_line() -> String {
    format!("{}\n", user("Always round to even"))
}

/// What a CLI prints for one turn. `opening` has the fields by which its first record differs.
fn printed(opening: &Value) -> String {
    let init = json!({"type": "system", "subtype": "init", "session_id": "s", "cwd": "/app"});
    let reply = assistant(json!({"type": "text", "text": "It does."}), Value::Null);
    let result = json!({"type": "result", "session_id": "s"});
    format!("{}\n{reply}\n{result}\n", merged(&init, opening))
}

#[test]
fn a_stream_that_opens_with_the_hosts_record_goes_only_to_its_own_vendor() {
    let qwen = json!({"qwen_code_version": "1"});
    let plain = json!({});
    for (format, opening, provider, at_first, at_last) in [
        (json!("qwen-stream"), &qwen, "qwen", "gated", "gated"),
        (json!("qwen-stream"), &plain, "qwen", "gated", "gated"),
        (Value::Null, &qwen, "qwen", "gated", "gated"),
        (Value::Null, &plain, "claude", "gated", "accepted"),
        (json!("claude-stream"), &qwen, "qwen", "accepted", "gated"),
    ] {
        let sandbox = Sandbox::started(SUMMARIES);
        sandbox.script("script.scribe", SUMMARY);
        let stream = Session::new("s", &sandbox.path("host/out"), &sandbox.path("app"));
        stream.raw(prompt_line());
        sandbox
            .call("block.open", json!({"block": "b", "transcript": stream.path, "format": format}));
        assert_eq!(title(&sandbox), at_first, "{format} {opening}");
        stream.raw(printed(opening));
        assert_eq!(sandbox.block("b")["provider"], provider);
        assert_eq!(title(&sandbox), at_last, "{format} {opening}");
        sandbox.run(&["memory", "import"]);
        assert_has!(sandbox.wait_for_turns(1)[0], format!("provider: {provider}"));
        wait_for_an_empty_queue(&sandbox);
        assert_eq!(sandbox.calls_for("scribe").is_empty(), provider == "qwen");
    }
}

#[test]
fn an_agentmux_pane_of_an_unknown_provider_makes_no_call() {
    let mut sandbox = Sandbox::new(SUMMARIES);
    let database = |path: &str, schema: &str| {
        write(&sandbox.path(path), "");
        let connection = Connection::open(sandbox.path(path)).unwrap();
        connection.execute_batch(schema).unwrap();
        connection
    };
    let output = prompt_line() + &printed(&json!({}));
    let size = output.len();
    let now = jiff::Timestamp::now().as_millisecond() + 3_600_000;
    database(
        ".agentmux/shared/agents/transcripts/filestore.db",
        &format!(
            "PRAGMA user_version = 1;
            CREATE TABLE db_wave_file (zoneid, name, size, createdts, modts, opts, meta);
            CREATE TABLE db_file_data (zoneid, name, partidx, data);
            INSERT INTO db_wave_file VALUES ('agent:ada:current', 'output', {size}, 0, {now}, '{{}}', '{{}}');
            INSERT INTO db_file_data VALUES ('agent:ada:current', 'output', 0, CAST('{output}' AS BLOB));"
        ),
    );
    let pane = json!({"meta": {"agentId": "ada", "agentProvider": "kimi", "cmd": "claude"}});
    database(
        ".agentmux/channels/stable/versions/1.0/data/db/objects.db",
        &format!(
            "CREATE TABLE db_block (oid, version, data); INSERT INTO db_block VALUES ('b', 1, '{pane}')"
        ),
    );
    assert_has!(sandbox.run(&["memory", "import", "--summarize"]), "Queued 0");
    std::fs::remove_dir_all(sandbox.path("pw/memory")).unwrap();
    for file in ["pw/state.db", "pw/state.db-wal", "pw/state.db-shm"] {
        let _ = std::fs::remove_file(sandbox.path(file));
    }
    sandbox.start();
    assert_eq!(sandbox.block("b")["last_prompt"], "Always round to even");
    assert_has!(sandbox.wait_for_turns(1)[0], "provider: kimi");
    assert_eq!(title(&sandbox), "gated");
    wait_for_an_empty_queue(&sandbox);
    assert!(sandbox.calls().is_empty());
}

fn open_as(sandbox: &Sandbox, account: &str) -> Session {
    let path = sandbox.path(&format!("host/{account}.jsonl"));
    let block =
        json!({"block": "b", "agent": "ledger", "transcript": path, "env": {"ACCOUNT": account}});
    let session = Session::new(account, &path, &sandbox.path("app"));
    sandbox.call("block.open", block);
    session
}

/// One summary is being made, and holds back that of "the cents", which the account `first-key` is to pay for.
fn with_a_waiting_summary() -> Sandbox {
    let sandbox = Sandbox::started(SUMMARIES);
    sandbox.script("script.scribe", &format!("hold; {SUMMARY}"));
    sandbox.session("other").turn("Always go first", "Yes.");
    wait_until("the first summary", || sandbox.calls_for("scribe").len() == 1);
    open_as(&sandbox, "first-key").turn("Always round the cents", "Yes.");
    wait_until("the job", || sandbox.status()["summaries_waiting"] == 2);
    sandbox
}

fn payers_for_the_cents(sandbox: &Sandbox) -> Vec<Option<String>> {
    write(&sandbox.path("fake/go"), "");
    wait_for_an_empty_queue(sandbox);
    let calls = sandbox.calls_for("scribe");
    let about_cents = calls.iter().filter(|call| call.prompt.contains("the cents"));
    about_cents.map(|call| call.env.get("ACCOUNT").cloned()).collect()
}

#[test]
fn a_waiting_summary_is_paid_for_by_its_own_account_after_a_reopening() {
    let sandbox = with_a_waiting_summary();
    sandbox.call("block.close", json!({"block": "b"}));
    open_as(&sandbox, "second-key").turn("Hello", "Hi.");
    sandbox.sync();
    assert_eq!(payers_for_the_cents(&sandbox), [Some("first-key".to_owned())]);
    assert!(sandbox.traces_of("ACCOUNT\"").is_empty());
}

#[test]
fn nobody_pays_for_a_waiting_summary_whose_env_was_lost_in_a_restart() {
    let mut sandbox = with_a_waiting_summary();
    sandbox.crash_and_restart();
    open_as(&sandbox, "second-key").turn("Hello", "Hi.");
    sandbox.sync();
    assert_eq!(payers_for_the_cents(&sandbox), []);
}

#[test]
fn a_projects_summary_is_not_paid_for_by_another_account() {
    let sandbox = Sandbox::started("");
    open_as(&sandbox, "first-key").finish("Migrated the refunds table.");
    let summarise = || outcome(&sandbox, "task.agent_summary", json!({"agent": "ledger"}));
    sandbox.call("block.close", json!({"block": "b"}));
    sandbox
        .call("block.open", json!({"block": "c", "agent": "ledger", "env": {"ACCOUNT": "other"}}));
    assert_eq!(summarise(), "unavailable");
    open_as(&sandbox, "first-key");
    assert_eq!(summarise(), "accepted");
    assert_eq!(sandbox.calls_for("agent_summary")[0].env["ACCOUNT"], "first-key");
}

fn forget_by_marker(sandbox: &Sandbox, turn_file: &Path) {
    let text = read(turn_file);
    let id = text.lines().find_map(|line| line.strip_prefix("id: ")).unwrap();
    write(&sandbox.path("pw/memory/erased/turns").join(id.trim_matches('"')), "");
}

#[test]
fn an_unwanted_job_leaves_the_store_though_no_model_is_enabled() {
    for way in ["deleted", "forgotten", "excluded"] {
        let mut sandbox = Sandbox::new("");
        // Only a job holds a call's input.
        let input = json!({"file_path": "a.py", "new_string": "only-in-the-job"});
        sandbox.session("s").user("Fix it").tool("Edit", input).finish("Done.");
        sandbox.run(&["memory", "import", "--summarize"]);
        sandbox.configure("model.enabled = false");
        sandbox.start();
        sandbox.sync();
        assert!(!sandbox.traces_of("only-in-the-job").is_empty());
        let file = &sandbox.turn_files()[0];
        match way {
            "deleted" => std::fs::remove_file(file).unwrap(),
            "forgotten" => forget_by_marker(&sandbox, file),
            _ => sandbox.configure("model.enabled = false\nprivacy.exclude = ['~/app']"),
        }
        sandbox.sync();
        wait_until(way, || sandbox.traces_of("only-in-the-job").is_empty());
    }
}

#[test]
fn a_summary_that_waits_for_a_slot_is_not_made_once_its_file_is_deleted() {
    let sandbox = Sandbox::started(
        "tasks.scribe = 'always'\ntasks.narration = 'always'\nmodel.background_slots = 1",
    );
    sandbox.script("script.narration", "hold");
    let session = sandbox.hosted("b");
    session
        .user("Always round the cents, in every ledger that we have")
        .tool("Bash", json!({"command": "make", "run_in_background": true}));
    wait_until("the narration", || !sandbox.calls_for("narration").is_empty());
    session.finish("Yes.");
    wait_until("the queue", || {
        sandbox.turns().concat().contains("the cents") && sandbox.status()["queue"]["waiting"] == 1
    });
    for file in sandbox.turn_files() {
        std::fs::remove_file(file).unwrap();
    }
    assert_eq!(payers_for_the_cents(&sandbox), []);
}

#[test]
fn a_call_that_is_under_way_when_a_text_is_scrubbed_stores_nothing() {
    let sandbox = Sandbox::started("");
    sandbox.script("script", "hold; answer 'ANSWER: Late'");
    sandbox.hosted("b");
    let asked = sandbox.begin("task.title", json!({"block": "b"}));
    wait_until("the call", || !sandbox.calls_for("title").is_empty());
    crate::support::succeeded(sandbox.feed(&["memory", "scrub"], "refund rounding\n"));
    sandbox.sync();
    write(&sandbox.path("fake/go"), "");
    assert_eq!(asked.join().unwrap()["outcome"], "superseded");
}

#[test]
fn a_job_is_masked_again_before_it_is_sent() {
    let mut sandbox = Sandbox::new("");
    sandbox.session("s").turn("Always bill ACME-1234", "Yes.");
    sandbox.run(&["memory", "import", "--summarize"]);
    sandbox.configure("privacy.redact = ['ACME-[0-9]+']");
    sandbox.start();
    wait_for_an_empty_queue(&sandbox);
    assert_has!(sandbox.calls_for("scribe")[0].prompt, "Always bill <redacted>");
}

#[test]
fn an_answer_is_used_though_a_detached_child_holds_the_pipes() {
    let sandbox = Sandbox::started("");
    sandbox.hosted("b");
    let detach = r#"setsid sh -c 'echo $$ >"$0/child"; exec sleep 120' "$call" &"#;
    let wait = r#"until [ -s "$call/child" ]; do sleep 0.02; done"#;
    sandbox.script("script.title", &format!("{detach}\n{wait}\nanswer 'ANSWER: In time'"));
    let answer = sandbox.call("task.title", json!({"block": "b"}));
    let child = read(sandbox.calls_for("title")[0].folder.join("child")).trim().parse().unwrap();
    assert!(is_running(child));
    signal(child, rustix::process::Signal::KILL);
    assert_eq!(answer["text"], "In time");
}

#[test]
fn an_automatic_title_does_not_supersede_one_that_a_host_asked_for() {
    let sandbox = Sandbox::started("tasks.title = 'always'");
    sandbox.script("script", "hold; answer 'ANSWER: Asked for'");
    let session = sandbox.hosted("b");
    let asked = sandbox.begin("task.title", json!({"block": "b"}));
    wait_until("the call", || sandbox.calls_for("title").len() == 1);
    session
        .turn("Look at the other ledger", "OK.")
        .user("Now move the whole ledger to decimal arithmetic");
    wait_until("one to give way", || sandbox.status()["outcomes"]["title"]["superseded"] == 1);
    write(&sandbox.path("fake/go"), "");
    assert_eq!(asked.join().unwrap()["text"], "Asked for");
}

#[test]
fn mostly_rejected_replies_are_a_problem_until_they_mend() {
    let sandbox = Sandbox::started("");
    sandbox.hosted("b");
    let problems_after = |script: &str, count: usize| {
        sandbox.script("script", script);
        for _ in 0..count {
            title(&sandbox);
        }
        sandbox.status()["problems"].to_string()
    };
    let refusal = in_repository("tests/fixtures/results/refusal.json");
    assert_eq!(problems_after(&format!("cat '{}'; exit 1", refusal.display()), 6), "[]");
    problems_after("answer 'Sure thing'", 6);
    assert_has!(problems_after("answer 'ANSWER: Fine'", 1), "6 of the last 7 replies for `title`");
    assert_eq!(problems_after("answer 'SKIP'", 6), "[]");
}

#[test]
fn a_store_error_is_shown_until_the_same_work_succeeds() {
    let sandbox = Sandbox::started("");
    sandbox.hosted("b");
    let store = Connection::open(sandbox.path("pw/state.db")).unwrap();
    let refuse_costs =
        "CREATE TRIGGER refuse BEFORE UPDATE ON spend BEGIN SELECT raise(FAIL, 'no room'); END";
    store.execute_batch(refuse_costs).unwrap();
    assert_eq!(title(&sandbox), "accepted");
    sandbox.hosted("saved-later");
    sandbox.sync();
    assert_has!(sandbox.status()["problems"], "no room");
    store.execute_batch("DROP TRIGGER refuse").unwrap();
    title(&sandbox);
    assert_eq!(sandbox.status()["problems"], json!([]));
}

#[test]
fn a_packed_rollout_needs_no_temporary_file_and_is_left_alone_while_unchanged() {
    let mut sandbox = Sandbox::new("");
    sandbox.set_env("TMPDIR", "/no/such/folder");
    let mut random = crate::support::Seeded(1);
    let noise: Vec<u64> = (0..200_000).map(|_| random.below(u64::MAX)).collect();
    let rollout = read(in_repository("tests/fixtures/codex/exec-two-turns.jsonl"));
    let rollout = format!("{rollout}{}\n", json!({"type": "world_state", "payload": noise}));
    let packed = zstd::encode_all(rollout.as_bytes(), 1).unwrap();
    let path = sandbox.path("host/rollout-1.jsonl.zst");
    write(&path, &packed);
    sandbox.start();
    sandbox.call("block.open", json!({"block": "b", "agent": "ledger", "transcript": path}));
    let look = || {
        assert_eq!(sandbox.block("b")["last_prompt"], "Read the missing file missing.txt");
        sandbox.run(&["history", "ledger"]);
    };
    let bytes_read = || -> usize {
        let counts = read(format!("/proc/{}/io", sandbox.pid()));
        counts.lines().next().unwrap().trim_start_matches("rchar: ").parse().unwrap()
    };
    look();
    look();
    let before = bytes_read();
    look();
    assert!(bytes_read() - before < packed.len());
}

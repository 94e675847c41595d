//! AgentMux's stores, as its schema describes them.

mod agents;
mod host;

use std::path::PathBuf;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::session::{assistant, user};
use crate::support::{Sandbox, write};

const GLOBAL: &str = ".agentmux/shared/agents/transcripts/filestore.db";
const CHANNEL: &str = ".agentmux/channels/stable/versions/1.0/data/db";

fn database(path: PathBuf, schema: &str) -> Connection {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let connection = Connection::open(path).unwrap();
    connection.execute_batch(&format!("PRAGMA journal_mode = wal; {schema}")).unwrap();
    connection
}

struct FileStore(Connection);

impl FileStore {
    fn new(path: PathBuf, version: u8) -> Self {
        Self(database(
            path,
            &format!(
                "PRAGMA user_version = {version};
                CREATE TABLE db_wave_file (zoneid, name, size, createdts, modts, opts, meta, PRIMARY KEY (zoneid, name));
                CREATE TABLE db_file_data (zoneid, name, partidx, data, PRIMARY KEY (zoneid, name, partidx));
                CREATE TABLE db_file_frame (zoneid, name, first_part, part_count, codec, raw_len, check_hash, data);"
            ),
        ))
    }

    /// The last part is padded past the file's size, here with a prompt that must never be read.
    fn set(&self, zone: &str, content: &str) {
        self.set_file(zone, "output", content);
    }

    fn set_file(&self, zone: &str, name: &str, content: &str) {
        let transaction = self.0.unchecked_transaction().unwrap();
        let padded = format!("{content}{}\n", user("past the end"));
        for (part, data) in (0..).zip(padded.as_bytes().chunks(65_536)) {
            transaction
                .execute(
                    "REPLACE INTO db_file_data VALUES (?1, ?4, ?2, ?3)",
                    params![zone, part, data, name],
                )
                .unwrap();
        }
        let file =
            params![zone, content.len() as i64, jiff::Timestamp::now().as_millisecond(), name];
        transaction
            .execute("REPLACE INTO db_wave_file VALUES (?1, ?4, ?2, 0, ?3, '{}', '{}')", file)
            .unwrap();
        transaction.commit().unwrap();
    }
}

/// A channel's store of panes.
struct Objects(Connection);

impl Objects {
    fn new(channel: PathBuf) -> Self {
        Self(database(
            channel.join("objects.db"),
            "CREATE TABLE db_block (oid PRIMARY KEY, version, data)",
        ))
    }

    fn put(&self, pane: &str, meta: Value) {
        let data = json!({"meta": meta}).to_string();
        self.0.execute("REPLACE INTO db_block VALUES (?1, 1, ?2)", [pane, &data]).unwrap();
    }

    fn list_in_tab(&self, panes: &[&str]) {
        self.0.execute_batch("CREATE TABLE db_tab (oid PRIMARY KEY, version, data)").unwrap();
        let data = json!({"blockids": panes}).to_string();
        self.0.execute("INSERT INTO db_tab VALUES ('tab', 1, ?1)", [data]).unwrap();
    }
}

fn turn(prompt: &str) -> String {
    let delta =
        format!("{}\n", json!({"type": "stream_event", "event": "x".repeat(1000)})).repeat(100);
    format!(
        "{}\n{delta}{}\n{}\n",
        user(prompt),
        assistant(json!({"type": "text", "text": "Done."}), Value::Null),
        json!({"type": "result"})
    )
}

fn history(sandbox: &Sandbox, agent: &str) -> Value {
    sandbox.json(&["history", agent])["agents"][agent].clone()
}

#[test]
fn blocks_follow_the_stores_while_they_are_written() {
    let mut sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    let own = FileStore::new(sandbox.path(CHANNEL).join("filestore.db"), 1);
    let objects = Objects::new(sandbox.path(CHANNEL));
    for (id, meta) in [
        (
            "named",
            json!({"agentId": "ada", "cmd": sandbox.path("fake/claude"), "cmd:env": {"MARK": "from-mux"}}),
        ),
        ("quick", json!({"agentId": "claude"})),
        (
            "other",
            json!({"agentId": "bob", "agentProvider": "codex", "agentOutputFormat": "codex-json"}),
        ),
        ("shell", json!({"view": "term"})),
    ] {
        objects.put(id, meta);
    }
    global.set("agent:ada:current", &turn("In the global zone"));
    global.set("agent:claude:current", &turn("Interleaved"));
    own.set("quick", &turn("In its own copy"));
    sandbox.start();
    assert_eq!(sandbox.blocks().len(), 3);
    assert_eq!(sandbox.block("quick")["last_prompt"], "In its own copy");
    assert_has!(sandbox.block("other")["unreadable"], "codex-json");
    global.set("agent:ada:current", &(turn("In the global zone") + &turn("Appended")));
    sandbox.wait_for_block(
        json!({"id": "named", "agent": "ada", "last_prompt": "Appended", "state": "idle"}),
    );
    assert_eq!(
        ["named", "quick"]
            .map(|block| sandbox.call("task.title", json!({"block": block}))["outcome"].clone()),
        ["accepted", "gated"]
    );
    assert_eq!(sandbox.calls_for("title")[0].env["MARK"], "from-mux");
    let events = sandbox.subscribe();
    objects.0.execute("DELETE FROM db_block WHERE oid = 'quick'", []).unwrap();
    assert_eq!(events.first("block.ended")["block"]["id"], "quick");
}

#[test]
fn archives_are_followed_in_numeric_order_in_both_stores() {
    let sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 2);
    let own = FileStore::new(sandbox.path(CHANNEL).join("filestore.db"), 1);
    global.set("agent:ada:current", "");
    global.set("agent:ada:archive:999", &turn("Oldest"));
    global.set("agent:ada:archive:1000", &turn("Newer"));
    global.set("agent:ada:archive:3000", "{\"type\":\"system\",\"session_id\":\"s\"}\n");
    assert_eq!(history(&sandbox, "ada")["last_prompt"], "Newer");
    own.set("agent:ada:archive:2000", &turn("In the older place"));
    assert_eq!(history(&sandbox, "ada")["last_prompt"], "In the older place");
}

#[test]
fn reading_goes_past_damaged_frames_and_lost_parts() {
    let sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    global.set(
        "agent:ada:current",
        &[turn("Framed"), turn("Lost"), turn("Readable"), turn("Last")].concat(),
    );
    let frame = "DELETE FROM db_file_data WHERE partidx IN (0, 2); INSERT INTO db_file_frame VALUES ('agent:ada:current', 'output', 0, 1, 1, 0, x'', x'')";
    global.0.execute_batch(frame).unwrap();
    assert_eq!(history(&sandbox, "ada")["last_prompt"], "Last");
}

#[test]
fn a_newer_locked_or_damaged_store_fails_its_agents_and_no_others() {
    let sandbox = Sandbox::new("");
    sandbox.session("s").user("Unaffected");
    let fails_with = |reason: &str| {
        let agent = sandbox.json(&["show", "s"])["agent"].as_str().unwrap().to_owned();
        let agents = sandbox.json(&["history", "ada", &agent])["agents"].clone();
        assert_eq!(
            (&agents["ada"]["status"], &agents[&agent]["last_prompt"]),
            (&json!("failed"), &json!("Unaffected"))
        );
        assert_has!(agents["ada"]["reason"], reason);
    };
    let global = FileStore::new(sandbox.path(GLOBAL), 9);
    fails_with("its version, 9");
    global
        .0
        .execute_batch("PRAGMA journal_mode = delete; PRAGMA user_version = 2; BEGIN EXCLUSIVE")
        .unwrap();
    fails_with("locked");
    drop(global);
    write(&sandbox.path(GLOBAL), "not a database, at some length".repeat(100));
    fails_with("not a database");
}

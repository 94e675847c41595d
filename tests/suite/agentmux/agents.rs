//! One block, one memory and one name for each of AgentMux's agents.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{CHANNEL, FileStore, GLOBAL, Objects, database, history, turn};
use crate::assert_has;
use crate::providers::requests;
use crate::support::session::{assistant, user};
use crate::support::{Sandbox, Session, in_repository, read, write};

const ADA: &str = "28535ffe-5580-4f10-9df6-ed8f535a22ed";
const ZONE: &str = "agent:28535ffe-5580-4f10-9df6-ed8f535a22ed:current";

fn ada(extra: Value) -> Value {
    crate::support::merged(&json!({"agentId": ADA, "agentName": "Ada"}), &extra)
}

#[test]
fn an_agent_is_one_named_block_and_its_sessions_are_given_its_turns() {
    let mut sandbox = Sandbox::new("model.enabled = false");
    FileStore::new(sandbox.path(GLOBAL), 3).set(ZONE, &turn("Round the ledger's totals down"));
    let running = Objects::new(sandbox.path(CHANNEL));
    let own = json!({"term:ambient_summary": "Ledger rounding", "agent:sessionid": "known"});
    running.put("pane", ada(own));
    running.put("viewer", ada(json!({"agent:historyTabFor": "pane"})));
    running.put("instance", json!({"agentId": "template", "agentInstanceId": "bob"}));
    running.put("parked", json!({"agentId": "eve", "agent:parked": true}));
    running.put("orphan", json!({"agentId": "joe"}));
    running.list_in_tab(&["viewer", "pane", "instance"]);
    write(&sandbox.path(CHANNEL).with_file_name("srv.lock"), std::process::id().to_string());
    let leftover = Objects::new(sandbox.path(".agentmux/channels/local-1/versions/1.0/data/db"));
    leftover.put("leftover", ada(json!({})));
    leftover.put("closed-since", json!({"agentId": "zoe"}));

    let listed = sandbox.json(&["ls"])["blocks"].clone();
    let mut agents: Vec<String> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|block| format!("{} {}", block["id"], block["agent"]))
        .collect();
    agents.sort();
    assert_eq!(agents, [r#""instance" "bob""#, &format!(r#""pane" "{ADA}""#), r#""parked" "eve""#]);
    assert_eq!(history(&sandbox, ADA)["name"], "Ada");
    assert_has!(sandbox.run(&["history"]), "Ada (");
    let shown = sandbox.run(&["show", "pane"]);
    assert_has!(shown, "Ledger rounding");
    assert_has!(shown, "Ada (");

    // The other two panes have no output yet.
    assert_has!(sandbox.run(&["memory", "import"]), "Recorded 1 turns");
    assert_has!(sandbox.deliver(&sandbox.session("known"), "startup"), "Round the ledger");
    assert!(
        !sandbox.deliver(&sandbox.session("elsewhere"), "startup").contains("Round the ledger")
    );
    sandbox.set_env("AGENTMUX_BLOCKID", "pane");
    assert_has!(sandbox.deliver(&sandbox.session("new"), "startup"), "Round the ledger");
    assert_has!(sandbox.run(&["recall", "ledger"]), "Round the ledger");
    assert_has!(sandbox.turns()[0], "source: agentmux");
    sandbox.start();
    sandbox.sync();
    assert!(!sandbox.deliver(&sandbox.session("newer"), "startup").contains("Who else"));

    let root = sandbox.path(".agentmux/shared/identities/work/claude");
    fs::create_dir_all(&root).unwrap();
    sandbox.run(&["setup", "--yes"]);
    assert_has!(read(root.join("settings.json")), "hook session-start");
}

#[test]
fn the_real_dump_of_a_build_that_stored_no_output() {
    let sandbox = Sandbox::new("");
    for name in ["wave", "filestore"] {
        let dump = read(in_repository(&format!("tests/fixtures/agentmux/{name}.sql")));
        database(sandbox.path(&format!(".agentmux/db/{name}.db")), &dump);
    }
    assert_has!(sandbox.run(&["memory", "import"]), "Recorded 0 turns");
    let id = "cab682a0-b3fb-4498-9896-8c58db0d057f";
    let path = sandbox.path(&format!(".claude/projects/-home-dev-ledger/{id}.jsonl"));
    write(&path, "");
    let session =
        Session::new(id, &path, "/home/dev/ledger".as_ref()).with("entrypoint", "sdk-cli");
    session.turn("Round the totals", "Done.");

    let blocks = sandbox.json(&["ls"])["blocks"].clone();
    assert_eq!(blocks.as_array().unwrap().len(), 1, "{blocks}");
    for (field, expected) in [
        ("agent_name", "Ada"),
        ("title", "Fix ledger rounding"),
        ("last_prompt", "Round the totals"),
    ] {
        assert_eq!(blocks[0][field], expected);
    }
    sandbox.run(&["memory", "import"]);
    assert_has!(sandbox.turn_files()[0].display().to_string(), ADA);
}

#[test]
fn only_what_the_person_typed_is_a_prompt() {
    let sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    let by = |kind: &str| json!({"origin": {"kind": kind}});
    let noted = json!({"origin": {"kind": "user"}, "notes": ["[note] One", "[note] Two"]});
    for (text, about, expected) in [
        ("Carry on", by("supervisor"), "Typed"),
        ("Review this", by("agent"), "Typed"),
        ("[SUPERVISOR: go on]", Value::Null, "Typed"),
        ("(sent 10:02, delivered 10:07) [JEKT:ada] Hello", Value::Null, "Typed"),
        ("Fix it\n\n[note] One\n[note] Two", noted, "Fix it"),
        ("See this\n<attached_images>\na.png\n</attached_images>", by("user"), "See this"),
    ] {
        let mut record = user(text);
        record["amx"] = about;
        global.set(ZONE, &format!("{}{record}\n", turn("Typed")));
        assert_eq!(history(&sandbox, ADA)["last_prompt"], expected, "{text}");
    }
}

#[test]
fn a_fork_has_only_its_own_turns() {
    let sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    let shared = turn("Before one") + &turn("Before two");
    for (fork, prompt) in [("aa-fork", "Of fork aa"), ("zz-fork", "Of fork zz")] {
        let zone = format!("agent:{fork}:current");
        global.set(&zone, &(shared.clone() + &turn(prompt)));
        global.set_file(&zone, "fork.json", &json!({"from": "parent"}).to_string());
    }
    global.set("agent:parent:current", &(shared + &turn("Of parent!")));
    sandbox.run(&["memory", "import"]);
    let count = |agent| {
        sandbox.json(&["memory", "ls", "--agent", agent])["memories"].as_array().unwrap().len()
    };
    assert_eq!(["parent", "aa-fork", "zz-fork"].map(count), [3, 1, 1]);
}

const UUID: &str = "07070707-0707-0707-0707-070707070707";
const BEFORE_PIECE: &str = r#"{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":""#;

fn after_piece() -> String {
    format!("\"}}}},\"session_id\":\"s\",\"parent_tool_use_id\":null,\"uuid\":\"{UUID}\"}}\n")
}

fn push_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// Codec 2, for a stream with one session and one piece of content.
fn without_envelopes(raw: &str) -> Vec<u8> {
    let mut text = String::new();
    let mut records = Vec::new();
    push_number(&mut records, raw.split_inclusive('\n').count());
    for line in raw.split_inclusive('\n') {
        if let Some(piece) =
            line.strip_prefix(BEFORE_PIECE).and_then(|rest| rest.strip_suffix(&after_piece()))
        {
            text += piece;
            records.extend([1, 0]);
            push_number(&mut records, piece.len());
            records.extend([7; 16]);
        } else {
            records.push(0);
            push_number(&mut records, line.len());
            records.extend(line.bytes());
        }
    }
    let mut payload = b"AMD2\x02\x01s\x04null\x01\x00\x01\x00\x00".to_vec();
    push_number(&mut payload, text.len());
    [payload, text.into_bytes(), records].concat()
}

#[test]
fn frames_of_both_codecs_give_every_turn_and_a_bad_one_is_reported() {
    const FRAME_BYTES: usize = 2 * 65_536;
    let deltas = format!("{BEFORE_PIECE}Do\\nne{}", after_piece()).repeat(60);
    let reply = assistant(json!({"type": "text", "text": "Done."}), Value::Null);
    let prompts: Vec<String> = (0..40).map(|number| format!("Turn {number}")).collect();
    let stream: String = prompts
        .iter()
        .map(|prompt| {
            format!("{}\n{deltas}{reply}\n{{\"type\":\"result\"}}\n", user(prompt.as_str()))
        })
        .collect();
    let with_frames = |sandbox: &Sandbox, store: &FileStore, codecs: [i64; 3]| {
        for (index, codec) in codecs.into_iter().enumerate() {
            let raw = &stream[index * FRAME_BYTES..][..FRAME_BYTES];
            let payload = if codec == 2 { without_envelopes(raw) } else { raw.into() };
            let packed = zstd::bulk::compress(&payload, 1).unwrap();
            let frame = rusqlite::params![
                ZONE,
                2 * index as i64,
                codec,
                Sha256::digest(raw).to_vec(),
                packed
            ];
            store
                .0
                .execute(
                    "INSERT INTO db_file_frame VALUES (?1, 'output', ?2, 2, ?3, 131072, ?4, ?5)",
                    frame,
                )
                .unwrap();
        }
        store.0.execute("DELETE FROM db_file_data WHERE partidx < 6", []).unwrap();
        sandbox.command(&["memory", "import"]).output().unwrap()
    };

    let sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    global.set(ZONE, &stream);
    assert!(with_frames(&sandbox, &global, [1, 2, 2]).status.success());
    assert_eq!(requests(&sandbox), prompts);
    global.set(ZONE, &stream);
    assert_has!(sandbox.run(&["memory", "import"]), "Recorded 0 turns");

    let sandbox = Sandbox::new("");
    let global = FileStore::new(sandbox.path(GLOBAL), 3);
    global.set(ZONE, &stream);
    let output = with_frames(&sandbox, &global, [2, 9, 1]);
    assert_eq!(output.status.code(), Some(1));
    assert_has!(String::from_utf8(output.stderr).unwrap(), "its codec, 9, is newer");
    assert!((25..40).contains(&sandbox.turns().len()));
}

#[test]
fn a_zone_with_no_pane_is_not_sent_unless_it_shows_whose_it_is() {
    let sandbox = Sandbox::new("");
    let request = "From now on, always round the ledger's totals down";
    FileStore::new(sandbox.path(GLOBAL), 3).set(ZONE, &turn(request));
    sandbox.run(&["memory", "import"]);
    assert_has!(sandbox.turns()[0], "provider: unknown");
}

//! A hidden turn reaches nothing, and the turn after it shows normally.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Recorder, Sandbox, Session, read, wait_until, write};

const TELLTALE: &str = "xyzzy";
const EAGER: &str = "log.level = 'trace'\nsweep.interval = '100ms'\ntasks = {suggestion = 'always', narration = 'always'}";

fn megabyte() -> String {
    format!("{TELLTALE} remembers things\n").repeat(50_000)
}

fn marked() -> String {
    format!(
        "<system-reminder>\nYour memory was reinjected because your working context was just reset.\n{}</system-reminder>",
        megabyte()
    )
}

struct Scene {
    sandbox: Sandbox,
    session: Session,
    events: Vec<Recorder>,
}

impl Scene {
    fn new() -> Self {
        let sandbox = Sandbox::started(EAGER);
        Self { session: sandbox.hosted("b"), events: vec![sandbox.subscribe()], sandbox }
    }

    fn announce_hidden(&self, text: &str) {
        self.sandbox.call("block.input", json!({"block": "b", "text": text, "hidden": true}));
    }

    fn announce_ordinary(&self, text: &str) {
        self.sandbox.call("block.input", json!({"block": "b", "text": text, "hidden": false}));
    }

    fn begin_reply(&self) {
        self.session
            .say(&format!("Reading {TELLTALE}."))
            .record(json!({"type": "ai-title", "aiTitle": TELLTALE}));
        self.session.tool(
            &format!("Tool{TELLTALE}"),
            json!({"command": TELLTALE, "run_in_background": true}),
        );
        let call = self.session.call("Agent", json!({"description": TELLTALE, "prompt": TELLTALE}));
        self.session.subagent("subagents/agent-h1.jsonl", TELLTALE);
        self.session.result(&call, json!({"status": "async_launched", "agentId": "h1"}));
        self.probe();
    }

    fn end_reply(&self) {
        self.session
            .tool("Edit", json!({"file_path": TELLTALE}))
            .finish(&format!("Shall I use {TELLTALE}?"));
        self.probe();
    }

    /// Asks for everything that could show it.
    fn probe(&self) {
        let sandbox = &self.sandbox;
        let methods = [
            "sync",
            "block.get",
            "block.activity",
            "task.title",
            "task.suggest",
            "task.continued_note",
            "agent.history",
        ];
        let mut shown: Vec<Value> =
            methods.iter().map(|method| sandbox.call(method, json!({"block": "b"}))).collect();
        shown.push(sandbox.inspect(&self.session.path));
        shown.extend(self.events.iter().flat_map(Recorder::all));
        assert!(!json!(shown).to_string().contains(TELLTALE), "{shown:?}");
        assert_eq!(sandbox.traces_of(TELLTALE), Vec::<std::path::PathBuf>::new());
    }

    /// Shows that the hidden text is absent because it is hidden, not because nothing is read.
    fn an_ordinary_turn_arrives(&self) {
        self.session.turn("Now the export", "Exported.");
        self.sandbox.wait_for_block(json!({"id": "b", "last_prompt": "Now the export"}));
        let activity = self.sandbox.call("block.activity", json!({"block": "b"}));
        assert_has!(
            activity["digest"].as_str().unwrap(),
            "[user] Now the export\n[assistant] Exported."
        );
        wait_until("its record", || self.sandbox.turns().concat().contains("> Exported."));
        self.probe();
    }

    fn next_turn_shows(&self) {
        self.session
            .turn("Now the export", "Exported.")
            .record(json!({"type": "ai-title", "aiTitle": TELLTALE}));
        let expected = "[user] Fix the refund rounding\n[assistant] It rounds to even now.\n[user] Now the export\n[assistant] Exported.";
        assert_eq!(self.sandbox.call("block.activity", json!({"block": "b"}))["digest"], expected);
        assert_eq!(self.sandbox.inspect(&self.session.path)["digest"], expected);
        assert_eq!(self.sandbox.block("b")["subagents"], json!([]));
        self.probe();
    }
}

#[test]
fn the_marker_alone_hides_it_as_a_string_or_a_block() {
    for content in [json!(marked()), json!([{"type": "text", "text": marked()}])] {
        let scene = Scene::new();
        scene.session.user(content);
        scene.begin_reply();
        let entries = json!({"block": "b", "entries": [format!("[assistant] {TELLTALE}")]});
        assert_eq!(scene.sandbox.call("task.title", entries)["outcome"], "hidden");
        scene.end_reply();
        scene.next_turn_shows();
    }
}

#[test]
fn the_registry_alone_hides_it_also_in_a_fork() {
    let scene = Scene::new();
    scene.announce_hidden(&megabyte());
    assert_eq!(
        scene.sandbox.call("task.title", json!({"block": "b", "entries": ["[user] Anything"]}))["outcome"],
        "hidden"
    );
    scene.session.user(megabyte());
    scene.begin_reply();
    scene.end_reply();
    assert_eq!(scene.sandbox.call("block.activity", json!({"block": "b"}))["digest"], json!(null));
    scene.next_turn_shows();
    write(&scene.sandbox.path("fork.jsonl"), format!("\n{}", read(&scene.session.path)));
    let digest = scene.sandbox.inspect(&scene.sandbox.path("fork.jsonl"))["digest"].to_string();
    assert_has!(digest, "Now the export");
    assert!(!digest.contains(TELLTALE));
}

#[test]
fn it_stays_hidden_across_restarts() {
    let mut scene = Scene::new();
    scene.announce_hidden(&megabyte());
    scene.sandbox.crash_and_restart();
    scene.session.user(megabyte());
    scene.begin_reply();
    scene.sandbox.crash_and_restart();
    scene.events.push(scene.sandbox.subscribe());
    assert_eq!(scene.sandbox.call("task.suggest", json!({"block": "b"}))["outcome"], "hidden");
    scene.end_reply();
    scene.next_turn_shows();
}

#[test]
fn a_reply_that_is_still_arriving_stays_hidden_when_the_next_input_is_announced() {
    let scene = Scene::new();
    scene.announce_hidden(&megabyte());
    scene.session.user(megabyte());
    scene.begin_reply();
    scene.announce_ordinary("Now the export");
    assert_has!(
        scene.sandbox.call("block.activity", json!({"block": "b"}))["digest"],
        "It rounds to even now."
    );
    scene.end_reply();
    scene.next_turn_shows();
}

#[test]
fn records_are_held_back_until_the_input_appears_and_only_that_one_is_hidden() {
    let scene = Scene::new();
    let digest = || scene.sandbox.inspect(&scene.session.path)["digest"].to_string();
    scene.announce_hidden("Say hello");
    scene.session.say("The earlier turn goes on.");
    assert!(!digest().contains("goes on"));
    scene.session.turn("Say hello", TELLTALE);
    assert_has!(digest(), "goes on.\"");
    scene.session.turn("Say hello", "Hello.");
    assert_has!(digest(), "goes on.\\n[user] Say hello\\n[assistant] Hello.");
}

#[test]
fn a_catch_up_ends_it_and_is_no_prompt() {
    let scene = Scene::new();
    scene.session.turn(&marked(), TELLTALE).turn(
        "<system-reminder>\nAgentMux catch-up: two messages\n</system-reminder>",
        "Caught up.",
    );
    let found = scene.sandbox.inspect(&scene.session.path);
    assert_eq!(
        found["digest"],
        "[user] Fix the refund rounding\n[assistant] It rounds to even now.\n[assistant] Caught up."
    );
}

#[test]
fn the_marker_holds_however_far_back_it_is() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    let filler = session
        .turn("Before", "Done.")
        .user(marked())
        .line(&json!({"type": "progress", "data": "x".repeat(1 << 20)}));
    for _ in 0..66 {
        session.raw(&filler);
    }
    session.finish(TELLTALE);
    let found = sandbox.inspect(&session.path);
    assert_eq!((&found["digest"], &found["last_prompt"]), (&json!(null), &json!(null)));
    session.turn("After", "Done.");
    assert_eq!(sandbox.inspect(&session.path)["digest"], "[user] After\n[assistant] Done.");
}

#[test]
fn no_wrapper_or_neighbour_disguises_it() {
    let pasted = |text: String| {
        json!(format!("\n<pasted_content id=\"1\">\n{text}\n</pasted_content id=\"1\">"))
    };
    let beside_a_result =
        json!([{"type": "tool_result", "tool_use_id": "t"}, {"type": "text", "text": marked()}]);
    for (announced, content) in
        [(true, pasted(megabyte())), (false, pasted(marked())), (false, beside_a_result)]
    {
        let scene = Scene::new();
        scene.session.user("<command-name>/mcp</command-name>");
        if announced {
            scene.announce_hidden(&megabyte());
        }
        scene.session.user(content);
        scene.end_reply();
        scene.an_ordinary_turn_arrives();
    }
}

#[test]
fn it_is_hidden_in_a_transcript_that_was_replaced_after_the_announcement() {
    for text in [megabyte(), TELLTALE.to_owned()] {
        let scene = Scene::new();
        scene.session.turn(&"Long ".repeat(500), "Done.");
        scene.announce_hidden(&text);
        write(&scene.session.path, "{\"type\":\"system\"}\n");
        scene.session.user(text);
        scene.end_reply();
        // If the new file outgrows the old one before it is read, what follows is held back for a minute.
        scene.sandbox.call("fault.set", json!({"clock_ahead": 61}));
        scene.announce_ordinary("Now the export");
        scene.an_ordinary_turn_arrives();
    }
}

#[test]
fn its_title_and_subagents_stay_hidden_long_after() {
    let scene = Scene::new();
    let session = Session::new("far", &scene.sandbox.path("far.jsonl"), &scene.sandbox.path("app"));
    let title = json!({"type": "ai-title", "aiTitle": TELLTALE});
    let call =
        session.user(marked()).record(title.clone()).call("Agent", json!({"prompt": TELLTALE}));
    session.result(&call, json!({"agentId": "h1"})).subagent("subagents/agent-h1.jsonl", TELLTALE);
    session.record(json!({"type": "progress", "data": "x".repeat(2 << 20)}));
    for _ in 0..10 {
        session.turn("Go on", "Done.");
    }
    session.record(title);
    let block =
        scene.sandbox.call("block.open", json!({"block": "far", "transcript": session.path}));
    assert_eq!((&block["title"], &block["subagents"]), (&json!("Go on"), &json!([])));
}

#[test]
fn a_private_passage_holds_when_it_opens_before_the_part_that_is_read() {
    let mut sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    session.turn("Fix the refund <PRIVATE>for Jane", "Done.");
    for _ in 0..9 {
        session.record(json!({"type": "progress", "data": "x".repeat(1 << 20)}));
    }
    for number in 0..10 {
        session.turn(&format!("Account {TELLTALE} {number}"), TELLTALE);
    }
    session.turn("</private>Now the export", "Exported.");
    let inspected = sandbox.inspect(&session.path).to_string();
    sandbox.start();
    sandbox.sync();
    let activity = sandbox.call("block.activity", json!({"block": "s"})).to_string();
    for shown in [inspected, activity, sandbox.deliver(&session, "compact")] {
        assert_has!(shown, "Now the export");
        assert!(!shown.contains(TELLTALE), "{shown}");
    }
}

#[test]
fn a_turn_that_touches_an_excluded_folder_from_outside_is_withheld() {
    let sandbox = Sandbox::started("privacy.exclude = ['~/vault']");
    let session = sandbox.session("s");
    let file = sandbox.path("vault").join(TELLTALE);
    session.user("Fix the file over there").tool("Write", json!({"file_path": file}));
    session.finish(TELLTALE).turn("Now the export", "Exported.");
    sandbox.sync();
    assert_eq!(sandbox.turns().len(), 1);
    let activity = sandbox.call("block.activity", json!({"block": "s"})).to_string();
    for shown in [activity, sandbox.turns().concat(), sandbox.deliver(&session, "compact")] {
        assert_has!(shown, "Now the export");
        assert!(!shown.contains(TELLTALE), "{shown}");
    }
}

//! The real Codex and the real pi as the model.

use serde_json::{Value, json};

use crate::answering::agent;
use crate::assert_has;
use crate::cli::{CODEX, PI};
use crate::rig::Rig;
use crate::support::{read, wait_for, write};

const SYSTEM_PROMPT: &str = "You write short texts";

fn use_backend(rig: &mut Rig, settings: &str) {
    rig.reply(json!([{"match": "<your text>", "steps": [{"text": "ANSWER: Round $total in the ledger"}]}]));
    write(&rig.path("pw/config.toml"), format!("tasks.scribe = 'off'\n{settings}"));
    rig.start();
}

fn title(rig: &Rig, block: &Value) -> Value {
    let message = "Round $total in the ledger, as $deploy says";
    rig.call("task.title", json!({"block": block["id"], "user_message": message}))
}

fn the_call(rig: &Rig) -> Value {
    let log = read(rig.path("requests.jsonl"));
    let call = log.lines().rfind(|line| line.contains(SYSTEM_PROMPT));
    serde_json::from_str(call.unwrap()).unwrap()
}

fn assert_offers_no_tools(body: &Value) {
    let is_empty = |tools: &Value| tools.as_array().is_none_or(Vec::is_empty);
    assert!(is_empty(&body["tools"]), "{body}");
    let items = body["input"].as_array().cloned().unwrap_or_default();
    assert!(items.iter().all(|item| is_empty(&item["tools"])), "{body}");
}

#[test]
#[ignore = "needs tmux and Codex"]
fn codex_has_its_login_and_no_tools_hooks_or_instructions() {
    let mut rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    rig.run(&["stop"]);
    write(&rig.path(".codex/AGENTS.md"), "Global instructions");
    let skill = "---\nname: deploy\ndescription: Deploys\n---\nThe skill's text";
    write(&rig.path(".agents/skills/deploy/SKILL.md"), skill);
    use_backend(&mut rig, "sources.codex.backend = 'codex'");
    let pane = agent(&rig, &CODEX);
    let block = rig.wait_for_block(json!({"pane": pane}));

    let made = title(&rig, &block);
    assert_eq!(made["text"], "Round $total in the ledger", "{made}");
    assert_eq!(made["tokens"], json!({"input": 1000, "output": 10}));
    let call = the_call(&rig);
    assert_eq!(call["body"]["model"], "mock-model");
    assert_offers_no_tools(&call["body"]);
    for kept_out in ["Global instructions", "The skill's text", "memory_search"] {
        assert!(!call.to_string().contains(kept_out), "{kept_out}");
    }
    assert_eq!(rig.json(&["ls", "--all"])["blocks"].as_array().unwrap().len(), 1);

    // The usual login: a key in auth.json, for OpenAI's own API.
    let api = &rig.env["OPENAI_BASE_URL"];
    write(&rig.path(".codex/config.toml"), format!("openai_base_url = '{api}'"));
    write(
        &rig.path(".codex/auth.json"),
        r#"{"auth_mode": "apikey", "OPENAI_API_KEY": "from-the-login"}"#,
    );
    assert_eq!(title(&rig, &block)["text"], "Round $total in the ledger");
    let call = the_call(&rig);
    assert_eq!(call["body"]["model"], "gpt-6-luna");
    assert_has!(call["headers"].to_string(), "Bearer from-the-login");
    assert_offers_no_tools(&call["body"]);

    let limit = json!({"type": "usage_limit_reached", "message": "No more"});
    rig.reply(json!([{"match": "<your text>", "steps": [{"status": 429, "error": limit}]}]));
    assert_has!(title(&rig, &block)["reason"], "usage limit");
    assert!(
        !read(rig.path("requests.jsonl")).contains("/v1/messages"),
        "it went to no other backend"
    );

    write(&rig.path("script.json"), "[]");
    rig.run(&["stop"]);
    let doctor = rig.command(&["doctor", "--call"]).output().unwrap();
    assert_has!(String::from_utf8_lossy(&doctor.stdout), "codex answered");
}

#[test]
#[ignore = "needs tmux and pi"]
fn a_command_that_stores_its_sessions_makes_no_block() {
    let mut rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    rig.run(&["stop"]);
    use_backend(&mut rig, "model.run = ['pi', '-p', '--no-tools']\nsources.pi.backend = 'command'");
    let pane = agent(&rig, &PI);
    let block = rig.wait_for_block(json!({"pane": pane}));
    assert_eq!(title(&rig, &block)["text"], "Round $total in the ledger");
    assert_offers_no_tools(&the_call(&rig)["body"]);
    wait_for("the call's own session", || {
        std::fs::read_dir(rig.path(".pi/agent/sessions")).ok()?.nth(1)?.ok()
    });
    assert_eq!(rig.json(&["ls", "--all"])["blocks"].as_array().unwrap().len(), 1);
    rig.run(&["memory", "import"]);
    assert_eq!(rig.turns().len(), 1);
}

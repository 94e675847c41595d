//! Memory reaches the CLIs that take it through a plugin, a prompt's hook or MCP.

use std::fs::File;

use serde_json::{Value, json};

use crate::answering::{agent, run_when_ready, set_up, wait_until_idle};
use crate::assert_has;
use crate::cli::{COPILOT, Cli, OPENCODE, PI};
use crate::rig::Rig;
use crate::support::{BINARY, succeeded, wait_for, wait_until, write};

const NOTE: &str = "Indent with seven spaces";
const NEWER_NOTE: &str = "Name branches after birds";

/// The request that put a prompt to the agent, and not one for a title.
fn request_for(rig: &Rig, prompt: &str) -> String {
    let has_tools = |body: &Value| body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    wait_for("the request", || rig.requests_with(prompt).into_iter().find(has_tools)).to_string()
}

fn add_note(rig: &Rig, name: &str, text: &str) {
    write(&rig.path("note"), text);
    let mut command = rig.command(&["memory", "add", "--global", name]);
    succeeded(command.stdin(File::open(rig.path("note")).unwrap()).output().unwrap());
}

fn say(rig: &Rig, pane: &str, prompt: &str) -> String {
    run_when_ready(rig, &["send", pane, prompt]);
    wait_until_idle(rig, pane, prompt);
    request_for(rig, prompt)
}

fn memory_arrives_once_and_outlasts_a_compaction(rig: Rig, cli: &Cli) -> Rig {
    let summary = json!([{"text": "## Objective\n- Greet."}]);
    let rig = set_up(rig, json!([{"match": "summary", "steps": summary}]));
    add_note(&rig, "indent", NOTE);
    let pane = agent(&rig, cli);
    assert_eq!(request_for(&rig, "Say hello").matches(NOTE).count(), 1, "at the start");
    let second = say(&rig, &pane, "Say more, and at some length, so that there is much to compact");
    assert_eq!(second.matches(NOTE).count(), 1, "at the second prompt");
    assert_has!(second, "memory_search");
    let block = rig.wait_for_block(json!({"pane": pane}));
    let context_tokens = |block: &Value| block["vitals"]["context_tokens"].as_u64();
    assert!(context_tokens(&block) > Some(0), "{block}");
    assert_has!(block["vitals"]["model"], "claude");
    wait_until("both turns in memory", || rig.turns().len() == 2);

    rig.enter(&pane, "/compact", || context_tokens(&rig.blocks()[0]) != context_tokens(&block));
    assert_has!(say(&rig, &pane, "Say the rest"), NOTE);

    add_note(&rig, "branches", NEWER_NOTE);
    rig.enter(&pane, "/new", || {
        rig.blocks().iter().all(|other| other["id"] != block["id"] || other["pane"].is_null())
    });
    rig.prompt(&pane, "Begin afresh");
    wait_until_idle(&rig, &pane, "Begin afresh");
    assert_has!(say(&rig, &pane, "Go further"), NEWER_NOTE);
    rig
}

#[test]
#[ignore = "needs tmux and pi"]
fn to_pi() {
    let rig = Rig::logged_in();
    // Otherwise it finds nothing to compact in so short a session.
    let settings = json!({"compaction": {"keepRecentTokens": 10}});
    write(&rig.path(".pi/agent/settings.json"), settings.to_string());
    a_scripts_turn_is_not_recorded(&memory_arrives_once_and_outlasts_a_compaction(rig, &PI), &PI);
}

#[test]
#[ignore = "needs tmux and Copilot CLI"]
fn to_copilot() {
    let rig = memory_arrives_once_and_outlasts_a_compaction(Rig::logged_in(), &COPILOT);
    a_scripts_turn_is_not_recorded(&rig, &COPILOT);
}

#[test]
#[ignore = "needs tmux and OpenCode 1"]
fn to_opencode_1() {
    memory_arrives_once_and_outlasts_a_compaction(Rig::with_opencode(1), &OPENCODE);
}

#[test]
#[ignore = "needs tmux and OpenCode 2"]
fn to_opencode_2() {
    memory_arrives_once_and_outlasts_a_compaction(Rig::with_opencode(2), &OPENCODE);
}

fn a_scripts_turn_is_not_recorded(rig: &Rig, cli: &Cli) {
    let mut script = rig.program(cli.name);
    script.args(["-p", "Say it in a script"]).current_dir(rig.path("app"));
    assert!(script.output().unwrap().status.success());
    assert_has!(rig.run(&["memory", "import"]), "Left out");
    assert!(!rig.turns().concat().contains("in a script"));
}

#[test]
#[ignore = "needs tmux, pi, Copilot CLI and OpenCode"]
fn each_cli_works_as_before_when_panewise_is_gone() {
    for (version, clis) in [(1, &[OPENCODE, PI, COPILOT][..]), (2, &[OPENCODE])] {
        let rig = Rig::with_opencode(version);
        let copy = rig.path("panewise");
        std::fs::copy(BINARY, &copy).unwrap();
        assert!(rig.program(&copy).args(["setup", "--yes"]).output().unwrap().status.success());
        rig.run(&["stop"]);
        std::fs::remove_file(copy).unwrap();
        for cli in clis {
            let pane = rig.shell();
            rig.launch(cli, &pane, cli.name);
            rig.enter(&pane, "Say hello", || rig.screen(&pane).contains("OK"));
            let screen = rig.screen(&pane).to_lowercase();
            assert!(!screen.contains("plugin") && !screen.contains("hook"), "{screen}");
        }
    }
}

//! Answering and sending, with each real CLI.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::assert_has;
use crate::cli::{CLAUDE, CODEX, COPILOT, Cli, GEMINI, OPENCODE, QWEN};
use crate::rig::Rig;
use crate::support::{read, wait_for, wait_until, write};

fn rig_with(rules: Value) -> Rig {
    set_up(Rig::logged_in(), rules)
}

pub fn set_up(mut rig: Rig, rules: Value) -> Rig {
    rig.reply(rules);
    rig.run(&["setup", "--yes"]);
    rig.run(&["stop"]);
    rig.start();
    rig
}

/// Gives the pane of a CLI that has had one turn.
pub fn agent(rig: &Rig, cli: &Cli) -> String {
    let pane = rig.shell();
    rig.launch(cli, &pane, cli.name);
    rig.make_it_ask(cli, &pane);
    rig.prompt(&pane, "Say hello");
    rig.wait_for_block(json!({"pane": pane, "state": "idle", "last_prompt": "Say hello"}));
    pane
}

/// The state follows the screen by a moment, so the command is tried until it is taken.
pub fn run_when_ready(rig: &Rig, arguments: &[&str]) {
    let mut complaint = Vec::new();
    wait_until(&format!("{arguments:?} to be taken"), || {
        let output = rig.command(arguments).output().unwrap();
        if output.stderr != complaint {
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            complaint = output.stderr;
        }
        output.status.success()
    });
}

pub fn wait_of(rig: &Rig, pane: &str, detail: &str) -> Value {
    wait_for(&format!("a wait for `{detail}`"), || {
        let block = rig.blocks().into_iter().find(|block| block["pane"] == pane)?;
        let wait = &block["wait"];
        let is_it = wait["answerable"] == true && wait["detail"].as_str()?.contains(detail);
        if is_it { Some(wait.clone()) } else { None }
    })
}

pub fn wait_until_idle(rig: &Rig, pane: &str, last_prompt: &str) {
    rig.wait_for_block(json!({"pane": pane, "state": "idle", "last_prompt": last_prompt}));
}

pub fn command_rule(word: &str) -> Value {
    json!({"match": format!("Make {word}"), "steps": [{"shell": format!("echo made >>{word}.txt")}, {"text": "Done."}]})
}

fn allow_deny_and_send(rig: Rig, cli: &Cli, denial: &[&str]) -> Rig {
    let rig = set_up(rig, json!([command_rule("one"), command_rule("two")]));
    let pane = agent(&rig, cli);
    run_when_ready(&rig, &["send", &pane, "Make one"]);
    let wait = wait_of(&rig, &pane, "one.txt");
    rig.wait_for_screen(&pane, cli.approval);
    assert_has!(rig.fail(&["send", &pane, "Go on"]), "dialog");
    let allow = ["answer", &pane, "--allow", "--wait", wait["id"].as_str().unwrap()];
    run_when_ready(&rig, &allow);
    rig.fail(&allow);
    wait_until_idle(&rig, &pane, "Make one");
    assert_eq!(read(rig.path("app/one.txt")), "made\n");

    run_when_ready(&rig, &["send", &pane, "Make two"]);
    wait_of(&rig, &pane, "two.txt");
    rig.wait_for_screen(&pane, cli.approval);
    run_when_ready(&rig, &[&["answer", &pane, "--deny"], denial].concat());
    rig.wait_for_block(json!({"pane": pane, "state": "idle"}));
    assert!(!rig.path("app/two.txt").exists());

    rig.tmux(&["send-keys", "-t", &pane, "-l", "half a thought"]);
    rig.wait_for_screen(&pane, "half a thought");
    assert_has!(rig.fail(&["send", &pane, "Go on"]), "draft");
    rig
}

fn denial_is_heard_and_remembered(rig: Rig, cli: &Cli) {
    let rig = allow_deny_and_send(rig, cli, &["--message", "Use pnpm here"]);
    assert!(!rig.requests_with("Use pnpm here").is_empty());
    wait_until("the words in memory", || rig.turns().concat().contains("Use pnpm here"));
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn claude_by_its_hook() {
    denial_is_heard_and_remembered(Rig::logged_in(), &CLAUDE);
}

#[test]
#[ignore = "needs tmux and Codex"]
fn codex_by_its_daemon() {
    denial_is_heard_and_remembered(Rig::logged_in(), &CODEX);
}

#[test]
#[ignore = "needs tmux and Gemini CLI"]
fn gemini_by_a_key() {
    allow_deny_and_send(Rig::logged_in(), &GEMINI, &[]);
}

#[test]
#[ignore = "needs tmux and Qwen Code"]
fn qwen_by_a_key() {
    allow_deny_and_send(Rig::logged_in(), &QWEN, &[]);
}

#[test]
#[ignore = "needs tmux and Copilot CLI"]
fn copilot_by_a_key() {
    allow_deny_and_send(Rig::logged_in(), &COPILOT, &[]);
}

#[test]
#[ignore = "needs tmux and OpenCode 1"]
fn opencode_1_by_its_plugin() {
    denial_is_heard_and_remembered(Rig::with_opencode(1), &OPENCODE);
}

#[test]
#[ignore = "needs tmux and OpenCode 2"]
fn opencode_2_by_its_plugin() {
    denial_is_heard_and_remembered(Rig::with_opencode(2), &OPENCODE);
}

#[test]
#[ignore = "needs tmux and Qwen Code"]
fn qwens_own_suggestion_is_no_draft() {
    let rig =
        rig_with(json!([{"match": "SUGGESTION MODE", "steps": [{"text": "run the linter"}]}]));
    let pane = agent(&rig, &QWEN);
    // It suggests nothing until it has answered twice.
    run_when_ready(&rig, &["send", &pane, "Say more"]);
    rig.wait_for_screen(&pane, "> run the linter");
    run_when_ready(&rig, &["send", &pane, "Say the rest"]);
    wait_until_idle(&rig, &pane, "Say the rest");

    rig.tmux(&["send-keys", "-t", &pane, "-l", "half a thought"]);
    rig.wait_for_screen(&pane, "half a thought");
    rig.press(&pane, "Home");
    assert_has!(rig.fail(&["send", &pane, "Go on"]), "draft");
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn claudes_questions_edits_plans_and_subagents() {
    let tool = |name: &str, input: Value| json!({"tools": [{"name": name, "input": input}]});
    let options = json!([{"label": "Redis", "description": "fast"}, {"label": "SQS", "description": "managed"}]);
    let questions = json!({"questions": [{"question": "Which queue?", "header": "Queue", "options": options, "multiSelect": false}]});
    let task = json!({"description": "Help", "prompt": "Make three", "run_in_background": false});
    let rig = rig_with(json!([]));
    let note = rig.path("app/note.txt");
    rig.reply(json!([
        {"match": "Ask me", "steps": [tool("AskUserQuestion", questions)]},
        {"match": "Write it", "steps": [tool("Write", json!({"file_path": note, "content": "hello\n"}))]},
        {"match": "Delegate", "steps": [tool("Agent", task)]},
        {"match": "Think first", "steps": [tool("EnterPlanMode", json!({}))]},
        {"match": "Plan it", "steps": [tool("ExitPlanMode", json!({}))]},
        command_rule("three"),
 command_rule("four"),
    ]));
    let pane = agent(&rig, &CLAUDE);

    run_when_ready(&rig, &["send", &pane, "Ask me"]);
    assert_eq!(wait_of(&rig, &pane, "Which queue?")["questions"][0]["options"][1]["label"], "SQS");
    rig.run(&["answer", &pane, "--choice", "2"]);
    wait_until("the choice in memory", || rig.turns().concat().contains("Which queue?\n\n> SQS"));

    run_when_ready(&rig, &["send", &pane, "Write it"]);
    wait_of(&rig, &pane, "+hello");
    run_when_ready(&rig, &["answer", &pane, "--allow"]);
    wait_until("the file", || read(&note) == "hello\n");

    run_when_ready(&rig, &["send", &pane, "Make four"]);
    wait_of(&rig, &pane, "four.txt");
    run_when_ready(&rig, &["answer", &pane, "--deny"]);
    wait_until_idle(&rig, &pane, "Make four");
    assert!(!rig.screen(&pane).contains("Done."), "a plain denial ends the turn");

    run_when_ready(&rig, &["send", &pane, "Delegate"]);
    wait_of(&rig, &pane, "three.txt");
    run_when_ready(&rig, &["answer", &pane, "--allow"]);
    wait_until("the subagent's file", || rig.path("app/three.txt").exists());

    // Claude Code shows the plan that is in a file, whose name it tells only the model.
    run_when_ready(&rig, &["send", &pane, "Think first"]);
    let plan_file = wait_for("the name of the plan's file", || {
        let request = rig.requests_with(".claude/plans/").pop()?.to_string();
        let (name, _) = request.split_once(".claude/plans/")?.1.split_once(".md")?;
        Some(rig.path(&format!(".claude/plans/{name}.md")))
    });
    write(&plan_file, "1. Split the cart");
    run_when_ready(&rig, &["send", &pane, "Plan it"]);
    assert_eq!(wait_of(&rig, &pane, "Split the cart")["kind"], "plan");
    rig.run(&["answer", &pane, "--allow"]);
    wait_until_idle(&rig, &pane, "Plan it");
    rig.wait_for_screen(&pane, "manual mode on");
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn claude_with_a_race_a_draft_and_a_killed_sidecar() {
    let mut slow = command_rule("two");
    slow["steps"][0]["delay"] = 2.into();
    let mut rig = rig_with(json!([command_rule("one"), slow, command_rule("three")]));
    let pane = agent(&rig, &CLAUDE);
    run_when_ready(&rig, &["send", &pane, "Make one"]);
    wait_of(&rig, &pane, "one.txt");
    std::thread::scope(|scope| {
        scope.spawn(|| rig.press_until(&pane, "Enter", || rig.path("app/one.txt").exists()));
        rig.command(&["answer", &pane, "--allow"]).output().unwrap();
    });
    wait_until_idle(&rig, &pane, "Make one");
    assert_eq!(read(rig.path("app/one.txt")), "made\n");

    run_when_ready(&rig, &["send", &pane, "Make two"]);
    rig.tmux(&["send-keys", "-t", &pane, "-l", "half a thought"]);
    wait_of(&rig, &pane, "two.txt");
    run_when_ready(&rig, &["answer", &pane, "--allow"]);
    wait_until_idle(&rig, &pane, "Make two");
    rig.wait_for_screen(&pane, "half a thought");
    rig.press(&pane, "C-u");

    run_when_ready(&rig, &["send", &pane, "Make three"]);
    wait_of(&rig, &pane, "three.txt");
    rig.stop(Signal::KILL);
    let hooks = || rig.program("pgrep").args(["-f", "hook event --wait"]).output().unwrap().stdout;
    wait_until("the hook to end", || hooks().is_empty());
    rig.wait_for_screen(&pane, CLAUDE.approval);
    rig.start();
    wait_of(&rig, &pane, "three.txt");
    run_when_ready(&rig, &["answer", &pane, "--allow"]);
    wait_until("the file", || rig.path("app/three.txt").exists());
}

#[test]
#[ignore = "needs tmux and Codex"]
fn codexs_patch_and_question() {
    let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: /var/tmp/panewise-never-written\n+hello\n*** End Patch\nEOF";
    let options = json!([{"label": "Redis", "description": "fast"}, {"label": "SQS", "description": "managed"}]);
    let questions = json!({"questions": [{"id": "queue", "header": "Queue", "question": "Which queue?", "options": options}]});
    let rig = rig_with(json!([
        {"match": "Patch it", "steps": [{"tools": [{"name": "exec_command", "input": {"cmd": patch}}]}]},
        {"match": "Ask me", "steps": [{"tools": [{"name": "request_user_input", "input": questions}]}]},
    ]));
    let pane = agent(&rig, &CODEX);
    run_when_ready(&rig, &["send", &pane, "Patch it"]);
    wait_of(&rig, &pane, "+hello");
    run_when_ready(&rig, &["answer", &pane, "--deny"]);
    wait_until_idle(&rig, &pane, "Patch it");

    // Codex asks questions only while it plans.
    rig.press_until(&pane, "BTab", || rig.screen(&pane).contains("Plan mode"));
    rig.prompt(&pane, "Ask me");
    wait_of(&rig, &pane, "Which queue?");
    run_when_ready(&rig, &["answer", &pane, "--choice", "Keep them in Postgres"]);
    wait_until("the model to hear it", || !rig.requests_with("Keep them in Postgres").is_empty());
    wait_until("the choice in memory", || rig.turns().concat().contains("Keep them in Postgres"));
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn four_waits_take_four_keys_on_a_small_board() {
    let words = ["one", "two", "three", "four"];
    let rig = rig_with(words.map(command_rule).into());
    for word in words {
        let pane = agent(&rig, &CLAUDE);
        run_when_ready(&rig, &["send", &pane, &format!("Make {word}")]);
        wait_of(&rig, &pane, word);
    }
    let board = rig.window("app", "panewise board");
    rig.tmux(&["resize-window", "-t", &board, "-x", "80", "-y", "24"]);
    for word in words {
        rig.wait_for_screen(&board, &format!("\n echo made >>{word}.txt"));
        println!("{}", rig.screen(&board));
        // The board ignores a key that comes before anybody could have read the wait.
        let shown_at = std::time::Instant::now();
        wait_until("the time to read it", || shown_at.elapsed().as_millis() > 500);
        rig.press(&board, "y");
        wait_until("the command", || rig.path(&format!("app/{word}.txt")).exists());
    }
}

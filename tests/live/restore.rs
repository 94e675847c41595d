//! Real CLIs die with their tmux server, and are reopened or handed over.

use serde_json::json;

use crate::assert_has;
use crate::cli::{CLAUDE, CODEX, COPILOT, Cli, GEMINI, OPENCODE, PI, QWEN};
use crate::rig::Rig;
use crate::support::{wait_for, wait_until};

struct Agent {
    id: String,
    pane: String,
}

fn begin(rig: &Rig, cli: &Cli, prompt: &str) -> Agent {
    let pane = rig.shell();
    rig.launch(cli, &pane, cli.name);
    rig.prompt(&pane, prompt);
    rig.wait_for_screen(&pane, "OK");
    let id = wait_for("its block", || {
        let listed = rig.json(&["ls"]);
        let block = listed["blocks"].as_array()?.iter().find(|it| it["last_prompt"] == prompt)?;
        Some(block["id"].as_str()?.to_owned())
    });
    Agent { id, pane }
}

fn wait_for_no_seat(rig: &Rig, agent: &Agent) {
    wait_until("the seat to be left", || !rig.path(&format!("pw/seats/{}", agent.id)).exists());
}

/// Kills the server, and restores. Only `lost` may come back, each with its prompt on the screen.
fn kill_and_restore(rig: &Rig, lost: &[(&Agent, &str)]) {
    rig.tmux(&["kill-server"]);
    wait_until("the lost sessions", || {
        let listed = rig.run(&["restore", "--dry-run"]);
        lost.iter().all(|(agent, _)| listed.contains(&agent.id[..13]))
    });
    let restored = rig.run(&["restore", "--yes"]);
    assert_has!(rig.run(&["restore", "--yes"]), "No session");
    assert_eq!(rig.tmux(&["list-panes", "-a"]).lines().count(), lost.len(), "{restored}");
    for (agent, prompt) in lost {
        let line = restored.lines().find(|line| line.contains(&agent.id)).unwrap();
        rig.wait_for_screen(line.rsplit(' ').next().unwrap(), prompt);
    }
}

#[test]
#[ignore = "needs tmux, Claude Code and Codex"]
fn what_died_with_the_server_comes_back_and_what_was_quit_does_not() {
    let rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    let claude = begin(&rig, &CLAUDE, "Say alpha");
    let codex = begin(&rig, &CODEX, "Say beta");
    let quit = begin(&rig, &CODEX, "Say gamma");
    rig.wait_for_block(json!({"id": quit.id, "pane": quit.pane}));
    rig.quit(&CODEX, &quit.pane);
    wait_for_no_seat(&rig, &quit);

    kill_and_restore(&rig, &[(&claude, "Say alpha"), (&codex, "Say beta")]);

    assert_has!(rig.run(&["resume", &quit.id]), "Reopened");
    assert_has!(rig.run(&["resume", &quit.id]), "open already");
    rig.wait_for_block(json!({"id": quit.id, "state": "idle"}));

    let board = rig.window("app", "panewise board");
    rig.wait_for_screen(&board, "Say alpha");
    let pane = wait_for("its pane", || Some(rig.block(&claude.id)["pane"].as_str()?.to_owned()));
    rig.tmux(&["kill-pane", "-t", &pane]);
    rig.wait_for_end(&claude.id);
    wait_for_no_seat(&rig, &claude);
    rig.press(&board, "e");
    rig.wait_for_screen(&board, "ended");
    rig.tmux(&["send-keys", "-t", &board, "/alpha", "Enter", "Enter"]);
    rig.wait_for_block(json!({"id": claude.id, "state": "idle"}));
}

#[test]
#[ignore = "needs tmux and the CLIs"]
fn hooks_alone_tell_a_closed_pane_from_a_dead_server() {
    let rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    rig.shell();
    // The server would start the sidecar again.
    std::fs::write(rig.path(".tmux.conf"), "").unwrap();
    rig.tmux(&["set-hook", "-gu", "session-created[73]"]);
    rig.run(&["stop"]);
    let gemini = begin(&rig, &GEMINI, "Say alpha");
    let qwen = begin(&rig, &QWEN, "Say beta");
    let closed = begin(&rig, &CLAUDE, "Say gamma");
    rig.tmux(&["kill-pane", "-t", &closed.pane]);
    wait_for_no_seat(&rig, &closed);

    kill_and_restore(&rig, &[(&gemini, "Say alpha"), (&qwen, "Say beta")]);
}

#[test]
#[ignore = "needs tmux and the CLIs"]
fn each_cli_takes_a_handoff_and_its_title() {
    let rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    // Codex asks once whether to trust the hooks.
    rig.launch(&CODEX, &rig.shell(), "codex");
    let first = begin(&rig, &CLAUDE, "Mend the zebra crossing");
    rig.call("block.rename", json!({"block": first.id, "title": "Roadworks"}));
    for cli in [CLAUDE, CODEX, GEMINI, QWEN] {
        let handed = rig.run(&["handoff", &first.id, "--to", cli.name]);
        let pane = handed.lines().next().unwrap().rsplit(' ').next().unwrap();
        rig.wait_for_screen(pane, "OK");
        if cli.name == GEMINI.name {
            let question = "Do you trust the following folders";
            rig.wait_for_screen(pane, question);
            rig.press_until(pane, "Enter", || !rig.screen(pane).contains(question));
        }
        rig.wait_for_block(json!({"pane": pane, "provider": cli.name, "title": "Roadworks"}));
        let command = rig.tmux(&["display-message", "-p", "-t", pane, "#{pane_start_command}"]);
        assert!(!command.contains("zebra"), "{command}");
        // Codex has no mentions, and leaves the reading to its model.
        let folder = command.split('/').find(|part| part.starts_with("to-")).unwrap();
        let requests = json!(rig.requests_with(&folder[..9])).to_string();
        assert_has!(requests, if cli.name == "codex" { "handoff.md" } else { "zebra" });
        rig.tmux(&["kill-pane", "-t", pane]);
    }
}

#[test]
#[ignore = "needs tmux, pi, Copilot CLI and OpenCode 1"]
fn pi_copilot_and_opencode_take_a_handoff_and_are_restored() {
    let rig = Rig::with_opencode(1);
    rig.run(&["setup", "--yes"]);
    let prompts = ["Say alpha", "Say beta", "Say gamma"];
    let clis = [PI, COPILOT, OPENCODE];
    let agents: Vec<Agent> =
        clis.iter().zip(prompts).map(|(cli, prompt)| begin(&rig, cli, prompt)).collect();
    for cli in &clis {
        let handed = rig.run(&["handoff", &agents[0].id, "--to", cli.name]);
        let pane = handed.lines().next().unwrap().rsplit(' ').next().unwrap().to_owned();
        let block = rig.wait_for_block(json!({"pane": pane, "provider": cli.name, "result": "OK"}));
        let agent = Agent { id: block["id"].as_str().unwrap().to_owned(), pane };
        rig.tmux(&["kill-pane", "-t", &agent.pane]);
        wait_for_no_seat(&rig, &agent);
    }
    kill_and_restore(&rig, &Vec::from_iter(agents.iter().zip(prompts)));
}

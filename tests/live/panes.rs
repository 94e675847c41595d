//! Two of each real CLI in one folder, with each block checked against its screen at every step.

use std::time::Instant;

use serde_json::{Value, json};

use crate::assert_has;
use crate::cli::{CLAUDE, CODEX, COPILOT, Cli, GEMINI, OPENCODE, PI, QWEN};
use crate::rig::Rig;
use crate::support::{wait_until, write};

/// Call it once the screen shows the change. The delay is printed, and never judged.
#[track_caller]
fn expect(rig: &Rig, step: &str, fields: Value) -> Value {
    let began_at = Instant::now();
    let block = rig.wait_for_block(fields);
    println!("{step}: {} ms", began_at.elapsed().as_millis());
    block
}

#[track_caller]
fn expect_count(rig: &Rig, step: &str, count: usize) {
    let began_at = Instant::now();
    wait_until(&format!("{count} blocks"), || rig.blocks().len() == count);
    println!("{step}: {} ms", began_at.elapsed().as_millis());
}

fn go_through_a_day(rig: Rig, cli: &Cli) {
    rig.run(&["setup", "--yes"]);
    let [left, right] = [rig.shell(), rig.shell()];
    let ids = [&left, &right].map(|pane| {
        rig.launch(cli, pane, cli.name);
        rig.make_it_ask(cli, pane);
        // The same first prompt gives both the same name. So only the screen shows who has sent it.
        rig.enter(pane, "Say hello", || rig.screen(pane).contains("OK"));
        let fields = json!({"provider": cli.name, "pane": pane, "state": "idle", "last_prompt": "Say hello"});
        expect(&rig, "a reply", fields)["id"].as_str().unwrap().to_owned()
    });
    let [left_id, right_id] = &ids;
    let left_is_idle = || rig.wait_for_block(json!({"id": left_id, "pane": left, "state": "idle"}));
    let right_is = |step, state: &str| {
        expect(&rig, step, json!({"id": right_id, "pane": right, "state": state}))
    };

    rig.prompt(&right, "Run the slow job");
    if !cli.approval.is_empty() {
        rig.wait_for_screen(&right, cli.approval);
        assert_has!(right_is("a dialog", "waiting")["asking"], "sleep 25");
        left_is_idle();
        rig.press_until(&right, cli.yes, || !rig.screen(&right).contains(cli.approval));
    }
    right_is("an approval", "working");
    wait_until("the command", || rig.path("app/begun.txt").exists());
    rig.interrupt(&right);
    right_is("Esc in a command", "idle");

    rig.prompt(&left, "Think hard");
    expect(&rig, "a prompt", json!({"id": left_id, "pane": left, "state": "working"}));
    rig.interrupt(&left);
    expect(&rig, "Esc in a reply", json!({"id": left_id, "pane": left, "state": "idle"}));
    assert_eq!(rig.blocks().len(), 2);

    rig.press(&right, "C-u");
    rig.quit(cli, &right);
    expect_count(&rig, "quitting", 1);
    left_is_idle();
    let third = rig.shell();
    rig.launch(cli, &third, &format!("{} {right_id}", cli.resume));
    expect(&rig, "a resume", json!({"id": right_id, "pane": third, "state": "idle"}));
    rig.prompt(&third, "Carry on");
    expect(
        &rig,
        "a reply",
        json!({"id": right_id, "pane": third, "state": "idle", "last_prompt": "Carry on"}),
    );
    left_is_idle();
    assert_eq!(rig.blocks().len(), 2);
    rig.tmux(&["kill-pane", "-t", &left, ";", "kill-pane", "-t", &third]);
    expect_count(&rig, "closing the panes", 0);
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn two_claudes() {
    go_through_a_day(Rig::logged_in(), &CLAUDE);
}

#[test]
#[ignore = "needs tmux and Codex"]
fn two_codexes() {
    go_through_a_day(Rig::logged_in(), &CODEX);
}

#[test]
#[ignore = "needs tmux and Gemini CLI"]
fn two_geminis() {
    go_through_a_day(Rig::logged_in(), &GEMINI);
}

#[test]
#[ignore = "needs tmux and Qwen Code"]
fn two_qwens() {
    go_through_a_day(Rig::logged_in(), &QWEN);
}

#[test]
#[ignore = "needs tmux and pi"]
fn two_pis() {
    go_through_a_day(Rig::logged_in(), &PI);
}

#[test]
#[ignore = "needs tmux and Copilot CLI"]
fn two_copilots() {
    go_through_a_day(Rig::logged_in(), &COPILOT);
}

#[test]
#[ignore = "needs tmux and OpenCode 1"]
fn two_opencodes_of_version_1() {
    go_through_a_day(Rig::with_opencode(1), &OPENCODE);
}

#[test]
#[ignore = "needs tmux and OpenCode 2"]
fn two_opencodes_of_version_2() {
    go_through_a_day(Rig::with_opencode(2), &OPENCODE);
}

#[test]
#[ignore = "needs tmux and Codex"]
fn without_setup_codex_has_a_pane_only_while_its_name_is_its_own() {
    let mut rig = Rig::logged_in();
    let [left, right] = [rig.shell(), rig.shell()];
    for pane in [&left, &right] {
        rig.launch(&CODEX, pane, "codex");
        rig.prompt(pane, "Say hello");
        rig.wait_for_format(pane, "#{pane_title}", "Say hello | app");
    }
    rig.start();
    wait_until("both to be uncertain", || {
        let blocks = rig.blocks();
        blocks.len() == 2
            && blocks.iter().all(|block| block["pane_uncertain"] == true && block["pane"].is_null())
    });
    let doctor = String::from_utf8(rig.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert_has!(doctor, "put each session's id in its title");
    let title = || rig.tmux(&["display-message", "-p", "-t", &right, "#{pane_title}"]);
    rig.enter(&right, "/rename invoices", || title().starts_with("invoices"));
    expect(&rig, "a rename", json!({"title": "invoices", "pane": right}));
    rig.wait_for_block(json!({"title": "Say hello", "pane": left}));
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn claudes_agent_view_keeps_each_conversation_on_the_pane_that_shows_it() {
    let rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    let [left, right] = [rig.shell(), rig.shell()];
    let shows_list = |pane: &str| rig.screen(pane).contains("describe a task");
    let open_list = |pane: &str| rig.press_until(pane, "Left", || shows_list(pane));
    let open_selected = |pane: &str| rig.press_until(pane, "Enter", || !shows_list(pane));
    for (pane, name) in [(&left, "alpha"), (&right, "beta")] {
        rig.launch(&CLAUDE, pane, "claude");
        rig.make_it_ask(&CLAUDE, pane);
        rig.prompt(pane, &format!("Say {name}"));
        rig.wait_for_block(
            json!({"pane": pane, "state": "idle", "last_prompt": format!("Say {name}")}),
        );

        open_list(pane);
        open_selected(pane);
    }
    rig.wait_for_screen(&right, "Say beta");
    rig.prompt(&right, "Run the slow job");
    rig.wait_for_screen(&right, CLAUDE.approval);
    expect(
        &rig,
        "a dialog",
        json!({"pane": right, "state": "waiting", "last_prompt": "Run the slow job"}),
    );
    rig.wait_for_block(json!({"pane": left, "state": "idle", "last_prompt": "Say alpha"}));
    expect_count(&rig, "the spares", 2);
    open_list(&left);
    expect(&rig, "the list", json!({"pane": null, "state": "idle"}));
}

#[test]
#[ignore = "needs tmux and the CLIs"]
fn a_cli_at_its_trust_dialog_is_listed_as_waiting() {
    let mut rig = Rig::logged_in();
    write(&rig.path("new/.git/HEAD"), "ref: refs/heads/main\n");
    rig.shell();
    rig.start();
    for cli in [CLAUDE, CODEX, GEMINI] {
        let pane = rig.window("new", cli.name);
        wait_until("the dialog", || rig.screen(&pane).to_lowercase().contains("trust"));
        expect(
            &rig,
            "a trust dialog",
            json!({"provider": cli.name, "pane": pane, "waiting_for": "dialog"}),
        );
        expect_count(&rig, "no other block", 1);
        rig.tmux(&["kill-pane", "-t", &pane]);
        expect_count(&rig, "closing the pane", 0);
    }
}

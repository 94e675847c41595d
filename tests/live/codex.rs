//! The real Codex, beside the real Claude Code.

use serde_json::json;

use crate::assert_has;
use crate::cli::CODEX;
use crate::rig::Rig;
use crate::support::wait_until;

#[test]
#[ignore = "needs tmux, Claude Code and Codex"]
fn codex_is_recorded_and_is_given_what_claude_did() {
    let mut rig = Rig::logged_in();
    rig.run(&["setup", "--yes"]);
    rig.note(
        &["long"],
        &(0..1500).map(|number| format!("standing line {number:04}\n")).collect::<String>(),
    );
    rig.start();
    rig.submit(&rig.claude("app", ""), "Settle the rounding rule");
    wait_until("Claude's turn", || rig.turns().len() == 1);
    let doctor = || String::from_utf8(rig.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert_has!(doctor(), "not trusted yet");

    let pane = rig.shell();
    rig.launch(&CODEX, &pane, "codex --no-daemon");
    assert!(!doctor().contains("not trusted yet"));
    rig.prompt(&pane, "Carry on from there");
    rig.wait_for_block(json!({"provider": "codex", "state": "idle", "pane": pane, "last_prompt": "Carry on from there"}));
    let request = rig
        .requests_with("standing line")
        .into_iter()
        .find(|request| request["input"].is_array())
        .unwrap()
        .to_string();
    assert_has!(request.split("# Project brief").nth(1).unwrap(), "Settle the rounding rule");
    assert_eq!(request.matches("standing line").count(), 1500);
    wait_until("Codex's turn", || {
        rig.turns().iter().any(|turn| turn.contains("provider: codex") && turn.contains("> OK"))
    });
}

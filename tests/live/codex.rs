//! The real Codex, beside the real Claude Code.

use serde_json::json;

use crate::assert_has;
use crate::rig::Rig;
use crate::support::{wait_until, write};

#[test]
#[ignore = "needs tmux, Claude Code and Codex"]
fn codex_is_recorded_and_is_given_what_claude_did() {
    let mut rig = Rig::new("tmux.enabled = true");
    let config = format!(
        "model = 'mock-model'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{}/v1'\nenv_key = 'ANTHROPIC_API_KEY'\n[projects.'{}']\ntrust_level = 'trusted'\n",
        rig.env["ANTHROPIC_BASE_URL"],
        rig.path("app").display()
    );
    write(&rig.path(".codex/config.toml"), config);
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

    let pane = rig.window("app", "codex --no-daemon");
    rig.wait_for_screen(&pane, "Trust all");
    // Codex drops the keys that come just as the dialog opens.
    wait_until("the trust to be saved", || {
        let screen = rig.screen(&pane);
        for (shown, key) in [("› 1. Review", "2"), ("› 2. Trust", "Enter")] {
            if screen.contains(shown) {
                rig.press(&pane, key);
            }
        }
        !doctor().contains("not trusted yet")
    });
    rig.wait_for_screen(&pane, "mock-model");
    rig.press(&pane, "C-u");
    // Codex takes an Enter that comes straight after fast typing as part of a paste, so this is a real one.
    rig.tmux(&["set-buffer", "Carry on from there", ";", "paste-buffer", "-p", "-t", &pane]);
    rig.wait_for_screen(&pane, "Carry on from there");
    rig.press(&pane, "Enter");
    rig.wait_for_block(json!({"provider": "codex", "state": "idle", "pane": pane, "last_prompt": "Carry on from there"}));
    let request = rig
        .requests_with("standing line")
        .into_iter()
        .find(|request| request["input"].is_array())
        .unwrap()
        .to_string();
    assert_has!(request.split("# Recent turns").nth(1).unwrap(), "Settle the rounding rule");
    assert_eq!(request.matches("standing line").count(), 1500);
    wait_until("Codex's turn", || {
        rig.turns()
            .iter()
            .any(|turn| turn.contains("provider: codex") && turn.contains("> Codex has answered."))
    });
}

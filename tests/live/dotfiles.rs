//! What `setup` does to a real tmux and a real CLI.

use serde_json::json;

use crate::assert_has;
use crate::rig::Rig;
use crate::support::{wait_until, write};

const WITH_TMUX: &str = "tmux.enabled = true";

fn options_and_keys(rig: &Rig) -> String {
    rig.tmux(&["show-options", "-g", ";", "show-options", "-gw", ";", "list-keys"])
}

#[test]
#[ignore = "needs tmux"]
fn a_running_tmux_shows_the_state_first_gets_a_free_key_and_is_given_back() {
    let rig = Rig::new(WITH_TMUX);
    let long =
        "#{pane_index} #[bold]##1, and a border that goes on for longer than its pane is wide;";
    write(&rig.path(".tmux.conf"), format!("set -g pane-border-format '{long}'\n"));
    let session = rig.session("one");
    let (pane, _) = rig.stand_in(&["new-session"], session.user("Fix refunds"), "busy");
    // A plugin binds a key so, in no file that setup reads.
    rig.tmux(&["bind-key", "J", "display-message", "mine"]);
    let screen = rig.attach();
    rig.tmux(&["split-window", "-h", "-l", "119", "-t", &pane, "sleep 600"]);
    let before = options_and_keys(&rig);

    assert_has!(rig.run(&["setup", "--yes"]), "prefix A to go to the agent that needs you");
    wait_until("the state in 40 columns", || screen().contains("working  Fix refunds 0 #1"));
    assert_has!(rig.tmux(&["list-keys", "-T", "prefix", "A"]), "panewise jump");
    assert_has!(rig.run(&["setup", "--yes"]), "nothing to change");
    let report = rig.command(&["doctor"]).output().unwrap().stdout;
    assert_has!(String::from_utf8_lossy(&report), "loads the snippet");

    rig.run(&["setup", "--remove", "--yes"]);
    assert_eq!(options_and_keys(&rig), before);
}

#[test]
#[ignore = "needs tmux"]
fn the_badges_outlast_a_frameworks_theme() {
    let rig = Rig::new(WITH_TMUX);
    let framework = "# : << 'EOF'\nsource -q ~/.tmux.conf.local\n\
        run 'cut -c3- ~/.tmux.conf | sh -s theme'\n# EOF\n\
        # theme() { tmux set -g window-status-format themed; }\n# \"$@\"\n";
    write(&rig.path(".tmux.conf"), framework);
    rig.run(&["setup", "--yes"]);
    let pane = rig.window("app", "sleep 600");
    rig.wait_for_format(&pane, "#{window-status-format}", "themed#{E:@panewise_format_window}");
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn claude_reads_memory_unasked_but_asks_before_it_remembers() {
    let rig = Rig::new(WITH_TMUX);
    let call = |tool, input| json!({"tools": [{"name": format!("mcp__panewise__{tool}"), "input": input}]});
    rig.reply(json!([{"match": "Look it up", "steps": [
        call("memory_search", json!({"query": "rounding"})),
        call("remember", json!({"name": "seen", "text": "It was looked up."})),
    ]}]));
    rig.note(&["money"], "Rounding is half to even.");
    rig.run(&["setup", "--yes"]);
    let pane = rig.claude("app", "");
    rig.submit(&pane, "Look it up");
    rig.wait_for_screen(&pane, "Do you want to proceed?");
    assert_has!(rig.screen(&pane), "It was looked up.");
}

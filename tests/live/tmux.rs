//! Real tmux servers on private sockets.

use rustix::process::Signal;
use serde_json::json;

use crate::assert_has;
use crate::rig::Rig;
use crate::support::{in_repository, signal, wait_for, wait_until, write};

pub const WITH_TMUX: &str = "tmux.sockets = ['~/tmp/tmux-0/second']";
const SHOWN: &str = "#{@panewise_title}|#{@panewise_state}";

fn has_no_options(rig: &Rig, pane: &str) -> bool {
    ["-p", "-w", "-g"]
        .iter()
        .all(|scope| !rig.tmux(&["show-options", scope, "-t", pane]).contains("@panewise"))
}

#[test]
#[ignore = "needs tmux"]
fn each_pane_shows_its_own_agent_until_it_or_the_sidecar_ends() {
    let mut rig = Rig::new(WITH_TMUX);
    rig.start();
    let [one, two, far] = ["one", "two", "far"].map(|id| rig.session(id));
    let (first, _) = rig.stand_in(&["new-session"], one.user("Fix refunds"), "busy");
    let (second, pid) =
        rig.stand_in(&["split-window"], two.turn("Export CSV", "Cents or euros?"), "idle");
    rig.stand_in(&["-L", "second", "new-session"], far.user("On another server"), "busy");
    rig.wait_for_format(&first, SHOWN, "Fix refunds|working");
    rig.wait_for_format(
        &second,
        "#{@panewise_title}|#{@panewise_asking}|#{@panewise_window_state}|#{@panewise_waiting}",
        "Export CSV|Cents or euros?|waiting|1",
    );
    wait_until("the other server", || {
        rig.tmux(&["-L", "second", "display-message", "-p", SHOWN]) == "On another server|working"
    });
    assert_eq!(rig.json(&["show", &second])["id"], "two");

    signal(pid, Signal::KILL);
    rig.wait_for_format(
        &second,
        "#{@panewise_state}|#{@panewise_window_state}|#{@panewise_waiting}",
        "|working|0",
    );
    assert!(rig.tmux(&["show-options", "-p", "-t", &second]).is_empty());
    rig.stop(Signal::TERM);
    assert!(has_no_options(&rig, &first));
}

#[test]
#[ignore = "needs tmux"]
fn it_catches_up_with_a_restarted_tmux_and_with_what_a_killed_sidecar_left() {
    let mut rig = Rig::new(WITH_TMUX);
    rig.start();
    for id in ["before", "after"] {
        let _ = rig.program("tmux").arg("kill-server").output();
        wait_until("no server", || {
            !rig.program("tmux").arg("has-session").output().unwrap().status.success()
        });
        let (pane, _) = rig.stand_in(&["new-session"], rig.session(id).user(id), "busy");
        rig.wait_for_format(&pane, SHOWN, &format!("{id}|working"));
    }
    let pid = rig.block("after")["pid"].as_u64().unwrap();
    rig.stop(Signal::KILL);
    signal(pid as u32, Signal::KILL);
    rig.start();
    rig.wait_for_format("%0", SHOWN, "|");
}

#[test]
#[ignore = "needs tmux"]
fn a_prompt_in_a_background_window_gets_a_badge_and_a_bell_and_jump_lands_on_it() {
    let rig = Rig::new(WITH_TMUX);
    write(&rig.path(".tmux.conf"), "set -g status-right MINE\nbind J display-message mine\n");
    rig.run(&["setup", "--yes"]);
    let [front, back] = ["front", "back"].map(|id| rig.session(id));
    rig.run(&["stop"]);
    // tmux starts the sidecar.
    let (in_view, front_pid) = rig.stand_in(&["new-session"], front.user("In view"), "busy");
    let (hidden, pid) = rig.stand_in(
        &["new-window"],
        back.user("#[fg=red]#{pid}#(touch ~/ran) 日本 50%d;"),
        "busy",
    );
    let screen = rig.attach();
    rig.wait_for_format(&hidden, "#{@panewise_state}", "working");
    assert_has!(rig.run(&["jump"]), "No agent needs you");

    front.finish("Done in view.").register(front_pid, "idle", None);
    back.call("Bash", json!({"command": "make clean"}));
    back.register(pid, "waiting", Some("permission prompt"));
    rig.wait_for_format(&hidden, "#{@panewise_window_state} #{window_bell_flag}", "waiting 1");
    rig.wait_for_format(
        &in_view,
        "#{@panewise_state}#{@panewise_unseen} #{window_bell_flag}",
        "idle 0",
    );
    wait_until("the badge and the count", || {
        screen()
            .lines()
            .last()
            .is_some_and(|status| status.contains(" ? ") && status.contains("MINE  1 waiting"))
    });
    rig.run(&["jump"]);
    assert_eq!(rig.tmux(&["display-message", "-p", "#{pane_id}"]), hidden);
    wait_until("the title, as text", || {
        screen().contains("waiting  #[fg=red]#{pid}#(touch ~/ran) 日本 50%d;: Bash make clean")
    });
    assert!(!rig.path("ran").exists());

    front.turn("Once more", "Done out of view.");
    rig.wait_for_format(&in_view, "#{@panewise_window_unseen}", "1");
    rig.tmux(&["select-window", "-t", &in_view]);
    rig.wait_for_block(json!({"id": "front", "unseen": false}));

    rig.tmux(&["source-file", in_repository("config/panewise.tmux").to_str().unwrap()]);
    assert_eq!(rig.tmux(&["show-options", "-gv", "status-right"]).matches("panewise").count(), 1);
    assert_has!(rig.tmux(&["list-keys", "-T", "prefix", "J"]), "mine");
    assert_has!(rig.tmux(&["list-keys", "-T", "prefix", "B"]), "board --popup");
}

#[test]
#[ignore = "needs tmux"]
fn jump_goes_round_trouble_shows_and_a_long_wait_in_view_is_told() {
    let notify = "notify = {after = '1s', command = ['sh', '-c', 'cat >>$HOME/notified']}";
    let rig = Rig::new(&format!("{WITH_TMUX}\n{notify}"));
    rig.run(&["setup", "--yes"]);
    let [asks, retries, works] = ["asks", "retries", "works"].map(|id| rig.session(id));
    rig.run(&["stop"]);
    let (asking, pid) = rig.stand_in(&["new-session"], asks.user("Clean"), "busy");
    let (retrying, _) = rig.stand_in(&["new-window"], retries.user("Build"), "busy");
    let (working, _) = rig.stand_in(&["new-window"], works.user("Test"), "busy");
    let screen = rig.attach();
    for pane in [&asking, &retrying, &working] {
        rig.wait_for_format(pane, "#{@panewise_state}", "working");
    }
    let selected_by = |command: &[&str]| {
        rig.run(command);
        rig.tmux(&["display-message", "-p", "#{pane_id}"])
    };
    assert_eq!(selected_by(&["jump", "asks"]), asking);
    asks.call("Bash", json!({"command": "make clean"}));
    asks.register(pid, "waiting", Some("permission prompt"));
    wait_until("the wait to be told", || {
        crate::support::read(rig.path("notified")).contains("needs permission: Bash make clean")
    });

    let usage = json!({"input_tokens": 84_000});
    retries.record(json!({"type": "assistant", "message": {"content": [], "usage": usage}}));
    retries.record(json!({"type": "system", "subtype": "api_error"}));
    rig.wait_for_format(&retrying, "#{@panewise_window_trouble}", "retrying");
    assert_eq!(selected_by(&["jump"]), retrying);
    wait_until("the border and the badge", || {
        screen().contains(" retrying  84k Build") && screen().contains(" ! ")
    });
    assert_eq!(selected_by(&["jump"]), asking);
    assert_eq!(selected_by(&["jump", &working]), working);
    assert_has!(rig.fail(&["jump", "nope"]), "no block is `nope`");
    for pane in [&asking, &retrying, &asking] {
        rig.tmux(&["run-shell", "panewise jump >/dev/null"]);
        assert_eq!(&rig.tmux(&["display-message", "-p", "#{pane_id}"]), pane);
    }
}

#[test]
#[ignore = "needs tmux and Claude Code"]
fn real_agents_in_one_folder_through_a_prompt_esc_clear_and_a_kill() {
    let mut rig = Rig::new(WITH_TMUX);
    rig.reply(json!([
        {"match": "Clean the folder", "steps": [{"tools": [{"name": "Bash", "input": {"command": "touch cleaned"}}]}]},
        {"match": "Think for long", "steps": [{"delay": 60}]},
    ]));
    rig.start();
    let asking = rig.claude("app", "");
    let thinking = rig.claude("app", "");
    rig.submit(&asking, "Clean the folder");
    rig.submit(&thinking, "Think for long");
    rig.wait_for_format(&thinking, SHOWN, "Think for long|working");
    rig.wait_for_format(
        &asking,
        "#{@panewise_window_state}|#{@panewise_asking}|#{window_active}",
        "waiting|Bash touch cleaned|0",
    );
    rig.run(&["jump"]);
    rig.wait_for_format(&asking, "#{window_active}", "1");

    rig.press(&thinking, "Escape");
    rig.wait_for_format(&thinking, "#{@panewise_state}", "idle");
    let before = rig.json(&["show", &thinking])["id"].clone();
    rig.press(&thinking, "C-u");
    rig.submit(&thinking, "/clear");
    rig.wait_for_format(&thinking, SHOWN, "|idle");
    let after = wait_for("the new block", || {
        rig.blocks().into_iter().find(|block| block["pane"] == thinking)
    });
    assert_ne!(after["id"], before);

    signal(rig.json(&["show", &asking])["pid"].as_u64().unwrap() as u32, Signal::KILL);
    rig.wait_for_format(&thinking, "#{@panewise_waiting}", "0");
    rig.stop(Signal::TERM);
    assert!(has_no_options(&rig, &thinking));
}

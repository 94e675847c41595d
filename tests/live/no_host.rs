//! A terminal that is no host's. tmux only stands in for its window, and panewise is told nothing of it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::answering::{command_rule, set_up};
use crate::cli::CLAUDE;
use crate::rig::Rig;
use crate::support::{read, wait_until, write};

#[test]
#[ignore = "needs tmux and Claude Code"]
fn the_board_answering_and_desktop_notifications_need_no_host() {
    let rig = Rig::logged_in();
    rig.configure("tmux.enabled = false\nzellij.enabled = false\nmodel.enabled = false\nnotify.desktop = true");
    let notifier = rig.path("managers/notify-send");
    write(&notifier, "#!/bin/sh\necho \"$@\" >>~/told\n");
    std::fs::set_permissions(notifier, PermissionsExt::from_mode(0o755)).unwrap();
    let rig = set_up(rig, json!([command_rule("one")]));
    let plain = "env -u TMUX -u TMUX_PANE";
    let terminal = rig.shell();
    rig.launch(&CLAUDE, &terminal, &format!("{plain} claude"));
    rig.make_it_ask(&CLAUDE, &terminal);
    rig.prompt(&terminal, "Make one");
    rig.wait_for_block(json!({"state": "waiting", "pane": null}));
    wait_until("the notification", || read(rig.path("told")).contains("needs permission"));
    let board = rig.window("app", &format!("{plain} panewise board"));
    rig.wait_for_screen(&board, "one.txt");
    rig.press_until(&board, "y", || rig.path("app/one.txt").exists());
}

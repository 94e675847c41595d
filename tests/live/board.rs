//! The board, driven by keys in tmux.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::Rig;
use crate::support::{signal, wait_until};
use crate::tmux::WITH_TMUX;

#[test]
#[ignore = "needs tmux"]
fn every_key_does_its_job_and_the_board_outlives_the_sidecar() {
    let mut rig = Rig::new(&format!("{WITH_TMUX}\nmodel.command = '~/fake/claude'"));
    rig.start();
    let (asker, _) = rig.stand_in(
        &["new-session", "-x", "120", "-y", "30"],
        rig.session("asker").turn("Export CSV", "Cents or euros?"),
        "idle",
    );
    let (idler, _) = rig.stand_in(
        &["new-window"],
        rig.session("idler").turn("Fix refunds", "It rounds to even."),
        "idle",
    );
    let board =
        rig.window("app", "sh -c 'echo $$ >../board.pid; exec panewise board'; stty -a; sleep 600");
    drop(rig.attach());
    let keys = |rig: &Rig, keys: &[&str]| {
        for key in keys {
            rig.press(&board, key);
        }
    };
    rig.wait_for_screen(&board, "> Export CSV");
    assert!(rig.calls_for("suggestion").is_empty());

    keys(&rig, &["/", "refu", "Enter"]);
    rig.wait_for_screen(&board, "Made for suggestion");
    assert!(!rig.screen(&board).contains("Cents or euros?"));
    keys(&rig, &["s"]);
    rig.wait_for_screen(&idler, "Made for suggestion");
    assert_eq!(
        rig.screen(&idler).matches("Made for").count(),
        1,
        "`cat` would repeat a line that was sent"
    );
    keys(&rig, &["m", "rounding", "Enter"]);
    rig.wait_for_screen(&board, "Memory: rounding");
    rig.wait_for_screen(&board, "It rounds to even.");
    keys(&rig, &["x", "r", "C-u", "Refund work", "Enter", "?"]);
    rig.wait_for_screen(&board, "Search this project's memory");
    rig.wait_for_block(json!({"id": "idler", "title": "Refund work"}));
    keys(&rig, &["x", "Enter"]);
    rig.wait_for_format(&idler, "#{window_active}", "1");
    rig.wait_for_format(&asker, "#{window_active}", "0");

    rig.stop(Signal::KILL);
    rig.wait_for_screen(&board, "The sidecar is not running");
    rig.start();
    rig.wait_for_screen(&board, "Refund work");
    signal(crate::support::read(rig.path("board.pid")).trim().parse().unwrap(), Signal::TERM);
    rig.wait_for_screen(&board, " icanon");
    rig.wait_for_format(&board, "#{alternate_on} #{cursor_flag}", "0 1");
}

#[test]
#[ignore = "needs tmux"]
fn demo_opens_the_board_and_cleans_up() {
    let rig = Rig::new("");
    let pane = rig.window("app", "panewise demo; echo status $?; sleep 600");
    rig.wait_for_screen(&pane, "Bash python manage.py migrate");
    for key in ["/", "refund", "Enter"] {
        rig.press(&pane, key);
    }
    rig.press_until(&pane, "y", || rig.screen(&pane).contains("The migration has run."));
    rig.press(&pane, "q");
    rig.wait_for_screen(&pane, "status 0");
    wait_until("no scratch home", || {
        crate::support::files_under(&rig.path("tmp"))
            .iter()
            .all(|file| !file.to_string_lossy().contains("panewise-"))
    });
}

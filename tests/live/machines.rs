//! Real Claude Code on another machine, which is reached by real ssh.

use serde_json::json;

use crate::answering::{agent, command_rule, run_when_ready, set_up, wait_of, wait_until_idle};
use crate::assert_has;
use crate::cli::CLAUDE;
use crate::rig::Rig;
use crate::sshd::{self, Sshd};
use crate::support::{read, wait_until};

#[test]
#[ignore = "needs root, sshd, tmux and Claude Code"]
fn an_agent_there_is_answered_from_here_through_a_cut_and_memory_goes_both_ways() {
    let there = set_up(Rig::logged_in(), json!([command_rule("one"), command_rule("two")]));
    let mut here = Rig::logged_in();
    let sshd = Sshd::start(&there);
    let ssh = format!("ssh -F {}", sshd.client_settings.display());
    here.set_env("GIT_SSH_COMMAND", &ssh);
    let machine = |name: &str| {
        format!("machines.{name}.command = {}\n", json!(["ssh", "-F", sshd.client_settings, name]))
    };
    here.configure(&format!(
        "tmux.enabled = true\nmodel.enabled = false\n{}{}",
        machine("devbox"),
        machine("keyless")
    ));
    // In a terminal, where ssh could ask for the password.
    let sidecar = here.window("app", "panewise run");
    wait_until("the sidecar", || here.try_call("status", json!({})).is_ok());
    wait_until("the refusal", || here.run(&["status"]).contains("cannot type a password"));
    assert!(!here.screen(&sidecar).contains("password:"));

    here.git("", &["clone", &format!("devbox:{}", there.repository("app")), "clone"]);
    let pane = agent(&there, &CLAUDE);
    let name = format!("devbox:{pane}");
    run_when_ready(&here, &["send", &name, "Make one"]);
    wait_of(&here, &pane, "one.txt");
    here.wait_for_format(&sidecar, "#{@panewise_waiting}", "1");
    let board = here.window("app", "panewise board");
    here.wait_for_screen(&board, "one.txt");
    here.wait_for_screen(&board, "devbox");
    here.press_until(&board, "y", || there.path("app/one.txt").exists());
    wait_until_idle(&here, &pane, "Make one");
    assert_has!(here.run(&["recall", "make", "one", "--everywhere"]), "on devbox");
    assert_has!(here.run(&["jump", &name]), "run: ssh -t -F");
    there.wait_for_format(&pane, "#{window_active}", "1");

    run_when_ready(&here, &["send", &name, "Make two"]);
    wait_of(&here, &pane, "two.txt");
    sshd::pull_cable();
    here.wait_for_block(json!({"pane": pane, "stale": true}));
    here.wait_for_screen(&board, "stale");
    here.wait_for_format(&sidecar, "#{@panewise_waiting}", "0");
    assert_has!(here.fail(&["answer", &name, "--allow"]), "devbox cannot be reached");
    sshd::plug_in();
    wait_of(&here, &pane, "two.txt");
    here.run(&["answer", &name, "--allow"]);
    wait_until_idle(&here, &pane, "Make two");
    assert_eq!(read(there.path("app/two.txt")), "made\n");

    let login = here.window("app", &format!("{ssh} devbox"));
    here.wait_for_format(&login, "#{pane_current_command}", "ssh");
    here.run(&["jump", &name]);
    here.wait_for_format(&login, "#{window_active}", "1");

    there.wait_for_turns(3);
    sync_both_ways(&here, &there);
}

fn sync_both_ways(here: &Rig, there: &Rig) {
    let remote = there.bare_repository("memory.git");
    here.session("local").with("cwd", here.path("clone")).turn("Work on the laptop", "Done.");
    here.run(&["memory", "import"]);
    here.note(&["--global", "style"], "Use tabs.");
    there.note(&["--global", "style"], "Use spaces.");
    there.run(&["memory", "sync", &remote]);
    assert_has!(
        here.run(&["memory", "sync", &format!("devbox:{remote}")]),
        "style.md has both sides"
    );
    there.run(&["memory", "sync"]);
    assert_eq!(here.turns(), there.turns());
    assert_eq!(there.recall(&["laptop"]), ["Work on the laptop"]);
    assert_eq!(there.turn_files().len(), 4);
    assert_has!(there.run(&["memory", "show", "style"]), "Use tabs.");
}

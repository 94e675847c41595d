//! Real Zellij. Its client runs in a tmux pane, which is the screen and the keyboard.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::answering::{command_rule, run_when_ready, set_up, wait_of, wait_until_idle};
use crate::assert_has;
use crate::cli::{CLAUDE, CODEX};
use crate::rig::Rig;
use crate::support::{read, signal, wait_for, wait_until, write};

const SETTINGS: &str = ".config/zellij/config.kdl";
const USERS_SETTINGS: &str = "show_startup_tips false\nshow_release_notes false\n\
    keybinds {\n    normal {\n        bind \"Alt t\" { NewTab; }\n    }\n}\n";

struct Zellij {
    rig: Rig,
    /// The tmux pane that shows it.
    client: String,
    session: &'static str,
}

impl Zellij {
    fn start() -> Self {
        let rig = Rig::logged_in();
        write(&rig.path(SETTINGS), USERS_SETTINGS);
        let rig = set_up(rig, json!([command_rule("one")]));
        let client = rig.window("app", "zellij --session work");
        rig.wait_for_screen(&client, "Zellij (work)");
        let zellij = Self { rig, client, session: "work" };
        zellij.wait_for_title("terminal_0", "");
        zellij
    }

    /// Zellij now and then turns away a client that comes just as another leaves.
    fn act(&self, action: &[&str]) -> String {
        wait_for(&format!("Zellij to take {action:?}"), || {
            let mut command = self.rig.program("zellij");
            let output = command.args(["--session", self.session, "action"]).args(action).output();
            let output = output.ok().filter(|output| output.status.success())?;
            String::from_utf8(output.stdout).ok()
        })
    }

    fn title_of(&self, pane: &str) -> Option<String> {
        let panes: Vec<Value> = serde_json::from_str(&self.act(&["list-panes", "--json"])).ok()?;
        let is_it =
            |it: &&Value| it["is_plugin"] == false && format!("terminal_{}", it["id"]) == pane;
        Some(panes.iter().find(is_it)?["title"].as_str()?.to_owned())
    }

    #[track_caller]
    fn wait_for_title(&self, pane: &str, start: &str) {
        wait_until(&format!("the title `{start}`"), || {
            self.title_of(pane).is_some_and(|title| title.starts_with(start))
        });
    }

    /// Opens a tab as the user does, and waits until its shell takes keys.
    fn new_tab(&self, pane: &str) {
        self.rig.press(&self.client, "M-t");
        self.wait_for_title(pane, "");
        self.wait_for_focus(pane);
    }

    #[track_caller]
    fn wait_for_focus(&self, pane: &str) {
        wait_until(&format!("{pane} to have the focus"), || {
            self.act(&["list-clients"]).contains(pane)
        });
    }

    fn kill_server(&self) {
        let pattern = format!("zellij --server {}", self.rig.home.display());
        let found = self.rig.program("pgrep").args(["-f", &pattern]).output().unwrap();
        for pid in String::from_utf8_lossy(&found.stdout).lines() {
            signal(pid.parse().unwrap(), Signal::KILL);
        }
    }
}

impl Drop for Zellij {
    fn drop(&mut self) {
        self.kill_server();
    }
}

#[test]
#[ignore = "needs tmux, Zellij and Claude Code"]
fn a_pane_is_named_jumped_to_answered_and_restored() {
    let mut zellij = Zellij::start();
    let Zellij { rig, client, .. } = &zellij;
    let pane = "terminal_0";
    rig.launch(&CLAUDE, client, "claude");
    rig.make_it_ask(&CLAUDE, client);
    rig.prompt(client, "Say hello");
    wait_until_idle(rig, pane, "Say hello");
    zellij.wait_for_title(pane, "[idle] ");
    rig.wait_for_screen(client, "[idle] ");

    zellij.new_tab("terminal_1");
    run_when_ready(rig, &["send", pane, "Make one"]);
    let id = rig.wait_for_block(json!({"pane": pane}))["id"].as_str().unwrap().to_owned();
    wait_of(rig, pane, "one.txt");
    zellij.wait_for_title(pane, "[waiting] ");
    rig.press(client, "M-B");
    rig.wait_for_screen(client, "1 waiting");
    rig.press_until(client, "y", || rig.path("app/one.txt").exists());
    zellij.wait_for_title(pane, "[done] ");
    rig.press(client, "Enter");
    zellij.wait_for_focus(pane);
    zellij.wait_for_title(pane, "[idle] ");

    zellij.act(&["rename-pane", "--pane-id", pane, "my own"]);
    zellij.act(&["focus-pane-id", "terminal_1"]);
    zellij.wait_for_focus("terminal_1");
    run_when_ready(rig, &["send", pane, "Say more"]);
    rig.wait_for_block(json!({"last_prompt": "Say more", "unseen": true}));
    rig.press(client, "M-J");
    zellij.wait_for_focus(pane);
    rig.wait_for_block(json!({"last_prompt": "Say more", "unseen": false}));
    assert_eq!(wait_for("its title", || zellij.title_of(pane)), "my own");

    zellij.kill_server();
    wait_until("the lost session", || rig.run(&["restore", "--dry-run"]).contains(&id[..13]));
    assert_has!(rig.run(&["restore", "--yes"]), "zellij attach panewise-restored");
    let again = rig.window("app", "zellij attach panewise-restored");
    rig.wait_for_screen(&again, "Say more");
    zellij.session = "panewise-restored";
    zellij.wait_for_title("terminal_1", "[idle] ");

    assert_has!(read(zellij.rig.path(SETTINGS)), "Alt Shift b");
    zellij.rig.run(&["setup", "--remove", "--yes"]);
    assert_eq!(read(zellij.rig.path(SETTINGS)), USERS_SETTINGS);
    wait_until("the name to go", || {
        zellij.title_of("terminal_1").is_some_and(|it| !it.starts_with('['))
    });
}

#[test]
#[ignore = "needs tmux, Zellij and Codex"]
fn two_codexes_are_told_apart_in_a_session_that_is_renamed() {
    let mut zellij = Zellij::start();
    for (pane, prompt) in [("terminal_0", "Say alpha"), ("terminal_1", "Say beta")] {
        let Zellij { rig, client, .. } = &zellij;
        if pane != "terminal_0" {
            zellij.new_tab(pane);
        }
        rig.launch(&CODEX, client, "codex");
        rig.prompt(client, prompt);
        wait_until_idle(rig, pane, prompt);
        zellij.wait_for_title(pane, "[idle] ");
    }
    zellij.act(&["rename-session", "renamed"]);
    zellij.session = "renamed";
    let rig = &zellij.rig;
    let in_renamed =
        |block: &Value| block["tmux_socket"].as_str().is_some_and(|it| it.ends_with("renamed"));
    wait_for("both in the renamed session", || rig.blocks().into_iter().filter(in_renamed).nth(1));
    run_when_ready(rig, &["send", "terminal_0", "Make one"]);
    wait_of(rig, "terminal_0", "one.txt");
    run_when_ready(rig, &["answer", "terminal_0", "--allow"]);
    wait_until_idle(rig, "terminal_0", "Make one");
    zellij.wait_for_title("terminal_0", "[done] ");
    wait_until_idle(rig, "terminal_1", "Say beta");
}

//! How a person uses each real CLI: with no flag, and with only the settings of a login.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::Rig;
use crate::support::{wait_until, write};

pub struct Cli {
    pub name: &'static str,
    /// What its screen has once it takes a prompt.
    pub ready: &'static str,
    /// The modes that Shift+Tab goes through, up to the one that asks before it runs a command.
    pub modes: &'static [&'static str],
    pub approval: &'static str,
    pub yes: &'static str,
    pub resume: &'static str,
    pub quit: Quit,
}

pub enum Quit {
    Command(&'static str),
    /// For a CLI in which Enter, on a busy machine, may run another command of its menu.
    CtrlCTwice,
}

pub const CLAUDE: Cli = Cli {
    name: "claude",
    ready: "❯",
    modes: &["auto mode on", "manual mode on"],
    approval: "Do you want to proceed?",
    yes: "1",
    resume: "claude --resume",
    quit: Quit::Command("/exit"),
};

pub const CODEX: Cli = Cli {
    name: "codex",
    ready: "mock-model default",
    modes: &[],
    approval: "Would you like to run",
    yes: "y",
    resume: "codex resume",
    quit: Quit::Command("/quit"),
};

pub const GEMINI: Cli = Cli {
    name: "gemini",
    ready: "Type your message",
    modes: &[],
    approval: "Allow execution",
    yes: "1",
    resume: "gemini --resume",
    quit: Quit::CtrlCTwice,
};

pub const QWEN: Cli = Cli {
    name: "qwen",
    ready: "Type your message",
    modes: &["Auto mode (shift", "YOLO mode", "plan mode", "Ask permissions"],
    approval: "Allow execution",
    yes: "1",
    resume: "qwen --resume",
    quit: Quit::Command("/quit"),
};

/// It never asks before it runs a command.
pub const PI: Cli = Cli {
    name: "pi",
    ready: "(auto)",
    modes: &[],
    approval: "",
    yes: "",
    resume: "pi --session",
    quit: Quit::Command("/quit"),
};

pub const COPILOT: Cli = Cli {
    name: "copilot",
    ready: "/ commands",
    modes: &[],
    approval: "Do you want to run",
    yes: "1",
    resume: "copilot --resume",
    quit: Quit::Command("/exit"),
};

pub const OPENCODE: Cli = Cli {
    name: "opencode",
    ready: "ctrl+p",
    modes: &[],
    approval: "Permission required",
    yes: "Enter",
    resume: "opencode --session",
    quit: Quit::Command("/exit"),
};

impl Rig {
    /// The command `opencode` is this version, which is told to ask before it runs a command.
    pub fn with_opencode(version: u8) -> Self {
        let rig = Self::logged_in();
        let program = which::which(format!("opencode-{version}")).unwrap();
        std::os::unix::fs::symlink(program, rig.path("managers/opencode")).unwrap();
        let api = format!("{}/v1", rig.env["ANTHROPIC_BASE_URL"]);
        let settings = json!({
            "model": "anthropic/claude-sonnet-4-5",
            "provider": {"anthropic": {"options": {"baseURL": api}}},
            "permission": {"bash": "ask", "edit": "ask"},
        });
        write(&rig.path(".config/opencode/opencode.json"), settings.to_string());
        rig
    }

    /// Every CLI is logged in to the mock, and trusts the folder `app`.
    pub fn logged_in() -> Self {
        let mut rig = Self::new("tmux.enabled = true\nmodel.enabled = false");
        let api = rig.env["ANTHROPIC_BASE_URL"].clone();
        let app = rig.path("app").display().to_string();
        for (name, value) in [
            ("GEMINI_API_KEY", "dummy"),
            ("GOOGLE_GEMINI_BASE_URL", &api),
            ("OPENAI_API_KEY", "dummy"),
            ("OPENAI_BASE_URL", &format!("{api}/v1")),
            ("OPENAI_MODEL", "mock-model"),
            ("PI_OFFLINE", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_PROVIDER_TYPE", "anthropic"),
            ("COPILOT_PROVIDER_BASE_URL", &api),
            ("COPILOT_PROVIDER_API_KEY", "dummy"),
            ("COPILOT_MODEL", "claude-sonnet-4.5"),
        ] {
            rig.set_env(name, value);
        }
        let codex = format!(
            "model = 'mock-model'\nmodel_provider = 'mock'\n[model_providers.mock]\nname = 'mock'\n\
             base_url = '{api}/v1'\nenv_key = 'OPENAI_API_KEY'\n[projects.'{app}']\ntrust_level = 'trusted'\n"
        );
        write(&rig.path(".codex/config.toml"), codex);
        let login = |kind: &str| json!({"security": {"auth": {"selectedType": kind}}}).to_string();
        let models = json!({"providers": {"anthropic": {"baseUrl": api}}});
        write(&rig.path(".pi/agent/models.json"), models.to_string());
        write(&rig.path(".copilot/config.json"), json!({"trustedFolders": [app]}).to_string());
        write(&rig.path(".gemini/settings.json"), login("gemini-api-key"));
        write(&rig.path(".gemini/trustedFolders.json"), json!({app: "TRUST_FOLDER"}).to_string());
        write(&rig.path(".qwen/settings.json"), login("openai"));
        rig.reply(json!([
            {"match": "Run the slow job", "steps": [{"shell": "touch begun.txt && sleep 25"}, {"text": "It ran."}]},
            {"match": "Think hard", "steps": [{"text": "Hm.", "delay": 60}]},
        ]));
        rig
    }

    /// A pane with a shell in the folder `app`.
    pub fn shell(&self) -> String {
        self.window("app", "bash --norc")
    }

    /// Types the command at the pane's shell, and waits until the CLI takes a prompt.
    pub fn launch(&self, cli: &Cli, pane: &str, command: &str) {
        self.tmux(&["send-keys", "-t", pane, &format!("clear; {command}"), "Enter"]);
        wait_until(&format!("{} to be ready", cli.name), || {
            let screen = self.screen(pane);
            // Codex asks once whether to trust the hooks, and drops the keys that come too soon.
            // OpenCode 2 shows its news at the second start.
            let dialogs =
                [("› 1. Review", "2"), ("› 2. Trust", "Enter"), ("What's new in 2", "Escape")];
            for (shown, key) in dialogs {
                if screen.contains(shown) {
                    self.press(pane, key);
                }
            }
            screen.contains(cli.ready)
                && !screen.contains("Trust all")
                && !screen.contains("$ clear")
        });
    }

    pub fn make_it_ask(&self, cli: &Cli, pane: &str) {
        for pair in cli.modes.windows(2) {
            self.wait_for_screen(pane, pair[0]);
            self.press_until(pane, "BTab", || !self.screen(pane).contains(pair[0]));
            self.wait_for_screen(pane, pair[1]);
        }
    }

    /// A CLI may drop a key that comes just as its screen changes, so it is pressed again if need be.
    #[track_caller]
    pub fn press_until(&self, pane: &str, key: &str, has_worked: impl Fn() -> bool) {
        repeat_until(key, || self.press(pane, key), has_worked);
    }

    /// Presses Esc while the CLI works, and waits until its screen shows that it has stopped.
    #[track_caller]
    pub fn interrupt(&self, pane: &str) {
        let is_working = || {
            let screen = self.screen(pane);
            SIGNS_OF_WORK.iter().any(|sign| screen.contains(sign))
        };
        wait_until("the CLI to work", is_working);
        let press = || {
            self.press(pane, "Escape");
            // Some CLIs want a second press, and soon after the first.
            let pressed_at = Instant::now();
            let asks_again = || self.screen(pane).contains("esc again");
            wait_until("the CLI to take Esc", || {
                asks_again() || !is_working() || pressed_at.elapsed() > REPEAT_AFTER
            });
            if asks_again() {
                self.press(pane, "Escape");
            }
        };
        repeat_until("Escape", press, || !is_working());
    }

    #[track_caller]
    pub fn enter(&self, pane: &str, text: &str, has_worked: impl Fn() -> bool) {
        self.paste(pane, text);
        self.press_until(pane, "Enter", has_worked);
    }

    #[track_caller]
    fn paste(&self, pane: &str, text: &str) {
        let shown = self.screen(pane).matches(text).count();
        let paste =
            || drop(self.tmux(&["set-buffer", text, ";", "paste-buffer", "-p", "-t", pane]));
        repeat_until(text, paste, || self.screen(pane).matches(text).count() > shown);
    }

    /// Sends a prompt, and waits until the model has been asked it.
    #[track_caller]
    pub fn prompt(&self, pane: &str, text: &str) {
        let asked = self.requests_with(text).len();
        let shown = self.screen(pane).matches(text).count();
        let submit = || {
            // A CLI that is changing sessions may drop a prompt. One that it took stays on the screen.
            if self.screen(pane).matches(text).count() <= shown {
                self.paste(pane, text);
            }
            self.press(pane, "Enter");
        };
        repeat_until(text, submit, || self.requests_with(text).len() > asked);
    }

    pub fn quit(&self, cli: &Cli, pane: &str) {
        let running =
            || self.tmux(&["display-message", "-p", "-t", pane, "#{pane_current_command}"]);
        let has_quit = || running() == "bash";
        match cli.quit {
            Quit::Command(command) => self.enter(pane, command, has_quit),
            Quit::CtrlCTwice => {
                let press_twice = || drop(self.tmux(&["send-keys", "-t", pane, "C-c", "C-c"]));
                repeat_until("Ctrl-C", press_twice, has_quit);
            }
        }
    }
}

const SIGNS_OF_WORK: [&str; 5] =
    ["esc to interrupt", "esc to cancel", "esc interrupt", "esc again", " Working"];
/// Time enough for a CLI to act on a key, so that a second one does not land in a dialog.
const REPEAT_AFTER: Duration = Duration::from_secs(4);

#[track_caller]
fn repeat_until(what: &str, act: impl Fn(), has_worked: impl Fn() -> bool) {
    let mut acted_at: Option<Instant> = None;
    wait_until(&format!("`{what}` to work"), || {
        let worked = acted_at.is_some() && has_worked();
        if !worked && acted_at.is_none_or(|at| at.elapsed() >= REPEAT_AFTER) {
            act();
            acted_at = Some(Instant::now());
        }
        worked
    });
}

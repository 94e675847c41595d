//! A sandbox with a private tmux server and a mock API.

use std::io::{BufRead, BufReader};
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{
    BINARY, Running, Sandbox, Session, in_repository, read, succeeded, wait_for, wait_until, write,
};

const DUMMY_KEY: &str = "sk-ant-dummy-0000000000000000000000";

pub struct Rig {
    sandbox: Sandbox,
    _api: Running,
}

impl Rig {
    pub fn new(settings: &str) -> Self {
        assert_eq!(
            read("/proc/net/route").lines().skip(1).count(),
            0,
            "run this inside tests/live/isolate"
        );
        let mut sandbox = Sandbox::new(settings);
        let mut api =
            sandbox.program(std::env::var("PYTHON").expect("run this inside tests/live/isolate"));
        api.arg(in_repository("tests/live/mock_api.py"))
            .args([sandbox.path("script.json"), sandbox.path("requests.jsonl")]);
        let mut api = Running(api.stdout(Stdio::piped()).spawn().unwrap());
        let port = BufReader::new(api.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let tmp = sandbox.path("tmp").display().to_string();
        let path =
            format!("{}:{}", sandbox.path("managers").display(), std::env::var("PATH").unwrap());
        for (name, value) in [
            ("PATH", format!("{}:{path}", Path::new(BINARY).parent().unwrap().display()).as_str()),
            ("ANTHROPIC_BASE_URL", &format!("http://127.0.0.1:{port}")),
            ("ANTHROPIC_API_KEY", DUMMY_KEY),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_TMPDIR", &tmp),
            ("XDG_RUNTIME_DIR", &tmp),
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm-256color"),
            // For `macos.c`.
            ("WITH_REAL_AGENTS", "1"),
        ] {
            sandbox.set_env(name, value);
        }
        let trusted = ["app", "worktree"].map(|folder| {
            (sandbox.path(folder).display().to_string(), json!({"hasTrustDialogAccepted": true}))
        });
        let no_dialogs = json!({
            "hasCompletedOnboarding": true, "theme": "dark", "projects": Value::from_iter(trusted),
            "customApiKeyResponses": {"approved": [&DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": []},
        });
        write(&sandbox.path(".claude.json"), no_dialogs.to_string());
        Self { sandbox, _api: api }
    }

    /// The mock's rules; see `mock_api.py`.
    pub fn reply(&self, rules: Value) {
        write(&self.path("script.json"), rules.to_string());
    }

    /// The bodies of the API requests that hold `text`.
    pub fn requests_with(&self, text: &str) -> Vec<Value> {
        let log = read(self.path("requests.jsonl"));
        log.lines()
            .filter(|line| line.contains(text))
            .filter_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["body"].take()))
            .collect()
    }

    /// Its socket is the default one of the sandbox's `TMUX_TMPDIR`.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        succeeded(self.program("tmux").args(args).output().unwrap()).trim_end().to_owned()
    }

    /// Runs a command in a new window, in the background, and returns its pane.
    pub fn window(&self, folder: &str, command: &str) -> String {
        if !self.program("tmux").arg("has-session").output().unwrap().status.success() {
            self.tmux(&["new-session", "-d", "-x", "160", "-y", "50", "sleep 600"]);
        }
        self.tmux(&[
            "new-window",
            "-d",
            "-P",
            "-F",
            "#{pane_id}",
            "-c",
            self.path(folder).to_str().unwrap(),
            command,
        ])
    }

    /// Starts an agent that only waits, in the pane that `opener` makes, and registers a session for it.
    pub fn stand_in(&self, opener: &[&str], session: &Session, status: &str) -> (String, u32) {
        let file = self.path(&format!("{}.pid", session.id));
        let pane = self.tmux(
            &[
                opener,
                &[
                    "-d",
                    "-P",
                    "-F",
                    "#{pane_id}",
                    &format!("sh -c 'echo $$ >{}; printf ›; exec cat'; sleep 600", file.display()),
                ],
            ]
            .concat(),
        );
        let pid = wait_for("the agent's pid", || read(&file).trim().parse().ok());
        session.register(pid, status, None);
        (pane, pid)
    }

    /// Waits until a format has this value for a pane.
    #[track_caller]
    pub fn wait_for_format(&self, pane: &str, format: &str, value: &str) {
        wait_until(&format!("{format} to be `{value}`"), || {
            self.tmux(&["display-message", "-p", "-t", pane, format]) == value
        });
    }

    /// Attaches a client, which runs in a second server. Returns a function that reads its whole screen.
    pub fn attach(&self) -> impl Fn() -> String {
        self.tmux(&[
            "-L",
            "outer",
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "50",
            "env -u TMUX tmux attach",
        ]);
        wait_until("the client", || !self.tmux(&["list-clients"]).is_empty());
        || self.tmux(&["-L", "outer", "capture-pane", "-p"])
    }

    pub fn claude(&self, folder: &str, flags: &str) -> String {
        let pane = self.window(folder, &format!("claude --permission-mode default {flags}"));
        self.wait_for_screen(&pane, "❯");
        pane
    }

    pub fn screen(&self, pane: &str) -> String {
        self.tmux(&["capture-pane", "-p", "-t", pane])
    }

    #[track_caller]
    pub fn wait_for_screen(&self, pane: &str, text: &str) {
        wait_until(&format!("`{text}` on the screen"), || self.screen(pane).contains(text));
    }

    pub fn press(&self, pane: &str, key: &str) {
        self.tmux(&["send-keys", "-t", pane, key]);
    }

    pub fn submit(&self, pane: &str, text: &str) {
        let shown = self.screen(pane).matches(text).count();
        self.tmux(&["send-keys", "-t", pane, "-l", text]);
        wait_until("the text to be typed", || self.screen(pane).matches(text).count() > shown);
        self.press(pane, "Enter");
    }
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let tmux = |args: &[&str]| {
            self.program("tmux")
                .args(args)
                .output()
                .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
                .unwrap_or_default()
        };
        if std::thread::panicking() {
            for pane in tmux(&["list-panes", "-a", "-F", "#{pane_id}"]).lines() {
                eprintln!("pane {pane}:\n{}", tmux(&["capture-pane", "-p", "-t", pane]).trim_end());
            }
        }
        for server in ["outer", "second", "default"] {
            tmux(&["-L", server, "kill-server"]);
        }
        // OpenCode 2's server outlives its terminals.
        if self.path(".config/opencode/service.json").exists() {
            let _ = self.program("opencode").args(["service", "stop"]).output();
        }
    }
}

//! A scratch home with a cleared environment, in which the real binary runs.

#![allow(dead_code, reason = "each test binary uses its own share of this")]

mod events;
mod git;
pub mod macos;
pub mod model;
pub mod session;
mod waiting;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use panewise::{Client, ClientError};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

pub use self::events::Recorder;
pub use self::session::Session;
use self::waiting::has_fields;
pub use self::waiting::{wait_for, wait_until};

pub const BINARY: &str = env!("CARGO_BIN_EXE_panewise");

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}

/// A zombie does not count: nothing reaps orphans in a container.
pub fn is_running(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Two JSON objects as one. The second wins where both have a field.
pub fn merged(first: &Value, second: &Value) -> Value {
    let mut fields = first.as_object().unwrap().clone();
    fields.extend(second.as_object().unwrap().clone());
    Value::Object(fields)
}

pub fn output_with_input(mut command: Command, input: impl AsRef<[u8]>) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // The program may exit without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child.wait_with_output().unwrap()
}

/// A child that is killed when the test ends.
pub struct Running(pub Child);

impl Running {
    /// Stands in for an agent's process.
    pub fn sleeper() -> Self {
        Self(Command::new("sleep").arg("600").spawn().unwrap())
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What the fake CLI recorded of one call.
pub struct Call {
    pub pid: u32,
    pub folder: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub prompt: String,
}

impl Call {
    /// `None` until the fake CLI has written its pid, which it does last.
    fn read_from(folder: &Path) -> Option<Self> {
        let pid = read(folder.join("pid")).trim().parse().ok()?;
        let mut env = BTreeMap::new();
        for line in read(folder.join("env")).lines() {
            if let Some((name, value)) = line.split_once('=') {
                env.insert(name.to_owned(), value.to_owned());
            }
        }
        Some(Self {
            pid,
            folder: folder.to_owned(),
            args: read(folder.join("args")).lines().map(str::to_owned).collect(),
            env,
            prompt: read(folder.join("prompt")),
        })
    }
}

pub struct Sandbox {
    sidecar: Option<Running>,
    pub env: BTreeMap<String, String>,
    pub home: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Sandbox {
    /// `settings` are dotted TOML keys. Unless they say otherwise, the model is a fake CLI, no turn is
    /// summarised, and tmux is left alone.
    pub fn new(settings: &str) -> Self {
        let scratch = tempfile::Builder::new().prefix("pw").tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for folder in [".claude/projects", ".claude/sessions", "fake", "managers", "app", "tmp"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(
            in_repository("tests/support/fake-claude"),
            home.join("fake/claude"),
        )
        .unwrap();
        for manager in ["systemctl", "launchctl"] {
            let stand_in = in_repository("tests/support/fake-service-manager");
            std::os::unix::fs::symlink(stand_in, home.join("managers").join(manager)).unwrap();
        }
        let inside = |folder: &str| home.join(folder).display().to_string();
        let env = [
            ("HOME", inside("")),
            ("PANEWISE_HOME", inside("pw")),
            ("TMPDIR", inside("tmp")),
            ("TMUX_TMPDIR", inside("tmp")),
            ("PATH", format!("{}:{}:/usr/bin:/bin", inside("fake"), inside("managers"))),
            // It is no address, so a test that says yes to everything downloads nothing.
            ("HF_ENDPOINT", "no hub".into()),
            ("LANG", "C.UTF-8".into()),
        ];
        let mut sandbox = Self {
            sidecar: None,
            env: env.map(|(name, value)| (name.to_owned(), value)).into(),
            home,
            _scratch: scratch,
        };
        sandbox.configure(settings);
        if macos::is_imposed_everywhere() {
            sandbox.impose_macos();
        }
        sandbox
    }

    /// From now on, the binary runs its code for macOS, under that system's limits.
    pub fn impose_macos(&mut self) {
        self.set_env("LD_PRELOAD", &*macos::LIBRARY);
        // The allocator is still glibc's, which unlike a Mac's must be told to give memory back.
        self.set_env("MALLOC_ARENA_MAX", "1");
        self.set_env("MALLOC_MMAP_THRESHOLD_", "131072");
    }

    pub fn started(settings: &str) -> Self {
        let mut sandbox = Self::new(settings);
        sandbox.start();
        sandbox
    }

    pub fn configure(&self, settings: &str) {
        let tmux = if settings.contains("tmux.") { "" } else { "tmux.enabled = false" };
        let scribe = if settings.contains("scribe") || settings.contains("tasks = ") {
            ""
        } else {
            "tasks.scribe = 'on-demand'"
        };
        write(&self.path("pw/config.new"), format!("{settings}\n{tmux}\n{scribe}\n"));
        fs::rename(self.path("pw/config.new"), self.path("pw/config.toml")).unwrap();
    }

    /// The settings by which another sandbox reaches this one as a machine. `script` runs first, in
    /// a shell whose arguments are the command.
    pub fn as_machine(&self, name: &str, script: &str) -> String {
        let mut words = vec!["env".to_owned(), "-i".into()];
        words.extend(self.env.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(["sh".into(), "-c".into(), format!("{script}\nexec \"$@\""), "sh".into()]);
        format!("machines.{name} = {{command = {}, program = {}}}\n", json!(words), json!(BINARY))
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.insert(name.into(), value.as_ref().display().to_string());
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.home.join(path)
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.env).current_dir(self.path("app")).stdin(Stdio::null());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    pub fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        output_with_input(self.command(args), input)
    }

    /// Runs a hook as Claude Code would for `session`, and returns what it printed.
    #[track_caller]
    pub fn hook(&self, args: &[&str], session: &Session, fields: Value) -> String {
        let common = json!({"session_id": session.id, "transcript_path": session.path, "cwd": session.envelope["cwd"]});
        let payload = merged(&common, &fields);
        succeeded(self.feed(&[&["hook"], args].concat(), payload.to_string()))
    }

    /// Runs the eight SessionStart hooks at once, and joins their parts.
    pub fn deliver(&self, session: &Session, source: &str) -> String {
        let printed: Vec<String> = std::thread::scope(|scope| {
            let mut hooks = Vec::new();
            for part in 1..=8 {
                hooks.push(scope.spawn(move || self.deliver_part(session, source, part)));
            }
            hooks.into_iter().map(|hook| hook.join().unwrap()).collect()
        });
        printed.concat()
    }

    /// One part's text without its label, or nothing if the delivery has no such part.
    fn deliver_part(&self, session: &Session, source: &str, part: usize) -> String {
        let fields = json!({"hook_event_name": "SessionStart", "source": source});
        let printed = self.hook(&["session-start", "--part", &part.to_string()], session, fields);
        if printed.is_empty() {
            return printed;
        }
        let output: Value = serde_json::from_str(&printed).unwrap();
        let context = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        let (label, body) = context.split_once('\n').unwrap();
        assert!(label.starts_with(&format!("[panewise memory, part {part} of ")), "{label}");
        body.to_owned()
    }

    pub fn note(&self, args: &[&str], text: &str) {
        succeeded(self.feed(&[&["memory", "add"], args].concat(), text));
    }

    /// The stdout of a command that succeeds.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        succeeded(self.command(args).output().unwrap())
    }

    /// The stderr of a command that fails.
    #[track_caller]
    pub fn fail(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    pub fn inspect(&self, file: &Path) -> Value {
        self.json(&["inspect", file.to_str().unwrap()])
    }

    pub fn start(&mut self) {
        // Setup starts one, which is not this test's child.
        if self.sidecar.is_none() && self.socket().exists() {
            self.run(&["stop"]);
        }
        self.sidecar = Some(Running(
            self.command(&["run"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
        ));
        wait_until("the sidecar", || self.try_call("status", json!({})).is_ok());
    }

    pub fn pid(&self) -> u32 {
        self.sidecar.as_ref().unwrap().0.id()
    }

    pub fn stop(&mut self, how: Signal) -> std::process::ExitStatus {
        signal(self.pid(), how);
        self.sidecar.take().unwrap().0.wait().unwrap()
    }

    pub fn crash_and_restart(&mut self) {
        self.stop(Signal::KILL);
        self.start();
    }

    pub fn socket(&self) -> PathBuf {
        self.path("pw/panewise.sock")
    }

    pub fn try_call(&self, method: &str, params: Value) -> Result<Value, ClientError> {
        let mut client = Client::connect_to(self.socket())?;
        client.set_timeout(Some(Duration::from_secs(60)))?;
        client.call(method, params)
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.try_call(method, params).unwrap()
    }

    /// Makes a call on another thread.
    pub fn begin(&self, method: &'static str, params: Value) -> std::thread::JoinHandle<Value> {
        let mut client = Client::connect_to(self.socket()).unwrap();
        std::thread::spawn(move || client.call(method, params).unwrap_or_default())
    }

    pub fn sync(&self) {
        self.call("sync", json!({}));
    }

    pub fn status(&self) -> Value {
        self.call("status", json!({}))
    }

    /// Calls `sync` first. To see that a change arrives by itself, use `wait_for_block`.
    #[track_caller]
    pub fn block(&self, id: &str) -> Value {
        self.sync();
        self.call("block.get", json!({"block": id}))
    }

    /// Waits, without `sync`, until a live block has these fields.
    #[track_caller]
    pub fn wait_for_block(&self, fields: Value) -> Value {
        wait_for(&format!("a block with {fields}"), || {
            self.blocks().into_iter().find(|block| has_fields(block, &fields))
        })
    }

    /// Waits, without `sync`, until a block has ended.
    #[track_caller]
    pub fn wait_for_end(&self, id: &str) {
        wait_until(&format!("the end of {id}"), || {
            let block = self.try_call("block.get", json!({"block": id}));
            block.is_ok_and(|block| block["state"] == "ended")
        });
    }

    /// Waits, without `sync`, until exactly so many turns are recorded.
    #[track_caller]
    pub fn wait_for_turns(&self, count: usize) -> Vec<String> {
        wait_until(&format!("{count} turns"), || self.turn_files().len() >= count);
        let turns = self.turns();
        assert_eq!(turns.len(), count);
        turns
    }

    pub fn blocks(&self) -> Vec<Value> {
        serde_json::from_value(self.call("block.list", json!({}))["blocks"].take()).unwrap()
    }

    /// Collects every event from now on.
    pub fn subscribe(&self) -> Recorder {
        Recorder::start(Client::connect_to(self.socket()).unwrap().subscribe().unwrap())
    }

    /// A Claude Code session in the folder `app`, in the default root.
    pub fn session(&self, id: &str) -> Session {
        Session::new(id, &self.path(&format!(".claude/projects/app/{id}.jsonl")), &self.path("app"))
    }

    /// A block that a host has opened, with one finished exchange.
    pub fn hosted(&self, id: &str) -> Session {
        let session = Session::new(id, &self.path(&format!("host/{id}.jsonl")), &self.path("app"));
        session.turn("Fix the refund rounding", "It rounds to even now.");
        self.call("block.open", json!({"block": id, "transcript": session.path}));
        session
    }

    /// What the fake CLI does from now on; see `fake-claude`.
    pub fn script(&self, name: &str, shell: &str) {
        write(&self.path(&format!("fake/{name}")), shell);
    }

    pub fn calls(&self) -> Vec<Call> {
        let files = files_under(&self.path("fake/calls"));
        let pid_files = files.iter().filter(|file| file.ends_with("pid"));
        pid_files.filter_map(|file| Call::read_from(file.parent()?)).collect()
    }

    pub fn calls_for(&self, purpose: &str) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.env["PANEWISE_TASK"] == purpose).collect()
    }

    /// The text of every turn's file, oldest first.
    pub fn turns(&self) -> Vec<String> {
        self.turn_files().iter().map(read).collect()
    }

    pub fn turn_files(&self) -> Vec<PathBuf> {
        let is_turn = |file: &PathBuf| {
            file.to_string_lossy().contains("/turns/")
                && file.extension().is_some_and(|extension| extension == "md")
        };
        files_under(&self.path("pw/memory")).into_iter().filter(is_turn).collect()
    }

    /// The titles of the hits, best first.
    pub fn recall(&self, args: &[&str]) -> Vec<String> {
        let hits = self.json(&[&["recall"], args].concat())["hits"].take();
        hits.as_array()
            .unwrap()
            .iter()
            .map(|hit| hit["title"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The search index, whose name holds its version.
    #[track_caller]
    pub fn index_file(&self) -> PathBuf {
        let mut files = files_under(&self.path("pw"));
        files.retain(|file| {
            let name = file.file_name().unwrap().to_string_lossy();
            name.starts_with("index") && name.ends_with(".db")
        });
        assert_eq!(files.len(), 1, "{files:?}");
        files.remove(0)
    }

    pub fn log(&self) -> String {
        read(self.path("pw/logs/panewise.log"))
    }

    /// The files in which panewise has stored `text`, or has sent it to a model.
    pub fn traces_of(&self, text: &str) -> Vec<PathBuf> {
        let files = [files_under(&self.path("pw")), files_under(&self.path("fake/calls"))].concat();
        files
            .into_iter()
            .filter(|file| {
                file.is_file() && read(file).to_lowercase().contains(&text.to_lowercase())
            })
            .collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "log:\n{}\nblocks: {:?}",
                self.log(),
                self.try_call("block.list", json!({})).map(|blocks| blocks.to_string())
            );
        }
        // Setup or `start` may have left another.
        self.sidecar = None;
        let _ = self.command(&["stop"]).output();
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Asserts that some text holds another.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $part:expr) => {{
        let text = $text.to_string();
        let part = $part.to_string();
        assert!(text.contains(&part), "`{part}` is not in:\n{text:.2000}");
    }};
}

/// Repeatable random numbers (SplitMix64).
pub struct Seeded(pub u64);

impl Seeded {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) % limit
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len() as u64) as usize]
    }
}

//! Writes what Claude Code would.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::{merged, write};

static RECORDS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub path: PathBuf,
    /// Fields that every record gets.
    pub envelope: Value,
}

pub fn unique(prefix: &str) -> String {
    format!("{prefix}{:08}", RECORDS.fetch_add(1, Ordering::Relaxed))
}

impl Session {
    pub fn new(id: &str, path: &Path, cwd: &Path) -> Self {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self {
            id: id.into(),
            path: path.into(),
            envelope: json!({"sessionId": id, "cwd": cwd, "gitBranch": "main", "entrypoint": "cli"}),
        }
    }

    pub fn with(mut self, field: &str, value: impl serde::Serialize) -> Self {
        self.envelope[field] = json!(value);
        self
    }

    pub fn raw(&self, bytes: impl AsRef<[u8]>) -> &Self {
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.path)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
        self
    }

    pub fn line(&self, record: &Value) -> String {
        let stamp = json!({"uuid": unique("record-"), "timestamp": jiff::Timestamp::now()});
        let whole = merged(&merged(&stamp, &self.envelope), record);
        format!("{whole}\n")
    }

    pub fn record(&self, record: Value) -> &Self {
        self.raw(self.line(&record))
    }

    /// `content` is a string or blocks.
    pub fn user(&self, content: impl Into<Value>) -> &Self {
        self.record(user(content))
    }

    pub fn say(&self, text: &str) -> &Self {
        self.record(assistant(json!({"type": "text", "text": text}), "tool_use"))
    }

    /// The final text, and the end marker.
    pub fn finish(&self, text: &str) -> &Self {
        let end = json!({"type": "system", "subtype": "turn_duration"});
        self.raw(
            self.line(&assistant(json!({"type": "text", "text": text}), "end_turn"))
                + &self.line(&end),
        )
    }

    pub fn turn(&self, prompt: &str, reply: &str) -> &Self {
        self.user(prompt).finish(reply)
    }

    /// Returns the call's id.
    pub fn call(&self, name: &str, input: Value) -> String {
        let id = unique("toolu_");
        self.record(assistant(
            json!({"type": "tool_use", "id": id, "name": name, "input": input}),
            "tool_use",
        ));
        id
    }

    pub fn result(&self, call: &str, outcome: Value) -> &Self {
        let mut record =
            user(json!([{"type": "tool_result", "tool_use_id": call, "content": "TOOL OUTPUT"}]));
        record["toolUseResult"] = outcome;
        self.record(record)
    }

    pub fn tool(&self, name: &str, input: Value) -> &Self {
        self.result(&self.call(name, input), json!({}))
    }

    /// Writes its entry in the live registry.
    pub fn register(&self, pid: u32, status: &str, waiting_for: Option<&str>) -> &Self {
        let entry = json!({
            "pid": pid, "sessionId": self.id, "cwd": self.envelope["cwd"], "entrypoint": self.envelope["entrypoint"],
            "status": status, "waitingFor": waiting_for, "statusUpdatedAt": jiff::Timestamp::now().as_millisecond() + 1,
        });
        write(
            &self.path.ancestors().nth(3).unwrap().join(format!("sessions/{pid}.json")),
            entry.to_string(),
        );
        self
    }

    /// A subagent's file, at `place` below the session's folder, holding its task.
    pub fn subagent(&self, place: &str, task: &str) -> Self {
        let path = self.path.with_extension("").join(place);
        let subagent = Self::new(&self.id, &path, Path::new("/")).with("isSidechain", true);
        subagent.user(task);
        subagent
    }
}

pub fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content.into()}})
}

pub fn assistant(block: Value, stop_reason: impl Into<Value>) -> Value {
    json!({"type": "assistant", "message": {"role": "assistant", "content": [block], "stop_reason": stop_reason.into()}})
}

//! Follows the threads that Codex's shared daemon has loaded.
//!
//! Every client is told of their states. None is subscribed to, since that would keep it loaded.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::answers;
use super::rpc::{Connection, Refused};
use crate::protocol::WaitingFor;
use crate::protocol::{Decision, Request};
use crate::providers::registry::{Activity, Daemon, Lifetime, Registration, Served};
use crate::{clock, text};

/// The client that a thread is started by when a person runs `codex`.
const TERMINAL_CLIENT: &str = "codex-tui";
const NEWS_OF_THREAD: [&str; 4] =
    ["thread/started", "thread/status/changed", "thread/name/updated", "thread/reverted"];

#[derive(Deserialize)]
struct Loaded {
    data: Vec<String>,
}

#[derive(Deserialize)]
struct Read {
    thread: Thread,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Thread {
    name: Option<String>,
    cwd: Option<PathBuf>,
    path: Option<PathBuf>,
    originator: Option<String>,
    parent_thread_id: Option<String>,
    /// It is one of Codex's own calls, such as that for a title.
    ephemeral: bool,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    r#type: String,
    active_flags: Vec<String>,
}

impl Status {
    fn activity(&self) -> Option<Activity> {
        let has_flag = |flag: &str| self.active_flags.iter().any(|each| each == flag);
        match self.r#type.as_str() {
            "active" if has_flag("waitingOnApproval") => {
                Some(Activity::Waiting(WaitingFor::Permission))
            }
            "active" if has_flag("waitingOnUserInput") => {
                Some(Activity::Waiting(WaitingFor::Question))
            }
            "active" => Some(Activity::Busy),
            "idle" | "systemError" => Some(Activity::Idle),
            _ => None,
        }
    }
}

pub struct AppServer;

impl Daemon for AppServer {
    fn follow(
        &self,
        root: &Path,
        tell: &mut dyn FnMut(Vec<Registration>) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut connection = Connection::open(root)?;
        let mut threads = BTreeMap::new();
        for id in connection.call::<Loaded>("thread/loaded/list", json!({}))?.data {
            read_thread(&mut connection, &id, &mut threads)?;
        }
        while tell(threads.values().cloned().collect()).is_continue() {
            let before = threads.clone();
            while threads == before {
                let message = connection.next(None)?;
                let params = &message.params;
                let id = params["threadId"].as_str().or(params["thread"]["id"].as_str());
                let method = message.method.as_deref().unwrap_or_default();
                match id {
                    Some(id) if method == "thread/closed" => drop(threads.remove(id)),
                    Some(id) if NEWS_OF_THREAD.contains(&method) => {
                        read_thread(&mut connection, id, &mut threads)?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn answer(
        &self,
        root: &Path,
        session: &str,
        is_expected: &dyn Fn(&Request) -> bool,
        decision: &Decision,
    ) -> Result<()> {
        answers::answer(&mut Connection::open(root)?, session, is_expected, decision)
    }

    fn send(&self, root: &Path, session: &str, text: &str) -> Result<()> {
        let input = json!({"threadId": session, "input": answers::input_of(text)});
        Connection::open(root)?.call::<serde_json::Value>("turn/start", input)?;
        Ok(())
    }
}

fn read_thread(
    connection: &mut Connection,
    id: &str,
    threads: &mut BTreeMap<String, Registration>,
) -> Result<()> {
    let known = threads.remove(id);
    let thread = match connection.call::<Read>("thread/read", json!({"threadId": id})) {
        Ok(read) => read.thread,
        // It has been closed meanwhile.
        Err(error) if error.is::<Refused>() => return Ok(()),
        Err(error) => return Err(error),
    };
    let is_a_persons = !thread.ephemeral && thread.parent_thread_id.is_none();
    if !is_a_persons
        || thread.status.r#type == "notLoaded"
        || text::check_name("session", id).is_err()
    {
        return Ok(());
    }
    let activity = thread.status.activity();
    let unchanged = known.filter(|known| known.activity == activity);
    let is_of_terminal = thread.originator.as_deref() == Some(TERMINAL_CLIENT);
    let registration = Registration {
        served: Some(Served {
            name: thread.name,
            lifetime: if is_of_terminal {
                Lifetime::OnlyInTerminal
            } else {
                Lifetime::WithItsTerminal
            },
            ..Served::default()
        }),
        transcript: thread.path,
        cwd: thread.cwd,
        activity,
        since: unchanged.and_then(|known| known.since).or(Some(clock::now())),
        ..Registration::of_session(id.to_owned())
    };
    threads.insert(id.to_owned(), registration);
    Ok(())
}

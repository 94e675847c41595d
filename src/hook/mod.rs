//! What agents' hooks run. Whatever is wrong, a hook exits 0 within a second and prints only a delivery.
//!
//! It starts no async runtime and never waits for the sidecar.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{env, fs, panic, thread};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::home::{self, Home};
use crate::memory::Memory;
use crate::memory::delivery::gather::{self, Place};
use crate::memory::delivery::{self, Delivery, Source, running_summary, spool};
use crate::platform::Process;
use crate::protocol::WaitingFor;
use crate::protocol::params::{Delivered, HookEvent};
use crate::providers::Provider;
use crate::settings::{LogFormat, Settings};
use crate::store::Store;
use crate::transcript::{Location, json::parse_leniently};
use crate::{client, disk, logging, text};

const DEADLINE: Duration = Duration::from_millis(850);
/// Past this, the notes go without the running summary.
const SUMMARY_DEADLINE: Duration = Duration::from_millis(550);
const LARGEST_PAYLOAD: u64 = 32 << 20;

static LOG_FORMAT: OnceLock<LogFormat> = OnceLock::new();

#[derive(Deserialize)]
struct Payload {
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    source: Option<String>,
    notification_type: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    /// What Gemini CLI asks leave for.
    details: Option<serde_json::Value>,
}

/// `arguments` are those after `hook`. They are not left to clap, whose exit status 2 would block the agent.
pub fn run(arguments: &[String]) {
    // A model call of our own must get no memory and leave no trace, should it ever run hooks.
    let Some(home) = Home::from_env().ok().filter(|_| env::var_os("PANEWISE_TASK").is_none())
    else {
        return;
    };
    let watched = home.clone();
    let _ = thread::Builder::new().stack_size(512 << 10).spawn(move || {
        thread::sleep(DEADLINE);
        // Even the log may be what hangs.
        let _ = thread::Builder::new()
            .spawn(move || warn(&watched, "gave up, so as not to keep the agent waiting"));
        thread::sleep(Duration::from_millis(50));
        std::process::exit(0);
    });
    panic::set_hook(Box::new(|_| ()));
    match panic::catch_unwind(|| act(&home, arguments)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => warn(&home, &format!("{error:#}")),
        Err(_) => warn(&home, "panicked"),
    }
}

fn warn(home: &Home, message: &str) {
    let format = LOG_FORMAT
        .get_or_init(|| Settings::of(home).map_or(LogFormat::Text, |settings| settings.log.format));
    logging::warn_once(&home.log_file(), *format, &format!("hook: {message}"));
}

fn act(home: &Home, arguments: &[String]) -> Result<()> {
    let words: Vec<&str> = arguments.iter().flat_map(|argument| argument.splitn(2, '=')).collect();
    let flag = |name: &str| {
        words
            .iter()
            .position(|word| *word == name)
            .map(|at| words.get(at + 1).copied().unwrap_or_default())
    };
    // The payload is read even if the arguments are wrong, so that the agent's write does not fail.
    let payload = disk::read_stream_capped(io::stdin().lock(), LARGEST_PAYLOAD)
        .context("cannot read the payload")?;
    let payload: Payload =
        parse_leniently(&payload).context("the payload is not a JSON object with a session_id")?;
    let named = flag("--provider")
        .map(|name| {
            crate::providers::named(name).with_context(|| format!("there is no provider `{name}`"))
        })
        .transpose()?;
    let by_path = || {
        crate::providers::ALL.iter().copied().find(|provider| {
            payload
                .transcript_path
                .as_deref()
                .and_then(|path| provider.sessions().root_of(path))
                .is_some()
        })
    };
    let provider = named.or_else(by_path).unwrap_or(crate::providers::ALL[0]);
    match words.first().copied() {
        Some("event") => client::notify(home, &event_of(&payload, provider)),
        Some("session-start") => {
            let part = flag("--part").and_then(|part| part.parse().ok()).filter(|part| {
                (1..=crate::providers::ALL[0].delivery_limits().parts).contains(part)
            });
            let part = part.context("--part takes a number from 1 to 8")?;
            if part == 1 {
                client::notify(home, &event_of(&payload, provider))
                    .unwrap_or_else(|error| warn(home, &format!("{error:#}")));
            }
            // Only a hook that `setup` wrote for another CLI is known to carry more than Claude Code's cap.
            deliver(home, &payload, provider, named.unwrap_or(crate::providers::ALL[0]), part)
        }
        _ => bail!("expected `hook session-start --part N` or `hook event`"),
    }
}

/// The pane, and its server's socket.
fn tmux_place() -> Option<(String, PathBuf)> {
    Some((env::var("TMUX_PANE").ok()?, crate::hosts::tmux::server::own_socket()?))
}

fn event_of(payload: &Payload, provider: &dyn Provider) -> HookEvent {
    let event = payload.hook_event_name.clone().unwrap_or_default();
    let call = payload.tool_name.as_ref().map(|name| {
        crate::providers::shared::tools::tool_call(
            "",
            name,
            serde_json::from_str(payload.tool_input.as_deref().map_or("{}", RawValue::get))
                .unwrap_or_default(),
        )
    });
    let waiting_for = match (event.as_str(), payload.notification_type.as_deref()) {
        ("PermissionRequest", _) if call.as_ref().is_some_and(|call| call.question.is_some()) => {
            Some(WaitingFor::Question)
        }
        ("PermissionRequest", _)
        | ("Notification", Some("permission_prompt" | "ToolPermission")) => {
            Some(WaitingFor::Permission)
        }
        _ => None,
    };
    let detail = ["command", "title"]
        .iter()
        .find_map(|key| Some(payload.details.as_ref()?[key].as_str()?.to_owned()));
    let declared = env::var("CLAUDE_PID")
        .ok()
        .filter(|_| provider.registry().is_some())
        .and_then(|pid| pid.parse().ok());
    let (pane, tmux_socket) = tmux_place().unzip();
    HookEvent {
        provider: provider.name().to_owned(),
        session: payload.session_id.clone(),
        source: payload.source.clone(),
        transcript: payload.transcript_path.clone(),
        cwd: payload.cwd.clone(),
        config_dir: provider.root_from_env(),
        pid: declared.or_else(Process::caller),
        asking: call
            .map(|call| call.summary())
            .or(detail)
            .filter(|_| waiting_for.is_some())
            .map(|asking| text::head(&asking, 16_000).to_owned()),
        event,
        pane,
        server: tmux_socket,
        waiting_for,
    }
}

fn deliver(
    home: &Home,
    payload: &Payload,
    provider: &'static dyn Provider,
    carrier: &dyn Provider,
    part: usize,
) -> Result<()> {
    let Some(source) =
        Source::named(payload.source.as_deref().context("the payload has no source")?)
    else {
        return Ok(());
    };
    let settings = Settings::of(home)?;
    let _ = LOG_FORMAT.set(settings.log.format);
    if !settings.memory.deliver || !settings.source(provider.name()).enabled {
        return Ok(());
    }
    // The agent may have changed its folder since the session began.
    let project = home::path_variable("CLAUDE_PROJECT_DIR").filter(|project| {
        provider.registry().is_some()
            && (source != Source::Startup || payload.cwd.is_none())
            && project.is_absolute()
    });
    let folder = project.or(payload.cwd.clone()).context("the payload has no cwd")?;
    let agent =
        env::var("PANEWISE_AGENT").unwrap_or_else(|_| crate::compat::agent_of(&folder, &settings));
    text::check_name("agent", &agent)?;
    let compose = || {
        let (branch, last_session) =
            (crate::policy::branch_of(&folder), swap_last_session(home, &payload.session_id));
        let place = Place {
            agent: &agent,
            folder: Some(&folder),
            provider,
            branch: branch.as_deref(),
            last_session: last_session.as_deref(),
        };
        let mut material = gather::material(&Memory::of(home), source, &place, &mut |problem| {
            warn(home, &problem)
        });
        if source == Source::Compact && !settings.excludes(&folder) {
            material.summary = summary_in_time(home, settings.clone(), &agent, payload)
                .unwrap_or_else(|error| {
                    warn(home, &format!("no running summary: {error:#}"));
                    None
                });
        }
        delivery::split(&delivery::compose(&material), gather::limits(carrier, &settings))
    };
    let claim = match spool::claim(home, &payload.session_id, source, part, compose) {
        Ok(claim) => claim,
        // With no spool, as on a full disk, each hook composes for itself.
        Err(error) => return print(&compose(), part).and(Err(error)),
    };
    if print(&claim.delivery, part)? && claim.acknowledge()? {
        let Delivery { parts, items } = &claim.delivery;
        let notice = Delivered {
            session: payload.session_id.clone(),
            project: agent,
            source: source.name().into(),
            parts: parts.len(),
            tokens: claim.delivery.tokens(),
            items: items.clone(),
        };
        client::notify(home, &notice)?;
    }
    Ok(())
}

/// Returns whether the delivery has such a part.
fn print(delivery: &Delivery, part: usize) -> Result<bool> {
    let Some(text) = delivery.parts.get(part - 1) else { return Ok(false) };
    let output =
        json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}});
    io::stdout()
        .lock()
        .write_all(format!("{output}\n").as_bytes())
        .context("cannot print the delivery")?;
    Ok(true)
}

fn summary_in_time(
    home: &Home,
    settings: crate::policy::Policy,
    agent: &str,
    payload: &Payload,
) -> Result<Option<String>> {
    let (home, agent, session, transcript) = (
        home.clone(),
        agent.to_owned(),
        payload.session_id.clone(),
        payload.transcript_path.clone().map(Location::File),
    );
    let (done, summary) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let store = Store::open_or_empty(&home.state_db());
        done.send(store.and_then(|store| {
            running_summary::of_session(
                &Memory::of(&home),
                &store,
                &settings,
                &agent,
                Some(&session),
                transcript.as_ref(),
            )
        }))
    })?;
    summary.recv_timeout(SUMMARY_DEADLINE).context("it took too long")?
}

fn pane_file(home: &Home) -> Option<PathBuf> {
    let (pane, socket) = tmux_place()?;
    // Pane ids are never reused by a server, so they share a fixed number of files.
    Some(home.derived("panes").join(format!(
        "{:03x}",
        text::quick_hash(Path::new(&socket).join(pane).as_os_str().as_encoded_bytes()) % 1024
    )))
}

/// The session that this pane had last.
pub fn last_session(home: &Home) -> Option<String> {
    Some(fs::read_to_string(pane_file(home)?).ok()?.trim_end().to_owned())
}

fn swap_last_session(home: &Home, session: &str) -> Option<String> {
    let last = last_session(home);
    let note = |file: PathBuf| -> Result<()> {
        ensure!(session.len() <= 128, "the session id is too long");
        Ok(disk::open_private(&file, fs::OpenOptions::new().write(true))?
            .write_all(format!("{session:128}").as_bytes())?)
    };
    pane_file(home).map(note).transpose().unwrap_or_else(|error| {
        warn(home, &format!("{error:#}"));
        None
    });
    last
}

//! The files that Claude Code keeps for a session's subagents and workflows.

use std::path::{Path, PathBuf};

use super::decoder::{Message, Record, content_of};
use crate::disk;
use crate::protocol::RunState;
use crate::providers::shared::agent_files::agents_in;
use crate::providers::shared::tools::run_state;
use crate::transcript::SubagentNews;
use crate::transcript::json::{self, Fields};
use crate::transcript::subagent_files::{self as side, Kept, Reach, SideFile, SubagentFiles};

const RELAYED_REQUEST: &str = "[Workflow harness — user request]";
const COMPUTED_TASK: &str = "[Workflow harness — computed task]";

pub fn folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("")
}

/// Version 2.0 put subagents beside the sessions. Listing those is slow, so it is done only if `beside`.
pub fn list(transcript: &Path, beside: bool) -> Vec<SideFile> {
    let own = folder(transcript);
    let mut found = agents_in(&own.join("subagents"), &Kept::Solo);
    for run in disk::entries(&own.join("subagents/workflows")).map(|entry| entry.path()) {
        let id = disk::name_of(&run).to_owned();
        found.extend(agents_in(&run, &Kept::Member(id.clone())));
        let parts = [
            run.join("journal.jsonl"),
            own.join(format!("workflows/{id}.json")),
            own.join("workflows/scripts"),
        ];
        found.extend(SideFile::new(id, Kept::Dispatch, run, &parts));
    }
    if beside {
        found.extend(agents_in(disk::folder_of(transcript), &Kept::Shared));
    }
    found
}

pub struct ClaudeSubagents;

impl SubagentFiles for ClaudeSubagents {
    fn folder(&self, transcript: &Path) -> Option<PathBuf> {
        Some(folder(transcript))
    }

    fn list(&self, transcript: &Path, reach: Reach) -> Vec<SideFile> {
        list(transcript, reach == Reach::SharedFoldersToo)
    }

    fn describe(&self, file: &SideFile, transcript: &Path) -> Vec<SubagentNews> {
        match &file.kept {
            Kept::Dispatch => describe_dispatch(file, &folder(transcript)),
            _ => describe_agent(file, transcript).into_iter().collect(),
        }
    }
}

fn describe_agent(file: &SideFile, transcript: &Path) -> Option<SubagentNews> {
    let (mut task, mut session) = (None, None);
    side::first_records(&file.path, |record| {
        let Some(record) = json::object::<Record>(record) else { return false };
        session = session.take().or(record.session.string());
        if record.kind.word() == "user" && !record.is_meta.is_true() {
            task = Some(content_of(record.message.object::<Message>().content).0.join("\n"))
                .filter(|text| !text.starts_with(RELAYED_REQUEST));
        }
        task.is_some()
    });
    let is_ours =
        file.kept != Kept::Shared || session.as_deref() == Some(disk::name_of(&folder(transcript)));
    if !is_ours || task.as_deref() == Some("Warmup") {
        return None;
    }
    let task = task.map(|task| match task.split_once('\n') {
        Some((_, body)) if task.starts_with(COMPUTED_TASK) => body.trim().to_owned(),
        _ => task,
    });
    let meta = side::read_text(&file.path.with_extension("meta.json"));
    let meta: Fields = json::object(meta.trim()).unwrap_or_default();
    let state = state_at_end(&file.path);
    let finished = meta.get("finished").is_true().then_some(RunState::Completed);
    Some(SubagentNews {
        alias: meta.get("toolUseId").string(),
        name: meta.get("description").string(),
        task,
        state: state.filter(|state| *state != RunState::Running).or(finished).or(state),
        ..file.news()
    })
}

fn state_at_end(path: &Path) -> Option<RunState> {
    let mut state = None;
    side::last_records(path, |record| {
        let Some(record) = json::object::<Record>(record) else { return };
        let message: Message = record.message.object();
        let (texts, _) = content_of(message.content);
        state = match record.kind.word() {
            "assistant" if record.is_api_error.is_true() => Some(RunState::Failed),
            "assistant" => (message.stop_reason.word() == "end_turn" && !texts.is_empty())
                .then_some(RunState::Completed),
            "user" => Some(if texts.iter().any(|text| super::typed::is_interrupt(text)) {
                RunState::Abandoned
            } else {
                RunState::Running
            }),
            _ => state,
        };
    });
    state
}

/// The workflow itself, then each member that its journal has a result for.
fn describe_dispatch(file: &SideFile, session_folder: &Path) -> Vec<SubagentNews> {
    let report = side::read_text(&session_folder.join(format!("workflows/{}.json", file.id)));
    let report: Fields = json::object(report.trim()).unwrap_or_default();
    let script_name = || {
        let mut scripts = disk::entries(&session_folder.join("workflows/scripts"));
        scripts.find_map(|script| {
            Some(script.file_name().to_str()?.strip_suffix(&format!("-{}.js", file.id))?.to_owned())
        })
    };
    let mut news = vec![SubagentNews {
        alias: report.get("taskId").string(),
        name: report.get("workflowName").string().or_else(script_name),
        state: run_state(report.get("status").word()),
        ..file.news()
    }];
    side::last_records(&file.path.join("journal.jsonl"), |record| {
        let entry: Fields = json::object(record).unwrap_or_default();
        let kind = entry.get("type").word();
        let state = if kind == "result" { Some(RunState::Completed) } else { run_state(kind) };
        news.push(SubagentNews {
            id: entry.get("agentId").string(),
            name: entry.get("label").string(),
            state,
            ..SubagentNews::default()
        });
    });
    news
}

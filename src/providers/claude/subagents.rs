//! Reads the files that Claude Code keeps for a session's subagents and workflows.
//!
//! Beside `<session>.jsonl` is a folder `<session>`, which holds:
//!
//! ```text
//! subagents/agent-<id>.jsonl          a subagent's transcript, with a .meta.json beside it
//! subagents/workflows/<run>/          the same for a workflow's members, and its journal.jsonl
//! workflows/scripts/<name>-<run>.js   written when the workflow starts
//! workflows/<run>.json                its report, written when it ends
//! ```

use std::path::{Path, PathBuf};

use super::records::{Content, Message, Record};
use super::user_text;
use crate::disk;
use crate::protocol::RunState;
use crate::providers::shared::agent_files::{meta_path, subagents_in};
use crate::providers::shared::tools::run_state;
use crate::transcript::SubagentNews;
use crate::transcript::json::{self, Fields};
use crate::transcript::subagent_files::{self, FileRole, Reach, SideFile, SubagentFiles};

/// A workflow's member is first told what the user asked for, under this heading.
const RELAYED_REQUEST_HEADING: &str = "[Workflow harness — user request]";
/// Its own task comes in the next record, under this one.
const COMPUTED_TASK_HEADING: &str = "[Workflow harness — computed task]";
/// Some versions start idle subagents with this task, which the user never sees.
const WARMUP_TASK: &str = "Warmup";
const JOURNAL_FILE: &str = "journal.jsonl";
const SCRIPTS_FOLDER: &str = "workflows/scripts";

pub struct ClaudeSubagents;

impl SubagentFiles for ClaudeSubagents {
    fn folder(&self, transcript: &Path) -> Option<PathBuf> {
        Some(session_folder(transcript))
    }

    fn list(&self, transcript: &Path, reach: Reach) -> Vec<SideFile> {
        let folder = session_folder(transcript);
        let mut found = subagents_in(&folder.join("subagents"), &FileRole::Subagent);
        for entry in disk::entries(&folder.join("subagents/workflows")) {
            let run_folder = entry.path();
            let run = disk::name_of(&run_folder).to_owned();
            found.extend(subagents_in(&run_folder, &FileRole::DispatchMember(run.clone())));
            let companions = [
                run_folder.join(JOURNAL_FILE),
                report_path(&folder, &run),
                folder.join(SCRIPTS_FOLDER),
            ];
            if let Some(workflow) = SideFile::new(run, FileRole::Dispatch, run_folder, &companions)
            {
                found.push(workflow);
            }
        }
        // Version 2.0 put every session's subagents beside the sessions' own files.
        if reach == Reach::SharedFoldersToo {
            let shared_folder = disk::folder_of(transcript);
            found.extend(subagents_in(shared_folder, &FileRole::SubagentInSharedFolder));
        }
        found
    }

    fn describe(&self, file: &SideFile, transcript: &Path) -> Vec<SubagentNews> {
        let folder = session_folder(transcript);
        if file.role == FileRole::Dispatch {
            describe_workflow(file, &folder)
        } else {
            describe_subagent(file, disk::name_of(&folder))
        }
    }
}

fn session_folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("")
}

fn report_path(session_folder: &Path, run: &str) -> PathBuf {
    session_folder.join(format!("workflows/{run}.json"))
}

fn describe_subagent(file: &SideFile, session: &str) -> Vec<SubagentNews> {
    let opening = Opening::read(&file.path);
    let is_another_sessions = file.role == FileRole::SubagentInSharedFolder
        && opening.parent_session.as_deref() != Some(session);
    if is_another_sessions || opening.task.as_deref() == Some(WARMUP_TASK) {
        return Vec::new();
    }
    let meta = subagent_files::read_text(&meta_path(&file.path));
    let meta: Fields = json::object(meta.trim()).unwrap_or_default();
    let mut state = state_at_end(&file.path);
    // The transcript tells how a subagent ended, and `finished` only that it did.
    if matches!(state, None | Some(RunState::Running)) && meta.get("finished").is_true() {
        state = Some(RunState::Completed);
    }
    vec![SubagentNews {
        alias: meta.get("toolUseId").string(),
        name: meta.get("description").string(),
        task: opening.task.map(without_task_heading),
        state,
        ..file.news()
    }]
}

/// What the first records of a subagent's transcript say.
#[derive(Default)]
struct Opening {
    /// A subagent's records carry the id of the session that started it.
    parent_session: Option<String>,
    task: Option<String>,
}

impl Opening {
    fn read(path: &Path) -> Self {
        let mut opening = Self::default();
        subagent_files::first_records(path, |line| {
            opening.note(line);
            opening.task.is_some()
        });
        opening
    }

    fn note(&mut self, line: &str) {
        let Some(record) = json::object::<Record>(line) else { return };
        if self.parent_session.is_none() {
            self.parent_session = record.session.string();
        }
        if record.kind.word() == "user" && !record.is_meta.is_true() {
            let text = record.message_content().texts.join("\n");
            if !text.starts_with(RELAYED_REQUEST_HEADING) {
                self.task = Some(text);
            }
        }
    }
}

fn without_task_heading(task: String) -> String {
    if task.starts_with(COMPUTED_TASK_HEADING)
        && let Some((_, body)) = task.split_once('\n')
    {
        return body.trim().to_owned();
    }
    task
}

/// The state that a subagent's last message shows, if it shows one.
fn state_at_end(path: &Path) -> Option<RunState> {
    let mut state = None;
    subagent_files::last_records(path, |line| {
        let Some(record) = json::object::<Record>(line) else { return };
        match record.kind.word() {
            "assistant" => state = state_after_reply(&record),
            "user" => state = Some(state_after_input(&record)),
            _ => {}
        }
    });
    state
}

fn state_after_reply(record: &Record) -> Option<RunState> {
    if record.is_api_error.is_true() {
        return Some(RunState::Failed);
    }
    let message: Message = record.message.object();
    // The thought before the last text is a record of its own, and says `end_turn` too.
    let is_last =
        message.stop_reason.word() == "end_turn" && !Content::of(message.content).texts.is_empty();
    if is_last { Some(RunState::Completed) } else { None }
}

fn state_after_input(record: &Record) -> RunState {
    if user_text::has_interrupt(&record.message_content().texts) {
        RunState::Abandoned
    } else {
        RunState::Running
    }
}

/// The workflow itself, and then what its journal says of its members.
fn describe_workflow(file: &SideFile, session_folder: &Path) -> Vec<SubagentNews> {
    let report = subagent_files::read_text(&report_path(session_folder, &file.id));
    let report: Fields = json::object(report.trim()).unwrap_or_default();
    let reported_name = report.get("workflowName").string();
    let mut news = vec![SubagentNews {
        alias: report.get("taskId").string(),
        name: reported_name.or_else(|| script_name(session_folder, &file.id)),
        state: run_state(report.get("status").word()),
        ..file.news()
    }];
    let journal = file.path.join(JOURNAL_FILE);
    subagent_files::last_records(&journal, |line| news.push(journal_news(line)));
    news
}

/// Until a workflow ends, its name is only in the name of its script.
fn script_name(session_folder: &Path, run: &str) -> Option<String> {
    let suffix = format!("-{run}.js");
    for script in disk::entries(&session_folder.join(SCRIPTS_FOLDER)) {
        if let Some(name) = disk::name_of(&script.path()).strip_suffix(&suffix) {
            return Some(name.to_owned());
        }
    }
    None
}

fn journal_news(line: &str) -> SubagentNews {
    let record: Fields = json::object(line).unwrap_or_default();
    let state = match record.get("type").word() {
        "result" => Some(RunState::Completed),
        other => run_state(other),
    };
    SubagentNews {
        id: record.get("agentId").string(),
        name: record.get("label").string(),
        state,
        ..SubagentNews::default()
    }
}

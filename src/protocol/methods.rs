//! The socket methods about the sidecar, blocks, model tasks and hooks. `docs/api.md` describes them.
//!
//! Parameters that are not known are ignored. Their text comes from outside, and is not yet redacted.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::bounded::{self, HostEntries};
use super::method::{Done, methods};
use super::{AgentHistory, Block, DeliveredItem, Ending, Generated, Status, WaitingFor};
use super::{Decision, Request};
use crate::redact::Redacted;

methods! {
    "status": GetStatus => Status,
    "sync": SyncWithDisk => Done,
    "events.subscribe": SubscribeToEvents => Done,
    "block.list": ListBlocks => BlockList,
    "block.get": GetBlock => Block,
    "block.open": OpenBlock => Block,
    "block.close": CloseBlock => Done,
    "block.input": AnnounceInput => Done,
    "block.activity": GetActivity => Activity,
    "block.place": PlaceBlock => Done,
    "block.seen": MarkSeen => Done,
    "block.select": SelectBlock => Selected,
    "block.rename": RenameBlock => Block,
    "block.answer": AnswerWait => Done,
    "block.send": SendPrompt => Done,
    "task.title": MakeTitle => Generated,
    "task.suggest": MakeSuggestion => Generated,
    "task.continued_note": MakeContinuedNote => Generated,
    "task.narrate": Narrate => Generated,
    "task.subagent_name": NameSubagent => Generated,
    "task.dispatch_name": NameDispatch => Generated,
    "task.name_backlog": NameBacklog => Queued,
    "task.agent_summary": SummariseProject => Generated,
    "agent.history": GetHistory => Histories,
    "memory.fallback": GetFallback => Fallback,
    "host.problems": ReportProblems => Done,
    "host.panes": ReportPanes => Done,
    "hook.event": HookEvent => Done,
    "hook.dialog": AwaitDialog => DialogShown,
    "hook.answer": AwaitAnswer => HookAnswer,
    "hook.delivered": HookDelivered => Done,
}

#[derive(Serialize, Deserialize)]
pub struct GetStatus {}

#[derive(Serialize, Deserialize)]
pub struct SyncWithDisk {}

#[derive(Serialize, Deserialize)]
pub struct SubscribeToEvents {}

#[derive(Default, Serialize, Deserialize)]
pub struct ListBlocks {
    /// Leave out the blocks of other machines.
    #[serde(default)]
    pub local: bool,
    /// Also list the blocks that ended in the last week.
    pub all: Option<bool>,
    /// Only this project's.
    #[serde(rename = "agent", default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct BlockList {
    pub blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
pub struct GetBlock {
    pub block: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct OpenBlock {
    pub block: String,
    pub transcript: Option<PathBuf>,
    pub format: Option<String>,
    #[serde(rename = "agent")]
    pub project: Option<String>,
    pub cwd: Option<PathBuf>,
    pub cli: Option<String>,
    #[serde(default, deserialize_with = "bounded::short")]
    pub env: Option<BTreeMap<String, String>>,
}

#[derive(Serialize, Deserialize)]
pub struct CloseBlock {
    pub block: String,
}

#[derive(Serialize, Deserialize)]
pub struct AnnounceInput {
    pub block: String,
    pub text: String,
    pub hidden: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct GetActivity {
    pub block: String,
    pub entries: Option<HostEntries>,
    /// Tool lines are to name their commands and files.
    #[serde(default)]
    pub with_calls: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Activity {
    pub digest: Option<Redacted>,
    pub ending: Option<Ending>,
}

/// Gives both the pane and its server, or neither, which takes the block off its pane.
#[derive(Serialize, Deserialize)]
pub struct PlaceBlock {
    pub block: String,
    pub pane: Option<String>,
    #[serde(rename = "tmux_socket")]
    pub server: Option<PathBuf>,
}

impl PlaceBlock {
    pub const EXPECTED: &str =
        "give a `pane` such as %3 with an absolute `tmux_socket`, or neither";
}

#[derive(Serialize, Deserialize)]
pub struct MarkSeen {
    pub block: String,
}

#[derive(Serialize, Deserialize)]
pub struct SelectBlock {
    pub block: String,
}

#[derive(Serialize, Deserialize)]
pub struct Selected {
    /// The command that shows the pane in a terminal, for a host that has one.
    pub attach: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RenameBlock {
    pub block: String,
    /// Null clears it, but leaving it out is a mistake.
    #[serde(deserialize_with = "Option::deserialize")]
    pub title: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MakeTitle {
    pub block: String,
    pub user_message: Option<String>,
    pub entries: Option<HostEntries>,
    pub generation: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MakeSuggestion {
    pub block: String,
    pub entries: Option<HostEntries>,
    pub generation: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MakeContinuedNote {
    pub block: String,
    pub record: Option<String>,
    pub generation: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Narrate {
    pub block: String,
    pub event: String,
    pub kind: String,
    pub context: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
pub struct NameSubagent {
    pub block: String,
    pub subagent: String,
}

#[derive(Serialize, Deserialize)]
pub struct NameDispatch {
    pub block: String,
    pub dispatch: String,
}

#[derive(Serialize, Deserialize)]
pub struct NameBacklog {
    pub block: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Queued {
    pub queued: usize,
}

#[derive(Serialize, Deserialize)]
pub struct SummariseProject {
    #[serde(rename = "agent")]
    pub project: String,
}

#[derive(Serialize, Deserialize)]
pub struct GetHistory {
    /// With none, every project that has a transcript.
    #[serde(rename = "agents", default, deserialize_with = "bounded::short")]
    pub projects: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Histories {
    #[serde(rename = "agents")]
    pub projects: BTreeMap<String, AgentHistory>,
}

#[derive(Serialize, Deserialize)]
pub struct GetFallback {
    pub block: String,
    /// `compaction` or `fresh_session`.
    pub reason: String,
}

/// What a host sends an agent whose hooks have given it no memory.
#[derive(Serialize, Deserialize)]
pub struct Fallback {
    pub text: Option<Redacted>,
    pub summary: Option<Redacted>,
}

/// It replaces what that host reported before.
#[derive(Serialize, Deserialize)]
pub struct ReportProblems {
    pub host: String,
    #[serde(deserialize_with = "bounded::short")]
    pub problems: Vec<String>,
}

/// It replaces the panes that were reported before.
#[derive(Serialize, Deserialize)]
pub struct ReportPanes {
    #[serde(deserialize_with = "bounded::short")]
    pub panes: Vec<ReportedPane>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReportedPane {
    pub pane: String,
    #[serde(rename = "tmux_socket")]
    pub server: PathBuf,
    /// The process that the pane started.
    pub pid: Option<u32>,
    pub title: String,
    /// The process of a CLI that shows a dialog there, and has had no prompt yet.
    pub dialog_pid: Option<u32>,
}

/// What an agent's hook or plugin has seen.
#[derive(Serialize, Deserialize)]
pub struct HookEvent {
    pub provider: String,
    /// The CLI's name for it. Only [`Self::SESSION_END`] and [`Self::REMINDER`] are told apart.
    pub event: String,
    pub session: String,
    /// How a session started: `startup`, `clear`, `compact`, `resume` or `fork`.
    pub source: Option<String>,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub config_dir: Option<PathBuf>,
    pub pid: Option<u32>,
    pub pane: Option<String>,
    #[serde(rename = "tmux_socket")]
    pub server: Option<PathBuf>,
    pub waiting_for: Option<WaitingFor>,
    pub asking: Option<String>,
    /// How many tokens the model's context holds.
    pub context_window: Option<u64>,
    /// All of what `asking` is the gist of.
    pub request: Option<Request>,
    /// When it happened. Without it, events count in the order in which they arrive.
    pub at: Option<Timestamp>,
}

impl HookEvent {
    pub const SESSION_END: &str = "SessionEnd";
    /// An event that may come during a wait, and so does not end one.
    pub const REMINDER: &str = "Notification";
}

#[derive(Serialize, Deserialize)]
pub struct HookDelivered {
    pub session: String,
    #[serde(rename = "agent")]
    pub project: String,
    pub source: String,
    pub parts: usize,
    pub tokens: u64,
    #[serde(deserialize_with = "bounded::short")]
    pub items: Vec<DeliveredItem>,
}

/// Exactly one of `allow`, `deny` and `choices` is given.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AnswerWait {
    pub block: String,
    /// Without it, the answer is to whatever the block waits for now.
    pub wait: Option<String>,
    #[serde(default)]
    pub allow: bool,
    #[serde(default)]
    pub deny: bool,
    pub message: Option<String>,
    #[serde(default, deserialize_with = "bounded::short")]
    pub choices: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SendPrompt {
    pub block: String,
    pub text: String,
}

/// Asks whether the dialog that a hook reported at `at` has shown beside it.
#[derive(Serialize, Deserialize)]
pub struct AwaitDialog {
    pub session: String,
    pub at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct DialogShown {
    /// `None` if the hook is not to wait.
    pub wait: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct AwaitAnswer {
    pub session: String,
    pub wait: String,
    /// The hook's own process.
    pub pid: u32,
}

#[derive(Serialize, Deserialize)]
pub struct HookAnswer {
    /// `None` if the wait has ended in another way.
    pub decision: Option<Decision>,
}

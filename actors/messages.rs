//! What crosses between actors, and from the socket API to them. Each section says who receives it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use actix::{MailboxError, Recipient};
use anyhow::Result;
use serde_json::value::RawValue;
use tokio::sync::{broadcast, oneshot};

use crate::block::history::ProjectHistory;
use crate::block::{Edit, Scope, Signal, Tracker};
use crate::machines::mirror::News;
use crate::memory::Memory;
use crate::model::{Lane, Prompt, TaskResult, Ticket};
use crate::platform::Process;
use crate::policy::Policy;
use crate::protocol::Place;
use crate::protocol::{self, AgentHistory, Block, Event, Spend};
use crate::providers::backend::Account;
use crate::sources::Spec;
use crate::sources::folders::FoundSession;
use crate::store::{Announced, Store};
use crate::transcript::{Location, Stat};
use jiff::Timestamp;

/// Says what answers each message.
macro_rules! answers {
    ($($message:ty => $answer:ty,)*) => {$(
        impl actix::Message for $message {
            type Result = $answer;
        }
    )*};
}

// To the Supervisor.

/// Reads the settings and the scrub list again.
#[derive(Clone, Copy, PartialEq)]
pub enum Reload {
    IfChanged,
    Always,
}

/// The Supervisor sends this to each actor that has to act on new settings.
#[derive(Clone, Copy)]
pub struct PolicyChanged {
    /// What was allowed when a call was queued may no longer be.
    pub changes_what_is_allowed: bool,
    /// What has been read may now have to be masked or left out.
    pub needs_rereading: bool,
}

/// Makes any actor panic. Only debug builds have it, for the tests.
#[cfg(debug_assertions)]
pub struct Panic;

#[cfg(debug_assertions)]
answers! { Panic => (), }

answers! {
    Reload => (),
    PolicyChanged => (),
}

// To a BlockWatcher, through its `BlockHandle`.

pub enum BlockNews {
    /// These of its files may have changed.
    FilesChanged(Scope),
    Signal(Signal),
    Respecified(Box<Spec>),
    /// The session goes on, but not as this block.
    Dropped,
    /// Whoever had its last report has restarted.
    ReportAgain,
    /// What is masked has changed.
    Reread,
    /// A routine sweep has passed, which is when a missing title is asked for.
    Swept,
    /// Blocks has let go of it: stop, once everything is saved.
    Retire,
}

/// Answered once what is on disk has been read, and what has changed has been saved.
pub struct CatchUp {
    pub scope: Scope,
}

/// Answered once the change has been applied and published.
pub struct EditBlock {
    pub edit: Edit,
}

/// Answered with a copy of all that is known of the block.
pub struct GetTracker;

answers! {
    BlockNews => (),
    CatchUp => Result<(), MailboxError>,
    EditBlock => (),
    GetTracker => Arc<Tracker>,
}

/// How others reach one block. Its methods fail once the block has ended.
pub struct BlockHandle {
    pub id: String,
    pub news: Recipient<BlockNews>,
    pub catch_up: Recipient<CatchUp>,
    pub edits: Recipient<EditBlock>,
    pub tracker: Recipient<GetTracker>,
    #[cfg(debug_assertions)]
    pub panic: Recipient<Panic>,
}

impl BlockHandle {
    pub fn tell(&self, news: BlockNews) {
        self.news.do_send(news);
    }

    pub fn signal(&self, signal: Signal) {
        self.tell(BlockNews::Signal(signal));
    }

    pub async fn catch_up(&self, scope: Scope) -> Result<(), MailboxError> {
        self.catch_up.send(CatchUp { scope }).await?
    }

    pub async fn edit(&self, edit: Edit) -> Result<(), MailboxError> {
        self.edits.send(EditBlock { edit }).await
    }

    pub async fn tracker(&self) -> Result<Arc<Tracker>, MailboxError> {
        self.tracker.send(GetTracker).await
    }
}

// To Blocks.

/// What a watcher has to say after a change.
#[derive(Clone, PartialEq)]
pub struct BlockReport {
    pub block: Block,
    /// The session that its transcript names.
    pub session: Option<String>,
    pub process: Option<Process>,
    /// Its host has closed it, or it was discovered and has ended.
    pub is_over: bool,
}

pub struct BlockChanged {
    pub report: BlockReport,
    pub transcript_stat: Option<Stat>,
}

/// Answered with `None` if too many blocks are open.
pub struct OpenHostedBlock {
    pub spec: Spec,
}

/// A hook has spoken of a session.
pub struct HookHeard {
    pub session: FoundSession,
    pub cwd: Option<PathBuf>,
    pub signal: Signal,
    /// This process has left whatever session it had before.
    pub moved_process: Option<Process>,
    pub has_new_root: bool,
    pub is_from_daemon: bool,
}

/// Every pane that the hosts have.
pub struct PanesSeen {
    pub panes: Vec<SeenPane>,
    pub at: Timestamp,
}

pub struct SeenPane {
    pub place: Place,
    pub pid: Option<u32>,
    pub title: String,
    pub dialog: Option<StartupDialog>,
}

/// A CLI that shows a dialog before it has had a prompt.
pub struct StartupDialog {
    pub provider: &'static str,
    pub process: Process,
    pub cwd: Option<PathBuf>,
}

pub struct FindBlock {
    pub id: String,
}

pub struct ListHandles;

pub struct GetView {
    pub id: String,
}

pub struct ListViews;

pub struct GetBlocksStatus;

#[derive(Default)]
pub struct BlocksStatus {
    pub live_count: usize,
    /// Why the first few unreadable transcripts cannot be read.
    pub unreadable: Vec<String>,
}

/// Asks every watcher to report again.
pub struct RequestReports;

/// The quick, frequent check for dead processes.
pub struct Pulse;

/// How changes are noticed just now.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Watching {
    #[default]
    ByEvents,
    /// Something gives no file events, so the pulse has to be quick.
    ByPolling,
}

/// Answered when discovery has run and every watcher has caught up.
#[derive(Clone, Copy, PartialEq)]
pub enum Sweep {
    /// It skips folders that were scanned lately, and asks for missing titles.
    Routine,
    /// It scans every folder, and starts no task.
    Thorough,
}

answers! {
    BlockChanged => (),
    OpenHostedBlock => Option<Arc<BlockHandle>>,
    HookHeard => (),
    PanesSeen => (),
    FindBlock => Option<Arc<BlockHandle>>,
    ListHandles => Vec<Arc<BlockHandle>>,
    GetView => Option<Block>,
    ListViews => Vec<Block>,
    GetBlocksStatus => BlocksStatus,
    RequestReports => (),
    Pulse => Watching,
    Sweep => (),
}

// To Admission.

pub struct Call {
    pub prompt: Prompt,
    pub account: Account,
    pub is_still_wanted: Option<LastCheck>,
}

/// Asked off the actors' thread when a call has its slot, for what can change while it waits.
pub type LastCheck = Box<dyn FnOnce(&Memory, &Store, &Policy) -> bool + Send>;

/// A request for a model task. It is counted and logged even if it needs no call.
pub struct Submit {
    pub ticket: Ticket,
    /// The call to make, or the result that makes one needless.
    pub call: Result<Call, TaskResult>,
}

/// A block has been opened, or has ended by itself. Its generations start afresh.
pub struct ResetBlock {
    pub block: String,
}

/// Its host has closed a block. Its calls are cancelled, as are requests that come late.
pub struct CancelBlock {
    pub block: String,
}

/// Answered when every call has ended, and its processes with it.
pub struct StopCalls;

pub struct GetCallStatus;

pub struct CallStatus {
    pub queue: protocol::Queue,
    pub outcomes: BTreeMap<String, BTreeMap<String, u64>>,
    pub today: Spend,
    pub login: String,
    pub last_error: Option<String>,
}

answers! {
    Submit => TaskResult,
    ResetBlock => (),
    CancelBlock => (),
    StopCalls => (),
    GetCallStatus => CallStatus,
}

// To the Scribe.

/// A transcript may hold finished turns that are not recorded yet.
#[derive(Clone, PartialEq)]
pub struct RecordTurns {
    pub spec: Spec,
    /// What was written from here on is new, whatever time it claims.
    pub new_from_offset: Option<u64>,
    /// No turn is open in this much of the transcript, though the transcript may not say so.
    pub settled_offset: u64,
}

/// Answered when all that was asked for has been recorded, with the reason if some could not be.
pub struct FinishRecording;

/// Whether any of these turns has a summary queued or under way, once what has ended is recorded.
pub struct IsSummaryComing {
    pub turns: Vec<String>,
}

answers! {
    RecordTurns => (),
    IsSummaryComing => bool,
    FinishRecording => Result<(), String>,
}

// To the IndexKeeper.

/// Answered with whether the index now has every change that was made before this was sent.
pub struct CatchUpIndex {
    /// That of the index which another process means. `None` stands for the sidecar's own.
    pub identity: Option<String>,
}

/// Answered when every memory file has been compared with the index.
pub struct CheckIndex;

answers! {
    CatchUpIndex => bool,
    CheckIndex => (),
}

// To SubagentNaming.

/// These subagents and dispatches have no name so far.
pub struct OfferForNaming {
    pub block: Arc<BlockHandle>,
    pub keys: Vec<String>,
}

pub struct NameNow {
    pub block: Arc<BlockHandle>,
    pub key: String,
    pub lane: Lane,
}

answers! {
    OfferForNaming => (),
    NameNow => TaskResult,
}

// To the ReinjectionRegistry.

/// Answered once it is stored, so that the host sends nothing before then.
pub struct InputComing {
    pub block: Arc<BlockHandle>,
    pub transcript: Option<Location>,
    /// Only its hash is kept.
    pub text: String,
    pub is_hidden: bool,
}

/// The answer's size is 0 if the input was announced for another transcript than this.
pub struct GetLatestInput {
    pub block: String,
    pub transcript: Option<Location>,
}

answers! {
    InputComing => Result<()>,
    GetLatestInput => Result<Option<Announced>>,
}

// To the HistoryMemo.

/// With no projects named, all that have a transcript.
pub struct GetHistories {
    pub projects: Vec<String>,
}

pub struct GetProjectHistory {
    pub project: String,
}

answers! {
    GetHistories => Result<BTreeMap<String, AgentHistory>>,
    GetProjectHistory => Result<ProjectHistory>,
}

// To the Publisher.

pub struct Publish {
    pub event: Event,
}

/// Answered with the lines to write to the subscriber.
pub struct Subscribe;

answers! {
    Publish => (),
    Subscribe => broadcast::Receiver<Arc<str>>,
}

// To the ProjectKeeper.

/// Answered once the projects that are known to be one have been merged.
pub struct CheckProjects;

answers! { CheckProjects => (), }

// To Machines.

/// What a link has found out. One that has been replaced has an older number.
pub struct MachineNews {
    pub machine: String,
    pub link: u64,
    pub news: News,
}

pub struct ListMirrored;

pub struct GetMachines;

/// Has each machine that is down tried again at once.
pub struct RetryMachines;

/// It is answered with why it cannot be sent, if so.
pub struct AskMachine {
    pub machine: String,
    pub request: RemoteRequest,
}

pub struct RemoteRequest {
    pub method: &'static str,
    pub params: String,
    /// It is dropped if the link goes down first.
    pub reply: oneshot::Sender<Result<Box<RawValue>, protocol::RpcError>>,
}

answers! {
    MachineNews => (),
    ListMirrored => Vec<Block>,
    GetMachines => Vec<protocol::Machine>,
    RetryMachines => (),
    AskMachine => Result<(), String>,
}

use std::cmp::Ordering;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Wait;
use super::{Place, Vitals};

/// One agent conversation that is being watched. All of its text is redacted, and only a wait's has several lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Block {
    /// The provider's session id, or the id that a host chose. On another machine it is `MACHINE:ID`.
    pub id: String,
    /// The other machine that it is on. Such a block has no `pid` and no `tmux_socket`.
    pub machine: Option<String>,
    /// Its machine cannot be reached, so this is only what was last heard.
    pub stale: bool,
    /// Its project, which owns its memory.
    pub agent: Option<String>,
    /// What people call that project, if its host has a name for it.
    pub agent_name: Option<String>,
    /// The CLI that writes its transcript, or `unknown` until that is known.
    pub provider: String,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// The pane that shows it, as in `%3`.
    pub pane: Option<String>,
    /// The server that has the pane.
    pub tmux_socket: Option<PathBuf>,
    /// Some pane may be showing it, but it is not known which. `doctor` says how to mend that.
    pub pane_uncertain: bool,
    /// The agent's process, where that is known.
    pub pid: Option<u32>,
    pub state: State,
    pub state_since: Timestamp,
    pub waiting_for: Option<WaitingFor>,
    /// The pending command or question.
    pub asking: Option<String>,
    /// All of what it waits for. It is there exactly while the block is waiting.
    pub wait: Option<Wait>,
    pub ending: Option<Ending>,
    /// It has finished, and nobody has looked at it since.
    pub unseen: bool,
    /// The start of the reply with which it finished.
    pub result: Option<String>,
    pub vitals: Vitals,
    pub title: Option<String>,
    pub title_source: Option<TitleSource>,
    pub last_prompt: Option<String>,
    pub last_activity: Option<Timestamp>,
    /// What the user might type next.
    pub suggestion: Option<String>,
    /// It resumes an earlier conversation, and nothing has been typed since.
    pub continued: bool,
    /// Where things stand, in a conversation that continues an earlier one.
    pub note: Option<String>,
    pub subagents: Vec<Subagent>,
    pub dispatches: Vec<Dispatch>,
    /// The files that it edited in the last 30 minutes.
    pub editing: Vec<PathBuf>,
    /// The first 20 of its collisions, by block and then by path.
    pub collisions: Vec<Collision>,
    /// How many collisions it has, listed or not.
    pub collision_count: usize,
    /// A script runs it, not a person.
    pub headless: bool,
    /// Why its transcript cannot be read.
    pub unreadable: Option<String>,
}

/// How much a block needs the user, most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Decision,
    Answer,
    Repair,
    Look,
    NoneWhileWorking,
    NoneWhileIdle,
    NoneThatCanBeMet,
    NoneAnyMore,
}

impl Block {
    fn need(&self) -> Need {
        match self.state {
            State::Ended => Need::NoneAnyMore,
            _ if self.stale => Need::NoneThatCanBeMet,
            State::Waiting if self.waiting_for == Some(WaitingFor::Question) => Need::Answer,
            State::Waiting => Need::Decision,
            State::Failed => Need::Repair,
            State::Working if self.vitals.trouble.is_some() => Need::Repair,
            State::Idle if self.unseen => Need::Look,
            State::Working => Need::NoneWhileWorking,
            State::Idle | State::Unknown => Need::NoneWhileIdle,
        }
    }

    /// The block that needs the user more comes first, and among equals the one that has waited longer.
    pub(crate) fn cmp_by_need(&self, other: &Self) -> Ordering {
        let by_need = self.need().cmp(&other.need());
        by_need.then(self.state_since.cmp(&other.state_since)).then_with(|| self.id.cmp(&other.id))
    }

    pub(crate) fn sort_by_need(blocks: &mut [Self]) {
        blocks.sort_by(Self::cmp_by_need);
    }

    pub(crate) fn place(&self) -> Option<Place> {
        Place::from_parts(self.tmux_socket.clone(), self.pane.clone())
    }

    pub(crate) fn set_place(&mut self, place: Option<Place>) {
        self.pane = place.as_ref().map(|place| place.pane.clone());
        self.tmux_socket = place.map(|place| place.server);
    }

    /// Its pane, its machine, or both, as in `devbox:%3`.
    pub(crate) fn whereabouts(&self) -> Option<String> {
        match (&self.machine, &self.pane) {
            (Some(machine), Some(pane)) => Some(format!("{machine}:{pane}")),
            (machine, pane) => machine.clone().or(pane.clone()),
        }
    }

    pub(crate) fn needs_user(&self) -> bool {
        self.need() <= Need::Look
    }

    /// It has failed, or is in trouble.
    pub(crate) fn needs_repair(&self) -> bool {
        self.need() == Need::Repair
    }

    pub(crate) fn unlisted_collisions(&self) -> usize {
        self.collision_count.saturating_sub(self.collisions.len())
    }

    pub(crate) fn running_subagents(&self) -> usize {
        self.subagents.iter().filter(|subagent| subagent.state == RunState::Running).count()
    }
}

/// An agent that a block started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Subagent {
    pub id: String,
    pub name: Option<String>,
    pub state: RunState,
    /// The workflow that it belongs to.
    pub dispatch: Option<String>,
}

/// A workflow: a batch of subagents under one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dispatch {
    pub id: String,
    pub name: Option<String>,
    pub state: RunState,
}

/// A file that another live block has edited too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Collision {
    pub block: String,
    pub path: PathBuf,
}

string_enum! {
    /// What a block is doing.
    State {
        Working = "working",
        Waiting = "waiting",
        Idle = "idle",
        /// The last turn ended in an API error.
        Failed = "failed",
        Ended = "ended",
    }
}

string_enum! {
    /// What a waiting block needs.
    WaitingFor {
        Permission = "permission",
        Question = "question",
        Dialog = "dialog",
    }
}

string_enum! {
    /// How the newest exchange ends.
    Ending {
        Statement = "statement",
        /// The last paragraph holds a question.
        AssistantAsked = "assistant_asked",
        /// A tool that puts a question or a plan to the user is unanswered.
        AskedUser = "asked_user",
        UserLast = "user_last",
        MidTool = "mid_tool",
        Interrupted = "interrupted",
        Failed = "failed",
    }
}

string_enum! {
    /// Who chose a title.
    TitleSource {
        Custom = "custom",
        Provider = "provider",
        Model = "model",
        /// The first prompt stands in.
        Prompt = "prompt",
    }
}

string_enum! {
    /// The state of a subagent or a dispatch.
    RunState {
        Running = "running",
        Completed = "completed",
        Failed = "failed",
        /// It was stopped, or its parent ended first.
        Abandoned = "abandoned",
    }
}

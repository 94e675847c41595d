use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Place;

/// One agent conversation that is being watched. All of its text is redacted and on one line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Block {
    /// The provider's session id, or the id that a host chose.
    pub id: String,
    /// The identity that owns its memory.
    pub agent: Option<String>,
    /// The CLI that writes its transcript.
    pub provider: String,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// The tmux pane that shows it, as in `%3`.
    pub pane: Option<String>,
    pub tmux_socket: Option<PathBuf>,
    /// The agent's process, where that is known.
    pub pid: Option<u32>,
    pub state: State,
    pub state_since: Timestamp,
    pub waiting_for: Option<WaitingFor>,
    /// The pending command or question.
    pub asking: Option<String>,
    pub ending: Option<Ending>,
    /// It has finished, and nobody has looked at it since.
    pub unseen: bool,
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
    pub collisions: Vec<Collision>,
    /// A script runs it, not a person.
    pub headless: bool,
    /// Why its transcript cannot be read.
    pub unreadable: Option<String>,
}

impl Block {
    /// Sorts the blocks that need the user most to the front, and the longest wait first among equals.
    pub(crate) fn rank(&self) -> (u8, Timestamp, &str) {
        let urgency = match self.state {
            State::Waiting if self.waiting_for != Some(WaitingFor::Question) => 0,
            State::Waiting => 1,
            State::Failed => 2,
            State::Idle if self.unseen => 3,
            State::Working => 4,
            State::Idle | State::Unknown => 5,
            State::Ended => 6,
        };
        (urgency, self.state_since, &self.id)
    }

    pub(crate) fn sort_by_need(blocks: &mut [Self]) {
        blocks.sort_by(|one, other| one.rank().cmp(&other.rank()));
    }

    pub(crate) fn place(&self) -> Option<Place> {
        Place::from_parts(self.tmux_socket.clone(), self.pane.clone())
    }

    pub(crate) fn set_place(&mut self, place: Option<Place>) {
        self.pane = place.as_ref().map(|place| place.pane.clone());
        self.tmux_socket = place.map(|place| place.server);
    }

    pub(crate) fn needs_user(&self) -> bool {
        self.rank().0 <= 3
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

//! What every format decodes into. Text here is as it was written: nothing is redacted yet.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::protocol::RunState;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Where its record starts.
    pub offset: u64,
    /// Its record's id, which copies of the record keep.
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Context(Context),
    /// The unpeeled texts of a user's record, ahead of its other events. It never leaves the reader.
    Input(Vec<String>),
    Prompt(Prompt),
    /// A `!` line.
    Shell(String),
    /// A message from the harness or the host, which the agent goes on to answer.
    Notification(String),
    /// A hidden turn starts here. It lasts until the next opener that the reader lets through.
    Hidden,
    Text {
        text: String,
        finality: Finality,
    },
    ToolCall(Box<ToolCall>),
    ToolResult {
        call: String,
        failed: bool,
    },
    Interrupt,
    Error(String),
    /// After a `sealed` end, more output is a new turn; otherwise it continues this one.
    TurnEnd {
        sealed: bool,
    },
    Title {
        text: String,
        custom: bool,
    },
    Subagent(SubagentNews),
    /// The latest this many prompts, and all that came of them, were taken back.
    Rewind {
        prompts: usize,
    },
    /// The conversation starts afresh in the same transcript.
    Cleared,
}

impl Kind {
    pub fn prompt(text: impl Into<String>) -> Self {
        Self::Prompt(Prompt { text: text.into(), own_words: None, mid_turn: false })
    }
}

/// Facts about the session. What a record does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    pub session: Option<String>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    pub headless: Option<bool>,
    /// The transcript is a subagent's own.
    pub subagent: Option<bool>,
}

impl Context {
    /// `self`, with its gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            session: self.session.or(other.session),
            cwd: self.cwd.or(other.cwd),
            branch: self.branch.or(other.branch),
            headless: self.headless.or(other.headless),
            subagent: self.subagent.or(other.subagent),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub text: String,
    /// The text without what was pasted into it, if anything was.
    pub own_words: Option<String>,
    /// It was typed while a turn ran, and joins that turn.
    pub mid_turn: bool,
}

/// Whether an assistant's text is the last of its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finality {
    Final,
    Unknown,
    MoreFollows,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As JSON.
    pub input: String,
    pub command: Option<String>,
    pub files: Vec<PathBuf>,
    /// It changes `files`.
    pub edits: bool,
    /// What it puts to the user, if that is its job.
    pub question: Option<String>,
    /// What else names its subject: a URL, a pattern, a description.
    pub subject: Option<String>,
    /// It is a background command with no description.
    pub unexplained: bool,
}

impl ToolCall {
    /// What a person would be asked to allow or answer.
    pub fn summary(&self) -> String {
        let file =
            self.files.first().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
        match (
            &self.question,
            self.command.as_deref().or(file.as_deref()).or(self.subject.as_deref()),
        ) {
            (Some(question), _) => question.clone(),
            (None, Some(subject)) => format!("{} {subject}", self.name),
            (None, None) => self.name.clone(),
        }
    }
}

/// Something learned about a subagent or a workflow, which `id` or `alias` identifies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SubagentNews {
    pub id: Option<String>,
    /// Another key for it, such as the id of the tool call that started it.
    pub alias: Option<String>,
    /// Whether this may introduce it. Background commands report their end in the same way as subagents.
    pub introduces: bool,
    /// A hidden turn started it, so it must never be listed.
    pub hidden: bool,
    pub is_dispatch: bool,
    pub dispatch: Option<String>,
    pub name: Option<String>,
    pub task: Option<String>,
    pub state: Option<RunState>,
}

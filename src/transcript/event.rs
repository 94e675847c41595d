//! What every format decodes into. Text here is as it was written: nothing is redacted yet.

use std::path::PathBuf;

use jiff::Timestamp;

use super::call::{CallNews, CallStatus, ToolCall};
use crate::protocol::{RunState, Tokens};
use crate::redact::private;

/// One thing that happened in a conversation. A record may decode into several, or into none.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Where its record starts in the transcript, in bytes.
    pub offset: u64,
    /// Its record's id, which copies of the record keep.
    pub id: Option<String>,
    /// The time on its record. Times can go backwards, so only the order of events says what came first.
    pub at: Option<Timestamp>,
    pub kind: Kind,
}

/// What happened. A `Prompt`, a `Shell` and a `Notification` are the openers: each can start a turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Context(Context),
    /// The texts of a user's record with their scaffolding still on, ahead of the opener made of them.
    /// The reader tells a hidden turn by them, and never passes them on.
    Input(Vec<String>),
    Prompt(Prompt),
    /// A command that the user ran in the CLI's own shell, by starting a line with `!`.
    Shell(String),
    /// A message from the harness or the host, which the agent goes on to answer.
    Notification(String),
    /// A hidden turn starts here. It lasts until the next opener that the reader lets through.
    Hidden,
    /// Something that the agent said.
    Text {
        text: String,
        finality: Finality,
    },
    ToolCall(Box<ToolCall>),
    ToolResult {
        /// The id of the call that it answers.
        call: String,
        status: CallStatus,
    },
    CallNews(CallNews),
    /// The CLI's dialog asks whether this may be done. It may be a subagent's call.
    ApprovalAsked(Box<ToolCall>),
    /// The dialog with this id has had its answer.
    ApprovalSettled(String),
    /// The turn ends with the CLI putting this to the user, in a dialog of its own.
    Question(String),
    /// The user stopped the turn.
    Interrupt,
    /// The turn failed, usually because the model's API did.
    Error(String),
    /// A request failed, and the CLI tries it again. It writes nothing more if it gives up.
    Retry(String),
    /// News of a request to the model, which by itself neither moves nor ends the turn.
    Request(Request),
    Usage(Usage),
    /// A shell command goes on after its call has returned. Its end comes as news of a subagent.
    BackgroundShell(BackgroundShell),
    TurnEnd {
        /// Any later output starts a new turn. Otherwise it would continue this one.
        sealed: bool,
    },
    Title {
        text: String,
        /// It was set on purpose, and is not one that the CLI made up.
        custom: bool,
    },
    Subagent(SubagentNews),
    /// The newest prompts were taken back, with all that came of them. Only the decoder knows what
    /// it counted as a prompt, so this leaves the reader as a `TakenBack`.
    Rewind {
        /// How many were taken back.
        prompts: usize,
    },
    /// All that lies from an offset up to here is no longer part of the conversation.
    TakenBack {
        /// It is 0 if the rewind may reach back further than the reading does.
        from_offset: u64,
    },
    /// The conversation starts afresh in the same transcript.
    Cleared,
}

impl Kind {
    /// A prompt that starts a turn, and has nothing pasted into it.
    pub fn prompt(text: impl Into<String>) -> Self {
        Self::Prompt(Prompt { text: text.into(), own_words: None, mid_turn: false })
    }

    /// Whether it is a prompt that starts a turn, which is what a rewind counts.
    pub fn is_opening_prompt(&self) -> bool {
        matches!(self, Self::Prompt(Prompt { mid_turn: false, .. }))
    }
}

/// Facts about the session. What a record does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    pub session: Option<String>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// A program runs the CLI, and no person is at it.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Sent,
    /// The last one failed, and is sent again.
    Repeated,
    /// It ran into a usage limit. The error comes next.
    Limited {
        resets_at: Option<Timestamp>,
    },
}

/// What a record says of the model and its tokens. What it does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub model: Option<String>,
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// The tokens of a reply that no earlier event has counted.
    pub added: Option<Tokens>,
    /// The CLI's own total for the conversation.
    pub total: Option<Tokens>,
    /// The context has been replaced, so its earlier size no longer holds.
    pub is_compaction: bool,
}

impl Usage {
    /// The reply took `tokens`, of which `added` are yet to be counted.
    pub fn of_reply(model: Option<String>, tokens: Tokens, added: Tokens) -> Self {
        Self { model, context_tokens: Some(tokens.input), added: Some(added), ..Self::default() }
    }

    pub fn of_compaction(context_tokens: Option<u64>) -> Self {
        Self { context_tokens, is_compaction: true, ..Self::default() }
    }
}

/// What the user asked for, without the scaffolding that the CLI put around it.
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub text: String,
    /// The text without what was pasted or attached, if anything was. It is empty if all was.
    pub own_words: Option<String>,
    /// It was typed while a turn ran, and joins that turn.
    pub mid_turn: bool,
}

impl Prompt {
    /// The part that names it best: what the user typed, or else all of it.
    pub fn naming_words(&self) -> &str {
        match &self.own_words {
            Some(words) if !words.is_empty() && !private::has_tag(&self.text) => words,
            _ => &self.text,
        }
    }
}

/// Whether an agent's text is the last of its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finality {
    Final,
    /// The record does not say, so only what comes next can tell.
    Unknown,
    MoreFollows,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BackgroundShell {
    pub id: String,
    /// For a CLI that may not record its end.
    pub pid: Option<u32>,
    /// The agent is told when it ends, and goes on.
    pub wakes_agent: bool,
}

/// Something learned about a subagent or a dispatch, which `id` or `alias` identifies.
///
/// A dispatch is a group of subagents that were started together, such as a workflow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SubagentNews {
    pub id: Option<String>,
    /// Another key for it, such as the id of the tool call that started it.
    pub alias: Option<String>,
    /// This shows that it is a subagent, so it may be added to the list. Other news only updates one
    /// that is listed, since ordinary tool calls and background commands report their ends in the same way.
    pub introduces: bool,
    /// A hidden turn started it, so it must never be listed.
    pub hidden: bool,
    pub is_dispatch: bool,
    /// The id of the dispatch that it is a member of.
    pub dispatch: Option<String>,
    pub name: Option<String>,
    /// What it was asked to do.
    pub task: Option<String>,
    pub state: Option<RunState>,
}

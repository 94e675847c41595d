//! What a waiting block asks, and the answers to it.

use serde::{Deserialize, Serialize};

/// One occasion on which an agent waits for the user. All of its text is redacted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Wait {
    /// An answer that names it can reach no other wait.
    pub id: String,
    pub kind: WaitKind,
    pub tool: Option<String>,
    /// The whole command, diff, plan or question. If it had to be cut, it says so where that was.
    pub detail: Option<String>,
    pub questions: Vec<Question>,
    /// `block.answer` has a way to reach the agent.
    pub answerable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Question {
    pub question: String,
    pub options: Vec<QuestionOption>,
    /// Several of its options may be chosen.
    pub multi_select: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct QuestionOption {
    pub label: String,
    pub description: Option<String>,
}

string_enum! {
    /// What a wait is for.
    WaitKind {
        Permission = "permission",
        Question = "question",
        Plan = "plan",
        /// Something of the CLI's own, such as whether to trust a folder.
        Dialog = "dialog",
    }
}

/// What an agent asks, as a hook or a transcript gives it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub kind: WaitKind,
    pub tool: Option<String>,
    pub detail: String,
    /// How many characters the hook has left out of the end of `detail`.
    pub left_out: usize,
    #[serde(deserialize_with = "super::bounded::short")]
    pub questions: Vec<Question>,
    pub subject: Option<Subject>,
    /// Redaction may have hidden something that would be done, so `detail` is not enough to decide on.
    #[serde(skip)]
    pub is_obscured: bool,
}

/// What tells a request's dialog from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The command, which is the whole of the request's detail.
    Command,
    FileName(String),
}

/// What the user has decided. None of these outlasts the wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Deny {
        message: Option<String>,
    },
    /// For each question in turn, what was chosen or written.
    Choose(Vec<Vec<String>>),
}

impl Decision {
    /// For the log, which gets none of the user's words.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny { .. } => "deny",
            Self::Choose(_) => "choice",
        }
    }
}

//! The lines that a session's rows are presented as. They are the same for both versions.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::protocol::Tokens;

/// The first line has this key, by which the format is known.
pub const SESSION_KEY: &str = "opencode_session";

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "opencode_session")]
    pub session: String,
    pub folder: String,
    pub is_scripted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The id of its message.
    pub id: String,
    /// In Unix milliseconds.
    pub at: i64,
    pub item: Item,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// It has no text if only an image was sent.
    Prompt(Vec<String>),
    /// OpenCode wrote in the user's place.
    Notice(String),
    Text(String),
    Call {
        id: String,
        name: String,
        input: Box<RawValue>,
    },
    Result(CallEnd),
    /// A reply of the model is over, and so are the calls in it.
    Step(Step),
    Retry(String),
    Compaction,
    Interrupt,
    /// The user has undone the record's message, and all after it.
    Revert,
}

#[derive(Default, Serialize, Deserialize)]
pub struct CallEnd {
    pub id: String,
    pub error: Option<String>,
    pub exit_code: Option<i64>,
    pub is_aborted: bool,
    pub is_rejected: bool,
    /// For each question, what was chosen.
    pub answers: Vec<Answer>,
    pub commits: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub question: String,
    pub words: String,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub model: Option<String>,
    pub tokens: Tokens,
    pub end: StepEnd,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepEnd {
    /// The model is asked again, with the results of its calls.
    Calls,
    Answer,
    Aborted,
    Error(String),
}

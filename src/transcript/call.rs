//! A tool call, how it ended, and the little that is taken from its result.

use std::path::{Component, Path, PathBuf};

use super::shell::Effects;

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallStatus {
    Succeeded,
    /// The tool reported an error, or its command exited with one.
    Failed,
    /// The user, a hook or a rule did not let it run.
    Refused,
    /// It has no result, was stopped as it ran, or goes on in the background.
    Unknown,
}

/// How the user came to say something in a tool's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RemarkKind {
    Refusal,
    Answer,
}

/// A call of a tool, with the arguments that matter to panewise picked out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// All of its arguments, as JSON.
    pub input: String,
    /// The shell command that it runs.
    pub command: Option<String>,
    /// The files that it reads or changes.
    pub files: Vec<PathBuf>,
    /// It changes `files`.
    pub edits: bool,
    /// What it asks the user, if it is a tool for asking.
    pub question: Option<String>,
    /// What it is about if it has no command or file: a URL, a pattern or a description.
    pub subject: Option<String>,
    /// It is a background command with no description.
    pub unexplained: bool,
    /// What its command plainly does.
    pub effects: Effects,
    /// It asks the user to approve a plan.
    pub proposes_plan: bool,
    /// It is a script, and the transcript also has each call that the script makes.
    pub wraps_calls: bool,
}

impl ToolCall {
    /// The files that it or its command reads or changes, for a call that was made in `folder`.
    pub fn full_paths(&self, folder: Option<&Path>) -> impl Iterator<Item = PathBuf> {
        let folder = folder.unwrap_or(Path::new(""));
        let changed_by_command = self.effects.changed.iter().map(|file| tidied(&folder.join(file)));
        self.files.iter().map(|file| folder.join(file)).chain(changed_by_command)
    }

    /// The files that it changes if it succeeds. For a patch in a shell, the shell knows the folder.
    pub fn changed_paths(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let is_tools_own = self.edits && self.effects.changed.is_empty();
        let files = if is_tools_own { &self.files } else { &self.effects.changed };
        files.iter().map(|file| tidied(&folder.join(file)))
    }

    /// What a person would be asked to allow or answer. It is put on one line only once it is redacted,
    /// since some secrets are known by how their line starts.
    pub fn summary(&self) -> String {
        if let Some(question) = &self.question {
            return question.clone();
        }
        let file_name = self.files.first().and_then(|path| path.file_name());
        let file_name = file_name.map(|name| name.to_string_lossy());
        match self.command.as_deref().or(file_name.as_deref()).or(self.subject.as_deref()) {
            Some(subject) => format!("{}\n{subject}", self.name),
            None => self.name.clone(),
        }
    }
}

/// `path` without its `.` and `..`, so that one file has one name.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if tidy.file_name().is_some() => {
                tidy.pop();
            }
            Component::CurDir => {}
            other => tidy.push(other),
        }
    }
    tidy
}

/// What a result says beyond its status. It neither moves a turn nor adds to its extent.
#[derive(Clone, Debug, PartialEq)]
pub struct CallNews {
    /// The id of the call. A plan that a prompt hands over has none.
    pub call: Option<String>,
    pub facts: Vec<CallFact>,
}

impl CallNews {
    pub fn has_users_words(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, CallFact::Refusal(_) | CallFact::Answer { .. }))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallFact {
    /// What the user said in refusing the call.
    Refusal(String),
    Answer {
        question: String,
        words: String,
    },
    ApprovedPlan(String),
    /// The id of a commit that the call made.
    Commit(String),
    /// A command that outlived its call has ended.
    Ended(CallStatus),
}

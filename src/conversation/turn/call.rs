//! What a turn keeps of one tool call. Its output is never part of that.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::kept::Kept;
use crate::disk;
use crate::redact::{Redacted, Redactor, private};
use crate::transcript::{CallStatus, ToolCall};

const COMMAND_KEPT: Kept = Kept { front: 800, back: 200 };
const SUBJECT_KEPT: Kept = Kept { front: 160, back: 60 };
const PATH_CHARS: usize = 500;
const TOOL_NAME_CHARS: usize = 100;
const EXCERPT_CHARS: usize = 80;
const MOST_FILES_NAMED: usize = 10;
/// An edit's new text is under one of these.
const NEW_TEXT_ARGUMENTS: [&str; 3] = ["new_string", "content", "new_source"];

#[derive(Clone, Debug)]
pub struct Call {
    pub(super) id: String,
    pub status: CallStatus,
    /// The tool, and the command, files or subject that it was given, on one line.
    pub summary: Redacted,
    /// The start of what it writes, or of arguments that the summary does not show. It may be empty.
    pub excerpt: Redacted,
    pub command: Option<Redacted>,
    pub(super) asks_user: bool,
    pub(super) proposes_plan: bool,
    /// The full paths that it sets out to change. They are not redacted.
    pub(super) changes: Vec<PathBuf>,
}

impl Call {
    pub(super) fn new(call: &ToolCall, folder: &Path, redactor: &Redactor) -> Self {
        let command = call.command.as_deref().map(|command| redactor.redact(command));
        let subject = command.clone().or_else(|| subject_of(call, folder, redactor));
        let excerpt = match &subject {
            None => arguments_of(call, redactor),
            Some(_) if call.edits => redactor.redact(&new_text_of(call).unwrap_or_default()),
            Some(_) => Redacted::default(),
        };
        let subject = SUBJECT_KEPT.of(&subject.unwrap_or_default().one_line(usize::MAX));
        let name = redactor.preview(&call.name, TOOL_NAME_CHARS);
        Self {
            id: call.id.clone(),
            status: CallStatus::Unknown,
            summary: Redacted::join([&name, &subject], " ").trimmed(),
            excerpt: excerpt.one_line(EXCERPT_CHARS),
            asks_user: call.question.is_some(),
            proposes_plan: call.proposes_plan,
            changes: changes_of(call, command.as_ref(), folder),
            command: command.map(|line| COMMAND_KEPT.of(&line)).filter(|line| !line.is_empty()),
        }
    }

    /// A result may be written twice, in forms that tell more or less, so the first verdict stays.
    pub(super) fn end(&mut self, status: CallStatus) {
        if self.status == CallStatus::Unknown || status == CallStatus::Refused {
            self.status = status;
        }
    }

    pub(super) fn changed(&self) -> &[PathBuf] {
        match self.status {
            CallStatus::Succeeded | CallStatus::Unknown => &self.changes,
            CallStatus::Failed | CallStatus::Refused => &[],
        }
    }

    /// Whether a record only counts it.
    pub fn is_routine(&self) -> bool {
        self.command.is_none() && self.status == CallStatus::Succeeded
    }
}

pub fn shown_path(file: &Path, folder: &Path, redactor: &Redactor) -> Redacted {
    redactor.preview(&file.strip_prefix(folder).unwrap_or(file).to_string_lossy(), PATH_CHARS)
}

/// The plan in the arguments of a call that proposes one.
pub fn plan_in(call: &ToolCall) -> Option<String> {
    let arguments: Value = serde_json::from_str(&call.input).ok()?;
    Some(arguments["plan"].as_str()?.to_owned())
}

fn subject_of(call: &ToolCall, folder: &Path, redactor: &Redactor) -> Option<Redacted> {
    if call.files.is_empty() {
        return Some(redactor.redact(call.question.as_ref().or(call.subject.as_ref())?));
    }
    let files = call.files.iter().take(MOST_FILES_NAMED);
    let paths: Vec<Redacted> = files.map(|file| shown_path(file, folder, redactor)).collect();
    Some(Redacted::join(&paths, ", "))
}

fn new_text_of(call: &ToolCall) -> Option<String> {
    let arguments: Value = serde_json::from_str(&call.input).ok()?;
    let edit = arguments["edits"].get(0).unwrap_or(&arguments);
    NEW_TEXT_ARGUMENTS.iter().find_map(|key| edit[key].as_str()).map(str::to_owned)
}

/// They are redacted while they still have their keys, which may be all that shows a secret.
fn arguments_of(call: &ToolCall, redactor: &Redactor) -> Redacted {
    let arguments = redactor.json(serde_json::from_str(&call.input).unwrap_or_default());
    redactor.redact(&values_in(&arguments))
}

fn values_in(value: &Value) -> String {
    match value {
        Value::Object(fields) => fields.values().map(values_in).collect(),
        Value::Array(items) => items.iter().map(values_in).collect(),
        Value::String(text) => format!("{text} "),
        Value::Number(number) => format!("{number} "),
        Value::Bool(_) | Value::Null => String::new(),
    }
}

/// A shell reads a `<private>` tag, or a `>` in a password, as a redirection. What was masked in
/// the command must not come back as the name of a file.
fn changes_of(call: &ToolCall, shown_command: Option<&Redacted>, folder: &Path) -> Vec<PathBuf> {
    if !call.effects.changed.is_empty() && private::has_tag(&call.input) {
        return Vec::new();
    }
    let is_shown =
        |path: &PathBuf| shown_command.is_none_or(|shown| shown.contains(disk::name_of(path)));
    call.changed_paths(folder).filter(is_shown).collect()
}

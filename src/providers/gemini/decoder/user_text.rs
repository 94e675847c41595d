//! Tells a typed prompt from the other things that Gemini CLI writes as the user.

use crate::providers::shared::{composed, relayed};
use crate::transcript::Kind;
use crate::transcript::format::Output;

/// The CLI writes these as the user, with nothing to mark them.
const SCAFFOLDING_STARTS: [&str; 2] =
    ["System: Potential loop detected", "This is the Gemini CLI. We are setting up"];
/// The CLI reports a `!` line with this sentence, and then the command in a fenced block.
const SHELL_REPORT_START: &str = "I ran the following shell command:";
/// The sentence and the fence take a line each.
const LINES_BEFORE_SHELL_COMMAND: usize = 2;

/// Who writes a session's user messages.
#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    User,
    /// The session is a subagent's, and what looks like a prompt is its task.
    ParentAgent,
}

/// Adds a user message. `typed` is what is left of its `texts` without the context that the CLI added.
pub fn push_message(texts: Vec<String>, typed: Option<String>, sender: Sender, out: &mut Output) {
    out.push(Kind::Input(texts));
    let Some(text) = typed else { return };
    if SCAFFOLDING_STARTS.iter().any(|start| text.starts_with(start)) {
        return;
    }
    if sender == Sender::ParentAgent || relayed::is_relayed(&text) {
        out.push(Kind::Notification(text));
    } else if text.starts_with(SHELL_REPORT_START) {
        let command = text.lines().nth(LINES_BEFORE_SHELL_COMMAND).unwrap_or_default();
        out.push(Kind::Shell(command.to_owned()));
    } else {
        out.push(Kind::Prompt(composed::prompt(text)));
    }
}

//! The words for a log and for a file's history, which the commands, the board and MCP share.

use crate::clock;
use crate::memory::files::record;
use crate::memory::knowledge::short_id;
use crate::protocol::knowledge::{ChangingTurn, LoggedTurn, ProjectLog};
use crate::redact::Redacted;

const OUTCOME_CHARS: usize = 200;
const FILES_CHARS: usize = 100;

/// A heading for each branch, and under it what is open and what was done. Only headings are not indented.
pub fn log_lines(project: &ProjectLog) -> Vec<String> {
    let mut lines = Vec::new();
    for branch in &project.branches {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.push(match &branch.branch {
            Some(name) => format!("{} on {name}", project.project),
            None => project.project.clone(),
        });
        for point in &branch.open {
            lines.push(format!("  Open        {}  {}", short_id(&point.turn), point.text));
        }
        lines.extend(branch.done.iter().map(done_line));
    }
    lines
}

fn done_line(turn: &LoggedTurn) -> String {
    let id = short_id(&turn.id);
    let mut line = format!("  {}  {id}  {}", clock::local_day(turn.created), turn.title);
    if !turn.changed.is_empty() {
        line += &format!("  [{}]", Redacted::join(&turn.changed, ", ").clip(FILES_CHARS));
    }
    if !turn.commits.is_empty() {
        line += &format!("  (commit {})", Redacted::join(&turn.commits, ", "));
    }
    line
}

/// A heading, and then details.
pub fn change_lines(turn: &ChangingTurn) -> Vec<String> {
    let mut lines =
        vec![format!("{}  {}  {}", turn.id, clock::local_day(turn.created), turn.title)];
    if turn.rewound {
        lines.push(record::REWOUND_NOTICE.to_owned());
    }
    let verb = if turn.certain { "changed" } else { "read or changed" };
    lines.push(format!("{verb}: {}", Redacted::join(&turn.files, ", ").clip(FILES_CHARS)));
    if !turn.commits.is_empty() {
        lines.push(format!("commits: {}", Redacted::join(&turn.commits, ", ")));
    }
    lines.extend(turn.decisions.iter().map(|decision| format!("settled: {decision}")));
    if !turn.outcome.is_empty() && turn.outcome != turn.title {
        lines.push(format!("outcome: {}", turn.outcome.clip(OUTCOME_CHARS)));
    }
    lines
}

//! The words for a block that `ls`, `show`, `jump` and the board share.

use jiff::Timestamp;

pub use crate::block::wording::state_label;
use crate::block::wording::{self, token_count};
use crate::protocol::{Block, Subagent, Vitals, WaitingFor};
use crate::protocol::{Question, QuestionOption};
use crate::transcript::subagent_files::LISTED;
use crate::{disk, text};

const MAX_PROJECT_CHARS: usize = 80;

/// Its id, after its name if it has one. Commands take only the id.
pub fn named_project(id: &str, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{name} ({id})"),
        None => id.to_owned(),
    }
}

/// As in `ledger:main`.
pub fn project_and_branch(block: &Block) -> String {
    let folder = block.cwd.as_deref().map(disk::name_of);
    let project =
        block.agent_name.as_deref().or(folder).or(block.agent.as_deref()).unwrap_or_default();
    let project = text::one_line(project, MAX_PROJECT_CHARS);
    match &block.branch {
        Some(branch) => format!("{project}:{branch}"),
        None => project,
    }
}

/// Why it cannot be read, else what it asks, else what has gone wrong, else what it was last asked.
pub fn gist(block: &Block, now: Timestamp) -> String {
    let problem = wording::problem(&block.vitals, now);
    let candidates = [
        block.unreadable.as_deref(),
        block.asking.as_deref(),
        block.waiting_for.map(WaitingFor::as_str),
        problem.as_deref(),
        block.last_prompt.as_deref(),
    ];
    candidates.into_iter().flatten().next().unwrap_or_default().to_owned()
}

/// As in `84k of 200k tokens (42%)`.
pub fn context_in_full(vitals: &Vitals) -> Option<String> {
    let used = token_count(vitals.context_tokens?);
    let Some(window) = vitals.context_window else { return Some(format!("{used} tokens")) };
    Some(format!("{used} of {} tokens ({})", token_count(window), wording::context(vitals)?))
}

/// As in `1.2M in, 14k out`.
pub fn tokens_used(vitals: &Vitals) -> Option<String> {
    let tokens = vitals.tokens?;
    Some(format!("{} in, {} out", token_count(tokens.input), token_count(tokens.output)))
}

/// The subagents that are in no workflow, then each workflow with its members below it.
pub fn subagent_tree(block: &Block) -> Vec<String> {
    let mut lines = Vec::new();
    for subagent in &block.subagents {
        if !block.dispatches.iter().any(|dispatch| belongs_to(subagent, &dispatch.id)) {
            lines.push(subagent_line("", subagent));
        }
    }
    for dispatch in &block.dispatches {
        let name = dispatch.name.as_ref().unwrap_or(&dispatch.id);
        lines.push(format!("{:<9}  {name} (workflow)", dispatch.state));
        let mut members =
            block.subagents.iter().filter(|subagent| belongs_to(subagent, &dispatch.id)).peekable();
        while let Some(member) = members.next() {
            let branch = if members.peek().is_some() { "├ " } else { "└ " };
            lines.push(subagent_line(branch, member));
        }
    }
    if block.subagents.len() >= LISTED {
        lines.push(format!("(no more than {LISTED} subagents are listed)"));
    }
    lines
}

fn belongs_to(subagent: &Subagent, dispatch_id: &str) -> bool {
    subagent.dispatch.as_deref() == Some(dispatch_id)
}

fn subagent_line(prefix: &str, subagent: &Subagent) -> String {
    let name = subagent.name.as_ref().unwrap_or(&subagent.id);
    format!("{prefix}{:<9}  {name}", subagent.state)
}

/// A line for each option, with the number that chooses it.
pub fn option_lines(question: &Question) -> Vec<String> {
    let line = |(number, option): (usize, &QuestionOption)| match &option.description {
        Some(description) => format!("  {number}. {}: {description}", option.label),
        None => format!("  {number}. {}", option.label),
    };
    (1..).zip(&question.options).map(line).collect()
}

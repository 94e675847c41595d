//! The heading, which counts the blocks, and the footer.

use ratatui::style::Stylize;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::fitting::fit_line;
use crate::cli::block_text::state_label;
use crate::cli::board::state::{Board, Mode};
use crate::cli::output::fit;
use crate::protocol::Status;
use crate::text;

const COUNTED_LABELS: [&str; 11] = [
    "waiting", "failed", "limit", "looping", "stalled", "retrying", "done", "working", "bg",
    "idle", "stale",
];
/// One column before the hint, and two between it and the day's spend.
const HINT_MARGINS: usize = 3;
const MAX_COLUMNS_PER_CHAR: usize = 2;

pub fn heading(board: &Board) -> Line<'static> {
    let mut counts = Vec::new();
    for label in COUNTED_LABELS {
        let count = board.blocks.iter().filter(|block| state_label(block) == label).count();
        if count > 0 {
            counts.push(format!("{count} {label}"));
        }
    }
    Line::from(vec![" panewise  ".bold(), counts.join(", ").into()])
}

pub fn footer(board: &Board, width: usize) -> Line<'static> {
    match board.mode {
        Mode::Filter => return prompt(" Filter: ", &board.filter, width),
        Mode::Rename => return prompt(" Name: ", &board.typed, width),
        Mode::Search => return prompt(" Search memory: ", &board.typed, width),
        Mode::Deny => return prompt(" Deny, and say: ", &board.typed, width),
        Mode::Choose => return prompt(" Answer: ", &board.typed, width),
        Mode::Send => return prompt(" Send: ", &board.typed, width),
        Mode::Browse | Mode::Help | Mode::Results | Mode::Log => {}
    }
    if let Some(notice) = &board.notice {
        return Line::from(format!(" {}", fit_line(notice, width.saturating_sub(1))).bold());
    }
    let spend = board.status.as_ref().map(spend_today).unwrap_or_default();
    let hint =
        fit(&text::printable(&hint(board)), width.saturating_sub(spend.len() + HINT_MARGINS));
    let spend_width = width.saturating_sub(hint.width() + 1);
    Line::from(format!(" {hint}{spend:>spend_width$}")).dim()
}

/// A label, the end of what has been typed, and a cursor.
fn prompt(label: &'static str, typed: &str, width: usize) -> Line<'static> {
    let room = width.saturating_sub(label.len() + 1);
    let end = text::tail(typed, room / MAX_COLUMNS_PER_CHAR).to_owned();
    Line::from(vec![label.bold(), end.into(), " ".reversed()])
}

fn hint(board: &Board) -> String {
    if board.mode == Mode::Log {
        return "j k Space scroll  Any other key goes back".into();
    }
    if matches!(board.mode, Mode::Help | Mode::Results) {
        return "Any key goes back".into();
    }
    if !board.filter.is_empty() {
        return format!("Filter: {}  (Esc clears it)", board.filter);
    }
    match board.status.as_ref().and_then(|status| status.problems.first()) {
        Some(problem) => format!("! {}", problem.message),
        None => "Enter go  / filter  ? keys  q quit".into(),
    }
}

fn spend_today(status: &Status) -> String {
    let today = status.today;
    format!("today {} calls, ${:.2} of ${:.2} ", today.calls, today.usd, status.budget.usd)
}

//! The panel with the results of a search of memory.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::fitting::{fit_line, wrap_at_most};
use crate::cli::board::state::Board;
use crate::memory::knowledge::marked;
use crate::protocol::memory::{Hit, Hits};

const MAX_SNIPPET_LINES: usize = 3;

pub fn lines(board: &Board, width: usize) -> Vec<Line<'static>> {
    let heading = fit_line(&format!("Memory: {}", board.typed), width);
    let mut lines = vec![heading.bold().into(), Line::default()];
    let Some(Hits { hits, respelled }) = &board.hits else {
        lines.push("Searching…".into());
        return lines;
    };
    lines.extend(respelled.iter().map(|word| fit_line(&word.notice(), width).dim().into()));
    if hits.is_empty() {
        lines.push("Nothing found.".into());
    }
    lines.extend(hits.iter().flat_map(|hit| hit_lines(hit, width)));
    lines
}

fn hit_lines(hit: &Hit, width: usize) -> Vec<Line<'static>> {
    let created = hit.entry.created.to_string();
    let day = created.split_once('T').map_or(created.as_str(), |(day, _)| day);
    let title = marked(&hit.entry.title, &hit.entry.unverified);
    let mut lines = vec![fit_line(&format!("{day} {title}"), width).bold().into()];
    let snippet = marked(&hit.snippet, &hit.entry.unverified);
    lines.extend(wrap_at_most(&snippet, width, MAX_SNIPPET_LINES).into_iter().map(Line::from));
    lines.extend(hit.notices().iter().map(|notice| fit_line(notice, width).dim().into()));
    lines.push(Line::default());
    lines
}

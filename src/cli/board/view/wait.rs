//! The panel that shows all that the selected block's wait asks.

use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::fitting::{fit_line, wrap};
use crate::cli::block_text::option_lines;
use crate::cli::board::answering::{Answering, Page};
use crate::protocol::{Block, Wait, WaitKind};
use crate::text;

/// The heading above it, and the keys below.
const FRAME_LINES: usize = 2;

/// How many lines it takes to show the wait whole.
pub fn height(answering: &Answering, wait: &Wait, width: u16) -> usize {
    body(answering, wait, usize::from(width).max(1)).len() + FRAME_LINES
}

pub fn lines(answering: &Answering, block: &Block, wait: &Wait, area: Rect) -> Vec<Line<'static>> {
    let width = usize::from(area.width).max(1);
    let body = body(answering, wait, width);
    let room = usize::from(area.height).saturating_sub(FRAME_LINES).max(1);
    let lines_below = body.len().saturating_sub(answering.scroll + room);
    answering.page.set(Page { lines_shown: room, lines_below });
    let mut lines = vec![fit_line(&heading(answering, block, wait), width).bold().into()];
    lines.extend(body.into_iter().skip(answering.scroll).take(room));
    let keys = if lines_below > 0 {
        format!("{lines_below} more lines: Space")
    } else {
        keys(wait).to_owned()
    };
    lines.push(fit_line(&keys, width).reversed().into());
    lines
}

fn heading(answering: &Answering, block: &Block, wait: &Wait) -> String {
    let what = match wait.kind {
        WaitKind::Plan => "Plan".to_owned(),
        WaitKind::Question if wait.questions.len() > 1 => {
            format!("Question {} of {}", answering.choices_made() + 1, wait.questions.len())
        }
        WaitKind::Question => "Question".to_owned(),
        _ => wait.tool.clone().unwrap_or_else(|| "Permission".into()),
    };
    let folder = block.cwd.as_deref().map(crate::home::shown).unwrap_or_default();
    format!("{what} in {folder}: {}", block.title.as_deref().unwrap_or(&block.id))
}

fn keys(wait: &Wait) -> &'static str {
    match wait.kind {
        _ if !wait.answerable => "Enter goes to its pane",
        WaitKind::Question => "1-9 choose · c write · n deny",
        _ => "y allow once · n deny · d deny, and say why",
    }
}

fn body(answering: &Answering, wait: &Wait, width: usize) -> Vec<Line<'static>> {
    if let Some(question) = answering.question(wait) {
        let texts = std::iter::once(question.question.clone()).chain(option_lines(question));
        return texts.flat_map(|line| wrap(&line, width)).map(Line::from).collect();
    }
    let detail = wait.detail.as_deref().unwrap_or_default();
    let is_diff =
        ["--- ", "Index: ", "*** Begin Patch"].iter().any(|start| detail.starts_with(start));
    let mut lines = Vec::new();
    for line in text::printable(detail).lines() {
        let style = match line.chars().next() {
            Some('+') if is_diff => Style::new().green(),
            Some('-') if is_diff => Style::new().red(),
            Some('@') if is_diff => Style::new().cyan(),
            _ => Style::new(),
        };
        lines.extend(
            folded(&line.replace('\t', "    "), width)
                .into_iter()
                .map(|part| Line::styled(part, style)),
        );
    }
    lines
}

/// Unlike prose, a command or a diff keeps its spaces, and has nothing cut.
fn folded(line: &str, width: usize) -> Vec<String> {
    let mut parts = Vec::new();
    let mut part = String::new();
    for grapheme in line.graphemes(true) {
        if part.width() + grapheme.width() > width {
            parts.push(std::mem::take(&mut part));
        }
        part.push_str(grapheme);
    }
    parts.push(part);
    parts
}

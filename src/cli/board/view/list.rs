//! The list of blocks, with two lines for each.

use jiff::Timestamp;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::fitting::{fit_line, wrap_at_most};
use crate::block::wording;
use crate::cli::block_text::{gist, project_and_branch, state_label};
use crate::cli::board::state::{Board, Connection};
use crate::clock;
use crate::protocol::{Block, State};

const LINES_PER_BLOCK: usize = 2;
const LINES_PER_SPACED_BLOCK: usize = 3;
/// The selection's mark, the badge, the age, the context and the space after the title.
const COLUMNS_AROUND_TITLE: usize = 22;
/// The selection's mark, the space after it and a margin at the right.
const COLUMNS_AROUND_SECOND_LINE: usize = 3;
/// The project fills the room below the badge, the age and the context, so the gist is below the title.
const PROJECT_COLUMNS: usize = 18;
const MACHINE_COLUMNS: usize = 12;
const MAX_MESSAGE_LINES: usize = 3;
const COLLISION_LABEL: &str = "collision";

// These are from the fixed part of the 256-colour palette, which themes leave alone.
const BLACK: Color = Color::Indexed(16);
const WHITE: Color = Color::Indexed(231);
const YELLOW: Color = Color::Indexed(220);
const RED: Color = Color::Indexed(160);
const GREEN: Color = Color::Indexed(114);
const BLUE: Color = Color::Indexed(25);
const ORANGE: Color = Color::Indexed(166);

/// How many of `room` lines the list fills.
pub fn height(board: &Board, room: usize) -> usize {
    let count = board.visible().len();
    (count * lines_per_block(count, room)).min(room)
}

/// A blank line sets the blocks apart if they all fit with one.
fn lines_per_block(count: usize, room: usize) -> usize {
    if count * LINES_PER_SPACED_BLOCK <= room { LINES_PER_SPACED_BLOCK } else { LINES_PER_BLOCK }
}

pub fn lines(board: &Board, area: Rect, now: Timestamp) -> Vec<Line<'static>> {
    let width = usize::from(area.width);
    let visible = board.visible();
    if visible.is_empty() {
        return message_lines(why_empty(board), width);
    }
    // The selection stays in the middle, except near either end.
    let capacity = (usize::from(area.height) / LINES_PER_BLOCK).max(1);
    let selected_index = board.selected_index(&visible);
    let first_index =
        selected_index.saturating_sub(capacity / 2).min(visible.len().saturating_sub(capacity));

    let is_spaced = lines_per_block(visible.len(), area.height.into()) == LINES_PER_SPACED_BLOCK;
    let mut lines = Vec::new();
    for (index, block) in visible.into_iter().enumerate().skip(first_index).take(capacity) {
        let row = Row { block, is_selected: index == selected_index, width };
        lines.push(row.first_line(now));
        lines.push(row.second_line(now));
        if is_spaced {
            lines.push(Line::default());
        }
    }
    lines
}

fn why_empty(board: &Board) -> &'static str {
    match board.connection {
        Connection::Connecting => "Connecting…",
        Connection::Disconnected => {
            "The sidecar is not running. The board reconnects when you run `panewise start`."
        }
        Connection::Connected if board.blocks.is_empty() => {
            "No agent is running. Start one in any pane, and it appears here."
        }
        Connection::Connected => "No block matches the filter. Esc clears it.",
    }
}

/// The message has a blank line above it, and a column free on each side.
fn message_lines(message: &str, width: usize) -> Vec<Line<'static>> {
    let mut lines = vec![Line::default()];
    for line in wrap_at_most(message, width.saturating_sub(2), MAX_MESSAGE_LINES) {
        lines.push(Line::from(format!(" {line}")));
    }
    lines
}

struct Row<'a> {
    block: &'a Block,
    is_selected: bool,
    width: usize,
}

impl Row<'_> {
    /// The state, its age, the context and the title.
    fn first_line(&self, now: Timestamp) -> Line<'static> {
        let block = self.block;
        let mut room = self.width.saturating_sub(COLUMNS_AROUND_TITLE);
        let mut collision = Span::raw("");
        if !block.collisions.is_empty() {
            room = room.saturating_sub(COLLISION_LABEL.len() + 1);
            collision = COLLISION_LABEL.fg(ORANGE).bold();
        }
        let machine = block.machine.as_ref().map(|name| fit_line(name, MACHINE_COLUMNS) + " ");
        let machine = machine.unwrap_or_default();
        room = room.saturating_sub(machine.width());
        let mut title = fit_line(block.title.as_deref().unwrap_or(&block.id), room).bold();
        if self.is_selected {
            title = title.underlined();
        }
        Line::from(vec![
            self.mark(),
            Span::styled(format!(" {:<8} ", state_label(block)), badge_style(block)),
            format!("{:>4} ", clock::age(block.state_since, now)).dim(),
            format!("{:>4} ", wording::context(&block.vitals).unwrap_or_default()).dim(),
            machine.italic(),
            title,
            " ".into(),
            collision,
        ])
    }

    /// The project, how many subagents run, and what the block runs, asks or was asked.
    fn second_line(&self, now: Timestamp) -> Line<'static> {
        let block = self.block;
        let subagents = match block.running_subagents() {
            0 => String::new(),
            count => format!(" +{count}"),
        };
        let room = PROJECT_COLUMNS.saturating_sub(subagents.len());
        let project = fit_line(&project_and_branch(block), room) + &subagents;
        let padding = " ".repeat(PROJECT_COLUMNS.saturating_sub(project.width()) + 1);
        let lead = project + &padding;
        let room = self.width.saturating_sub(lead.width() + COLUMNS_AROUND_SECOND_LINE);
        let is_urgent = block.state == State::Waiting || block.needs_repair();
        let gist = match &block.vitals.tool {
            Some(tool) if !is_urgent && block.unreadable.is_none() => fit_line(tool, room),
            _ => fit_line(&gist(block, now), room),
        };
        let gist = if is_urgent { gist.into() } else { gist.dim() };
        Line::from(vec![self.mark(), " ".into(), lead.dim(), gist])
    }

    fn mark(&self) -> Span<'static> {
        Span::raw(if self.is_selected { "▌" } else { " " })
    }
}

fn badge_style(block: &Block) -> Style {
    match block.state {
        _ if block.stale => Style::new().dim(),
        State::Waiting => Style::new().fg(BLACK).bg(YELLOW).bold(),
        _ if block.needs_repair() => Style::new().fg(WHITE).bg(RED).bold(),
        State::Idle if block.unseen => Style::new().fg(BLACK).bg(GREEN),
        State::Working => Style::new().fg(WHITE).bg(BLUE),
        _ => Style::new().dim(),
    }
}

//! Divides the screen into the heading, the list, the panel beside it and the footer.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{self, Borders, Padding, Paragraph};

use super::wait;
use super::{bars, detail, help, list, log, results};
use crate::cli::board::state::{Board, Mode};

/// A narrower screen shows either the list or the panel.
const MIN_COLUMNS_FOR_BOTH: u16 = 70;
const LIST_PERCENT_BESIDE_PANEL: u16 = 55;
/// What the list keeps, however long the wait is.
const LIST_PERCENT_ABOVE_WAIT: usize = 40;

pub fn draw(frame: &mut Frame, board: &Board, now: Timestamp) {
    let [heading_area, body_area, footer_area] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    frame.render_widget(bars::heading(board), heading_area);
    frame.render_widget(bars::footer(board, footer_area.width.into()), footer_area);
    if board.mode == Mode::Log {
        frame.render_widget(Paragraph::new(log::lines(&board.log, body_area)), body_area);
        return;
    }
    let shows_block = !matches!(board.mode, Mode::Help | Mode::Results);
    if shows_block
        && let Some(block) = board.selected()
        && let Some(asked) =
            block.wait.as_ref().filter(|asked| asked.tool.is_some() || asked.answerable)
    {
        // A command or a diff needs the whole width, so it goes below the list.
        let border = widgets::Block::new()
            .borders(Borders::TOP)
            .border_style(Style::new().dim())
            .padding(Padding::horizontal(1));
        let inside = border.inner(body_area);
        let spare_lines = usize::from(inside.height).saturating_sub(wait::height(
            &board.answering,
            asked,
            inside.width,
        ));
        let least_lines = usize::from(body_area.height) * LIST_PERCENT_ABOVE_WAIT / 100;
        let list_lines = list::height(board, spare_lines.max(least_lines));
        let [list_area, panel_area] =
            Layout::vertical([Constraint::Length(list_lines as u16), Constraint::Fill(1)])
                .areas(body_area);
        let panel = wait::lines(&board.answering, block, asked, border.inner(panel_area));
        frame.render_widget(Paragraph::new(list::lines(board, list_area, now)), list_area);
        frame.render_widget(Paragraph::new(panel).block(border), panel_area);
        return;
    }
    let list_width = Constraint::Percentage(list_percent(board, body_area.width));
    let [list_area, panel_area] =
        Layout::horizontal([list_width, Constraint::Fill(1)]).areas(body_area);
    let border = widgets::Block::new()
        .borders(Borders::LEFT)
        .border_style(Style::new().dim())
        .padding(Padding::left(1));
    let panel = panel_lines(board, border.inner(panel_area), now);
    frame.render_widget(Paragraph::new(list::lines(board, list_area, now)), list_area);
    frame.render_widget(Paragraph::new(panel).block(border), panel_area);
}

fn list_percent(board: &Board, columns: u16) -> u16 {
    if columns >= MIN_COLUMNS_FOR_BOTH && !board.blocks.is_empty() {
        LIST_PERCENT_BESIDE_PANEL
    } else if matches!(board.mode, Mode::Help | Mode::Results) {
        0
    } else {
        100
    }
}

fn panel_lines(board: &Board, area: Rect, now: Timestamp) -> Vec<Line<'static>> {
    match board.mode {
        Mode::Help => help::lines(area.width.into()),
        Mode::Results => results::lines(board, area.width.into()),
        _ => match board.selected() {
            Some(block) => detail::lines(board, block, area, now),
            None => Vec::new(),
        },
    }
}

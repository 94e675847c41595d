//! Draws the board. Text takes the terminal's own colours and badges set both of theirs, so any background works.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block as Pane, Borders, Padding, Paragraph};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::state::{Board, Mode};
use crate::cli::blocks::{gist_of, place_of, state_label, subagent_tree};
use crate::cli::output::fit;
use crate::protocol::{Block, State};
use crate::{clock, disk, text};

/// Below this many columns there is only the list.
const SIDE_BY_SIDE: u16 = 70;
const KEYS: [(&str, &str); 9] = [
    ("Enter", "Go to the pane"),
    ("j k ↓ ↑", "Move"),
    ("g G", "First, last"),
    ("/", "Filter the list"),
    ("m", "Search this agent's memory"),
    ("r", "Rename; an empty name clears it"),
    ("s", "Type the suggestion, unsent"),
    ("?", "These keys"),
    ("q Esc", "Quit"),
];

pub fn draw(frame: &mut Frame, board: &Board, now: Timestamp) {
    let [top, body, foot] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    let is_covered = matches!(board.mode, Mode::Help | Mode::Results);
    let list_share = match body.width >= SIDE_BY_SIDE && !board.blocks.is_empty() {
        true => 55,
        false if is_covered => 0,
        false => 100,
    };
    let [left, right] =
        Layout::horizontal([Constraint::Percentage(list_share), Constraint::Fill(1)]).areas(body);
    let side = Pane::new()
        .borders(Borders::LEFT)
        .border_style(Style::new().dim())
        .padding(Padding::left(1));
    let (inner, width) = (side.inner(right), usize::from(side.inner(right).width));
    let lines = match (board.mode, board.selected()) {
        (Mode::Help, _) => KEYS
            .iter()
            .map(|(key, effect)| {
                Line::from(vec![
                    format!("{key:<8}").bold(),
                    fit(effect, width.saturating_sub(8)).into(),
                ])
            })
            .collect(),
        (Mode::Results, _) => results(board, width),
        (_, Some(block)) => detail(board, block, inner),
        (_, None) => Vec::new(),
    };
    frame.render_widget(heading(board), top);
    frame.render_widget(Paragraph::new(list(board, left, now)), left);
    frame.render_widget(Paragraph::new(lines).block(side), right);
    frame.render_widget(footer(board, foot.width.into()), foot);
}

fn colours(label: &str) -> Style {
    let on = |text, ground| Style::new().fg(Color::Indexed(text)).bg(Color::Indexed(ground));
    match label {
        "waiting" => on(16, 220).bold(),
        "failed" => on(231, 160).bold(),
        "done" => on(16, 114),
        "working" => on(231, 25),
        _ => Style::new().dim(),
    }
}

fn clean(text: &str, columns: usize) -> String {
    fit(&text::one_line(text, 400), columns)
}

fn heading(board: &Board) -> Line<'static> {
    let count = |label| board.blocks.iter().filter(|block| state_label(block) == label).count();
    let counts = ["waiting", "failed", "done", "working", "idle"]
        .into_iter()
        .filter(|label| count(*label) > 0)
        .map(|label| format!("{} {label}", count(label)));
    Line::from(vec![" panewise  ".bold(), counts.collect::<Vec<_>>().join(", ").into()])
}

fn list(board: &Board, area: Rect, now: Timestamp) -> Vec<Line<'static>> {
    let (visible, width, rows) =
        (board.visible(), usize::from(area.width), usize::from(area.height / 2).max(1));
    if visible.is_empty() {
        let message = match board.is_connected {
            None => "Connecting…",
            Some(false) => {
                "The sidecar is not running. The board reconnects when you run `panewise start`."
            }
            Some(true) if board.blocks.is_empty() => {
                "No agent is running. Start one in any pane, and it appears here."
            }
            Some(true) => "No block matches the filter. Esc clears it.",
        };
        return [Line::default()]
            .into_iter()
            .chain(
                wrapped(message, width.saturating_sub(2), 3)
                    .into_iter()
                    .map(|line| Line::from(format!(" {line}"))),
            )
            .collect();
    }
    let position = board.position(&visible);
    let first = position.saturating_sub(rows / 2).min(visible.len().saturating_sub(rows));
    let row = |(at, block): (usize, &&Block)| {
        let (label, mark) = (state_label(block), if at == position { "▌" } else { " " });
        let room = width.saturating_sub(16);
        let title = clean(block.title.as_deref().unwrap_or(&block.id), room);
        let title = if at == position { title.bold().underlined() } else { title.bold() };
        let running = Some(block.running_subagents())
            .filter(|count| *count > 0)
            .map(|count| format!(" +{count}"));
        let place = format!(
            "{}{}  ",
            clean(&place_of(block), (width / 4).max(14)),
            running.unwrap_or_default()
        );
        let clash = if block.collisions.is_empty() { "" } else { "collision" };
        let lead = if clash.is_empty() {
            Span::raw("")
        } else {
            Span::styled(clash, Style::new().fg(Color::Indexed(166)).bold())
        };
        let title = Span {
            content: fit(
                &title.content,
                room.saturating_sub(if clash.is_empty() { 0 } else { clash.len() + 1 }),
            )
            .into(),
            ..title
        };
        let gist = clean(gist_of(block), width.saturating_sub(place.width() + 3));
        [
            Line::from(vec![
                mark.into(),
                Span::styled(format!(" {label:<7} "), colours(label)),
                format!("{:>4} ", clock::age(block.state_since, now)).dim(),
                title,
                " ".into(),
                lead,
            ]),
            Line::from(vec![
                mark.into(),
                " ".into(),
                place.dim(),
                if block.state == State::Waiting { gist.into() } else { gist.dim() },
            ]),
        ]
    };
    visible.iter().enumerate().skip(first).take(rows).flat_map(row).collect()
}

/// At most `most` lines of at most `width` columns.
fn wrapped(text: &str, width: usize, most: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text::one_line(text, 2000).split_inclusive(' ') {
        // A word that is longer than a line is broken anywhere.
        let pieces: Vec<&str> = if word.trim_end().width() > width {
            word.graphemes(true).collect()
        } else {
            vec![word]
        };
        for piece in pieces {
            match lines.last_mut().filter(|line| line.width() + piece.trim_end().width() <= width) {
                Some(line) => line.push_str(piece),
                None => lines.push(piece.to_owned()),
            }
        }
    }
    if lines.len() > most {
        let rest = lines.split_off(most.saturating_sub(1)).concat();
        lines.push(fit(&rest, width));
    }
    lines
}

fn detail(board: &Board, block: &Block, area: Rect) -> Vec<Line<'static>> {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let known = Some(&board.detail).filter(|detail| detail.block == block.id);
    let about = [Some(place_of(block)), Some(block.provider.clone()), block.pane.clone()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ");
    let mut lines = vec![
        clean(block.title.as_deref().unwrap_or(&block.id), width).bold().into(),
        clean(&about, width).dim().into(),
    ];
    let prose = |text: &Option<String>| {
        text.as_ref().map(|text| wrapped(text, width, 4)).unwrap_or_default()
    };
    let items = |mut items: Vec<String>| {
        let most = (height / 6).max(2);
        if items.len() > most + 1 {
            let rest = items.split_off(most).len();
            items.push(format!("and {rest} more"));
        }
        items.iter().map(|item| fit(&text::printable(item), width)).collect::<Vec<_>>()
    };
    let other = |id: &String| {
        board
            .blocks
            .iter()
            .find(|other| other.id == *id)
            .and_then(|other| other.title.clone())
            .unwrap_or_else(|| id.clone())
    };
    let collisions = block
        .collisions
        .iter()
        .map(|collision| format!("{}: {}", disk::name_of(&collision.path), other(&collision.block)))
        .collect();
    let section = |heading: &'static str, body: Vec<String>| -> Vec<Line> {
        let start = [Line::default(), heading.bold().into()]
            .into_iter()
            .filter(|_| !body.is_empty())
            .collect::<Vec<_>>();
        start.into_iter().chain(body.into_iter().map(Line::from)).collect()
    };
    for (heading, body) in [
        ("Unreadable", prose(&block.unreadable)),
        ("Asks", prose(&block.asking)),
        ("Where things stand", prose(&block.note)),
        ("Suggestion (s types it)", prose(&block.suggestion)),
        ("Also edited by", items(collisions)),
        ("Subagents", items(subagent_tree(block))),
    ] {
        lines.extend(section(heading, body));
    }
    let memories = section(
        "Recent turns",
        items(known.map(|detail| detail.memories.clone()).unwrap_or_default()),
    );
    let entry = |entry: &str| {
        let (tag, said) = entry.split_once("] ").unwrap_or(("", entry));
        let (mark, style) = match tag {
            "[user" => ("> ", Style::new().bold()),
            "[assistant" => ("", Style::new()),
            _ => ("· ", Style::new().dim()),
        };
        wrapped(&format!("{mark}{said}"), width, usize::MAX)
            .into_iter()
            .map(move |line| Line::styled(line, style))
    };
    let tail: Vec<Line> =
        known.into_iter().flat_map(|detail| detail.digest.lines()).flat_map(entry).collect();
    // The conversation gets what is left, and keeps its end.
    let room = height
        .saturating_sub(lines.len() + memories.len() + 2)
        .max(height.saturating_sub(lines.len() + 2).min(4))
        .min(tail.len());
    if room > 0 {
        lines.extend([Line::default(), "Conversation".bold().into()]);
        lines.extend_from_slice(&tail[tail.len() - room..]);
    }
    let has_room = lines.len() + 3 <= height;
    lines.extend(memories.into_iter().filter(|_| has_room));
    lines
}

fn results(board: &Board, width: usize) -> Vec<Line<'static>> {
    let mut lines =
        vec![clean(&format!("Memory: {}", board.input), width).bold().into(), Line::default()];
    match &board.hits {
        None => lines.push("Searching…".into()),
        Some(hits) if hits.is_empty() => lines.push("Nothing found.".into()),
        Some(hits) => {
            for (heading, snippet) in hits {
                lines.push(clean(heading, width).bold().into());
                lines.extend(
                    wrapped(snippet, width, 3).into_iter().map(Line::from).chain([Line::default()]),
                );
            }
        }
    }
    lines
}

fn footer(board: &Board, width: usize) -> Line<'static> {
    let typing = |label: &'static str, line: &str| {
        Line::from(vec![
            label.bold(),
            text::tail(line, width.saturating_sub(label.len() + 1) / 2).to_owned().into(),
            " ".reversed(),
        ])
    };
    let spend = board
        .status
        .as_ref()
        .map(|status| {
            format!(
                "today {} calls, ${:.2} of ${:.2} ",
                status.today.calls, status.today.usd, status.budget.usd
            )
        })
        .unwrap_or_default();
    let problem = board
        .status
        .as_ref()
        .and_then(|status| status.problems.first())
        .map(|problem| format!("! {}", problem.message));
    let left = match (board.mode, &board.notice) {
        (Mode::Filter, _) => return typing(" Filter: ", &board.filter),
        (Mode::Rename, _) => return typing(" Name: ", &board.input),
        (Mode::Search, _) => return typing(" Search memory: ", &board.input),
        (_, Some(notice)) => {
            return Line::from(format!(" {}", clean(notice, width.saturating_sub(1))).bold());
        }
        (Mode::Help | Mode::Results, _) => "Any key goes back".into(),
        _ if !board.filter.is_empty() => format!("Filter: {}  (Esc clears it)", board.filter),
        _ => problem.unwrap_or_else(|| "Enter go  / filter  ? keys  q quit".into()),
    };
    let left = format!(" {}", fit(&text::printable(&left), width.saturating_sub(spend.len() + 3)));
    Line::from(format!("{left}{spend:>0$}", width.saturating_sub(left.width()))).dim()
}

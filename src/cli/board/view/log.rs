//! A project's log, which takes the whole screen.

use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::cli::board::state::LogView;
use crate::cli::output::fit;
use crate::text;

pub fn lines(log: &LogView, area: Rect) -> Vec<Line<'static>> {
    let lines = match log.lines.as_deref() {
        None => return vec![" Reading…".into()],
        Some([]) => return vec![" No work is recorded in this project.".into()],
        Some(lines) => lines,
    };
    let shown = lines.iter().skip(log.first_shown).take(area.height.into());
    let styled = |line: &String| {
        let fitted = Line::from(fit(&format!(" {}", text::printable(line)), area.width.into()));
        if line.starts_with(' ') { fitted } else { fitted.bold() }
    };
    shown.map(styled).collect()
}

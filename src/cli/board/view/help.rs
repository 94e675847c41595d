//! The panel that lists the keys.

use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::cli::board::keys::HELP;
use crate::cli::output::fit;

const KEY_COLUMNS: usize = 8;

pub fn lines(width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for help in HELP {
        let keys = format!("{:<KEY_COLUMNS$}", help.keys);
        let effect = fit(help.effect, width.saturating_sub(KEY_COLUMNS));
        lines.push(Line::from(vec![keys.bold(), effect.into()]));
    }
    lines
}

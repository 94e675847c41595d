//! Cuts and wraps text to a width, leaving out whatever would control the terminal.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::cli::output::{MAX_LINE_CHARS, fit};
use crate::text;

/// This much fills the panel, so wrapping more would be wasted.
const MAX_WRAPPED_CHARS: usize = 2000;

pub fn fit_line(text: &str, width: usize) -> String {
    fit(&text::one_line(text, MAX_LINE_CHARS), width)
}

pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text::one_line(text, MAX_WRAPPED_CHARS).split_inclusive(' ') {
        if word.trim_end().width() <= width {
            append(&mut lines, word, width);
            continue;
        }
        // A word that is longer than a line is broken anywhere.
        for grapheme in word.graphemes(true) {
            append(&mut lines, grapheme, width);
        }
    }
    lines
}

/// Like [`wrap`], but the last line is cut if there would be more.
pub fn wrap_at_most(text: &str, width: usize, max_lines: usize) -> Vec<String> {
    let mut lines = wrap(text, width);
    if lines.len() > max_lines {
        let rest = lines.split_off(max_lines.saturating_sub(1)).concat();
        lines.push(fit(&rest, width));
    }
    lines
}

fn append(lines: &mut Vec<String>, piece: &str, width: usize) {
    match lines.last_mut() {
        Some(line) if line.width() + piece.trim_end().width() <= width => line.push_str(piece),
        _ => lines.push(piece.to_owned()),
    }
}

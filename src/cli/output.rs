//! Printing: results to stdout, hints to stderr, and tables that fit the terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text;

/// Wider than any terminal, so it only limits output that goes to a pipe.
pub const MAX_LINE_CHARS: usize = 400;
const COLUMN_GAP: usize = 2;
/// Other columns give way until the last one has this much, or all that it needs.
const LAST_COLUMN_ROOM: usize = 40;

/// The numbers are the terminal's codes.
#[derive(Clone, Copy, PartialEq)]
pub enum Colour {
    Plain = 0,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
}

/// One cell of a [`table`].
pub struct Cell {
    text: String,
    colour: Colour,
}

impl Cell {
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::coloured(text, Colour::Plain)
    }

    pub fn coloured(text: impl AsRef<str>, colour: Colour) -> Self {
        Self { text: text::one_line(text.as_ref(), MAX_LINE_CHARS), colour }
    }
}

/// Unlike `print!`, this does not panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

/// Prints text without the characters that would control the terminal, and ends the line.
pub fn line(text: &str) -> Result<()> {
    print(&format!("{}\n", text::printable(text).trim_end()))
}

/// It is indented on a terminal, and one line elsewhere.
pub fn json(value: &impl Serialize) -> Result<()> {
    let json = if io::stdout().is_terminal() {
        serde_json::to_string_pretty(value)?
    } else {
        serde_json::to_string(value)?
    };
    print(&format!("{json}\n"))
}

pub fn hint(text: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable(text));
}

pub fn wants_colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn painted(text: &str, colour: Colour) -> String {
    if colour != Colour::Plain && wants_colour() {
        format!("\x1b[{}m{text}\x1b[0m", colour as u8)
    } else {
        text.to_owned()
    }
}

/// Cuts text to at most `columns` wide. A cut ends in `…`.
pub fn fit(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let Some(mut room) = columns.checked_sub(1) else { return String::new() };
    let mut fitted = String::new();
    for grapheme in text.graphemes(true) {
        if grapheme.width() > room {
            break;
        }
        room -= grapheme.width();
        fitted.push_str(grapheme);
    }
    fitted + "…"
}

/// Prints `name  value` lines, leaving out the values that are absent.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Result<()> {
    let present: Vec<_> =
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let width = present.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let indented_break = format!("\n{:width$}  ", "");
    for (name, value) in present {
        line(&format!("{name:width$}  {}", value.replace('\n', &indented_break)))?;
    }
    Ok(())
}

/// Each row has a cell for every heading. On a terminal, rows are cut to fit. A column that is
/// empty throughout is left out.
pub fn table(headings: &[&str], rows: Vec<Vec<Cell>>) -> Result<()> {
    table_that_yields(headings, rows, &[])
}

/// One step in making room for a table's last column: the column with this heading narrows, as far
/// as `columns`. With 0 it goes.
pub struct Yield {
    pub heading: &'static str,
    pub columns: usize,
}

/// As [`table`], but takes as many of `steps` as the last column needs on a narrow terminal.
pub fn table_that_yields(headings: &[&str], rows: Vec<Vec<Cell>>, steps: &[Yield]) -> Result<()> {
    print(&format_table(headings, &rows, steps, terminal_columns().unwrap_or(usize::MAX)))
}

struct Column {
    index: usize,
    /// It includes the gap to the next column.
    width: usize,
}

fn make_room(columns: &mut Vec<Column>, headings: &[&str], steps: &[Yield], max_width: usize) {
    let Some(last) = columns.pop_if(|last| last.index + 1 == headings.len()) else { return };
    let needed = (last.width - COLUMN_GAP).min(LAST_COLUMN_ROOM);
    for step in steps {
        let used: usize = columns.iter().map(|column| column.width).sum();
        let excess = (used + needed).saturating_sub(max_width);
        if excess == 0 {
            break;
        }
        let is_named = |column: &Column| headings[column.index] == step.heading;
        if step.columns == 0 {
            columns.retain(|column| !is_named(column));
        } else if let Some(column) = columns.iter_mut().find(|column| is_named(column)) {
            column.width -= excess.min(column.width.saturating_sub(step.columns + COLUMN_GAP));
        }
    }
    columns.push(last);
}

pub(super) fn format_table(
    headings: &[&str],
    rows: &[Vec<Cell>],
    steps: &[Yield],
    max_width: usize,
) -> String {
    let mut columns = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        if rows.iter().all(|row| row[index].text.is_empty()) {
            continue;
        }
        let widest_cell = rows.iter().map(|row| row[index].text.width()).max().unwrap_or(0);
        columns.push(Column { index, width: widest_cell.max(heading.width()) + COLUMN_GAP });
    }
    make_room(&mut columns, headings, steps, max_width);
    let heading_row: Vec<Cell> =
        headings.iter().map(|heading| Cell::coloured(heading, Colour::Dim)).collect();
    let mut table = format_row(&heading_row, &columns, max_width);
    for row in rows {
        table += &format_row(row, &columns, max_width);
    }
    table
}

fn format_row(row: &[Cell], columns: &[Column], max_width: usize) -> String {
    let mut line = String::new();
    let mut room = max_width;
    for column in columns {
        let cell = &row[column.index];
        let text = fit(&cell.text, room.min(column.width - COLUMN_GAP));
        let padding = column.width.min(room).saturating_sub(text.width());
        line += &painted(&text, cell.colour);
        line += &" ".repeat(padding);
        room = room.saturating_sub(column.width);
    }
    format!("{}\n", line.trim_end())
}

fn terminal_columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    // A terminal whose size was never set reports 0.
    if size.ws_col == 0 { None } else { Some(usize::from(size.ws_col)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_by_the_columns_that_it_takes() {
        let cases = [
            ("refund", 6, "refund"),
            ("refund", 5, "refu…"),
            ("refund", 1, "…"),
            ("refund", 0, ""),
            ("月次の明細", 6, "月次…"),
        ];
        for (text, columns, expected) in cases {
            assert_eq!(fit(text, columns), expected);
        }
    }
}

//! Printing: results to stdout, hints to stderr, and tables that fit the terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Colour {
    Plain = 0,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
}

/// Unlike `print!`, this does not panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

pub fn line(text: &str) -> Result<()> {
    print(&format!("{}\n", text::printable(text).trim_end()))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let json = if io::stdout().is_terminal() {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    };
    print(&format!("{}\n", json?))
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

/// At most `columns` wide; a cut ends in `…`.
pub fn fit(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= columns
    };
    text.graphemes(true).take_while(fits).chain((columns > 0).then_some("…")).collect()
}

/// `name  value` lines, leaving out the values that are absent.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Result<()> {
    let present: Vec<_> =
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let width = present.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    present.iter().try_for_each(|(name, value)| {
        line(&format!("{name:width$}  {}", value.replace('\n', &format!("\n{:width$}  ", ""))))
    })
}

/// On a terminal, the last column is cut to fit. A column that is empty throughout is left out.
pub fn table(headings: &[&str], rows: Vec<Vec<(String, Colour)>>) -> Result<()> {
    let screen = rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| usize::from(size.ws_col))
        .filter(|columns| *columns > 0);
    let mut rows: Vec<Vec<_>> = rows
        .into_iter()
        .map(|row| {
            row.into_iter().map(|(cell, colour)| (text::one_line(&cell, 400), colour)).collect()
        })
        .collect();
    let shown: Vec<usize> = (0..headings.len())
        .filter(|column| rows.iter().any(|row| !row[*column].0.is_empty()))
        .collect();
    rows.insert(0, headings.iter().map(|heading| ((*heading).to_owned(), Colour::Dim)).collect());
    let widths: Vec<usize> = (0..headings.len())
        .map(|column| rows.iter().map(|row| row[column].0.width()).max().unwrap_or(0))
        .collect();
    let mut table = String::new();
    for row in &rows {
        let (mut line, mut room) = (String::new(), screen.unwrap_or(usize::MAX));
        for &column in &shown {
            let (cell, colour) = (fit(&row[column].0, room), row[column].1);
            let gap = " ".repeat((widths[column] + 2).min(room).saturating_sub(cell.width()));
            room = room.saturating_sub(widths[column] + 2);
            line.extend([painted(&cell, colour), gap]);
        }
        table.extend([line.trim_end(), "\n"]);
    }
    print(&table)
}

//! Reads a captured screen that has its styles, to tell what was typed from a CLI's hints.

use crate::providers::screens::INPUT_MARKS;
use crate::text;

/// What of a piece's style bears on whether it is a hint.
#[derive(Clone, Default)]
struct Style {
    is_dim: bool,
    is_reversed: bool,
    is_underlined: bool,
    has_background: bool,
    /// Its codes as they were written. It is empty for the terminal's own colour.
    colour: String,
}

impl Style {
    fn apply(&mut self, codes: &str) {
        let mut codes = codes.split(';');
        while let Some(code) = codes.next() {
            match code.parse().unwrap_or(if code.is_empty() { 0 } else { u8::MAX }) {
                0 => *self = Self::default(),
                2 | 22 => self.is_dim = code == "2",
                4 | 24 => self.is_underlined = code == "4",
                7 | 27 => self.is_reversed = code == "7",
                30..=37 | 90..=97 => code.clone_into(&mut self.colour),
                38 => self.colour = take_colour(&mut codes),
                39 => self.colour.clear(),
                40..=47 | 100..=107 => self.has_background = true,
                48 => self.has_background = !take_colour(&mut codes).is_empty(),
                49 => self.has_background = false,
                58 => drop(take_colour(&mut codes)),
                _ => {}
            }
        }
    }

    fn stands_out_from(&self, next: &Self) -> bool {
        (self.has_background && !next.has_background) || (self.is_underlined && !next.is_underlined)
    }
}

/// A colour is `5;INDEX` or `2;RED;GREEN;BLUE`.
fn take_colour<'a>(codes: &mut impl Iterator<Item = &'a str>) -> String {
    let count = if codes.next() == Some("5") { 1 } else { 3 };
    codes.take(count).flat_map(|number| [number, ";"]).collect()
}

struct Piece<'a> {
    style: Style,
    words: &'a str,
}

/// The text that is neither dim nor reversed, nor a suggestion in an empty input box.
pub fn without_hints(captured: &str) -> String {
    let mut style = Style::default();
    let mut plain = String::new();
    for line in captured.split_inclusive('\n') {
        let pieces = pieces_of(line, &mut style);
        let suggestion_start = start_of_suggestion(&pieces).unwrap_or(pieces.len());
        for (position, Piece { style, words }) in pieces.iter().enumerate() {
            if style.is_dim || style.is_reversed || position >= suggestion_start {
                // A rule may be dim too, and still has to be seen.
                let kept = words.chars().filter(|each| each.is_whitespace() || is_drawing(*each));
                plain.extend(kept);
            } else {
                plain.push_str(words);
            }
        }
    }
    text::printable(&plain).into_owned()
}

/// `style` goes on from one line to the next.
fn pieces_of<'a>(line: &'a str, style: &mut Style) -> Vec<Piece<'a>> {
    let mut parts = line.split("\x1b[");
    let mut pieces = vec![Piece { style: style.clone(), words: parts.next().unwrap_or_default() }];
    for part in parts {
        let (codes, words) = part.split_once('m').unwrap_or_default();
        style.apply(codes);
        pieces.push(Piece { style: style.clone(), words });
    }
    pieces.retain(|piece| !piece.words.is_empty());
    pieces
}

/// A CLI may draw its own cursor on a suggestion's first letter, and the rest in another colour.
/// Under a cursor at the start of a draft, the letter has the colour of the rest.
fn start_of_suggestion(pieces: &[Piece]) -> Option<usize> {
    let is_blank = |piece: &Piece| piece.words.trim().is_empty();
    let mark = pieces.iter().position(|piece| !is_blank(piece))?;
    let position = mark + 1 + pieces[mark + 1..].iter().position(|piece| !is_blank(piece))?;
    let [cursor, rest, ..] = &pieces[position..] else { return None };
    let is_suggestion = pieces[mark].words.trim().strip_prefix(INPUT_MARKS) == Some("")
        && cursor.words.chars().count() == 1
        && cursor.style.stands_out_from(&rest.style)
        && !is_blank(rest)
        && !rest.style.colour.is_empty()
        && cursor.style.colour != rest.style.colour;
    if is_suggestion { Some(position) } else { None }
}

/// Unicode's box-drawing characters and block elements.
fn is_drawing(character: char) -> bool {
    ('\u{2500}'..='\u{259f}').contains(&character)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::screens;

    fn is_empty_input(captured: &str) -> bool {
        screens::has_empty_input(&without_hints(captured))
    }

    #[test]
    fn a_menus_search_field_or_chosen_row_does_not_pass_for_an_input_box() {
        assert!(is_empty_input("───\n\x1b[1m›\x1b[0m \x1b[2mAsk anything\x1b[0m\n───"));
        assert!(!is_empty_input("│ \x1b[2m› Search\x1b[0m │"));
        assert!(!is_empty_input("Resume a session\n\x1b[7m› 2m ago  Fix refunds\x1b[0m"));
    }

    #[test]
    fn a_hint_goes_and_coloured_text_stays() {
        let captured = "❯ \x1b[7mT\x1b[0;2mry\x1b[0m\n\x1b[38;2;2;7;2mtyped\x1b[39m";
        assert_eq!(without_hints(captured), "❯ \ntyped");
    }

    #[test]
    fn a_suggestion_under_a_drawn_cursor_is_no_draft() {
        let rows = [
            ("\x1b[48;5;188mR\x1b[38;5;145m\x1b[49mun the tests", true),
            ("\x1b[4mR\x1b[0m\x1b[38;5;145mun the tests", true),
            // Drafts, with the cursor at the start and at the end.
            ("\x1b[48;5;188mR\x1b[49mun the tests", false),
            ("\x1b[38;5;183m\x1b[48;5;188m/\x1b[49mclear", false),
            ("R\x1b[48;5;188m \x1b[38;5;145m\x1b[49m", false),
            ("\x1b[48;5;188mR\x1b[38;5;145m\x1b[49m  ", false),
        ];
        for (line, expected) in rows {
            let screen = format!("───\n\x1b[38;5;183m> \x1b[39m{line}\n\x1b[0m───");
            assert_eq!(is_empty_input(&screen), expected, "{line:?}");
        }
    }
}

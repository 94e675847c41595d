//! Reads a captured screen that has its styles.

use crate::text;

/// The text that is neither dim nor reversed.
pub fn without_hints(captured: &str) -> String {
    let mut pieces = captured.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    let mut is_dim = false;
    let mut is_reversed = false;
    for piece in pieces {
        let (codes, words) = piece.split_once('m').unwrap_or_default();
        // The numbers after one of these are a colour's.
        let codes = codes.split(';').take_while(|code| !matches!(*code, "38" | "48" | "58"));
        for code in codes {
            is_dim = code == "2" || (is_dim && !matches!(code, "" | "0" | "22"));
            is_reversed = code == "7" || (is_reversed && !matches!(code, "" | "0" | "27"));
        }
        if is_dim || is_reversed {
            // A rule may be dim too, and still has to be seen.
            plain.extend(words.chars().filter(|each| each.is_whitespace() || is_drawing(*each)));
        } else {
            plain.push_str(words);
        }
    }
    text::printable(&plain).into_owned()
}

/// Unicode's box-drawing characters and block elements.
fn is_drawing(character: char) -> bool {
    ('\u{2500}'..='\u{259f}').contains(&character)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::screens;

    #[test]
    fn a_menus_search_field_or_chosen_row_does_not_pass_for_an_input_box() {
        let is_empty_input = |captured| screens::has_empty_input(&without_hints(captured));
        assert!(is_empty_input("───\n\x1b[1m›\x1b[0m \x1b[2mAsk anything\x1b[0m\n───"));
        assert!(!is_empty_input("│ \x1b[2m› Search\x1b[0m │"));
        assert!(!is_empty_input("Resume a session\n\x1b[7m› 2m ago  Fix refunds\x1b[0m"));
    }

    #[test]
    fn a_hint_goes_and_coloured_text_stays() {
        let captured = "❯ \x1b[7mT\x1b[0;2mry\x1b[0m\n\x1b[38;2;2;7;2mtyped\x1b[39m";
        assert_eq!(without_hints(captured), "❯ \ntyped");
    }
}

//! Cuts a turn or a note into the pieces that get a vector each.
//!
//! The model reads only so far, and one vector for many subjects is near to none of them.

use unicode_segmentation::UnicodeSegmentation;

use crate::memory::files::document::{Document, PLAIN_RECORD};
use crate::memory::files::layout::{self, COMMANDS, OTHER_CALLS, OWN_WORDS, REFUSED_CALLS};
use crate::memory::note_text;
use crate::redact::Redacted;
use crate::text;

/// In bytes, as below. Paragraphs share a piece for as long as they fit in this.
const USUAL_PIECE: usize = 600;
/// A longer paragraph is cut between sentences. This is about as much as the model reads.
const LONGEST_PIECE: usize = 1000;
/// Bounds the time that one file takes. Those in the middle are left out.
const MOST_PIECES: usize = 48;
/// Commands and paths are found by their words, and the typed words are in the request too.
const SKIPPED_SECTIONS: [&str; 4] = [COMMANDS, REFUSED_CALLS, OTHER_CALLS, OWN_WORDS];

/// The summary and the plain record share no piece, so the record's stay as they are when a summary comes.
pub fn of_turn(content: &Redacted) -> Vec<String> {
    let body = Document::parse(content).body;
    let (summary, record) = body.rsplit_once(PLAIN_RECORD).unwrap_or((&body, ""));
    // Until there is a summary, the title is only the start of the request.
    let is_only_title = !record.is_empty() && summary.trim().lines().count() <= 1;
    let mut pieces = if is_only_title { Vec::new() } else { packed(&paragraphs(summary)) };
    pieces.extend(packed(&paragraphs(record)));
    without_middle(pieces)
}

/// A note's name is often all that says what it is about.
pub fn of_note(name: &Redacted, content: &Redacted) -> Vec<String> {
    let text = format!("{name}:\n{}", note_text::settled_text_of(content));
    without_middle(packed(&paragraphs(&text)))
}

/// Each is on one line, without the marks and the fixed words that give a file its shape.
fn paragraphs(markdown: &str) -> Vec<String> {
    let mut kept = String::new();
    let mut is_skipping = false;
    for line in markdown.lines() {
        if let Some(heading) = line.strip_prefix("## ") {
            is_skipping = SKIPPED_SECTIONS.contains(&heading);
        }
        if !is_skipping && !layout::is_fixed_line(line) {
            kept.push_str(layout::unquote_line(line).trim_start_matches('#').trim());
        }
        kept.push('\n');
    }
    let single_spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    kept.split("\n\n").map(single_spaced).filter(|paragraph| !paragraph.is_empty()).collect()
}

fn packed(paragraphs: &[String]) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for part in paragraphs.iter().flat_map(|paragraph| parts_of(paragraph)) {
        match pieces.last_mut() {
            Some(last) if last.len() + part.len() < USUAL_PIECE => *last += &format!(" {part}"),
            _ => pieces.push(part),
        }
    }
    pieces
}

/// The paragraph, or its sentences if it is too long, with any that is still too long cut up.
fn parts_of(paragraph: &str) -> Vec<String> {
    if paragraph.len() <= LONGEST_PIECE {
        return vec![paragraph.to_owned()];
    }
    let mut parts = Vec::new();
    for sentence in paragraph.split_sentence_bounds() {
        let mut rest = sentence.trim();
        while rest.len() > LONGEST_PIECE {
            let (part, after) = rest.split_at(text::head(rest, USUAL_PIECE).len());
            parts.push(part.to_owned());
            rest = after;
        }
        parts.push(rest.to_owned());
    }
    parts.retain(|part| !part.is_empty());
    parts
}

fn without_middle(mut pieces: Vec<String>) -> Vec<String> {
    if pieces.len() > MOST_PIECES {
        pieces.drain(MOST_PIECES / 2..pieces.len() - MOST_PIECES / 2);
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactor;

    fn pieces_of_turn(above: &str, response: &str) -> Vec<String> {
        let record = format!(
            "## Request, verbatim\n\n> Fix it\n\n## Response, verbatim\n\n{}\n\n## Commands run\n\nSucceeded:\n\n    make",
            layout::quoted(response)
        );
        let content = format!("---\nid: \"a\"\n---\n\n{above}\n\n{PLAIN_RECORD}\n\n{record}\n");
        of_turn(&Redactor::default().redact(&content))
    }

    #[test]
    fn a_short_turn_is_one_piece_and_its_summary_another() {
        let record = "Fix it It is fixed.";
        assert_eq!(pieces_of_turn("# Fix it", "It is\nfixed."), [record]);
        let summary = "# Rounding\n\n## Outcome\n\nIt rounds to even.";
        assert_eq!(
            pieces_of_turn(summary, "It is fixed."),
            ["Rounding It rounds to even.", record]
        );
    }

    #[test]
    fn a_long_turn_is_cut_between_paragraphs_and_else_between_sentences() {
        let paragraph =
            |word: &str| format!("{word} goes on and on. ").repeat(20).trim().to_owned();
        let pieces = pieces_of_turn("# Fix it", &[paragraph("One"), paragraph("Two")].join("\n\n"));
        assert_eq!(pieces, [format!("Fix it {}", paragraph("One")), paragraph("Two")]);

        let pieces = pieces_of_turn("# Fix it", &"It goes on and on. ".repeat(100));
        assert_eq!(pieces.len(), 4);
        assert!(pieces.iter().all(|piece| piece.ends_with("and on.")), "{pieces:?}");
    }

    #[test]
    fn a_huge_note_keeps_both_ends() {
        let redact = |text: &str| Redactor::default().redact(text);
        let pieces = of_note(&redact("big"), &redact(&format!("{} end", "é".repeat(99_000))));
        assert_eq!(pieces.len(), MOST_PIECES);
        assert!(pieces[0].starts_with("big: é") && pieces[MOST_PIECES - 1].ends_with("end"));
    }
}

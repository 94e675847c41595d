//! Cuts markdown into the lines and sentences that its writer wrote as prose.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// A line this long may have been wrapped by an editor in the middle of a sentence.
const SHORTEST_WRAPPED_LINE: usize = 60;
const ABBREVIATIONS: [&str; 6] = ["e.g.", "i.e.", "vs.", "etc.", "cf.", "z.b."];
const QUOTE_PAIRS: [(char, char); 6] =
    [('`', '`'), ('"', '"'), ('“', '”'), ('„', '“'), ('«', '»'), ('「', '」')];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Heading,
    Item,
    Text,
    /// A block of code, a quotation, or a table. Its text is left out.
    Inset,
}

#[derive(Debug)]
pub struct Line {
    pub shape: Shape,
    /// Without the marks of a heading or a list.
    pub text: String,
    pub is_indented: bool,
    /// Or an inset.
    pub follows_blank: bool,
}

pub fn lines(markdown: &str) -> Vec<Line> {
    let mut insets = insets_in(markdown).into_iter().peekable();
    let mut lines: Vec<Line> = Vec::new();
    let mut end = 0;
    let mut follows_blank = true;
    for written in markdown.split_inclusive('\n') {
        let start = end;
        end += written.len();
        while insets.next_if(|inset| inset.end <= start + indent_of(written)).is_some() {}
        if written.trim().is_empty() {
            follows_blank = true;
            continue;
        }
        let mut line = read_line(written);
        line.follows_blank = std::mem::take(&mut follows_blank);
        if insets.peek().is_some_and(|inset| inset.start < end) || line.text.starts_with('|') {
            line.shape = Shape::Inset;
            line.text.clear();
            follows_blank = true;
        }
        match lines.last_mut() {
            Some(last) if is_wrapped(last, &line) => last.text += &format!(" {}", line.text),
            _ => lines.push(line),
        }
    }
    lines
}

fn insets_in(markdown: &str) -> Vec<Range<usize>> {
    let mut insets = Vec::new();
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock) = event {
            insets.push(range);
        }
    }
    insets
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn read_line(written: &str) -> Line {
    let trimmed = written.trim();
    let (mark, rest) = trimmed.split_once(' ').unwrap_or(("", trimmed));
    let is_number = |number: &str| number.parse::<u8>().is_ok();
    let shape = if mark.starts_with('#') && mark.trim_matches('#').is_empty() {
        Shape::Heading
    } else if matches!(mark, "-" | "*" | "+" | "•")
        || mark.strip_suffix(['.', ')']).is_some_and(is_number)
    {
        Shape::Item
    } else {
        Shape::Text
    };
    let text = if shape == Shape::Text { trimmed } else { rest.trim_start() };
    Line { shape, text: text.to_owned(), is_indented: indent_of(written) > 0, follows_blank: false }
}

fn is_wrapped(first: &Line, next: &Line) -> bool {
    next.shape == Shape::Text
        && !next.follows_blank
        && first.text.len() >= SHORTEST_WRAPPED_LINE
        && !first.text.ends_with(['.', '!', '?', ':'])
        && next.text.starts_with(char::is_lowercase)
}

/// The items of a list or the paragraphs of a text, each on one line with what is nested in it.
pub fn items(markdown: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for line in lines(markdown) {
        if matches!(line.shape, Shape::Heading | Shape::Inset) {
            continue;
        }
        let goes_on = line.is_indented || (line.shape == Shape::Text && !line.follows_blank);
        match items.last_mut() {
            Some(last) if goes_on => *last += &format!(" {}", without_bold(&line.text)),
            _ => items.push(without_bold(&line.text)),
        }
    }
    items
}

pub fn without_bold(text: &str) -> String {
    text.replace("**", "")
}

/// People often type no capitals, so a sentence ends at its mark whatever follows.
pub fn sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    let mut quoting = Quoting::default();
    for (offset, character) in line.char_indices() {
        let end = offset + character.len_utf8();
        let is_quoted = quoting.holds(character, &line[end..]);
        let ends_sentence = match character {
            '。' | '！' | '？' => true,
            '.' | '!' | '?' => line[end..].starts_with(' ') && !is_abbreviated(&line[start..end]),
            _ => false,
        };
        if ends_sentence && !is_quoted {
            sentences.push(line[start..end].trim());
            start = end;
        }
    }
    sentences.push(line[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

fn is_abbreviated(text: &str) -> bool {
    let last_word = text.rsplit([' ', '(']).next().unwrap_or_default();
    ABBREVIATIONS.iter().any(|abbreviation| abbreviation.eq_ignore_ascii_case(last_word))
}

pub fn is_question(sentence: &str) -> bool {
    sentence.ends_with(['?', '？'])
}

/// In lower case and with a space at each end, to look for phrases in. What the sentence only
/// quotes, or has as code, is left out.
pub fn wording_of(sentence: &str) -> String {
    let mut wording = String::from(" ");
    let mut quoting = Quoting::default();
    for (offset, character) in sentence.char_indices() {
        if !quoting.holds(character, &sentence[offset + character.len_utf8()..]) {
            match character {
                '’' => wording.push('\''),
                '*' => {}
                _ => wording.extend(character.to_lowercase()),
            }
        }
    }
    format!("{} ", wording.trim_end_matches(['.', '!', ' ']))
}

pub fn has_any(wording: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| wording.contains(phrase))
}

/// Follows quotation marks and code spans through a line.
#[derive(Default)]
struct Quoting {
    closer: Option<char>,
}

impl Quoting {
    /// Whether `character` is part of a quotation. A mark that `rest` does not close opens none.
    fn holds(&mut self, character: char, rest: &str) -> bool {
        if self.closer.is_some() {
            self.closer.take_if(|closer| *closer == character);
            return true;
        }
        for (opener, closer) in QUOTE_PAIRS {
            if character == opener && rest.contains(closer) {
                self.closer = Some(closer);
            }
        }
        self.closer.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_cut_into_sentences_but_not_inside_a_quotation() {
        for (line, expected) in [
            ("ok. use tabs! why? v1.2 is out", "ok.|use tabs!|why?|v1.2 is out"),
            ("Say \"No. Stop.\" and go. Run `a. b`.", "Say \"No. Stop.\" and go.|Run `a. b`."),
            (
                "Use a linter, e.g. ruff. A 3\" disk. Yes",
                "Use a linter, e.g. ruff.|A 3\" disk.|Yes",
            ),
            ("好的。以后用 pnpm。", "好的。|以后用 pnpm。"),
        ] {
            assert_eq!(sentences(line).join("|"), expected);
        }
    }

    #[test]
    fn an_item_takes_in_what_is_nested_and_no_code() {
        let list = "- **Redis**: fast\n  - SQS was ruled out\n2. Cents\n\n```\n- code\n```\nAnd more\nof it\n";
        assert_eq!(items(list), ["Redis: fast SQS was ruled out", "Cents", "And more of it"]);
    }
}

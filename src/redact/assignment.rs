//! Finds the value that is given to a secret-looking name, in shell, JSON, YAML, TOML and flags.

use std::ops::Range;

use super::names::{self, Position};
use super::values;
use crate::text;

const BLANKS: [char; 2] = [' ', '\t'];
const QUOTE_MARKS: [char; 2] = ['"', '\''];
/// The longer come first, since they begin with the shorter.
const QUOTES: &[&str] = &["\"\"\"", "'''", "\\\"", "\"", "'"];
/// What may close a name that is quoted, indexed or marked up.
const NAME_CLOSERS: &[&str] = &["\\\"", "\"]", "']", "\"", "'", "**", "`"];
const ASSIGNMENT_SIGNS: &[&str] = &["=>", ":=", "?=", "="];
/// After these, a name is followed by its value with only a space between them.
const SETTING_COMMANDS: &[&str] =
    &["ENV ", "setenv ", "configure set ", "config set ", "git config "];
/// A longer run of letters is more likely a secret than a word.
const LONGEST_WORD: usize = 19;

/// How a name is joined to its value.
#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `NAME=value` or `--name value`.
    Tight,
    /// `name = value`, which may be code.
    Spaced,
    /// `name: value`, which may be code or prose.
    Colon,
}

struct Assignment<'a> {
    /// All the text before the name.
    before: &'a str,
    name: &'a str,
    separator: Separator,
    /// All the text from the start of the value on.
    rest: &'a str,
}

/// The range of the value that is given to the name at `name`, if the name looks secret.
pub fn secret_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let assignment = Assignment::parse(text, name)?;
    let secret = assignment.secret()?;
    let rest_offset = text.len() - assignment.rest.len();
    Some(rest_offset + secret.start..rest_offset + secret.end)
}

impl<'a> Assignment<'a> {
    fn parse(text: &'a str, name: Range<usize>) -> Option<Self> {
        let before = &text[..name.start];
        let after = &text[name.end..];
        let name = &text[name];
        let found = |separator, rest| Some(Self { before, name, separator, rest });

        let after_closer = strip_any_prefix(after, NAME_CLOSERS).unwrap_or(after);
        let next = after_closer.trim_start_matches(BLANKS);
        if next.starts_with("==") || next.starts_with("::") {
            return None;
        }
        if let Some(rest) = strip_any_prefix(next, ASSIGNMENT_SIGNS) {
            if after_closer.starts_with('=') && !after_closer.starts_with("=>") {
                return found(Separator::Tight, rest);
            }
            return found(Separator::Spaced, rest.trim_start_matches(BLANKS));
        }
        if let Some(after_colon) = next.strip_prefix(':') {
            return found(Separator::Colon, value_after_colon(after_colon));
        }
        // A manifest's list of variables has `name: X`, and `value: Y` on the next line.
        if before.ends_with("name: ")
            && let Some(below) = next.strip_prefix('\n')
            && let Some(rest) = below.trim_start().strip_prefix("value: ")
        {
            return found(Separator::Tight, rest);
        }
        // A list of arguments has a flag's value as its next item.
        let is_flag = name.starts_with("--");
        if is_flag
            && let Some(item) = next.strip_prefix(',').map(str::trim_start)
            && item.starts_with(QUOTE_MARKS)
        {
            return found(Separator::Tight, item);
        }
        let takes_next_word = is_flag
            || before.ends_with("/:")
            || SETTING_COMMANDS.iter().any(|command| before.ends_with(command));
        if takes_next_word
            && after.starts_with(BLANKS)
            && !next.starts_with('-')
            && !text::head(next, LONGEST_WORD)
                .split_once(' ')
                .is_some_and(|(word, _)| values::is_prose_word(word))
        {
            let rest = next.strip_prefix("\\\n").map_or(next, str::trim_start);
            return found(Separator::Tight, rest);
        }
        None
    }

    /// Where the secret lies in `rest`.
    fn secret(&self) -> Option<Range<usize>> {
        if let Some(items) = self.secret_list() {
            return Some(items);
        }
        let is_option = self.before.ends_with(',') && self.separator == Separator::Tight;
        let position = if self.before.ends_with(';') || is_option {
            Position::InConnectionString
        } else {
            Position::Elsewhere
        };
        if !names::looks_secret(self.name, position) {
            return None;
        }
        match QUOTES.iter().find(|quote| self.rest.starts_with(**quote)) {
            Some(quote) => self.quoted_secret(quote),
            None => self.unquoted_secret(),
        }
    }

    /// The items of a list of strings with a plural name, as in `api_keys = ["a", "b"]`.
    fn secret_list(&self) -> Option<Range<usize>> {
        let items = self.rest.strip_prefix('[')?;
        let singular = self.name.trim_end_matches(['s', 'S']);
        if !items.trim_start().starts_with(QUOTE_MARKS)
            || !names::looks_secret(singular, Position::Elsewhere)
        {
            return None;
        }
        let length = items.find(']').unwrap_or(items.len());
        Some(1..1 + length)
    }

    fn quoted_secret(&self, quote: &str) -> Option<Range<usize>> {
        let inside = &self.rest[quote.len()..];
        let value = &inside[..quoted_length(inside, quote)];
        // A shell expands nothing between single quotes.
        let is_literal = quote == "'"
            && self.separator == Separator::Tight
            && value.starts_with('$')
            && !value.starts_with("${");
        if !is_literal && values::is_reference(value.as_bytes()) {
            return None;
        }
        Some(quote.len()..quote.len() + value.len())
    }

    fn unquoted_secret(&self) -> Option<Range<usize>> {
        let word = self.first_word();
        let length = match self.separator {
            Separator::Tight if values::is_call(word) => return None,
            Separator::Spaced if values::is_code(word) => return None,
            Separator::Tight | Separator::Spaced => word.len(),
            Separator::Colon => match self.indent() {
                Some(indent) => self.field_value_length(word, indent)?,
                None => self.inline_value_length(word)?,
            },
        };
        let value = &self.rest[..length];
        if values::is_reference(value.as_bytes())
            || value.starts_with('<')
            || values::is_reserved_word(value)
        {
            return None;
        }
        Some(0..length)
    }

    /// An unquoted value as far as its first space, without the punctuation after it.
    fn first_word(&self) -> &'a str {
        // What opened just before the name also ends the value.
        let closer = match self.before.chars().next_back() {
            Some('?' | '&') => Some('&'),
            Some(opener @ (';' | '"' | '\'')) => Some(opener),
            _ => None,
        };
        let mut word = self.rest;
        if let Some(code_span) = word.strip_prefix('`') {
            let end = code_span.find(['`', '\n']).map_or(0, |length| length + 1);
            word = &word[..end];
        }
        for (offset, character) in word.char_indices() {
            let ends_word = match character {
                // A value in a connection string may hold spaces.
                ' ' => closer != Some(';') || !word.contains(';'),
                '`' => offset > 0,
                _ => character.is_whitespace() || Some(character) == closer,
            };
            if ends_word {
                word = &word[..offset];
                break;
            }
        }
        word.trim_end_matches([',', ';', '"', '\'', '\\'])
    }

    /// How far the name is indented, if it starts its line as a YAML field does.
    fn indent(&self) -> Option<usize> {
        let above = self.before.trim_end_matches([' ', '\t', '-']);
        if above.is_empty() || above.ends_with('\n') {
            Some(self.before.len() - above.len())
        } else {
            None
        }
    }

    /// In the middle of a line, `name: value` gives one word, unless it reads as prose or code.
    fn inline_value_length(&self, word: &str) -> Option<usize> {
        let letters = word.trim_end_matches(['.', ')', '}', '?', '!']);
        let is_prose = letters.chars().all(char::is_alphabetic)
            && word.len() <= LONGEST_WORD
            && !self.name.contains(['_', '-'])
            && !self.name.to_ascii_lowercase().ends_with("password");
        if is_prose || values::is_code(word) { None } else { Some(word.len()) }
    }

    /// At the start of a line, `name: value` gives the rest of the line, or the block below it.
    fn field_value_length(&self, word: &str, indent: usize) -> Option<usize> {
        let line = self.rest.lines().next()?.trim_end();
        if matches!(line, "|" | "|-" | "|+" | ">" | ">-" | ">+") {
            return Some(line.len() + block_length(self.rest, indent));
        }
        let is_sentence = line.ends_with('.') || is_capitalised(self.name);
        let is_prose = line.contains(' ') && is_sentence && word.chars().all(char::is_alphabetic);
        let is_struct_field = line.ends_with([',', ';'])
            && word.chars().all(|character| character.is_alphabetic() || character == '_');
        // Alone on its line, `correct.horse` is a passphrase and not a path in code.
        let is_dotted_phrase = word == line
            && word.contains('.')
            && word.chars().all(|character| character.is_ascii_lowercase() || character == '.');
        if is_prose || is_struct_field || (values::is_code(word) && !is_dotted_phrase) {
            return None;
        }
        let comment_offset = line.find(" #");
        Some(comment_offset.unwrap_or(line.len()))
    }
}

fn strip_any_prefix<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))
}

/// The text from where the value starts.
fn value_after_colon(after_colon: &str) -> &str {
    let rest = after_colon.trim_start_matches("** ").trim_start_matches(BLANKS);
    // A type may come first, as in `token: &str = "value"`.
    let is_in_type = |character: char| character.is_ascii_alphabetic() || "& ".contains(character);
    if let Some(value) = rest.trim_start_matches(is_in_type).strip_prefix("= ")
        && value.starts_with(QUOTE_MARKS)
    {
        return value;
    }
    // A value may stand alone on the next line, unlike the keys of a nested map.
    if rest.starts_with("\n ") {
        let below = rest.trim_start();
        if let Some(line) = below.lines().next()
            && !line.ends_with(':')
            && !line.trim_end().contains(' ')
        {
            return below;
        }
    }
    rest
}

/// Up to the closing quote; without one, to the end of the line. Triple quotes span lines.
fn quoted_length(inside: &str, quote: &str) -> usize {
    let bytes = inside.as_bytes();
    let is_single = quote == "'";
    let is_triple = quote.len() == 3;
    let mut offset = 0;
    while offset < bytes.len() {
        let rest = &bytes[offset..];
        // Between single quotes a quote is escaped by doubling it, and a backslash is ordinary.
        let is_doubled_quote = is_single && offset > 0 && rest.starts_with(b"''");
        let is_closing_quote = rest.starts_with(quote.as_bytes()) && !is_doubled_quote;
        if is_closing_quote || (rest[0] == b'\n' && !is_triple) {
            break;
        }
        let is_escape = is_doubled_quote || (rest[0] == b'\\' && !is_single);
        offset += if is_escape { 2 } else { 1 };
    }
    offset.min(bytes.len())
}

/// The length of the lines after the first that are indented by more than `indent`.
fn block_length(text: &str, indent: usize) -> usize {
    let mut length = 0;
    for line in text.split('\n').skip(1) {
        if line.len() - line.trim_start_matches(' ').len() <= indent {
            break;
        }
        length += "\n".len() + line.len();
    }
    length
}

fn is_capitalised(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.chars().skip(1).all(char::is_lowercase)
}

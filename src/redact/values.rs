//! Values that are no secrets, whatever their names say: references, expressions and types.

use super::mask::MASK;

/// Words of programming languages that stand where a value could.
const RESERVED_WORDS: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "string",
    "str",
    "bool",
    "boolean",
    "int",
    "number",
    "bytes",
    "await",
    "new",
];

/// A flag or a setting that is followed by one of these is being talked about.
const PROSE_WORDS: &[&str] = &[
    "flag",
    "option",
    "options",
    "is",
    "and",
    "or",
    "to",
    "in",
    "for",
    "with",
    "on",
    "the",
    "a",
    "as",
    "if",
    "when",
    "takes",
    "instead",
    "directive",
    "setting",
    "command",
];

pub fn is_prose_word(word: &str) -> bool {
    PROSE_WORDS.contains(&word)
}

pub fn is_reserved_word(value: &str) -> bool {
    RESERVED_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether a value only points at a secret: `$TOKEN`, `${{ secrets.X }}`, `<your key>`.
pub fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'<', .., b'>'] | [b'{', .., b'}'] => true,
        [b'$', name @ ..] | [b'%', name @ .., b'%'] => starts_with_variable(name),
        _ => value.starts_with(MASK.as_bytes()) || value.iter().all(|byte| b"*.".contains(byte)),
    }
}

/// A variable's name is in one case, which tells it from a password that begins with `$`.
fn starts_with_variable(text: &[u8]) -> bool {
    let end = text.iter().position(|byte| b"/.,;:)\"'".contains(byte)).unwrap_or(text.len());
    let name = &text[..end];
    let is_upper_case = name.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_lower_case = name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'_'));
    name.first().is_some_and(|first| !first.is_ascii_digit()) && (is_upper_case || is_lower_case)
}

/// Whether a value is an expression or a type, as opposed to a literal.
pub fn is_code(value: &str) -> bool {
    let is_path =
        value.contains(['.', ':']) && !value.ends_with('.') && value.chars().all(is_path_character);
    let is_type = value.starts_with('&') || is_reserved_word(value.trim_end_matches([')', '}']));
    is_call(value) || is_path || is_type || matches!(value, "{" | "[" | "(")
}

/// As in `read_token()`, `env["KEY"]` and `Option<String>`.
pub fn is_call(value: &str) -> bool {
    let arguments = value.trim_start_matches(is_path_character);
    arguments.len() < value.len()
        && arguments.starts_with(['(', '[', '<'])
        && arguments.ends_with([')', ']', '>', '(', '?'])
}

fn is_path_character(character: char) -> bool {
    character.is_ascii_alphabetic() || "_.:".contains(character)
}

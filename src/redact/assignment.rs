//! Secrets that are known by the name they are given, in shell, JSON, YAML, TOML and flags.

use std::ops::Range;

/// Every secret-looking name holds one of these.
pub const KEYWORDS: &[&str] =
    &["pass", "pwd", "secret", "token", "key", "credential", "auth", "_pat"];

const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
    "credential",
    "credentials",
];
const SECRET_KEY_KINDS: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "signing",
    "encryption",
    "master",
    "license",
    "account",
    "auth",
    "client",
    "service",
    "session",
    "shared",
    "app",
    "subscription",
    "admin",
    "hmac",
    "jwt",
    "role",
];
const HARMLESS_KEY_KINDS: &[&str] = &[
    "public",
    "primary",
    "foreign",
    "sort",
    "cache",
    "partition",
    "prefix",
    "hot",
    "storage",
    "idempotency",
];
/// Words that may follow the telling one, as in `TOKEN_PROD`.
const QUALIFIERS: &[&str] = &[
    "base",
    "value",
    "prod",
    "production",
    "staging",
    "dev",
    "test",
    "live",
    "old",
    "new",
    "b64",
    "base64",
    "hex",
    "data",
];
const NOT_VALUES: &[&str] = &[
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
const LONGEST_NAME: usize = 128;

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

pub fn name_around(text: &[u8], keyword: Range<usize>) -> Range<usize> {
    let before = text[..keyword.start]
        .iter()
        .rev()
        .take(LONGEST_NAME)
        .take_while(|byte| is_name_byte(byte))
        .count();
    let after =
        text[keyword.end..].iter().take(LONGEST_NAME).take_while(|byte| is_name_byte(byte)).count();
    keyword.start - before..keyword.end + after
}

fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn looks_secret(name: &str, in_connection_string: bool) -> bool {
    let mut words = words_of(name);
    while words.last().is_some_and(|word| {
        QUALIFIERS.contains(&word.as_str()) || word.bytes().all(|byte| byte.is_ascii_digit())
    }) {
        words.pop();
    }
    let Some(last) = words.pop() else { return false };
    let kind = words.last().map(String::as_str);
    let shouted = !name.contains(|c: char| c.is_ascii_lowercase());
    match last.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "key" => kind.is_some_and(|kind| {
            SECRET_KEY_KINDS.contains(&kind) || (shouted && !HARMLESS_KEY_KINDS.contains(&kind))
        }),
        "pwd" => kind.is_some() || in_connection_string || !shouted,
        "pass" => {
            kind.is_some_and(|kind| {
                shouted || ["db", "smtp", "user", "admin", "mail"].contains(&kind)
            }) || name == "--pass"
        }
        "auth" | "pat" => name.contains('_') && (shouted || kind.is_none()),
        "token"
            if kind.is_some_and(|kind| {
                ["next", "page", "cancel", "cancellation", "eos", "pad"].contains(&kind)
            }) =>
        {
            false
        }
        last => SECRET_ENDINGS.iter().any(|ending| last.ends_with(ending)),
    }
}

/// Whether a value only points at a secret: `$TOKEN`, `${{ secrets.X }}`, `<your key>`.
pub fn is_reference(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        let name =
            &name[..name.iter().position(|byte| b"/.,;:)\"'".contains(byte)).unwrap_or(name.len())];
        let all = |case: fn(&u8) -> bool| name.iter().all(|byte| case(byte) || *byte == b'_');
        let shouted = all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        name.first().is_some_and(|first| !first.is_ascii_digit())
            && (shouted || all(u8::is_ascii_lowercase))
    };
    match value {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'<', .., b'>'] | [b'{', .., b'}'] => true,
        [b'$', name @ ..] | [b'%', name @ .., b'%'] => is_variable(name),
        _ => {
            value.starts_with(super::MASK.as_bytes())
                || value.iter().all(|byte| b"*.".contains(byte))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `NAME=value`, `--name value`
    Tight,
    /// `name = value`, which may be code
    Spaced,
    /// `name: value`, which may be code or prose
    Colon,
}

/// The range of the value that is given to the name at `name`, if the name looks secret.
pub fn secret_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, word, after) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    let (joint, rest) = split_joint(before, word, after)?;
    let is_list =
        rest.strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(['"', '\'']));
    if is_list && looks_secret(word.trim_end_matches(['s', 'S']), false) {
        let start = text.len() - rest.len() + 1;
        return Some(start..start + rest[1..].find(']').unwrap_or(rest.len() - 1));
    }
    if !looks_secret(word, before.ends_with(';')) {
        return None;
    }
    let start = text.len() - rest.len();
    let length = if let Some(quote) =
        ["\"\"\"", "'''", "\\\"", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote))
    {
        let inside = &rest[quote.len()..];
        let value = &inside[..quoted_length(inside, quote)];
        // A shell expands nothing between single quotes.
        let is_literal = quote == "'"
            && joint == Joint::Tight
            && value.starts_with('$')
            && !value.starts_with("${");
        return (is_literal || !is_reference(value.as_bytes()))
            .then(|| start + quote.len()..start + quote.len() + value.len());
    } else if joint == Joint::Colon {
        colon_value_length(before, word, rest)?
    } else {
        let value = bare_value(before, rest);
        (joint == Joint::Tight && !is_call(value) || !is_code(value)).then_some(value.len())?
    };
    let value = &rest[..length];
    let harmless = is_reference(value.as_bytes())
        || value.starts_with('<')
        || NOT_VALUES.contains(&value.to_ascii_lowercase().as_str());
    (!harmless).then_some(start..start + length)
}

fn split_joint<'a>(before: &str, name: &str, after: &'a str) -> Option<(Joint, &'a str)> {
    let blank = [' ', '\t'];
    let after_name = ["\\\"", "\"]", "']", "\"", "'", "**", "`"]
        .iter()
        .find_map(|close| after.strip_prefix(close))
        .unwrap_or(after);
    let joint = after_name.trim_start_matches(blank);
    if joint.starts_with("==") || joint.starts_with("::") {
        return None;
    }
    if let Some(rest) = ["=>", ":=", "?=", "="].iter().find_map(|sign| joint.strip_prefix(sign)) {
        let tight =
            joint.len() == after_name.len() && joint.starts_with('=') && !joint.starts_with("=>");
        return Some(if tight {
            (Joint::Tight, rest)
        } else {
            (Joint::Spaced, rest.trim_start_matches(blank))
        });
    }
    if let Some(rest) = joint.strip_prefix(':') {
        let rest = rest.trim_start_matches("** ").trim_start_matches(blank);
        let after_type = rest
            .trim_start_matches(|c: char| c.is_ascii_alphabetic() || "& ".contains(c))
            .strip_prefix("= ")
            .filter(|value| value.starts_with(['"', '\'']));
        // A value may stand alone on the next line, unlike the keys of a nested map.
        let below =
            rest.strip_prefix('\n').filter(|below| below.starts_with(' ')).map(str::trim_start);
        let below = below.filter(|below| {
            below
                .lines()
                .next()
                .is_some_and(|line| !line.ends_with(':') && !line.trim_end().contains(' '))
        });
        return Some((Joint::Colon, after_type.or(below).unwrap_or(rest)));
    }
    if let Some(value) = joint
        .strip_prefix('\n')
        .and_then(|below| below.trim_start().strip_prefix("value: "))
        .filter(|_| before.ends_with("name: "))
    {
        return Some((Joint::Tight, value));
    }
    if let Some(item) = joint
        .strip_prefix(',')
        .map(str::trim_start)
        .filter(|item| name.starts_with("--") && item.starts_with(['"', '\'']))
    {
        return Some((Joint::Tight, item));
    }
    let prose = ["flag ", "option ", "is ", "and ", "or ", "to ", "in ", "for ", "with "]
        .iter()
        .any(|word| joint.starts_with(word));
    let is_set = ["ENV ", "setenv ", "configure set ", "config set "]
        .iter()
        .any(|command| before.ends_with(command));
    let takes_word = (name.starts_with("--") || is_set)
        && after.starts_with(blank)
        && !joint.starts_with('-')
        && !prose;
    takes_word.then(|| (Joint::Tight, joint.strip_prefix("\\\n").map_or(joint, str::trim_start)))
}

/// Up to the closing quote; without one, to the end of the line.
fn quoted_length(inside: &str, quote: &str) -> usize {
    let bytes = inside.as_bytes();
    let mut at = 0;
    let is_doubled = |at: usize| quote == "'" && at > 0 && bytes[at..].starts_with(b"''");
    while at < bytes.len() && (!bytes[at..].starts_with(quote.as_bytes()) || is_doubled(at)) {
        if bytes[at] == b'\n' && quote.len() < 3 {
            break;
        }
        at += if (bytes[at] == b'\\' && quote != "'") || is_doubled(at) { 2 } else { 1 };
    }
    at.min(bytes.len())
}

fn bare_value<'a>(before: &str, rest: &'a str) -> &'a str {
    // What opened just before the name also ends the value.
    let closer = before.chars().next_back().and_then(|c| match c {
        '?' | '&' => Some('&'),
        ';' | '"' | '\'' => Some(c),
        _ => None,
    });
    let rest = rest
        .strip_prefix('`')
        .map_or(rest, |inside| &rest[..inside.find(['`', '\n']).map_or(0, |end| end + 1)]);
    let end = rest.char_indices().find(|(at, c)| {
        (c.is_whitespace() && (*c != ' ' || closer != Some(';') || !rest.contains(';')))
            || (*c == '`' && *at > 0)
            || Some(*c) == closer
    });
    rest[..end.map_or(rest.len(), |(at, _)| at)].trim_end_matches([',', ';', '"', '\'', '\\'])
}

fn colon_value_length(before: &str, name: &str, rest: &str) -> Option<usize> {
    let lead = before.trim_end_matches([' ', '\t', '-']);
    let starts_line = lead.is_empty() || lead.ends_with('\n');
    let word = bare_value(before, rest);
    if !starts_line {
        let plain =
            word.trim_end_matches(['.', ')', '}', '?', '!']).chars().all(char::is_alphabetic)
                && word.len() < 20;
        let is_prose =
            plain && !name.contains(['_', '-']) && !name.to_ascii_lowercase().ends_with("password");
        return (!is_prose && !is_code(word)).then_some(word.len());
    }
    let line = rest.lines().next()?.trim_end();
    if matches!(line, "|" | "|-" | "|+" | ">" | ">-" | ">+") {
        let indent = before.len() - lead.len();
        let is_inside = |line: &&str| line.len() - line.trim_start_matches(' ').len() > indent;
        return Some(
            line.len()
                + rest
                    .split('\n')
                    .skip(1)
                    .take_while(is_inside)
                    .map(|line| line.len() + 1)
                    .sum::<usize>(),
        );
    }
    let is_sentence = line.ends_with('.')
        || (name.starts_with(char::is_uppercase) && name.chars().skip(1).all(char::is_lowercase));
    let is_prose = line.contains(' ') && is_sentence && word.chars().all(char::is_alphabetic);
    let is_dotted_word = word == line
        && word.chars().all(|c| c.is_ascii_lowercase() || c == '.')
        && word.contains('.');
    let is_field =
        line.ends_with([',', ';']) && word.chars().all(|c| c.is_alphabetic() || c == '_');
    (!is_prose && !is_field && (!is_code(word) || is_dotted_word))
        .then(|| line.split(" #").next().unwrap_or(line).len())
}

fn is_call(value: &str) -> bool {
    let path = value.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_.:".contains(c));
    path.len() < value.len()
        && path.starts_with(['(', '[', '<'])
        && path.ends_with([')', ']', '>', '(', '?'])
}

/// An expression or a type, as opposed to a literal.
fn is_code(value: &str) -> bool {
    let is_path = value.contains(['.', ':'])
        && !value.ends_with('.')
        && value.chars().all(|c| c.is_ascii_alphabetic() || "_.:".contains(c));
    let is_type = value.starts_with('&')
        || NOT_VALUES.contains(&value.trim_end_matches([')', '}']).to_ascii_lowercase().as_str());
    is_call(value) || is_path || is_type || matches!(value, "{" | "[" | "(")
}

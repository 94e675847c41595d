//! Which names, such as `API_TOKEN` or `--password`, say that their value is a secret.

use std::ops::Range;

/// Every secret-looking name holds one of these.
pub const KEYWORDS: &[&str] =
    &["pass", "pwd", "secret", "token", "key", "credential", "auth", "_pat", "psk"];

const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "storepass",
    "keypass",
    "sshpass",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
    "credential",
    "credentials",
];
/// The words before "key" that make it a secret.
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
/// In an upper-case name, "key" is a secret after any word but these.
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
/// The words before "pass" that make it a password.
const SECRET_PASS_KINDS: &[&str] = &["db", "smtp", "user", "admin", "mail"];
/// The words before "token" that show it to be no credential.
const HARMLESS_TOKEN_KINDS: &[&str] = &["next", "page", "cancel", "cancellation", "eos", "pad"];
/// How far a name may reach on each side of its keyword, so that a long run of letters is cheap.
const LONGEST_REACH: usize = 128;

/// Where a name stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    /// After a `;`, or a `,` between options, where `PWD` is a password and not the working folder.
    InConnectionString,
    Elsewhere,
}

/// The whole name that a keyword is a part of.
pub fn name_around(text: &[u8], keyword: Range<usize>) -> Range<usize> {
    let before = name_length(text[..keyword.start].iter().rev());
    let after = name_length(text[keyword.end..].iter());
    keyword.start - before..keyword.end + after
}

fn name_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    bytes.take(LONGEST_REACH).take_while(is_in_name).count()
}

pub fn looks_secret(name: &str, position: Position) -> bool {
    let mut words = words_of(name);
    while words.last().is_some_and(|word| is_qualifier(word)) {
        words.pop();
    }
    let Some(noun) = words.pop() else { return false };
    let noun = noun.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_upper_case = !name.contains(|character: char| character.is_ascii_lowercase());
    // The word before the noun says what kind it is, as "api" does in `api_key`.
    let kind = words.last().map(String::as_str);
    match (noun, kind) {
        ("key", None) => false,
        ("key", Some(kind)) => {
            SECRET_KEY_KINDS.contains(&kind)
                || (is_upper_case && !HARMLESS_KEY_KINDS.contains(&kind))
        }
        ("pwd", None) => position == Position::InConnectionString || !is_upper_case,
        ("pwd", Some(_)) | ("psk", _) => true,
        ("pass", None) => name == "--pass" || position == Position::InConnectionString,
        ("pass", Some(kind)) => is_upper_case || SECRET_PASS_KINDS.contains(&kind),
        ("auth" | "pat", _) => name.contains('_') && (is_upper_case || kind.is_none()),
        ("token", Some(kind)) => !HARMLESS_TOKEN_KINDS.contains(&kind),
        _ => SECRET_ENDINGS.iter().any(|ending| noun.ends_with(ending)),
    }
}

fn is_qualifier(word: &str) -> bool {
    QUALIFIERS.contains(&word) || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The lower-case words of a name in any style: `apiKey`, `API_KEY` or `--api-key`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        if character.is_ascii_alphanumeric() {
            spaced.push(character.to_ascii_lowercase());
        } else {
            spaced.push(' ');
        }
        previous = character;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_last_words() {
        for name in ["apiKey", "STRIPE_KEY", "TOKEN_PROD_2", "--pass", "db_pass", "GH_PAT", "pwd"] {
            assert!(looks_secret(name, Position::Elsewhere), "{name}");
        }
        for name in ["key", "PRIMARY_KEY", "next_token", "pass", "token_count", "auth", "PWD"] {
            assert!(!looks_secret(name, Position::Elsewhere), "{name}");
        }
        assert!(looks_secret("PWD", Position::InConnectionString));
    }
}

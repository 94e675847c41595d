//! Finds the value that a sentence gives to a word for "password".
//!
//! The more a word looks like a password, the less the sentence has to say that it is one.

use std::ops::Range;

use super::likeness::{Likeness, likeness_of};
use super::vocabulary::{self, Certainty, Role};
use super::words::{Word, Words, Wrapping, is_east_asian};
use crate::redact::{values, window};
use crate::text;

/// How many words after the noun are looked at.
const MOST_WORDS_AFTER: usize = 10;
/// How many may stand between the noun and a value that nothing joins to it.
const MOST_WORDS_UNJOINED: usize = 4;
/// How many may stand between the noun and a value that could be any word.
const MOST_WORDS_BEFORE_PLAIN: usize = 5;
/// How many bytes are looked at before the noun, and after a value.
const REACH: usize = 100;
/// Of a noun's ending, as in "şifremiz".
const LONGEST_ENDING: usize = 5;

struct Noun<'a> {
    /// As much as the keyword matched.
    stem: &'a str,
    certainty: Certainty,
    /// It ends a name in code, such as `DB_PASSWORD`, which much may follow that is no value.
    is_in_name: bool,
}

/// What has come between the noun and a word.
struct Lead {
    words: usize,
    last_role: Role,
    /// The last word that was no filler, in lower case.
    last_word: String,
}

/// The passwords that are told with the noun at `keyword`.
pub fn passwords_near(
    text: &str,
    keyword: Range<usize>,
    certainty: Certainty,
) -> Vec<Range<usize>> {
    let stem = &text[keyword.clone()];
    let before = &text[..keyword.start];
    let is_camel_case =
        before.ends_with(char::is_lowercase) && stem.starts_with(char::is_uppercase);
    let is_in_name = is_camel_case || before.ends_with(['_', '$', '.', '>', '=']);
    let noun = Noun { stem, certainty, is_in_name };
    let Some(end) = noun.end(text, &keyword) else { return Vec::new() };
    let first_word = Words::from(text, end).next();
    if first_word.is_some_and(|word| vocabulary::is_compound_head(&word.text.to_lowercase())) {
        return Vec::new();
    }
    // Before a comma, the noun is an item of a list.
    let is_listed = text[end..].starts_with(',');
    let mut found = if is_listed { Vec::new() } else { noun.values_after(Words::from(text, end)) };
    if found.is_empty() && certainty == Certainty::Sure {
        found.extend(value_before(before));
    }
    found
}

impl Noun<'_> {
    /// Where the noun ends. `None` if it is a part of a name in code, or of another word.
    fn end(&self, text: &str, keyword: &Range<usize>) -> Option<usize> {
        let after = &text[keyword.end..];
        if self.stem.starts_with(is_east_asian) {
            // With this ending, the Korean noun means encryption.
            return if after.starts_with('화') { None } else { Some(keyword.end) };
        }
        let near = text::head(after, LONGEST_ENDING);
        let ending = &near[..near.len() - near.trim_start_matches(is_spaced_letter).len()];
        let is_whole_word = ending.is_empty() && !text[..keyword.start].ends_with(is_spaced_letter);
        if (self.certainty == Certainty::Ambiguous && !is_whole_word)
            || ending == "less"
            || (ending.contains(char::is_uppercase) && self.stem.contains(char::is_lowercase))
        {
            return None;
        }
        let mut rest = &after[ending.len()..];
        rest = rest.strip_prefix("'s").filter(|after| after.starts_with(' ')).unwrap_or(rest);
        let closed = ["**", "\"", "'", "`"].iter().find_map(|closer| rest.strip_prefix(closer));
        if let Some(closed) = closed.filter(|closed| closed.starts_with([':', ' '])) {
            rest = closed;
        }
        // After an English name, a sign makes an assignment, which has rules that know code.
        let is_name = self.is_english() || self.certainty == Certainty::Ambiguous;
        let sign = window::first(rest, LONGEST_ENDING).trim_start_matches(' ');
        let is_assigned = sign.starts_with('=') || sign.starts_with("::");
        let is_apart = rest.is_empty()
            || rest.starts_with(|next: char| {
                next.is_whitespace() || ":=.,!?".contains(next) || !next.is_ascii()
            });
        let is_call = rest.starts_with("('");
        if (is_apart || is_call) && !(is_name && is_assigned) {
            Some(text.len() - rest.len())
        } else {
            None
        }
    }

    /// There may be two, as in "change the password from X to Y".
    fn values_after(&self, words: Words) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut lead = Lead { words: 0, last_role: Role::Other, last_word: String::new() };
        for word in words.take(MOST_WORDS_AFTER) {
            let is_value = self.is_value(&word, &lead);
            if is_value {
                found.push(word.range.clone());
            }
            // Where the noun comes again, the rest of the sentence is looked at from there.
            let is_done = if is_value {
                lead.last_role == Role::Joint
            } else {
                word.text.contains(self.stem)
            };
            if is_done || word.text.ends_with(['?', '!']) {
                break;
            }
            let lower = word.text.to_lowercase();
            let role = vocabulary::role_of(&lower);
            if role != Role::Filler {
                lead = Lead { words: lead.words + 1, last_role: role, last_word: lower };
            }
        }
        found
    }

    fn is_value(&self, word: &Word, lead: &Lead) -> bool {
        if word.text.starts_with(is_east_asian) && word.wrapping == Wrapping::Bare {
            return false;
        }
        let likeness = likeness_of(word.text.trim());
        let is_joined = lead.last_role == Role::Joint;
        if self.is_in_name && !is_joined && lead.last_role != Role::LooseJoint {
            return false;
        }
        let is_adjacent = lead.words == 0;
        if self.certainty == Certainty::Ambiguous {
            let may_be_verb = self.stem.eq_ignore_ascii_case("pass");
            return likeness == Likeness::Striking && (is_joined || (is_adjacent && !may_be_verb));
        }
        if word.wrapping == Wrapping::Quotes && lies_between_strings(word) {
            return false;
        }
        let is_led_up_to = is_joined || is_adjacent || lead.last_role == Role::LooseJoint;
        if word.wrapping == Wrapping::Quotes && likeness < Likeness::Likely {
            let is_near = lead.words <= MOST_WORDS_BEFORE_PLAIN;
            return is_led_up_to && is_near && is_quoted_value(word, lead);
        }
        match likeness {
            Likeness::None => false,
            Likeness::Word => is_joined && self.takes_plain_word(word, lead),
            Likeness::Likely if is_joined || is_adjacent => !self.is_in_code(word, lead),
            Likeness::Likely => is_led_up_to && ends_clause(word.rest),
            Likeness::Striking => {
                let is_owner = lead.last_role == Role::Preposition
                    && !matches!(lead.last_word.as_str(), "from" | "in" | "de" | "von");
                is_led_up_to || (lead.words <= MOST_WORDS_UNJOINED && !is_owner)
            }
        }
    }

    /// As in `password: user2.password`, which the rules for assignments have judged.
    fn is_in_code(&self, word: &Word, lead: &Lead) -> bool {
        self.is_english() && lead.last_word == ":" && word.text.contains(['.', '(', '<'])
    }

    /// A word that could be anything counts where it ends the clause, and either stands out by its
    /// script or is in a language whose ordinary words are known.
    fn takes_plain_word(&self, word: &Word, lead: &Lead) -> bool {
        let is_other_script = !self.stem.contains(|letter: char| letter.is_ascii());
        let is_plainly_told = match lead.last_word.as_str() {
            "is" => self.is_english() && word.wrapping == Wrapping::Bare,
            ":" => lead.words == 1 && !self.is_english(),
            _ => false,
        };
        let is_near = lead.words <= MOST_WORDS_BEFORE_PLAIN;
        (is_other_script || is_plainly_told) && is_near && ends_clause(word.rest)
    }

    fn is_english(&self) -> bool {
        let nouns = ["password", "passphrase", "passcode"];
        nouns.iter().any(|noun| noun.eq_ignore_ascii_case(self.stem))
    }
}

fn is_spaced_letter(character: char) -> bool {
    character.is_alphabetic() && !is_east_asian(character)
}

/// In code, the quote that closes one string and the quote that opens the next look like a pair.
fn lies_between_strings(word: &Word) -> bool {
    word.text.trim_start().starts_with([',', ')', ']', ';', ':', '+', '%', '.', '='])
        || word.rest.starts_with(|next: char| next.is_ascii_alphanumeric())
}

fn is_quoted_value(word: &Word, lead: &Lead) -> bool {
    let lower = word.text.to_lowercase();
    let is_said_of_it = lead.words > 0 && vocabulary::is_ordinary(&lower) && lower != "secret";
    !is_said_of_it
        && !values::is_reference(word.text.as_bytes())
        && word.text.len() > 1
        && !word.text.starts_with('/')
}

fn ends_clause(rest: &str) -> bool {
    let rest = window::first(rest, REACH);
    let after_mark = rest.strip_prefix(['.', ',', ';', ')', '"']).unwrap_or(rest);
    let has_mark = after_mark.len() < rest.len();
    let next = after_mark.trim_start_matches(' ');
    (has_mark && next.len() < after_mark.len())
        || next.is_empty()
        || next.starts_with(['\n', '，', '。', '、'])
        || next.starts_with("and ")
        || vocabulary::starts_with_closing(next)
}

/// As in "use X as the password".
fn value_before(before: &str) -> Option<Range<usize>> {
    let line = window::last(before, REACH).rsplit('\n').next()?;
    let line_offset = before.len() - line.len();
    // Any full stop ends the words, so they start after the last one that ends a sentence.
    let start = line_offset + line.rfind(". ").map_or(0, |offset| offset + 1);
    let words: Vec<Word> = Words::from(before, start).collect();
    let last = words.last()?;
    if !last.rest.trim().is_empty() {
        return None;
    }
    let mut nearest_first = words.iter().rev().take(MOST_WORDS_UNJOINED);
    nearest_first.find(|word| vocabulary::is_backward_joint(&word.text.to_lowercase()))?;
    let value = nearest_first.next()?;
    let is_bare_noun =
        vocabulary::is_determiner(last.text) || vocabulary::is_backward_joint(last.text);
    let least = if is_bare_noun { Likeness::Likely } else { Likeness::Striking };
    let is_number = !value.text.contains(char::is_alphabetic);
    if likeness_of(value.text) >= least && !is_number { Some(value.range.clone()) } else { None }
}

#[cfg(test)]
mod tests {
    use crate::redact::{MASK, Redactor};

    /// Each password is between `⟦` and `⟧`.
    const TOLD: &[&str] = &[
        "the staging password is ⟦Blue7Heron42⟧",
        "The password for user admin1 on db01 is now ⟦hunter2⟧, thanks.",
        "my password is ⟦swordfish⟧.",
        "the passphrase is \"⟦correct horse battery⟧\"",
        "the passphrase is ⟦correct-horse-battery-staple⟧",
        "log in as bob with password ⟦s3cret!⟧ and retry",
        "I changed the password from ⟦Blue7Heron41⟧ to ⟦Blue7Heron42⟧.",
        "set the root password to `⟦hunter2⟧`",
        "The password is:\n⟦Blue7Heron42⟧",
        "**Password** for staging: ⟦p@ssword⟧",
        "use ⟦hunter2⟧ as the password",
        "⟦Blue7Heron42⟧ is the staging password.",
        "login: admin, pass: ⟦Blue7Heron42⟧",
        "the password's ⟦hunter2⟧",
        "the passcode is ⟦482913⟧",
        "the API key is ⟦Blue7Heron42⟧",
        "La contraseña de la base de datos es ⟦Blue7Heron42⟧.",
        "la clave es ⟦Blue7Heron42⟧",
        "a senha do banco é ⟦garça123⟧",
        "senha=⟦abc123⟧",
        "Le mot de passe de prod est «⟦ Blue7Heron42 ⟧»",
        "mot de passe : ⟦espadon⟧",
        "Das Datenbankpasswort lautet ⟦Blue7Heron42⟧.",
        "Kennwort: ⟦schwertfisch⟧",
        "la password del server è ⟦airone42⟧",
        "het wachtwoord voor de server is ⟦reiger42⟧",
        "пароль от базы: ⟦Blue7Heron43⟧",
        "Пароль от базы ⟦Blue7Heron43⟧, проверь",
        "зайди с паролем ⟦цапля123⟧",
        "пароль до бази — ⟦swordfish⟧",
        "Hasło do bazy to ⟦czapla42⟧",
        "Veritabanı şifresi ⟦Blue7Heron42⟧",
        "parola: ⟦Blue7Heron42⟧",
        "数据库密码是⟦Blue7Heron42⟧，请连接",
        "把密码改成⟦abc123⟧。",
        "密碼：⟦swordfish⟧",
        "DBのパスワードは⟦Blue7Heron42⟧です。",
        "パスワードは「⟦あおさぎ⟧」です",
        "비밀번호는 ⟦Blue7Heron42⟧입니다",
        "CREATE ROLE app WITH LOGIN PASSWORD '⟦two words⟧';",
        "SET PASSWORD FOR app = '⟦heron⟧';",
        "SELECT PASSWORD('⟦heron⟧')",
    ];

    const TALK: &[&str] = &[
        "the password is wrong",
        "The password is required, and the password is case-sensitive.",
        "the password is stored in 1Password",
        "the password is hashed with argon2id",
        "the password is base64 encoded",
        "the password is 12 characters long, or a 16-character one",
        "the password is in /run/secrets/db2 or in config2.yaml",
        "the password is $DB_PASSWORD",
        "the password for db01 is missing",
        "the password field is input2",
        "Is the password correct? Build 4417 fails.",
        "password authentication failed for user \"app\"",
        "fix the password reset flow in v1.2.3 (#1234)",
        "use sha256 for the password",
        "scrypt(password, 'salt', 24)",
        "#define SET_PASSWORD 0xBA",
        "if not senha:\n    user2 = None",
        "pass Vec3Builder to it",
        "Bitte geben Sie das Passwort ein: ",
        "passwordless login is oauth2",
        "[\"password\", \"email\"]",
        "print(\"Enter password \" + name + \"!\")",
        "La contraseña es incorrecta.",
        "a senha está errada",
        "le mot de passe est obligatoire",
        "Das Passwort ist abgelaufen.",
        "la parola \"ciao\" è sbagliata",
        "het wachtwoord is verlopen",
        "пароль неверный, а пароль от базы хранится в Vault",
        "hasło jest nieprawidłowe",
        "şifre yanlış",
        "密码是错误的，密码是用bcrypt加密的",
        "パスワードはbcryptでハッシュ化します",
        "비밀번호는 8자 이상이어야 합니다",
    ];

    #[test]
    fn a_password_that_is_told_is_masked() {
        let redactor = Redactor::default();
        let mut wrong = Vec::new();
        for marked in TOLD {
            let kept: Vec<&str> = marked.split(['⟦', '⟧']).step_by(2).collect();
            let expected = kept.join(MASK);
            for given in [marked.replace(['⟦', '⟧'], ""), expected.clone()] {
                wrong.extend(Some(redactor.redact(&given)).filter(|got| **got != expected));
            }
        }
        assert_eq!(wrong, []);
    }

    #[test]
    fn talk_about_passwords_is_left_alone() {
        let redacted = TALK.iter().map(|talk| Redactor::default().redact(talk));
        assert_eq!(redacted.filter(|got| got.contains(MASK)).collect::<Vec<_>>(), []);
    }
}

//! Passwords in files that have no `name = value`: XML, `.netrc`, `.pgpass`, and servers' settings.

use std::ops::Range;

use super::names::{self, Position};
use super::{values, window};

/// Settings whose value follows after a space.
pub const DIRECTIVES: &[&str] =
    &["requirepass", "masterauth", "rootpw", "bindpw", "auth_pass", "wpa-psk", "password"];
/// How many bytes around a keyword are looked at.
const REACH: usize = 300;

/// The value of an XML element or attribute that the name at `name` makes a secret.
pub fn xml_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let before = &text[..name.start];
    let after = window::first(&text[name.end..], REACH);
    let is_attribute = before.ends_with("name=\"") || before.ends_with("key=\"");
    let (value, closer) = if is_attribute {
        let (tag, _) = after.split_once('>')?;
        match tag.find(" value=\"") {
            Some(offset) => (&after[offset + " value=\"".len()..], "\""),
            None => (&after[tag.len() + 1..], "</"),
        }
    } else if before.ends_with("<key>") {
        (after.strip_prefix("</key>")?.trim_start().strip_prefix("<string>")?, "</")
    } else if opens_element(before) && after.starts_with(['>', ' ']) {
        (after.split_once('>')?.1, "</")
    } else {
        return None;
    };
    let (value_text, _) = value.split_once(closer)?;
    let content = value_text.trim();
    let has_children = content.contains('<') && !content.starts_with("<![CDATA[");
    if has_children
        || values::is_reference(content.as_bytes())
        || !names::looks_secret(&text[name.clone()], Position::Elsewhere)
    {
        return None;
    }
    let start = name.end + after.len() - value.len();
    Some(start..start + value_text.len())
}

/// The element's name may have a namespace.
fn opens_element(before: &str) -> bool {
    match window::last(before, REACH).strip_suffix(':') {
        Some(prefixed) => prefixed.trim_end_matches(char::is_alphanumeric).ends_with('<'),
        None => before.ends_with('<'),
    }
}

/// The word after one of [`DIRECTIVES`].
pub fn directive_value(text: &str, directive: Range<usize>) -> Option<Range<usize>> {
    let after = window::first(&text[directive.end..], REACH);
    let rest = after.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']);
    let value = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?.0,
        None => rest.split([' ', '\t', '\n', '"', '\'', '`']).next()?,
    };
    let is_password = text[directive.clone()].eq_ignore_ascii_case("password");
    if (is_password && !follows_login(window::last(&text[..directive.start], REACH)))
        || values::is_reference(value.as_bytes())
        || values::is_prose_word(value)
        || value == "="
    {
        return None;
    }
    let start = directive.end + after.len() - rest.len() + usize::from(rest.starts_with('"'));
    Some(start..start + value.len())
}

/// Whether `before` ends as an entry of `.netrc`, or of a mailer's settings, does before its password.
fn follows_login(before: &str) -> bool {
    let words: Vec<&str> = before.split_whitespace().rev().take(4).collect();
    let is_machine = |word: &str| word.trim_start_matches(['"', '\'', '`']) == "machine";
    let starts_line = before.trim_end_matches([' ', '\t']).ends_with('\n');
    match words[..] {
        [_, "login", "default", ..] => true,
        [_, "login", _, first] if is_machine(first) => true,
        [_, "login" | "user", ..] => starts_line,
        [host, first, ..] => is_machine(first) && host.contains('.'),
        _ => false,
    }
}

/// The last field of each `host:port:database:user:password`.
pub fn pgpass_passwords(text: &str) -> Vec<Range<usize>> {
    let colons = memchr::memchr_iter(b':', text.as_bytes());
    colons.filter_map(|colon_offset| pgpass_password(text, colon_offset)).collect()
}

fn pgpass_password(text: &str, colon_offset: usize) -> Option<Range<usize>> {
    let after = &text[colon_offset + 1..];
    if !after.starts_with(|first: char| first.is_ascii_digit() || first == '*') {
        return None;
    }
    let (port, _) = window::first(after, "65535:".len()).split_once(':')?;
    if port != "*" && !port.parse::<u16>().is_ok_and(|port| port >= 1024) {
        return None;
    }
    let entry = window::first(after, REACH).split([' ', '\t', '\n', '"', '\'', '`']).next()?;
    let [_, database, user, password] = entry.splitn(4, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_name = |field: &str| {
        field == "*"
            || (field.starts_with(char::is_alphabetic)
                && field
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-.@".contains(&byte)))
    };
    let is_address = entry.bytes().all(|byte| byte.is_ascii_hexdigit() || b":/".contains(&byte));
    let is_entry = is_name(database) && is_name(user) && !is_address;
    if !is_entry || values::is_reference(password.as_bytes()) {
        return None;
    }
    let end = colon_offset + 1 + entry.len();
    Some(end - password.len()..end)
}

#[cfg(test)]
mod tests {
    use crate::redact::{MASK, Redactor};

    #[test]
    fn a_password_in_a_file_is_masked() {
        for content in [
            "machine example.com login me password §",
            "machine example.com\n  login me\n  password §\n",
            "echo \"db.example.com:5432:app:me:§\" > ~/.pgpass",
            "*:*:*:postgres:§",
            "//registry.npmjs.org/:_password=§\n_auth=§",
            "<server><password>§</password></server>",
            "<wsse:Password Type=\"text\">§</wsse:Password>",
            "<add key=\"ApiKey\" value=\"§\" />",
            "<property name=\"connection.password\">§</property>",
            "<key>Password</key>\n<string>§</string>",
            "npm config set //registry.npmjs.org/:_authToken §",
            "mount -t cifs //box/share /mnt -o user=me,pass=§",
            "requirepass §\nmasterauth \"§\"",
            "CREATE USER app IDENTIFIED BY '§';",
            "alter user app identified with caching_sha2_password by \"§\"",
            "ALTER USER scott IDENTIFIED BY §;",
            "{\"auths\": {\"ghcr.io\": {\"auth\": \"§§§\"}}}",
            "network={\n  psk=\"§\"\n}",
        ] {
            let expected = content.replace("§§§", "§").replace('§', MASK);
            for given in [content.replace('§', "heron"), expected.clone()] {
                assert_eq!(Redactor::default().redact(&given).as_str(), expected);
            }
        }
    }

    #[test]
    fn what_only_resembles_such_a_file_is_left_alone() {
        for content in [
            "the login and password fields",
            "set requirepass in the settings",
            "<password>${env.PASSWORD}</password>",
            "run login <user> <password> and see <b>this</b>",
            "<input name=\"password\" type=\"password\"></form>",
            "fe80:1234:abcd:ef01:2345:1",
            "src/main.rs:1234:use std::io::Read",
            "a user is identified by its id, and identified by \"name\" too",
        ] {
            assert_eq!(Redactor::default().redact(content).as_str(), content);
        }
    }
}

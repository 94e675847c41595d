//! Finds the password among a program's arguments.

use std::ops::Range;

use super::arguments::{Argument, arguments_from};
use super::programs::{PROGRAMS, Part, Place, Program};
use crate::redact::{values, window};

/// How far before a program an `echo` is looked for.
const REACH: usize = 300;
/// How many arguments may stand before a subcommand, or before a login that no flag marks.
const MOST_LEADING: usize = 4;
const MOST_NAMESAKES: usize = 3;

/// The passwords that are given to `program`, if the text at `name` runs it.
pub fn passwords_given(program: &Program, text: &str, name: Range<usize>) -> Vec<Range<usize>> {
    let Some(end) = end_of_name(text, &name) else { return Vec::new() };
    // A user or a database may have the program's name too. Past a few, the text is no command.
    let mut namesakes = 0;
    let arguments = arguments_from(text, end).take_while(|argument| {
        namesakes += usize::from(argument.text == &text[name.clone()]);
        namesakes <= MOST_NAMESAKES
    });
    passwords_among(program, &text[..name.start], &arguments.collect::<Vec<_>>())
}

/// Which of a program's name and its arguments hold a password.
pub fn passwords_in_list(words: &[&str]) -> Vec<usize> {
    let Some((path, rest)) = words.split_first() else { return Vec::new() };
    let name = path.rsplit('/').next().unwrap_or_default();
    let mut arguments = Vec::new();
    let mut offset = 0;
    for text in rest {
        arguments.push(Argument { text, offset });
        offset += text.len() + 1;
    }
    let programs = PROGRAMS.iter().filter(|program| program.names.contains(&name));
    let passwords = programs.flat_map(|program| passwords_among(program, "", &arguments));
    passwords.map(|found| arguments.partition_point(|one| one.offset <= found.start)).collect()
}

/// `before` is the text before the program's name.
fn passwords_among(
    program: &Program,
    before: &str,
    mut arguments: &[Argument],
) -> Vec<Range<usize>> {
    if !program.subcommands.is_empty() {
        let is_subcommand = |argument: &Argument| program.subcommands.contains(&argument.text);
        let Some(index) = arguments.iter().take(MOST_LEADING).position(is_subcommand) else {
            return Vec::new();
        };
        arguments = &arguments[index + 1..];
    }
    let holders = holders(program.place, before, arguments);
    let passwords = holders.into_iter().filter_map(|holder| part_of(holder, program.part));
    passwords.filter(|password| is_literal(password.text)).map(Argument::range).collect()
}

/// `None` if the name is a part of another word, or the end of a file's name.
fn end_of_name(text: &str, name: &Range<usize>) -> Option<usize> {
    let is_in_word =
        |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    if text[..name.start].ends_with(is_in_word) {
        return None;
    }
    let after = &text[name.end..];
    let unversioned = after.trim_start_matches(|character: char| character.is_ascii_digit());
    let rest = unversioned.strip_prefix(".exe").unwrap_or(unversioned);
    let is_apart = rest.is_empty() || rest.starts_with([' ', '\t', '\n', '"', '\'', '`', ';']);
    if is_apart { Some(text.len() - rest.len()) } else { None }
}

/// The arguments that hold a password.
fn holders<'a>(place: Place, before: &'a str, arguments: &[Argument<'a>]) -> Vec<Argument<'a>> {
    let is_flag = |argument: &Argument| argument.text.starts_with('-');
    let operands = arguments.iter().copied().filter(|argument| !is_flag(argument));
    match place {
        Place::Joined(flags) => {
            let value_of = |flag| arguments.iter().find_map(|argument| joined(*argument, flag));
            flags.iter().copied().filter_map(value_of).collect()
        }
        Place::After(flags) => flags.iter().filter_map(|flag| value_of(flag, arguments)).collect(),
        Place::Leading(flags) => {
            let count = arguments.iter().take_while(|argument| is_flag(argument)).count();
            holders(Place::After(flags), before, &arguments[..arguments.len().min(count + 1)])
        }
        Place::Anywhere => operands.take(MOST_LEADING).collect(),
        Place::Numbered(number) => {
            // With no flag to mark it, a plain word is as likely the rest of a sentence.
            let is_plain = |text: &str| {
                text.starts_with('/')
                    || text.contains('=')
                    || text
                        .trim_end_matches([',', '.'])
                        .bytes()
                        .all(|byte| byte.is_ascii_lowercase())
            };
            operands.skip(number).take(1).filter(|operand| !is_plain(operand.text)).collect()
        }
        Place::LastWith(letter) => {
            let has_letter =
                arguments.iter().any(|flag| is_flag(flag) && flag.text.contains(letter));
            let operands: Vec<_> = operands.collect();
            match operands[..] {
                [first, .., last] if has_letter && !values::is_prose_word(first.text) => vec![last],
                _ => Vec::new(),
            }
        }
        Place::Input(flags) => {
            let has_flag = arguments.iter().any(|argument| flags.contains(&argument.text));
            if !has_flag && !flags.is_empty() {
                return Vec::new();
            }
            value_of("<<<", arguments).or_else(|| echoed(before)).into_iter().collect()
        }
    }
}

fn joined<'a>(argument: Argument<'a>, flag: &str) -> Option<Argument<'a>> {
    let value = argument.text.strip_prefix(flag).filter(|value| !value.is_empty())?;
    Some(argument.without_first(argument.text.len() - value.len()).unquoted())
}

/// Only a flag's first use counts, since a later one may be another program's.
fn value_of<'a>(flag: &str, arguments: &[Argument<'a>]) -> Option<Argument<'a>> {
    let is_short = flag.len() == 2 || flag == "<<<";
    for (index, argument) in arguments.iter().enumerate() {
        if argument.text == flag {
            return arguments.get(index + 1).copied().filter(|next| !next.text.starts_with('-'));
        }
        let Some(after) = argument.text.strip_prefix(flag) else { continue };
        if after.starts_with('=') {
            return Some(argument.without_first(flag.len() + 1).unquoted());
        }
        // A few small letters are more flags, as in `-pv`, or the rest of a longer one.
        let is_more_flags = after.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        if is_short && !is_more_flags && after.starts_with(|first: char| first.is_ascii()) {
            return joined(*argument, flag);
        }
    }
    None
}

/// What an `echo` or a `printf` pipes into the program that follows `before`.
fn echoed(before: &str) -> Option<Argument<'_>> {
    let (source, between) = window::last(before, REACH).rsplit_once('|')?;
    if !matches!(between.trim(), "" | "sudo") {
        return None;
    }
    let source_offset = before.len() - between.len() - "|".len() - source.len();
    let after = |command: &str| Some(source.rfind(command)? + command.len());
    let arguments = arguments_from(before, source_offset + after("echo ").max(after("printf "))?);
    let last = arguments.last()?;
    let gap = before.get(last.range().end..source_offset + source.len())?;
    if gap.trim_matches([' ', '"', '\'', '\\']).is_empty() { Some(last) } else { None }
}

fn part_of(argument: Argument<'_>, part: Part) -> Option<Argument<'_>> {
    match part {
        Part::Whole => Some(argument),
        Part::Behind(mark) => {
            Some(argument.without_first(argument.text.find(mark)? + mark.len()).unquoted())
        }
        Part::Between(opener, closer) => {
            let start = argument.text.find(opener).filter(|offset| *offset > 0)? + 1;
            let rest = argument.without_first(start);
            let text = &rest.text[..rest.text.rfind(closer)?];
            Some(Argument { text, ..rest }.unquoted())
        }
    }
}

/// Not a variable, a published port, or the next word of a sentence about the flag.
fn is_literal(value: &str) -> bool {
    let is_port_mapping = value.contains(':')
        && value.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    let is_foreign_word = !value.contains(|character: char| character.is_ascii_alphanumeric());
    !values::is_reference(value.as_bytes())
        && !is_foreign_word
        && !is_port_mapping
        && !values::is_prose_word(value.trim_end_matches([',', '.', ')']))
}

#[cfg(test)]
mod tests {
    use crate::redact::{MASK, Redactor};

    /// `§` stands for the password.
    const GIVEN: &[&str] = &[
        "mysql -u root -p§ app",
        "docker exec mysql sh -c 'mysqldump -p§ app'",
        "/usr/bin/mariadb -p'§' -e 'select 1'",
        "mysqladmin -u root password §",
        "mongosh -u app -p § --host db",
        "redis-cli -h cache -a § ping",
        "ssh box \"redis-cli -a §\"",
        "run([\"redis-cli\", \"-a\", \"§\"])",
        "sqlcmd -S db \\\n  -U sa -P \"§\"",
        "sqlplus -s scott/§@orcl",
        "rabbitmqctl add_user app §",
        "sshpass -p § ssh -p 22 box",
        "sshpass -p§ ssh box",
        "helm registry login -u me -p § ghcr.io",
        "echo § | docker login -u me --password-stdin",
        "curl -s --proxy-user me:§ https://example.com",
        "curl -su me:§ https://example.com",
        "ldapsearch -x -D cn=admin -w § uid=me",
        "smbclient //box/share -U 'me%§'",
        "openssl rsa -in k.pem -passin pass:§ -passout pass:§",
        "keytool -list -storepass § -keypass §",
        "ssh-keygen -t ed25519 -N '§'",
        "zip -r -P § a.zip a && mkdir -p b",
        "7z x -p§ a.7z",
        "htpasswd -cb .htpasswd me §",
        "echo 'me:§' | sudo chpasswd",
        "chpasswd <<< \"me:§\"",
        "echo § | sudo -S apt update",
        "openssl passwd -6 §",
        "net user bob § /add",
        "vault login §",
        "ConvertTo-SecureString '§' -AsPlainText -Force",
    ];

    const HARMLESS: &[&str] = &[
        "mkdir -p build && ssh -p 22 box",
        "mysql -u root -p app",
        "mysql is up; mkdir -pv logs",
        "mysql -P3306 -p$DB_PASSWORD",
        "docker run --name mongo -p 27017:27017 mongo",
        "docker run -p 80 login",
        "sshpass -f file ssh -p 22 box",
        "use zip -P to set one, or the redis-cli -a flag",
        "unzip -p a.zip b && gzip -P x",
        "openssl req -new -key k.pem -keyout out.pem -passin env:PASS",
        "ssh-keygen -N '' -f key",
        "htpasswd -c .htpasswd me",
        "echo done | sudo tee log",
        "echo start; cat users | chpasswd",
        "smbclient -U me //box/share",
        "net user bob /delete",
        "the net user count fell, and vault login fails",
    ];

    #[test]
    fn a_password_that_a_program_is_given_is_masked() {
        let mut wrong = Vec::new();
        for command in GIVEN {
            for password in ["Blue7Heron42", MASK] {
                let got = Redactor::default().redact(&command.replace('§', password));
                wrong.extend(Some(got).filter(|got| **got != command.replace('§', MASK)));
            }
        }
        assert_eq!(wrong, []);
    }

    #[test]
    fn a_list_of_arguments_is_a_command_too() {
        let list = |password| serde_json::json!(["/bin/redis-cli", "-a", password, "ping"]);
        assert_eq!(Redactor::default().json(list("heron")), list(MASK));
    }

    #[test]
    fn the_same_flags_elsewhere_are_left_alone() {
        let redacted = HARMLESS.iter().map(|command| Redactor::default().redact(command));
        assert_eq!(redacted.filter(|got| got.contains(MASK)).collect::<Vec<_>>(), []);
    }
}

//! What can be told of a CLI from outside: by its command line, its terminal's title and its screen.

use std::path::Path;

use super::registry::Activity;
use crate::disk;

/// They run a script, whose name is the program's.
const INTERPRETERS: [&str; 6] = ["node", "bun", "sh", "bash", "python", "python3"];
/// A dialog is at the end of what a screen shows.
const DIALOG_LINES: usize = 14;
const CURSORS: [char; 3] = ['❯', '›', '●'];
/// What the last line of a dialog says, in lower case.
const DIALOG_HINTS: [&str; 7] = [
    "enter to confirm",
    "enter confirm",
    "enter to select",
    "enter select",
    "enter to continue",
    "esc to cancel",
    "esc to go back",
];

/// What a dialog says that has no cursor, because the input box below it holds a draft.
const BEHIND_DRAFT_HINT: &str = "your message to answer";

/// What a process of a CLI is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A person works in it.
    Terminal,
    /// It runs sessions for any number of terminals, so where it was started says nothing about them.
    Daemon,
}

/// What a terminal's title says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TitleReading {
    pub activity: Option<Activity>,
    pub shows: Option<Shows>,
}

/// Which session a terminal shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Shows {
    /// The one whose id starts with this.
    Id(String),
    Name(String),
    /// One whose name starts with this. The title had no room for the rest.
    NameStart(String),
    /// One that has no name yet.
    Unnamed,
    /// None: it shows a list of them.
    List,
}

impl Shows {
    pub fn name(in_title: &str) -> Self {
        match in_title.strip_suffix("...").or(in_title.strip_suffix('…')) {
            Some(start) => Self::NameStart(start.trim_end().to_owned()),
            None => Self::Name(in_title.to_owned()),
        }
    }

    pub fn fits(&self, session: &str, name: Option<&str>) -> bool {
        let name = name.map(|name| name.split_whitespace().collect::<Vec<_>>().join(" "));
        match self {
            Self::Id(start) => session.starts_with(start),
            Self::Name(whole) => name.as_ref() == Some(whole),
            Self::NameStart(start) => name.is_some_and(|name| name.starts_with(start)),
            Self::Unnamed => name.is_none(),
            Self::List => false,
        }
    }
}

/// The arguments that `program` was given, if the command line runs it.
pub fn arguments_of<'a>(program: &str, command_line: &'a [String]) -> Option<Vec<&'a str>> {
    // A program that has renamed itself has all of its words in the first.
    let mut words: Vec<&str> = command_line.iter().map(String::as_str).collect();
    if let Some(first) = words.first().filter(|first| first.starts_with(&format!("{program} "))) {
        words.splice(..1, first.split(' ').collect::<Vec<_>>());
    }
    let name_of = |word: &'a str| disk::name_of(Path::new(word)).trim_end_matches(".js");
    let mut position = 0;
    if INTERPRETERS.contains(&name_of(words.first()?)) {
        position = 1 + words[1..].iter().position(|word| !word.starts_with('-'))?;
    }
    if name_of(words[position]) == program { Some(words.split_off(position + 1)) } else { None }
}

/// Whether a screen ends in a menu or a dialog, where a key is an answer and not text.
pub fn shows_dialog(screen: &str) -> bool {
    let inside_frame =
        |line: &str| line.trim_matches(|mark: char| mark == '│' || mark.is_whitespace()).to_owned();
    let mut lines: Vec<String> = screen.lines().map(inside_frame).collect();
    lines.retain(|line| !line.is_empty());
    let last_lines = &lines[lines.len().saturating_sub(DIALOG_LINES)..];
    // A prompt that was a numbered list looks like a menu, but has the input box below it.
    let below_input = last_lines.rsplit(|line| is_input_line(line)).next().unwrap_or_default();
    let has_menu = below_input.iter().any(|line| line.strip_prefix(CURSORS).is_some_and(is_option));
    let last = lines.last().map(|line| line.to_lowercase()).unwrap_or_default();
    let is_behind_draft = last_lines.iter().any(|line| line.contains(BEHIND_DRAFT_HINT));
    has_menu || is_behind_draft || DIALOG_HINTS.iter().any(|hint| last.contains(hint))
}

fn is_input_line(line: &str) -> bool {
    line.strip_prefix(['❯', '›', '>']).is_some_and(|rest| !is_option(rest))
}

/// As in ` 2. No`.
fn is_option(text: &str) -> bool {
    text.trim_start().split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_behind_its_interpreter_and_not_in_an_argument() {
        let rows: [(&[&str], Option<&[&str]>); 6] = [
            (&["/usr/bin/cli", "resume"], Some(&["resume"])),
            (&["node", "--max-old-space-size=9", "/x/bin/cli.js"], Some(&[])),
            (&["cli helper", "--flag"], Some(&["helper", "--flag"])),
            (&["vim", "cli"], None),
            (&["node"], None),
            (&[], None),
        ];
        for (words, expected) in rows {
            let command_line: Vec<String> = words.iter().map(ToString::to_string).collect();
            assert_eq!(arguments_of("cli", &command_line).as_deref(), expected, "{words:?}");
        }
    }

    #[test]
    fn a_dialog_is_told_from_a_list_in_the_conversation() {
        let rows = [
            ("❯ Migrate\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n", true),
            ("│ Allow execution?   │\n│ ● 1. Allow once   │\n│   2. No │\n╰──╯\n\n", true),
            (" Trust this folder?\n ❯ No, exit\n   Yes\n enter to confirm · esc to cancel", true),
            ("› 1. Use this worktree\n  2. Make one\n  enter select · esc back", true),
            ("❯ 1. Fix the tests\n  2. Commit\n● Done.\n───\n❯ \n───\n ? for shortcuts", false),
            ("● 1. First point\n  2. Second\n› Ask anything\n  model · ~/app", false),
            ("  1. Yes\n  2. No\n Send or clear your message to answer\n───\n❯ Draft\n───", true),
            ("", false),
        ];
        for (screen, expected) in rows {
            assert_eq!(shows_dialog(screen), expected, "{screen}");
        }
    }
}

//! Reads a CLI's screen: whether it shows a dialog, which one, and whether a draft has been typed.

use crate::protocol::Subject;

/// A dialog is at the end of what a screen shows.
const DIALOG_LINES: usize = 14;
const CURSORS: [char; 3] = ['❯', '›', '●'];
pub const INPUT_MARKS: [char; 3] = ['❯', '›', '>'];
const RULES: [char; 7] = ['─', '╌', '╭', '╰', '▄', '▀', '━'];
/// What some CLIs put in an empty input box, in a colour and not dimmed.
const PLACEHOLDER: &str = "Type your message or @path";
/// How far above a dialog's options its command may end, and the name of its file may be.
const LINES_BELOW_COMMAND: usize = 5;
const EDIT_DIALOG_LINES: usize = 40;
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

/// The key that allows a call once. Esc refuses it in every CLI.
#[derive(Clone, Copy)]
pub struct ApprovalKeys {
    /// What the dialog's first option says. With any other words, the key may grant more.
    pub first_option: &'static str,
    pub yes: &'static str,
}

/// Whether a screen ends in a menu or a dialog, where a key is an answer and not text.
pub fn shows_dialog(screen: &str) -> bool {
    let lines = lines_of(screen);
    let last_lines = &lines[lines.len().saturating_sub(DIALOG_LINES)..];
    // A prompt that was a numbered list looks like a menu, but has the input box below it.
    let below_input = last_lines.rsplit(|line| is_input_line(line)).next().unwrap_or_default();
    let has_menu = below_input.iter().any(|line| line.strip_prefix(CURSORS).is_some_and(is_option));
    let last = lines.last().map(|line| line.to_lowercase()).unwrap_or_default();
    let is_behind_draft = last_lines.iter().any(|line| line.contains(BEHIND_DRAFT_HINT));
    has_menu || is_behind_draft || DIALOG_HINTS.iter().any(|hint| last.contains(hint))
}

/// Whether the screen ends in the dialog that asks leave for this very thing, and takes a key now.
pub fn shows_approval(screen: &str, keys: ApprovalKeys, subject: &Subject, detail: &str) -> bool {
    let lines = lines_of(screen);
    let is_first_option = |line: &String| {
        let option =
            line.strip_prefix(CURSORS).and_then(|rest| rest.trim_start().strip_prefix("1. "));
        option == Some(keys.first_option)
    };
    let Some(position) = lines.iter().rposition(is_first_option) else { return false };
    let (above, below) = lines.split_at(position);
    if below.len() > DIALOG_LINES || below.iter().any(|line| is_input_line(line)) {
        return false;
    }
    let squeezed =
        |text: &str| -> String { text.trim_start_matches("$ ").split_whitespace().collect() };
    match subject {
        Subject::FileName(name) => {
            above.iter().rev().take(EDIT_DIALOG_LINES).any(|line| line.contains(name.as_str()))
        }
        // The command fills whole lines, so one that only begins or ends like it does not pass.
        Subject::Command => {
            let wanted = squeezed(detail);
            let nearest_ends = (0..above.len()).rev().take(LINES_BELOW_COMMAND);
            nearest_ends.into_iter().any(|end| {
                let mut joined = String::new();
                let start = above[..=end].iter().rposition(|line| {
                    joined.insert_str(0, &squeezed(line));
                    joined.len() >= wanted.len()
                });
                let stands_alone = |start: usize| {
                    let is_apart =
                        |line: Option<&String>| line.is_none_or(|line| is_apart_from_command(line));
                    (above[start].starts_with("$ ") || is_apart(above[..start].last()))
                        && is_apart(above.get(end + 1))
                };
                joined == wanted && start.is_some_and(stands_alone)
            })
        }
    }
}

/// A rule, a frame, or the dialog's own question or heading.
fn is_apart_from_command(line: &str) -> bool {
    line.starts_with(RULES) || line.ends_with('?') || line.starts_with('?')
}

/// Whether the input box is on the screen, with nothing typed in it. `screen` lacks its dim text.
pub fn has_empty_input(screen: &str) -> bool {
    let lines = lines_of(screen);
    let last_lines = &lines[lines.len().saturating_sub(DIALOG_LINES)..];
    let Some(position) = last_lines.iter().rposition(|line| is_input_line(line)) else {
        return false;
    };
    let typed = last_lines[position].trim_start_matches(INPUT_MARKS).trim();
    // A draft may begin with an empty line, and then the box does not close below this one.
    let is_boxed = position > 0 && last_lines[position - 1].starts_with(RULES);
    let ends_here =
        !is_boxed || last_lines.get(position + 1).is_none_or(|line| line.starts_with(RULES));
    ends_here && (typed.is_empty() || typed.starts_with(PLACEHOLDER))
}

/// The lines that have something on them, without the sides of any frames.
pub fn lines_of(screen: &str) -> Vec<String> {
    let inside_frame =
        |line: &str| line.trim_matches(|mark: char| mark == '│' || mark.is_whitespace()).to_owned();
    screen.lines().map(inside_frame).filter(|line| !line.is_empty()).collect()
}

fn is_input_line(line: &str) -> bool {
    line.strip_prefix(INPUT_MARKS).is_some_and(|rest| !is_option(rest))
}

/// As in ` 2. No`.
fn is_option(text: &str) -> bool {
    text.trim_start().split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_sent_only_to_this_very_dialog() {
        let keys = ApprovalKeys { first_option: "Yes", yes: "1" };
        let dialog = |command: &str, options: &str| {
            let screen =
                format!("  $ rm -r build\n───\n Bash\n╌╌╌\n {command}\n╌╌╌\n Proceed?\n{options}");
            shows_approval(&screen, keys, &Subject::Command, "rm -r build")
        };
        let usual = " ❯ 1. Yes\n   2. No";
        assert!(dialog("rm -r build", usual) && dialog("│ rm -r\n │ build", usual));
        for other in [
            "rm -r build /",
            "sudo rm -r build",
            "rm -r build\n reboot",
            "cd /\n rm -r build",
            "ls",
        ] {
            assert!(!dialog(other, usual), "{other}");
        }
        for options in
            [" ❯ 1. Yes, always\n   2. No", "   1. Yes\n ❯ 2. No", " ❯ 1. Yes\n───\n❯ draft"]
        {
            assert!(!dialog("rm -r build", options), "{options}");
        }
    }

    #[test]
    fn a_draft_is_told_from_an_empty_input_box() {
        let rows = [
            ("❯ Earlier\n● Done\n───\n❯ \n───\n hint", true),
            ("▄▄▄\n >   Type your message or @path/to/file\n▀▀▀", true),
            ("───\n❯ half a thou\n───", false),
            ("───\n❯ \n  second line\n───", false),
            ("bash-5.2$ ", false),
        ];
        for (screen, expected) in rows {
            assert_eq!(has_empty_input(screen), expected, "{screen}");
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

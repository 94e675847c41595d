//! Claude Code's processes, and its terminal's title in the agent view.

use super::formats::NAME;
use crate::providers::terminal::{self, Role, Shows, TitleReading};

const DAEMON_COMMANDS: [&str; 3] = ["daemon", "bg-pty-host", "bg-spare"];
/// How the title ends while the list of sessions is shown.
const LIST_TITLE: &str = "claude agents";

pub fn role_of(command_line: &[String]) -> Option<Role> {
    let arguments = terminal::arguments_of(NAME, command_line)?;
    let is_daemon = arguments.first().is_some_and(|command| DAEMON_COMMANDS.contains(command));
    Some(if is_daemon { Role::Daemon } else { Role::Terminal })
}

/// It is the session's name, which may follow a star or a spinner. It is the same in every state.
pub fn read_title(title: &str) -> TitleReading {
    let name = match title.split_once(' ') {
        Some((mark, name))
            if mark.chars().all(|each| !each.is_ascii() && !each.is_alphanumeric()) =>
        {
            name
        }
        _ => title,
    };
    let shows = if name.ends_with(LIST_TITLE) { Shows::List } else { Shows::name(name.trim()) };
    TitleReading { activity: None, shows: Some(shows) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles() {
        let rows = [
            ("✳ Refund rounding", Shows::Name("Refund rounding".into())),
            ("Refund rounding", Shows::Name("Refund rounding".into())),
            ("Fix the refund of…", Shows::NameStart("Fix the refund of".into())),
            ("2 awaiting input · claude agents", Shows::List),
        ];
        for (title, shows) in rows {
            assert_eq!(read_title(title).shows, Some(shows));
        }
    }
}

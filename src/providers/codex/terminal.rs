//! Codex's processes, and the title that it gives its terminal, as in `⠼ Fix the cents | app`.

use super::formats::NAME;
use crate::protocol::WaitingFor;
use crate::providers::registry::Activity;
use crate::providers::terminal::{self, Role, Shows, TitleReading};

const SEPARATOR: &str = " | ";
const ACTION_REQUIRED: &str = "Action Required";
/// Threads that began in the same millisecond have this much in common, and a title has more.
const SHARED_ID_CHARS: usize = "01a2aebb-5ae0-7".len();
/// These show no thread of the daemon's. Any other first word may be a prompt.
const OTHER_COMMANDS: [&str; 10] =
    ["exec", "e", "review", "login", "mcp", "mcp-server", "sandbox", "debug", "app", "cloud"];

pub fn role_of(command_line: &[String]) -> Option<Role> {
    let arguments = terminal::arguments_of(NAME, command_line)?;
    if arguments.contains(&"app-server") {
        return Some(Role::Daemon);
    }
    let is_other = arguments.first().is_some_and(|command| OTHER_COMMANDS.contains(command));
    if is_other { None } else { Some(Role::Terminal) }
}

/// The user may leave the activity out of the title, so its absence does not mean idle.
pub fn read_title(title: &str) -> TitleReading {
    let mut activity = None;
    if title.contains(is_spinner) {
        activity = Some(Activity::Busy);
    }
    let plain = title.replace(is_spinner, "");
    let mut parts: Vec<&str> = plain.split(SEPARATOR).map(str::trim).collect();
    let is_alert = |part: &&str| part.starts_with('[') && part.ends_with(ACTION_REQUIRED);
    if let Some(position) = parts.iter().position(is_alert) {
        parts.remove(position);
        activity = Some(Activity::Waiting(WaitingFor::Permission));
    }
    let id = parts.iter().flat_map(|part| part.split(' ')).find_map(start_of_id);
    // The project comes last, and a name may hold the separator.
    let shows = match (id, parts.split_last()) {
        (Some(id), _) => Shows::Id(id.to_owned()),
        (None, Some((_project, name))) if !name.is_empty() => Shows::name(&name.join(SEPARATOR)),
        (None, _) => Shows::Unnamed,
    };
    TitleReading { activity, shows: Some(shows) }
}

/// The spinner is drawn in Braille.
fn is_spinner(character: char) -> bool {
    ('\u{2800}'..='\u{28FF}').contains(&character)
}

fn start_of_id(word: &str) -> Option<&str> {
    let start = word.trim_end_matches(['.', '…']);
    let is_id = start.len() > SHARED_ID_CHARS
        && start.find('-') == Some("01a2aebb".len())
        && start.chars().all(|each| each == '-' || each.is_ascii_hexdigit());
    if is_id { Some(start) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles() {
        let waiting = Some(Activity::Waiting(WaitingFor::Permission));
        let name = |name: &str| Shows::Name(name.into());
        let id = "01a2aebb-5ae0-7231-8026-eae2b";
        let rows = [
            ("app".to_owned(), None, Shows::Unnamed),
            ("⠼ app".into(), Some(Activity::Busy), Shows::Unnamed),
            ("⠼ Fix it | app".into(), Some(Activity::Busy), name("Fix it")),
            ("[ ! ] Action Required | Fix it | app".into(), waiting, name("Fix it")),
            ("[ .] Action Required | app".into(), waiting, Shows::Unnamed),
            ("Is a | b long... | app".into(), None, Shows::NameStart("Is a | b long".into())),
            (format!("⠼ {id}... | Fix it | app"), Some(Activity::Busy), Shows::Id(id.into())),
        ];
        for (title, activity, shows) in rows {
            assert_eq!(
                read_title(&title),
                TitleReading { activity, shows: Some(shows) },
                "{title}"
            );
        }
    }
}

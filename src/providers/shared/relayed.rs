//! Knows the messages that another agent or the harness sends in the user's place, where only their
//! text shows it. The CLIs borrow each other's wrappers, so one list serves them all.

use crate::transcript::{Kind, Prompt};

const TAGS: &[&str] = &[
    "agent-message",
    "automation",
    "channel",
    "ci-monitor-event",
    "cross-session-message",
    "github-webhook-activity",
    "goal_context",
    "heartbeat",
    "hook_prompt",
    "scheduled-task",
    "teammate-message",
    "teammate_message",
    "tick",
];
/// A tag that is not listed gives itself away by its name's end, or by naming a sender.
const TAG_ENDS: &[&str] = &["-notification", "_notification", "_delegation", "_internal_context"];
const SENDER_ATTRIBUTES: &[&str] = &[" from=", " sender=", " teammate_id="];
/// Each is a whole first line.
const BANNERS: &[&str] = &["Stop hook feedback:", "System: Please continue."];
const STARTS: &[&str] = &["[Cross-session idle notice]", "[SYSTEM NOTIFICATION - NOT USER INPUT]"];

pub fn is_relayed(text: &str) -> bool {
    let text = text.trim_start();
    let first_line = text.lines().next().unwrap_or_default().trim_end();
    BANNERS.contains(&first_line)
        || announces_peer(first_line)
        || STARTS.iter().any(|start| text.starts_with(start))
        || is_wrapped(text)
}

fn announces_peer(line: &str) -> bool {
    line.starts_with("Another ") && line.contains(" session sent a message") && line.ends_with(':')
}

/// A person who asks about a tag does not close it.
fn is_wrapped(text: &str) -> bool {
    let Some((start_tag, rest)) = text.strip_prefix('<').and_then(|text| text.split_once('>'))
    else {
        return false;
    };
    let name = start_tag.split_whitespace().next().unwrap_or_default();
    let names_sender = name.ends_with("message")
        && SENDER_ATTRIBUTES.iter().any(|attribute| start_tag.contains(attribute));
    // A feed has a `channel` too, with no attribute.
    let is_listed = TAGS.contains(&name) && start_tag != "channel";
    (is_listed || names_sender || TAG_ENDS.iter().any(|end| name.ends_with(end)))
        && rest.contains(&format!("</{name}>"))
}

/// What a message in the user's place opens. One that is relayed into a running turn opens nothing,
/// so that turns begin where they would if it were a prompt, and keep their ids.
pub fn opener(message: Prompt) -> Option<Kind> {
    match (is_relayed(&message.text), message.mid_turn) {
        (false, _) => Some(Kind::Prompt(message)),
        (true, false) => Some(Kind::Notification(message.text)),
        (true, true) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_or_a_banner_shows_that_no_person_typed_it() {
        for text in [
            "Another agent session sent a message:\n<agent-message from=\"a\">Hi</agent-message>",
            "\n<cross-session-message from=\"a\">Hi</cross-session-message>\nIt is from a peer.",
            "<peer_message sender=\"a\">Hi</peer_message>",
            "<monitor-notification>Done</monitor-notification>",
            "<channel source=\"ci\">Red</channel>",
            "<thread_delegation>\n<input>Review it</input>\n</thread_delegation>",
            "Stop hook feedback:\nRun the tests",
        ] {
            assert!(is_relayed(text), "{text}");
        }
        for text in [
            "Another agent session sent a message: what does that mean?",
            "<agent-message> shows in my log, why?",
            "Parse <heartbeat>1</heartbeat>",
            "<error-message>No such file</error-message> is what I get",
            "<channel><title>News</title></channel> does not validate",
        ] {
            assert!(!is_relayed(text), "{text}");
        }
    }
}

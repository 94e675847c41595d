//! The title that Qwen Code gives its terminal, as in `◐ Qwen - app`.

use crate::protocol::WaitingFor;
use crate::providers::registry::Activity;
use crate::providers::terminal::TitleReading;

pub fn read_title(title: &str) -> TitleReading {
    let activity = match title.chars().next() {
        Some('◐' | '◑' | '◒' | '◓') => Some(Activity::Busy),
        Some('✳') => Some(Activity::Waiting(WaitingFor::Permission)),
        // An idle title has no mark, so the start is all that shows it to be Qwen Code's.
        _ if title.starts_with("Qwen") => Some(Activity::Idle),
        _ => None,
    };
    TitleReading { activity, shows: None }
}

//! The title that Gemini CLI gives its terminal, as in `✦  Working… (app)`.

use crate::protocol::WaitingFor;
use crate::providers::registry::Activity;
use crate::providers::terminal::TitleReading;

pub fn read_title(title: &str) -> TitleReading {
    let activity = match title.chars().next() {
        Some('◇') => Some(Activity::Idle),
        Some('✦' | '⏲') => Some(Activity::Busy),
        Some('✋') => Some(Activity::Waiting(WaitingFor::Permission)),
        _ => None,
    };
    TitleReading { activity, shows: None }
}

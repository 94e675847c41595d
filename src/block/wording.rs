//! The words for a block's vitals that commands, borders and notifications share.

use jiff::Timestamp;

use crate::clock;
use crate::protocol::{Block, State, Trouble, Vitals};

const THOUSAND: u64 = 1000;
const MILLION: u64 = THOUSAND * THOUSAND;

/// Its trouble, else its state. A block that finished unseen is `done`, and one with work in the
/// background `bg`. On a machine that cannot be reached, none of that is known.
pub fn state_label(block: &Block) -> &'static str {
    if block.stale {
        return "stale";
    }
    if let Some(trouble) = block.vitals.trouble {
        return trouble.as_str();
    }
    match block.state {
        State::Idle if block.unseen => "done",
        State::Idle if block.vitals.background > 0 => "bg",
        state => state.as_str(),
    }
}

/// How full the context is, as in `42%`, or its size where the window is not known.
pub fn context(vitals: &Vitals) -> Option<String> {
    let used = vitals.context_tokens?;
    match vitals.context_window.and_then(|window| used.saturating_mul(100).checked_div(window)) {
        Some(percent) => Some(format!("{percent}%")),
        None => Some(token_count(used)),
    }
}

/// `950`, `14k`, `1.2M`.
pub fn token_count(count: u64) -> String {
    match count {
        ..THOUSAND => count.to_string(),
        THOUSAND..MILLION => format!("{}k", count / THOUSAND),
        _ => format!("{}.{}M", count / MILLION, count % MILLION / (MILLION / 10)),
    }
}

/// To follow a block's name.
pub fn trouble_as_news(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::Retrying => "is retrying",
        Trouble::Stalled => "has stalled",
        Trouble::Looping => "is looping",
        Trouble::Limit => "has hit a limit",
        Trouble::Unknown => "is in trouble",
    }
}

/// What has gone wrong, to follow the word for the trouble or `failed`.
pub fn problem(vitals: &Vitals, now: Timestamp) -> Option<String> {
    let reason = vitals.reason.as_deref();
    let words = match (vitals.trouble, vitals.resets_at) {
        (Some(Trouble::Limit), Some(at)) => format!("Resets at {}", clock::local_time(at, now)),
        (Some(Trouble::Looping), _) => format!("{} keeps failing", reason.unwrap_or("A call")),
        (Some(Trouble::Retrying), _) => reason.unwrap_or("A request to the model failed").into(),
        (Some(Trouble::Stalled), _) => "The model has gone silent".into(),
        _ => reason?.into(),
    };
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_is_a_share_only_of_a_known_window() {
        let cases = [
            (Some(84_000), Some(200_000), Some("42%")),
            (Some(950), None, Some("950")),
            (Some(84_900), Some(0), Some("84k")),
            (Some(1_250_000), None, Some("1.2M")),
            (None, Some(200_000), None),
        ];
        for (context_tokens, context_window, expected) in cases {
            let vitals = Vitals { context_tokens, context_window, ..Vitals::default() };
            assert_eq!(context(&vitals).as_deref(), expected);
        }
    }
}

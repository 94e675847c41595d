//! The rules for a block's state, and for when a turn with no end marker is over.

use std::time::Duration;

use super::phase::Phase;
use crate::protocol::{Ending, State, WaitingFor};
use crate::providers::registry::Activity;
use crate::transcript::Finality;

/// The registry's idle flickers between chained turns.
pub const IDLE_SETTLES: Duration = Duration::from_millis(500);
const QUIET_ENDS_TURN: Duration = Duration::from_secs(2);

pub struct Signals {
    pub ended: bool,
    pub registry: Option<Activity>,
    pub hook_wait: Option<WaitingFor>,
    pub turn_open: bool,
    pub ending: Option<Ending>,
}

pub fn decide(signals: &Signals) -> (State, Option<WaitingFor>) {
    let registry_wait =
        if let Some(Activity::Waiting(reason)) = signals.registry { Some(reason) } else { None };
    let asked = (signals.ending == Some(Ending::AskedUser)).then_some(WaitingFor::Question);
    match (registry_wait.or(signals.hook_wait).or(asked), signals.ending) {
        _ if signals.ended => (State::Ended, None),
        (Some(reason), _) => (State::Waiting, Some(reason)),
        _ if signals.turn_open => (State::Working, None),
        (_, Some(Ending::Failed)) => (State::Failed, None),
        (_, Some(Ending::AssistantAsked)) => (State::Waiting, Some(WaitingFor::Question)),
        _ => (State::Idle, None),
    }
}

/// How much quiet ends an open turn, if any does.
pub fn quiet_that_ends_turn(
    phase: Phase,
    has_open_tool: bool,
    registry: Option<Activity>,
) -> Option<Duration> {
    match (phase, registry) {
        (Phase::Resting(Finality::Final), None | Some(Activity::Idle)) if !has_open_tool => {
            Some(Duration::ZERO)
        }
        (_, Some(Activity::Idle)) => Some(IDLE_SETTLES),
        // While the CLI is busy, a Stop hook may be about to make the agent go on.
        (Phase::Resting(Finality::Final), _) | (Phase::Resting(_), None) if !has_open_tool => {
            Some(QUIET_ENDS_TURN)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_state_that_fits_wins() {
        let mut signals = Signals {
            ended: true,
            registry: Some(Activity::Waiting(WaitingFor::Dialog)),
            hook_wait: Some(WaitingFor::Permission),
            turn_open: true,
            ending: Some(Ending::Failed),
        };
        let mut after = |change: fn(&mut Signals)| {
            change(&mut signals);
            decide(&signals)
        };
        assert_eq!(after(|_| ()), (State::Ended, None));
        assert_eq!(after(|s| s.ended = false), (State::Waiting, Some(WaitingFor::Dialog)));
        assert_eq!(after(|s| s.registry = None), (State::Waiting, Some(WaitingFor::Permission)));
        assert_eq!(after(|s| s.hook_wait = None), (State::Working, None));
        assert_eq!(after(|s| s.turn_open = false), (State::Failed, None));
        assert_eq!(
            after(|s| s.ending = Some(Ending::AssistantAsked)),
            (State::Waiting, Some(WaitingFor::Question))
        );
        assert_eq!(after(|s| s.ending = Some(Ending::Interrupted)), (State::Idle, None));
    }
}

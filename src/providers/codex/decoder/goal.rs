//! A goal, which the user sets with `/goal`. Codex then starts turn after turn by itself, with no prompt.

use super::records::EventMessage;
use super::turn::TurnState;
use crate::text::tagged;
use crate::transcript::format::Output;

/// Each turn that works on a goal starts with a message to the model in one of these.
const CONTEXT_STARTS: [&str; 2] = ["<codex_internal_context source=\"goal\"", "<goal_context>"];
const GOING_ON: &str = "Going on with the goal";

/// Only the user's updates count. Those that the model or the count of tokens causes name their turn.
pub fn updated(event: &EventMessage, turn: &mut TurnState, out: &mut Output) {
    let is_users = !event.goal_turn_id.exists() && event.goal.get("status").word() == "active";
    if is_users && let Some(objective) = event.goal.get("objective").string() {
        turn.set_goal(objective, out);
    }
}

/// Opens the turn, if `message` is the one that sets the model to work on the goal.
pub fn open_turn(message: &str, turn: &mut TurnState, out: &mut Output) {
    if !CONTEXT_STARTS.iter().any(|start| message.trim_start().starts_with(start)) {
        return;
    }
    let going_on = match tagged(message, "objective") {
        Some(objective) => format!("{GOING_ON}: {}", objective.trim()),
        None => GOING_ON.to_owned(),
    };
    turn.open_for_goal(going_on, out);
}

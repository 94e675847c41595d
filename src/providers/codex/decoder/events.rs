//! Decodes a rollout's `event_msg` records, which mark its turns and hold what the user was shown.
//!
//! A legacy rollout has `user_message` and `agent_message` events. A paginated one has items instead.

use super::records::EventMessage;
use super::turn::TurnState;
use super::{goal, items, vitals};
use crate::transcript::format::Output;
use crate::transcript::{Kind, SubagentNews, Usage};

/// Codex asks this after a turn that has proposed a plan.
const PLAN_QUESTION: &str = "Implement this plan?";

pub fn decode(event: &EventMessage, turn: &mut TurnState, out: &mut Output) {
    let kind = event.kind.word();
    if matches!(kind, "task_started" | "turn_started") {
        turn.start_in_rollout(event.turn_id.string(), out.offset);
        let context_window = event.model_context_window.parse();
        vitals::push(Usage { context_window, ..Usage::default() }, out);
        return;
    }
    if turn.is_copy() {
        return;
    }
    match kind {
        "user_message" => turn.push_user_message(event.message.string().unwrap_or_default(), out),
        "agent_message" => turn.push_text(event.message.string().unwrap_or_default(), out),
        "item_completed" => items::decode(&event.item.object(), turn, out),
        "task_complete" | "turn_complete" => complete_turn(event, turn, out),
        "turn_aborted" => {
            // A turn with no opener is not in the conversation, so the one before would look interrupted.
            if !turn.awaits_opener() {
                out.push(Kind::Interrupt);
            }
            turn.push_end(out);
        }
        "error" => turn.limits.push_error(event.message, event.codex_error_info, out),
        "token_count" => {
            turn.limits.note(event.rate_limits);
            vitals::token_count(event, out);
        }
        "thread_goal_updated" => goal::updated(event, turn, out),
        "thread_rolled_back" => {
            out.push(Kind::Rewind { prompts: event.num_turns.parse().unwrap_or(1) });
        }
        "collab_agent_spawn_end" => out.push(Kind::Subagent(SubagentNews {
            id: event.new_thread_id.string(),
            introduces: event.new_thread_id.exists(),
            task: event.prompt.string(),
            ..SubagentNews::default()
        })),
        _ => {}
    }
}

fn complete_turn(event: &EventMessage, turn: &mut TurnState, out: &mut Output) {
    // The record repeats the turn's last text, which is needed only if none has been decoded.
    if !turn.has_text()
        && !turn.awaits_opener()
        && let Some(text) = event.last_agent_message.string()
    {
        turn.push_text(text, out);
    }
    if event.error.exists() {
        turn.limits.push_error(
            event.error.get("message"),
            event.error.get("codex_error_info"),
            out,
        );
    } else if turn.has_plan {
        out.push(Kind::Question(PLAN_QUESTION.to_owned()));
    }
    turn.push_end(out);
}

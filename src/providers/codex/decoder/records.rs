//! The shapes of the records in Codex's rollouts and in its stream.

use crate::transcript::json::{Field, fields};

fields! {
    /// One line of a rollout or of the stream.
    Record {
        kind = "type",

        // These belong to a rollout.
        timestamp,
        /// Its number in the rollout.
        ordinal,
        payload,

        // These belong to the stream.
        item,
        error,
        thread_id,
        usage,
        message,
    }
}

fields! {
    /// The payload of an `event_msg`, which is something that the user was shown.
    EventMessage {
        kind = "type",
        turn_id,
        item,
        message,
        last_agent_message,
        error,
        codex_error_info,
        model_context_window,
        /// The token counts.
        info,
        rate_limits,
        /// How many turns were rolled back.
        num_turns,
        /// The id of a subagent that was started.
        new_thread_id,
        /// That subagent's task.
        prompt,
        goal,
        /// The turn that changed the goal, if one did.
        goal_turn_id = "turnId",
    }
}

fields! {
    /// The payload of a `response_item`, which is something that the model was sent or answered.
    ResponseItem {
        kind = "type",
        role,
        content,
        call_id,
        name,
        /// A function's arguments, as JSON inside a string.
        arguments,
        /// A custom tool's input, which is a patch or JavaScript.
        input,
        /// The arguments of a `local_shell_call`.
        action,
        output,
    }
}

fields! {
    /// The payload of a `turn_context`, which has the settings that a turn runs with.
    TurnContext {
        cwd,
        model,
    }
}

/// The text of a string or of a list of blocks. The blocks' types have many names, so none is checked.
pub fn text_of(content: Field<'_>) -> String {
    if let Some(whole) = content.string() {
        return whole;
    }
    let texts: Vec<String> =
        content.items().iter().filter_map(|block| block.get("text").string()).collect();
    texts.join("\n")
}

//! Decodes a rollout's response items, which are what the model was sent and what it answered.

use super::goal;
use super::records::{ResponseItem, text_of};
use super::turn::TurnState;
use crate::providers::shared::tools;
use crate::transcript::format::Output;
use crate::transcript::json::Field;
use crate::transcript::{Kind, ToolCall};

/// Its input is JavaScript that calls other tools.
const SCRIPT_TOOL: &str = "exec";

/// Decodes the tool calls and their outputs. Messages are left to the events, which repeat them.
pub fn decode(item: &ResponseItem, turn: &mut TurnState, out: &mut Output) {
    match item.kind.word() {
        // If such replies are all the conversation that is found, the events have taken a new form.
        "message" if item.role.word() == "assistant" => out.is_unrecognised = true,
        "message" if item.role.word() == "user" && turn.awaits_opener() => {
            goal::open_turn(&text_of(item.content), turn, out);
        }
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            turn.note_call(item.call_id.word());
            let mut call = tool_call(item);
            // Only a paginated rollout has an item for each call that a script makes.
            call.wraps_calls = call.name == SCRIPT_TOOL && turn.shells.is_some();
            turn.outputs.note_call(&call);
            out.push(Kind::ToolCall(Box::new(call)));
            turn.outputs.committing.note(&out.events);
        }
        "function_call_output" | "custom_tool_call_output" => {
            turn.outputs.push(item, out);
            if let Some(shells) = &mut turn.shells {
                shells.note_output(item.output, out);
            }
        }
        _ => {}
    }
}

/// Decodes a message of the earliest rollouts, which have no events.
pub fn decode_bare_message(item: &ResponseItem, turn: &mut TurnState, out: &mut Output) {
    match item.role.word() {
        "user" => {
            let text = text_of(item.content);
            // The CLI sends its context as the user too, in a tag or under a heading.
            if !text.starts_with(['<', '#']) {
                turn.push_user_message(text, out);
            }
        }
        "assistant" => turn.push_text(text_of(item.content), out),
        _ => {}
    }
}

fn tool_call(item: &ResponseItem) -> ToolCall {
    let arguments = item.arguments.string().filter(|json| is_json(json));
    let input = arguments.as_deref().or(item.input.raw()).or(item.action.raw()).unwrap_or("{}");
    // A `local_shell_call` has no name.
    let name = if item.name.word().is_empty() { "shell" } else { item.name.word() };
    let input_field = serde_json::from_str(input).unwrap_or_default();
    let mut call = tools::tool_call(item.call_id.word(), name, input_field);
    if call.subject.is_none() {
        call.subject = item.input.string().and_then(|script| command_in_script(&script));
    }
    // A patch may be a tool's whole input, or be inside a shell command or JavaScript.
    let patched = tools::patched_files(input);
    if !patched.is_empty() {
        call.files = patched;
        call.edits = true;
        call.command = None;
    }
    call
}

/// The first command that a piece of JavaScript runs, if it is written out as a plain string.
fn command_in_script(script: &str) -> Option<String> {
    let (_, arguments) = script.split_once("exec_command(")?;
    let (_, after_key) = arguments.split_once("cmd")?;
    let value = after_key.trim_start_matches('"').trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<Field>(text).is_ok()
}

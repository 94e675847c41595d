//! Decodes a rollout's response items, which are what the model was sent and what it answered.

use std::path::PathBuf;

use serde_json::Value;

use super::goal;
use super::records::{ResponseItem, text_of};
use super::turn::TurnState;
use crate::providers::shared::tools;
use crate::transcript::format::Output;
use crate::transcript::json::Field;
use crate::transcript::{Kind, ToolCall};

/// In a patch, a path follows each of these.
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// An output has no flag for failure, so only its text can tell.
const FAILED_OUTPUT_STARTS: [&str; 3] =
    ["aborted", "apply_patch verification failed", "patch rejected"];
/// A command's exit code follows one of these, in the lines above its own output.
const BEFORE_EXIT_CODE: [&str; 2] = ["Exit code: ", "Process exited with code "];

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
            let call = tool_call(item);
            if call.question.is_some() {
                turn.question_call = Some(call.id.clone());
            }
            out.push(Kind::ToolCall(Box::new(call)));
        }
        "function_call_output" | "custom_tool_call_output" => {
            let failed = has_failed(item.output.word());
            out.push(Kind::ToolResult { call: item.call_id.word().to_owned(), failed });
            if turn.question_call.take_if(|call| call == item.call_id.word()).is_some()
                && let Some(words) = item.output.string().and_then(|json| words_in_answers(&json))
            {
                out.push(Kind::UserWords(words));
            }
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

/// What the user chose or wrote, under the id of each question.
fn words_in_answers(output: &str) -> Option<String> {
    let output: Value = serde_json::from_str(output).ok()?;
    let mut lines = Vec::new();
    for (question, answer) in output["answers"].as_object()? {
        let chosen: Vec<&str> =
            answer["answers"].as_array()?.iter().filter_map(Value::as_str).collect();
        lines.push(format!("Asked \"{question}\": {}", chosen.join(", ")));
    }
    if lines.is_empty() { None } else { Some(lines.join("\n")) }
}

fn has_failed(output: &str) -> bool {
    let header = output.split("Output:").next().unwrap_or_default();
    let exit_code = BEFORE_EXIT_CODE.iter().find_map(|words| tools::number_after(header, words));
    exit_code.is_some_and(|code| code != 0)
        || FAILED_OUTPUT_STARTS.iter().any(|start| output.starts_with(start))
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
    let patched = patched_files(input);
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

fn patched_files(input_json: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for header in PATCH_HEADERS {
        for after_header in input_json.split(header).skip(1) {
            // The patch is still a JSON string, so a line ends at an escape or at the closing quote.
            let path = after_header.split(['\\', '"']).next().unwrap_or_default();
            if !path.is_empty() {
                files.push(PathBuf::from(path.trim()));
            }
        }
    }
    files
}

//! Decodes tool calls and their results. CLIs name their tools differently, but their arguments alike.

use std::path::{Path, PathBuf};

use crate::protocol::RunState;
use crate::transcript::format::Output;
use crate::transcript::json::{Field, Fields};
use crate::transcript::shell::{Effects, PATCH_HEADERS};
use crate::transcript::{CallFact, CallNews, CallStatus, Kind, SubagentNews, ToolCall};

const QUESTION_TOOLS: &[&str] =
    &["AskUserQuestion", "ask_user_question", "ask_user", "request_user_input", "question"];
const PLAN_APPROVAL_TOOLS: &[&str] = &["ExitPlanMode", "exit_plan_mode"];
const EDITING_TOOLS: &[&str] = &[
    "Edit",
    "MultiEdit",
    "Write",
    "NotebookEdit",
    "edit",
    "replace",
    "write_file",
    "write",
    "create",
];
const SUBAGENT_TOOLS: &[&str] = &["Task", "Agent", "task", "agent", "invoke_agent", "subagent"];
/// For these, `path` is a file. For others it is where to search.
const FILE_TOOLS: &[&str] = &["read", "view", "write", "create", "edit"];
const PATCHING_TOOLS: &[&str] = &["apply_patch", "patch"];

const FILE_ARGUMENTS: &[&str] = &["file_path", "notebook_path", "absolute_path", "filePath"];
/// Where a command is to run, if not in the session's folder.
const FOLDER_ARGUMENTS: &[&str] = &["workdir", "dir_path", "directory"];
/// The most telling come first.
const SUBJECT_ARGUMENTS: &[&str] = &["url", "pattern", "query", "skill", "description", "path"];

/// Picks out what matters from the arguments in `input`.
pub fn tool_call(id: &str, name: &str, input: Field<'_>) -> ToolCall {
    let arguments: Fields = input.object();
    let given = arguments.get(if arguments.get("command").exists() { "command" } else { "cmd" });
    let command = command_line(given);
    let folder = arguments.first_string(FOLDER_ARGUMENTS).unwrap_or_default();
    let in_background =
        arguments.get("run_in_background").is_true() || arguments.get("is_background").is_true();
    let unexplained =
        in_background && command.is_some() && arguments.get("description").string().is_none();
    ToolCall {
        id: id.to_owned(),
        name: name.to_owned(),
        input: input.raw().unwrap_or("{}").to_owned(),
        command,
        files: files_of(name, input, &arguments),
        edits: EDITING_TOOLS.contains(&name) || PATCHING_TOOLS.contains(&name),
        question: question(name, &arguments),
        subject: arguments.first_string(SUBJECT_ARGUMENTS),
        unexplained,
        effects: effects_of(given, Path::new(&folder)),
        proposes_plan: PLAN_APPROVAL_TOOLS.contains(&name),
        wraps_calls: false,
    }
}

fn files_of(tool: &str, input: Field<'_>, arguments: &Fields) -> Vec<PathBuf> {
    if PATCHING_TOOLS.contains(&tool) {
        return patched_files(input.raw().unwrap_or_default());
    }
    let path = if FILE_TOOLS.contains(&tool) { arguments.get("path").string() } else { None };
    Vec::from_iter(arguments.first_string(FILE_ARGUMENTS).or(path).map(PathBuf::from))
}

/// The files of a patch that lies anywhere in a call's arguments.
pub fn patched_files(input_json: &str) -> Vec<PathBuf> {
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

/// What a tool asks the user. Of several questions, the first stands for them all.
fn question(tool: &str, arguments: &Fields) -> Option<String> {
    if PLAN_APPROVAL_TOOLS.contains(&tool) {
        return Some("Approve the plan?".to_owned());
    }
    if !QUESTION_TOOLS.contains(&tool) {
        return None;
    }
    let questions = arguments.get("questions").items();
    let first = questions.first().and_then(|first| first.get("question").string());
    let question = first.or_else(|| arguments.first_string(&["question", "message"]));
    Some(question.unwrap_or_else(|| "A question".to_owned()))
}

/// Adds a call, and the subagent that it starts if it starts one.
pub fn push_call(id: &str, name: &str, input: Field<'_>, out: &mut Output) {
    out.push(Kind::ToolCall(Box::new(tool_call(id, name, input))));
    if SUBAGENT_TOOLS.contains(&name) {
        let arguments: Fields = input.object();
        out.push(Kind::Subagent(SubagentNews {
            alias: Some(id.to_owned()),
            introduces: true,
            name: arguments.first_string(&["description", "agent_name"]),
            task: arguments.first_string(&["prompt", "task"]),
            ..SubagentNews::default()
        }));
    }
}

/// How a tool call ended.
pub struct CallResult<'a> {
    pub call: &'a str,
    pub status: CallStatus,
    /// The id of the subagent that the call started, if the result names one.
    pub subagent: Option<String>,
    pub subagent_state: Option<RunState>,
}

/// Adds a call's result, and news of its subagent.
///
/// A result does not say which tool it comes from, so the news is given for every call. It is ignored
/// unless the call introduced a subagent.
pub fn push_result(result: CallResult<'_>, out: &mut Output) {
    out.push(Kind::ToolResult { call: result.call.to_owned(), status: result.status });
    out.push(Kind::Subagent(SubagentNews {
        id: result.subagent,
        alias: Some(result.call.to_owned()),
        state: result.subagent_state,
        ..SubagentNews::default()
    }));
}

/// For a CLI whose subagent is over when the call that started it is.
pub fn push_final_result(call: &str, status: CallStatus, facts: Vec<CallFact>, out: &mut Output) {
    let state = match status {
        CallStatus::Succeeded => RunState::Completed,
        CallStatus::Failed => RunState::Failed,
        CallStatus::Refused | CallStatus::Unknown => RunState::Abandoned,
    };
    push_result(CallResult { call, status, subagent: None, subagent_state: Some(state) }, out);
    push_facts(call, facts, out);
}

/// Adds what a call's result says beyond its status, if it says anything.
pub fn push_facts(call: &str, facts: Vec<CallFact>, out: &mut Output) {
    if !facts.is_empty() {
        out.push(Kind::CallNews(CallNews { call: Some(call.to_owned()), facts }));
    }
}

/// What a command does. In a list of words, a `>` or a `;` is only an argument.
pub fn effects_of(command: Field<'_>, folder: &Path) -> Effects {
    let script = command.string().or_else(|| {
        let words: Vec<String> = command.parse()?;
        shlex::try_join(words.iter().map(String::as_str)).ok()
    });
    script.map(|script| Effects::of(&script, folder)).unwrap_or_default()
}

/// The number that comes straight after `words`, as a pid does in a tool's report.
pub fn number_after(text: &str, words: &str) -> Option<u32> {
    let (_, rest) = text.split_once(words)?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

/// A command that is given as a string or as a list of words. Of `bash -lc LINE`, it is only the line.
pub fn command_line(command: Field<'_>) -> Option<String> {
    if let Some(line) = command.string() {
        return Some(line);
    }
    let words: Vec<String> = command.parse()?;
    match words.as_slice() {
        [_shell, flag, line] if flag == "-lc" || flag == "-c" => Some(line.clone()),
        _ => Some(words.join(" ")),
    }
}

/// How something ended, if `status` is one of the CLIs' words for an end.
pub fn run_state(status: &str) -> Option<RunState> {
    match status {
        "completed" | "success" => Some(RunState::Completed),
        "failed" | "error" | "errored" => Some(RunState::Failed),
        "killed" | "stopped" | "cancelled" | "aborted" | "interrupted" => Some(RunState::Abandoned),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(name: &str, input: &str) -> ToolCall {
        tool_call("c1", name, serde_json::from_str(input).unwrap())
    }

    #[test]
    fn a_call_is_summed_up_by_its_most_telling_argument() {
        let rows = [
            ("Bash", r#"{"command":"make","description":"Build"}"#, "Bash make"),
            ("shell", r#"{"command":["bash","-lc","make all"]}"#, "shell make all"),
            ("shell", r#"{"cmd":["git","add","."]}"#, "shell git add ."),
            ("Read", r#"{"file_path":"/app/main.rs","pattern":"fn"}"#, "Read main.rs"),
            ("Grep", r#"{"path":"/app","pattern":"TODO"}"#, "Grep TODO"),
            ("ask_user", r#"{"questions":[{"question":"Red?"},{"question":"Big?"}]}"#, "Red?"),
            ("ask_user", r#"{"question":"Red?"}"#, "Red?"),
            ("ask_user", "{}", "A question"),
            ("exit_plan_mode", "{}", "Approve the plan?"),
            ("Other", "7", "Other"),
        ];
        for (name, input, summary) in rows {
            assert_eq!(call(name, input).summary().replace('\n', " "), summary, "{input}");
        }
    }

    #[test]
    fn only_a_background_command_with_no_description_is_unexplained() {
        let rows = [
            (r#"{"command":"make","run_in_background":true}"#, true),
            (r#"{"command":"make","is_background":true}"#, true),
            (r#"{"command":"make","is_background":true,"description":"Build"}"#, false),
            (r#"{"command":"make"}"#, false),
            (r#"{"is_background":true}"#, false),
        ];
        for (input, unexplained) in rows {
            assert_eq!(call("Bash", input).unexplained, unexplained, "{input}");
        }
    }
}

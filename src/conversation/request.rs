//! All that a person needs to decide on a tool call: its command, diff, plan or questions.

use serde_json::Value;
use similar::TextDiff;

use crate::protocol::{Question, QuestionOption, Request, Subject, WaitKind};
use crate::redact::{MASK, Redactor, private};
use crate::transcript::ToolCall;
use crate::{disk, text};

/// A longer detail keeps both of its ends, since the end of a command can be the part that matters.
const DETAIL_START_CHARS: usize = 12_000;
const DETAIL_END_CHARS: usize = 4000;
const LONGEST_LABEL: usize = 500;
const MOST_QUESTIONS: usize = 8;
const MOST_OPTIONS: usize = 16;
/// Only with one of these can a part of a command line be another command.
const SHELL_SYNTAX: [char; 8] = [';', '&', '|', '`', '(', '<', '>', '\n'];
const OBSCURED_NOTICE: &str =
    "\n[masked: more than a secret may be hidden, so read it in its pane]";

/// Its text is not yet redacted.
pub fn of_call(call: &ToolCall) -> Request {
    let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
    let tool = Some(call.name.clone());
    if let Some(question) = &call.question {
        let plan = input["plan"].as_str();
        let kind = if plan.is_some() { WaitKind::Plan } else { WaitKind::Question };
        let detail = plan.unwrap_or(question).to_owned();
        return Request {
            kind,
            tool,
            detail,
            questions: questions_in(&input),
            ..Request::default()
        };
    }
    let mut request = Request { kind: WaitKind::Permission, tool, ..Request::default() };
    let file = call.files.first();
    request.subject = file.map(|file| Subject::FileName(disk::name_of(file).to_owned()));
    if let Some(command) = &call.command {
        request.detail.clone_from(command);
        request.subject = Some(Subject::Command);
    } else if let Some(diff) = file.and_then(|file| diff_in(&input, &file.to_string_lossy())) {
        request.detail = diff;
    } else {
        request.detail = serde_json::to_string_pretty(&input).unwrap_or_default();
    }
    request
}

fn questions_in(input: &Value) -> Vec<Question> {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let words = |value: &Value| value.as_str().map(str::to_owned);
    let option = |option: &Value| QuestionOption {
        label: words(&option["label"]).or(words(option)).unwrap_or_default(),
        description: words(&option["description"]),
    };
    let question = |question: &Value| Question {
        question: words(&question["question"]).unwrap_or_default(),
        options: items(&question["options"]).iter().map(option).collect(),
        multi_select: question["multiSelect"] == true || question["multiple"] == true,
    };
    items(&input["questions"]).iter().map(question).collect()
}

/// `None` unless the arguments are those of an edit or of a whole new file.
fn diff_in(input: &Value, path: &str) -> Option<String> {
    if let Some(diff) = input["diff"].as_str() {
        return Some(diff.trim_start().to_owned());
    }
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let mut diff = format!("--- {path}\n+++ {path}\n");
    for edit in edits {
        let old = edit["old_string"].as_str().or(edit["oldString"].as_str()).unwrap_or_default();
        let new =
            ["new_string", "newString", "content"].iter().find_map(|key| edit[key].as_str())?;
        if edit["replace_all"] == true || edit["replaceAll"] == true {
            diff.push_str("@@ everywhere in the file @@\n");
        }
        if edit["content"].is_string() {
            diff.push_str("@@ the whole file, in place of any that is there @@\n");
        }
        let lines = TextDiff::from_lines(old, new);
        diff.push_str(&lines.unified_diff().missing_newline_hint(false).to_string());
    }
    Some(diff)
}

/// A request that is fit to be shown.
#[derive(Clone, Debug, PartialEq)]
pub struct RedactedRequest(Request);

impl RedactedRequest {
    pub fn new(request: &Request, redactor: &Redactor) -> Self {
        let short = |words: &str| String::from(redactor.preview(words, LONGEST_LABEL));
        let option = |option: &QuestionOption| QuestionOption {
            label: short(&option.label),
            description: option.description.as_deref().map(short),
        };
        let question = |question: &Question| Question {
            question: short(&question.question),
            options: question.options.iter().take(MOST_OPTIONS).map(option).collect(),
            multi_select: question.multi_select,
        };
        let redacted = redactor.redact(&request.detail);
        let is_obscured = is_obscured(request, &redacted);
        let mut detail = shortened(&redacted, request.left_out);
        if is_obscured {
            detail.push_str(OBSCURED_NOTICE);
        }
        Self(Request {
            kind: request.kind,
            tool: request.tool.as_deref().map(short),
            detail,
            is_obscured,
            left_out: 0,
            questions: request.questions.iter().take(MOST_QUESTIONS).map(question).collect(),
            subject: request.subject.as_ref().map(|subject| match subject {
                Subject::Command => Subject::Command,
                Subject::FileName(name) => Subject::FileName(short(name)),
            }),
        })
    }

    pub fn get(&self) -> &Request {
        &self.0
    }
}

fn is_obscured(request: &Request, redacted: &str) -> bool {
    let syntax_in = |line: &str| line.replace(MASK, "").matches(SHELL_SYNTAX).count();
    let is_command = request.subject == Some(Subject::Command);
    private::has_tag(&request.detail)
        || (is_command && syntax_in(redacted) < syntax_in(&request.detail))
}

/// `left_out` is how many characters have already gone from its end.
fn shortened(detail: &str, left_out: usize) -> String {
    let chars = detail.chars().count();
    let start = text::head(detail, DETAIL_START_CHARS);
    let notice = |count: usize| format!("[cut: {count} characters are not shown]");
    if left_out > 0 {
        return format!("{start}\n{}", notice(left_out + chars - start.chars().count()));
    }
    match chars.checked_sub(DETAIL_START_CHARS + DETAIL_END_CHARS) {
        None | Some(0) => detail.to_owned(),
        Some(cut) => format!("{start}\n{}\n{}", notice(cut), text::tail(detail, DETAIL_END_CHARS)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detail_of(call: &ToolCall) -> String {
        RedactedRequest::new(&of_call(call), &Redactor::default()).0.detail
    }

    #[test]
    fn a_long_command_keeps_its_end_and_says_that_it_was_cut() {
        let call = |words: usize| ToolCall {
            command: Some(format!("echo {} && git reset --hard", "word ".repeat(words))),
            ..ToolCall::default()
        };
        assert_eq!(Some(detail_of(&call(1000))), call(1000).command);
        let detail = detail_of(&call(10_000));
        assert!(detail.contains("[cut: 34025 characters") && detail.ends_with("git reset --hard"));
    }

    #[test]
    fn a_mask_that_could_hide_a_command_says_so() {
        let rows = [
            ("PASSWORD=hunter22 make && ls", false),
            ("PASSWORD=x;touch pw.txt", true),
            ("git commit -m 'The <private> tag' ; git reset --hard", true),
            ("echo <private> ok; reboot; echo </private>", true),
        ];
        for (command, expected) in rows {
            let call = ToolCall { command: Some(command.into()), ..ToolCall::default() };
            assert_eq!(detail_of(&call).ends_with(OBSCURED_NOTICE), expected, "{command}");
        }
    }

    #[test]
    fn a_write_says_that_it_replaces_the_file() {
        let input = r#"{"content": "new"}"#.into();
        let call = ToolCall { input, files: vec!["/x.py".into()], ..ToolCall::default() };
        assert!(detail_of(&call).contains("the whole file"));
    }

    #[test]
    fn an_edit_is_a_diff() {
        let input = r#"{"old_string": "a\nb", "new_string": "a\nc"}"#.into();
        let call = ToolCall { input, files: vec!["/x.py".into()], ..ToolCall::default() };
        assert_eq!(detail_of(&call), "--- /x.py\n+++ /x.py\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
    }
}

//! Reads a turn's plain record back from its file, whichever version wrote it and however it was edited.

use super::document::{Document, PLAIN_RECORD};
use super::layout::{self, COMMANDS, ERROR, OWN_WORDS, PLAN, REMARKS, REQUEST, RESPONSE};
use crate::transcript::CallStatus;
pub use crate::transcript::RemarkKind;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlainRecord {
    /// It is empty in a turn that a notification opened.
    pub request: String,
    /// What the agent was told, in a turn that a notification opened.
    pub notification: String,
    /// The request without what was pasted or attached. A `!` line has none.
    pub own_words: String,
    pub remarks: Vec<Remark>,
    /// The plan that the user approved.
    pub plan: Option<String>,
    pub response: String,
    pub error: Option<String>,
    /// Each once, in the order of their last runs. A refused command was not run.
    pub commands: Vec<RanCommand>,
}

/// What the user said in refusing a call or in answering a question.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub kind: RemarkKind,
    /// The call or the question, on one line.
    pub about: String,
    pub words: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RanCommand {
    pub line: String,
    /// How its last run ended.
    pub status: CallStatus,
}

impl PlainRecord {
    pub fn of(document: &Document) -> Self {
        let lines: Vec<&str> = document.body.lines().collect();
        let Some(mark) = lines.iter().rposition(|line| line.trim_end() == PLAIN_RECORD) else {
            return Self::default();
        };
        let under = |heading| lines_under(&lines[mark..], heading);
        let request = under(REQUEST).map(text_of).unwrap_or_default();
        let own_words = match under(OWN_WORDS) {
            Some(lines) => text_of(lines),
            None if document.get("trigger") == Some("shell") => String::new(),
            None => request.clone(),
        };
        Self {
            request,
            notification: under(layout::NOTIFICATION).map(text_of).unwrap_or_default(),
            own_words,
            remarks: under(REMARKS).map(remarks_in).unwrap_or_default(),
            plan: under(PLAN).map(text_of).filter(|plan| !plan.is_empty()),
            response: under(RESPONSE).map(text_of).unwrap_or_default(),
            error: under(ERROR).map(text_of).filter(|error| !error.is_empty()),
            commands: under(COMMANDS).map(commands_in).unwrap_or_default(),
        }
    }
}

fn heading_of(line: &str) -> Option<&str> {
    line.strip_prefix("## ").or(line.strip_prefix("# ")).map(str::trim)
}

fn lines_under<'a>(lines: &'a [&'a str], heading: &str) -> Option<&'a [&'a str]> {
    let start = lines.iter().position(|line| heading_of(line) == Some(heading))?;
    lines[start + 1..].split(|line| heading_of(line).is_some()).next()
}

/// A line that somebody has added without a quote mark counts too.
fn text_of(lines: &[&str]) -> String {
    let with_words = lines.iter().filter(|line| !layout::is_fixed_line(line.trim_end()));
    let unquoted: Vec<&str> = with_words.map(|line| layout::unquote_line(line)).collect();
    unquoted.join("\n").trim().to_owned()
}

fn unindented(line: &str) -> Option<&str> {
    line.strip_prefix(layout::INDENT).or(line.strip_prefix('\t'))
}

fn remarks_in(lines: &[&str]) -> Vec<Remark> {
    let kind_of = |line: &&str| layout::remark_led_in_by(line.trim_end());
    let kinds = lines.iter().filter_map(kind_of);
    let bodies = lines.split(|line| kind_of(line).is_some()).skip(1);
    let remark = |(kind, body): (RemarkKind, &[&str])| {
        let about_index = body.iter().position(|line| unindented(line).is_some());
        let about = about_index.map_or("", |index| body[index].trim()).to_owned();
        Remark { kind, about, words: text_of(&body[about_index.map_or(0, |index| index + 1)..]) }
    };
    kinds.zip(bodies).map(remark).filter(|remark| !remark.words.is_empty()).collect()
}

/// An empty line within a command is indented too, so only one between commands is bare.
fn commands_in(lines: &[&str]) -> Vec<RanCommand> {
    let mut commands = Vec::new();
    let mut status = CallStatus::Unknown;
    for run in lines.chunk_by(|one, next| unindented(one).is_some() && unindented(next).is_some()) {
        let command_lines: Vec<&str> = run.iter().filter_map(|line| unindented(line)).collect();
        let line = command_lines.join("\n").trim().to_owned();
        if line.is_empty() {
            status = layout::status_led_in_by(run[0].trim_end()).unwrap_or(status);
        } else if status != CallStatus::Refused {
            commands.push(RanCommand { line, status });
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "---\ntrigger: prompt\n---\n\n# Title\n\n## Approved plan\n\nA model's.\n\n\
        <!-- plain record -->\n\n## Request, verbatim\n\n> Fix this\n>\n> ## API error\n\n\
        ## Typed, not pasted\n\n> Fix this\n\n## The developer's remarks\n\n\
        Refusing:\n\n    Bash npm i\n\n> Use pnpm\n> Answering:\n\nAnswering:\n\n    Which?\n\n> Both\n\n\
        ## Response, verbatim\n\n> Done.\n\n## Approved plans of mine\n\nNone.\n\n## Commands run\n\n\
        Failed:\n\n    make\n    \n    Succeeded:\n\n    ls\n\nSucceeded:\n\n    pnpm i\n\n\
        ## Calls refused\n\n    Bash npm i\n";

    fn read(content: &str) -> PlainRecord {
        PlainRecord::of(&Document::parse(content))
    }

    fn ran(line: &str, status: CallStatus) -> RanCommand {
        RanCommand { line: line.into(), status }
    }

    #[test]
    fn each_part_is_read_from_below_the_mark_with_either_line_end() {
        let remark = |kind, about: &str, words: &str| Remark {
            kind,
            about: about.into(),
            words: words.into(),
        };
        let expected = PlainRecord {
            request: "Fix this\n\n## API error".into(),
            notification: String::new(),
            own_words: "Fix this".into(),
            remarks: vec![
                remark(RemarkKind::Refusal, "Bash npm i", "Use pnpm\nAnswering:"),
                remark(RemarkKind::Answer, "Which?", "Both"),
            ],
            plan: None,
            response: "Done.".into(),
            error: None,
            commands: vec![
                ran("make\n\nSucceeded:", CallStatus::Failed),
                ran("ls", CallStatus::Failed),
                ran("pnpm i", CallStatus::Succeeded),
            ],
        };
        assert_eq!(read(FILE), expected);
        assert_eq!(read(&FILE.replace('\n', "\r\n")), expected);
        assert_eq!(read(&FILE.replace(PLAIN_RECORD, "")), PlainRecord::default());
    }

    #[test]
    fn a_shell_line_and_a_whole_paste_have_no_words_of_the_users() {
        let shell = FILE.replace("trigger: prompt", "trigger: shell").replace(OWN_WORDS, "Other");
        assert_eq!(read(&shell).own_words, "");
        let pasted = format!("pasted\n\n{}", layout::NOTHING_TYPED);
        assert_eq!(read(&FILE.replace("pasted\n\n> Fix this", &pasted)).own_words, "");
    }

    #[test]
    fn a_file_of_version_0_1_has_no_statuses_and_no_pastes() {
        let record = read(
            "# A\n\n<!-- plain record -->\n\n## Request, verbatim\n\n> Go\n\n## Commands run\n\n    make\n",
        );
        assert_eq!(record.own_words, "Go");
        assert_eq!(record.commands, [ran("make", CallStatus::Unknown)]);
    }
}

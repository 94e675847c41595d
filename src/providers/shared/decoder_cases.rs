//! Runs a decoder over a few records and writes each event as one short line, for table tests.

use serde_json::Value;

use crate::transcript::format::Output;
use crate::transcript::{CallStatus, Context, Event, Format, Kind, Prompt, SubagentNews, ToolCall};

/// One row of a table: what it shows, the records, and the lines that they must decode into.
pub type Case<'a> = (&'a str, &'a [Value], &'a [&'a str]);

/// Checks each case, leaving out `Input`, `Context` and `Usage`, which nearly every record has.
pub fn check(format: &Format, cases: &[Case]) {
    for (name, records, expected) in cases {
        let mut events = decode(format, records).events;
        events.retain(|event| {
            !matches!(event.kind, Kind::Input(_) | Kind::Context(_) | Kind::Usage(_))
        });
        assert_eq!(lines(&events), *expected, "{name}");
    }
}

/// Checks each case, leaving out nothing.
pub fn check_every_event(format: &Format, cases: &[Case]) {
    for (name, records, expected) in cases {
        assert_eq!(lines(&decode(format, records).events), *expected, "{name}");
    }
}

/// All that one decoder makes of `records`. Each record's index stands for its offset.
pub fn decode(format: &Format, records: &[Value]) -> Output {
    let mut decoder = (format.decoder)(&Context::default());
    let mut all = Output::default();
    for (offset, record) in (0..).zip(records) {
        let mut out = Output { offset, ..Output::default() };
        assert!(decoder.decode(&record.to_string(), &mut out), "{record}");
        all.events.append(&mut out.events);
        all.is_unrecognised |= out.is_unrecognised;
    }
    all
}

/// `record`, with the fields of `extra` added.
pub fn with(mut record: Value, extra: Value) -> Value {
    for (key, value) in extra.as_object().unwrap() {
        record[key] = value.clone();
    }
    record
}

fn lines(events: &[Event]) -> Vec<String> {
    events.iter().map(|event| line(&event.kind)).collect()
}

fn line(kind: &Kind) -> String {
    match kind {
        Kind::Context(context) => context_line(context),
        Kind::Input(texts) => format!("input: {}", texts.join(" | ")),
        Kind::Prompt(prompt) => prompt_line(prompt),
        Kind::Shell(command) => format!("shell: {command}"),
        Kind::Notification(text) => format!("notification: {text}"),
        Kind::Hidden => "hidden".to_owned(),
        Kind::Text { text, finality } => format!("text {finality:?}: {text}"),
        Kind::ToolCall(call) => call_line(call),
        Kind::ToolResult { call, status: CallStatus::Succeeded } => format!("result {call}"),
        Kind::ToolResult { call, status } => {
            format!("{} {call}", format!("{status:?}").to_lowercase())
        }
        Kind::Question(text) => format!("question: {text}"),
        Kind::Retry(text) => format!("retry: {text}"),
        Kind::BackgroundShell(shell) => format!("background {} {:?}", shell.id, shell.pid),
        Kind::Request(request) => format!("request {request:?}"),
        Kind::Usage(usage) => format!("{usage:?}"),
        Kind::CallNews(news) => format!("{:?}", news.facts).replace('"', ""),
        Kind::ApprovalAsked(call) => format!("may {}", call_line(call)),
        Kind::ApprovalSettled(id) => format!("settled {id}"),
        Kind::Interrupt => "interrupt".to_owned(),
        Kind::Error(text) => format!("error: {text}"),
        Kind::TurnEnd { sealed: false } => "end".to_owned(),
        Kind::TurnEnd { sealed: true } => "sealed end".to_owned(),
        Kind::Title { text, custom: false } => format!("title: {text}"),
        Kind::Title { text, custom: true } => format!("custom title: {text}"),
        Kind::Subagent(news) => subagent_line(news),
        Kind::Rewind { prompts } => format!("rewind {prompts}"),
        Kind::TakenBack { from_offset } => format!("taken back from {from_offset}"),
        Kind::Cleared => "cleared".to_owned(),
    }
}

fn context_line(context: &Context) -> String {
    let mut line = "context".to_owned();
    add(&mut line, "session", context.session.as_ref());
    add(&mut line, "cwd", context.cwd.as_ref().map(|cwd| cwd.display()));
    add(&mut line, "branch", context.branch.as_ref());
    add(&mut line, "headless", context.headless);
    add(&mut line, "subagent", context.subagent);
    line
}

fn prompt_line(prompt: &Prompt) -> String {
    let label = if prompt.mid_turn { "mid-turn prompt" } else { "prompt" };
    let mut line = format!("{label}: {}", prompt.text);
    add(&mut line, "own_words", prompt.own_words.as_ref());
    line
}

fn call_line(call: &ToolCall) -> String {
    let summary =
        call.summary().replacen(&format!("{}\n", call.name), &format!("{} ", call.name), 1);
    let mut line = format!("call {}: {}", call.id, summary);
    if call.edits {
        line += &format!(" edits={:?}", call.files).replace('"', "");
    }
    line
}

fn subagent_line(news: &SubagentNews) -> String {
    let novelty = if news.introduces { "new " } else { "" };
    let noun = if news.is_dispatch { "dispatch" } else { "subagent" };
    let mut line = format!("{novelty}{noun}");
    add(&mut line, "id", news.id.as_ref());
    add(&mut line, "alias", news.alias.as_ref());
    add(&mut line, "dispatch", news.dispatch.as_ref());
    add(&mut line, "name", news.name.as_ref());
    add(&mut line, "task", news.task.as_ref());
    if let Some(state) = news.state {
        line += &format!(" {state:?}");
    }
    line
}

fn add(line: &mut String, name: &str, value: Option<impl std::fmt::Display>) {
    if let Some(value) = value {
        *line += &format!(" {name}={value}");
    }
}

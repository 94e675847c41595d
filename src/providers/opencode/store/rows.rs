//! Makes records of one message. Rows change in place, so only what is finished is taken from them.

use serde_json::value::RawValue;

use super::database::{MessageKey, MessageRow};
use crate::protocol::Tokens;
use crate::providers::opencode::records::{Answer, CallEnd, Item, Record, Step, StepEnd};
use crate::providers::shared::{commits, tools, usage};
use crate::transcript::json::{self, Field, Fields};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// It is the user's message, or OpenCode's own.
    NoReply,
    Unfinished,
    Finished,
}

pub struct Rendered {
    pub records: Vec<Record>,
    pub stage: Stage,
}

struct Message<'a> {
    key: &'a MessageKey,
    data: Fields<'a>,
    parts: Vec<Fields<'a>>,
}

/// A kind of message or of part that is not known gives no record.
pub fn render(key: &MessageKey, row: &MessageRow) -> Rendered {
    let data: Fields = json::object(&row.data).unwrap_or_default();
    let mut parts: Vec<Fields> = row.parts.iter().filter_map(|part| json::object(part)).collect();
    parts.extend(data.get("content").items().into_iter().map(Field::object::<Fields>));
    let kind = if row.kind.is_empty() { data.get("role").word() } else { &row.kind };
    let message = Message { key, data, parts };
    let field = |name| message.data.get(name);
    let item = match kind {
        "assistant" => return message.reply(),
        "user" => message.prompt(),
        "synthetic" => field("text").string().map(Item::Notice),
        "compaction" if field("status").word() == "completed" => Some(Item::Compaction),
        "idle" if field("outcome").word() == "interrupted" => Some(Item::Interrupt),
        _ => None,
    };
    let records = Vec::from_iter(item.map(|item| message.record(None, item)));
    Rendered { records, stage: Stage::NoReply }
}

impl Message<'_> {
    fn record(&self, at: Option<i64>, item: Item) -> Record {
        Record { id: self.key.id.clone(), at: at.unwrap_or(self.key.created_at), item }
    }

    /// A synthetic text is OpenCode's or a plugin's, such as the content of a mentioned file.
    fn prompt(&self) -> Option<Item> {
        let mut typed = Vec::from_iter(self.data.get("text").string());
        let mut added = None;
        let mut has_file = !self.data.get("files").items().is_empty();
        for part in &self.parts {
            match part.get("type").word() {
                "text" if part.get("ignored").is_true() => {}
                "text" if part.get("synthetic").is_true() => added = part.get("text").string(),
                "text" => typed.extend(part.get("text").string()),
                "file" => has_file = true,
                _ => {}
            }
        }
        if has_file || !typed.is_empty() {
            Some(Item::Prompt(typed))
        } else {
            added.map(Item::Notice)
        }
    }

    fn reply(&self) -> Rendered {
        let completed_at: Option<i64> = self.data.get("time").get("completed").parse();
        let stage = if completed_at.is_some() { Stage::Finished } else { Stage::Unfinished };
        let mut records = Vec::new();
        if self.data.get("summary").is_true() {
            if stage == Stage::Finished && !self.data.get("error").exists() {
                records.push(self.record(completed_at, Item::Compaction));
            }
            return Rendered { records, stage };
        }
        let mut results = Vec::new();
        for (position, part) in self.parts.iter().enumerate() {
            let is_whole = stage == Stage::Finished || position + 1 < self.parts.len();
            match part.get("type").word() {
                "text" if is_whole => {
                    let text = part.get("text").string().filter(|text| !text.trim().is_empty());
                    records.extend(text.map(|text| self.record(None, Item::Text(text))));
                }
                "tool" => {
                    let call = Call::of(part);
                    records.extend(call.start().map(|item| self.record(None, item)));
                    results.extend(call.end().map(|item| self.record(call.ended_at(), item)));
                }
                _ => {}
            }
        }
        results.sort_by_key(|result| result.at);
        records.append(&mut results);
        let retry = self.data.get("retry");
        if stage == Stage::Finished {
            records.push(self.record(completed_at, Item::Step(self.step())));
        } else if retry.exists() {
            let error = message_of(retry.get("error")).unwrap_or_default();
            records.push(self.record(Some(self.key.updated_at), Item::Retry(error)));
        }
        Rendered { records, stage }
    }

    fn step(&self) -> Step {
        let counts: Fields = self.data.get("tokens").object();
        let cached = usage::sum(&counts.get("cache").object(), &["read", "write"]);
        let tokens = Tokens {
            input: usage::sum(&counts, &["input"]).saturating_add(cached),
            output: usage::sum(&counts, &["output", "reasoning"]),
        };
        let error = self.data.get("error");
        let has_calls = self.parts.iter().any(|part| part.get("type").word() == "tool");
        let end = if is_abort(error) {
            StepEnd::Aborted
        } else if error.exists() {
            StepEnd::Error(message_of(error).unwrap_or_default())
        } else if has_calls {
            StepEnd::Calls
        } else if self.data.get("finish").exists() {
            StepEnd::Answer
        } else {
            // It was stopped between two tries of its request.
            StepEnd::Aborted
        };
        let model = self.data.get("modelID").string().or(self.data.get("model").get("id").string());
        Step { model, tokens, end }
    }
}

struct Call<'a> {
    id: String,
    name: String,
    state: Fields<'a>,
    time: Field<'a>,
}

impl<'a> Call<'a> {
    fn of(part: &Fields<'a>) -> Self {
        Self {
            id: part.first_string(&["callID", "id"]).unwrap_or_default(),
            name: part.first_string(&["tool", "name"]).unwrap_or_default(),
            state: part.get("state").object(),
            time: part.get("time"),
        }
    }

    /// `None` while its arguments are still arriving.
    fn start(&self) -> Option<Item> {
        if !matches!(self.state.get("status").word(), "running" | "completed" | "error") {
            return None;
        }
        let input = RawValue::from_string(self.state.get("input").raw()?.to_owned()).ok()?;
        Some(Item::Call { id: self.id.clone(), name: self.name.clone(), input })
    }

    fn ended_at(&self) -> Option<i64> {
        self.state.get("time").get("end").parse().or(self.time.get("completed").parse())
    }

    /// Of its output, only the ids of commits are taken.
    fn end(&self) -> Option<Item> {
        if !matches!(self.state.get("status").word(), "completed" | "error") {
            return None;
        }
        let input = self.state.get("input");
        let error = self.state.get("error");
        let metadata: Fields = self.state.get("metadata").object();
        let has_no_exit = metadata.has("exit") && !metadata.get("exit").exists();
        let mut end = CallEnd {
            id: self.id.clone(),
            error: message_of(error),
            exit_code: metadata.get("exit").parse(),
            is_aborted: is_abort(error) || has_no_exit || metadata.get("interrupted").is_true(),
            is_rejected: error.get("type").word() == "permission.rejected",
            ..CallEnd::default()
        };
        let chosen: Vec<Vec<String>> = metadata.get("answers").parse().unwrap_or_default();
        for (asked, labels) in input.get("questions").items().iter().zip(chosen) {
            let question = asked.get("question").string().unwrap_or_default();
            end.answers.push(Answer { question, words: labels.join(", ") });
        }
        if tools::effects_of(input.get("command"), "".as_ref()).commits {
            let output = self.state.get("output").raw().or(self.state.get("content").raw());
            end.commits = commits::ids_in(output.unwrap_or_default()).map(str::to_owned).collect();
        }
        Some(Item::Result(end))
    }
}

fn is_abort(error: Field<'_>) -> bool {
    error.get("name").word() == "MessageAbortedError" || error.get("type").word() == "aborted"
}

fn message_of(error: Field<'_>) -> Option<String> {
    let within = || error.get("data").get("message").string().or(error.get("name").string());
    error.string().or_else(|| error.get("message").string()).or_else(within)
}

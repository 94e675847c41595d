//! Tool calls with nothing said between them, which take one line of the digest.

use std::collections::VecDeque;

use crate::redact::Redacted;

const TAG: &str = "[tool] ";
const NAME_OR_CALL_CHARS: usize = 120;
const MOST_NAMES: usize = 5;
const MOST_CALLS_SHOWN: usize = 6;

#[derive(Clone, Debug, PartialEq)]
struct Tool {
    name: Redacted,
    calls: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolRun {
    /// The one that was called last comes last.
    tools: VecDeque<Tool>,
    /// Each with its command or file, which a person is shown and a model is not.
    last_calls: VecDeque<Redacted>,
    call_count: usize,
}

impl ToolRun {
    /// `summary` is the tool's name and what it acts on.
    pub fn add(&mut self, name: &Redacted, summary: &Redacted) {
        let name = name.one_line(NAME_OR_CALL_CHARS);
        let position = self.tools.iter().position(|tool| tool.name == name);
        let known = position.and_then(|position| self.tools.remove(position));
        self.tools.push_back(Tool { name, calls: known.map_or(0, |tool| tool.calls) + 1 });
        if self.tools.len() > MOST_NAMES {
            self.tools.pop_front();
        }
        self.last_calls.push_back(summary.one_line(NAME_OR_CALL_CHARS));
        if self.last_calls.len() > MOST_CALLS_SHOWN {
            self.last_calls.pop_front();
        }
        self.call_count += 1;
    }

    /// Such as `[tool] Read ×3, Edit`.
    pub fn names(&self) -> Redacted {
        let named_calls: usize = self.tools.iter().map(|tool| tool.calls).sum();
        let mut parts = Vec::from_iter(earlier(self.call_count - named_calls));
        for tool in &self.tools {
            let mut part = tool.name.clone();
            if tool.calls > 1 {
                part.push_literal(" ×");
                part.push(&Redacted::number(tool.calls));
            }
            parts.push(part);
        }
        tagged(&Redacted::join(&parts, ", "))
    }

    /// A line for each of the last calls, after one that counts the rest.
    pub fn calls(&self) -> Vec<Redacted> {
        let rest = earlier(self.call_count - self.last_calls.len());
        rest.iter().chain(&self.last_calls).map(tagged).collect()
    }
}

fn earlier(calls: usize) -> Option<Redacted> {
    if calls == 0 {
        return None;
    }
    let mut words = Redacted::number(calls);
    words.push_literal(" earlier");
    Some(words)
}

fn tagged(text: &Redacted) -> Redacted {
    Redacted::join([&Redacted::literal(TAG), text], "")
}

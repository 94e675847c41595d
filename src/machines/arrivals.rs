//! Makes plain, capped and redacted text of all that comes from another machine.
//!
//! Each struct is built field by field, so that a new field does not compile until it is dealt with.

use std::path::PathBuf;

use super::ids;
use crate::protocol::memory::{Hit, MemoryEntry};
use crate::protocol::method::Done;
use crate::protocol::methods::{Activity, Selected};
use crate::protocol::{
    Block, Collision, Dispatch, Generated, Question, QuestionOption, Subagent, Vitals, Wait,
};
use crate::redact::{Redacted, Redactor};
use crate::text;

// These leave room for all that a sidecar of this version sends.
const LONGEST_LINE: usize = 2000;
const LONGEST_TEXT: usize = 32_000;
const MOST_ITEMS: usize = 200;
/// A longer block is not parsed at all.
pub const LARGEST_BLOCK_BYTES: usize = 256 << 10;

/// Where something came from, and what must be masked in it here.
pub struct Arrival<'a> {
    pub machine: &'a str,
    pub redactor: &'a Redactor,
}

/// Something that another sidecar may send.
pub trait Arrives: Sized {
    /// `None` if it is not to be shown at all.
    fn taken_in(self, arrival: &Arrival) -> Option<Self>;
}

impl Arrival<'_> {
    pub fn line(&self, words: &str) -> Redacted {
        self.redactor.preview(words, LONGEST_LINE)
    }

    fn optional_line(&self, words: Option<String>) -> Option<String> {
        Some(self.line(&words?).into())
    }

    fn lines(&self, lines: Vec<Redacted>) -> Vec<Redacted> {
        capped(lines).map(|line| self.line(&line)).collect()
    }

    fn text(&self, words: &str) -> Redacted {
        self.redactor.redact(&text::printable(words)).clip(LONGEST_TEXT)
    }

    fn path(&self, path: PathBuf) -> PathBuf {
        self.line(&path.to_string_lossy()).as_str().into()
    }

    fn all<T: Arrives>(&self, items: Vec<T>) -> Vec<T> {
        capped(items).filter_map(|item| item.taken_in(self)).collect()
    }

    fn block_id(&self, id_there: String) -> Option<String> {
        Some(ids::join(self.machine, &name(id_there)?))
    }
}

fn capped<T>(items: Vec<T>) -> impl Iterator<Item = T> {
    items.into_iter().take(MOST_ITEMS)
}

fn name(name: String) -> Option<String> {
    text::check_name("name", &name).ok().map(|()| name)
}

/// For an id, which must stay as it is and holds no words of a conversation.
fn plain(id: String) -> String {
    text::one_line(&id, LONGEST_LINE)
}

impl Arrives for Block {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        // What that machine shows of a third one, or of this one, would go round in a loop.
        if self.machine.is_some() {
            return None;
        }
        Some(Self {
            id: arrival.block_id(self.id)?,
            machine: Some(arrival.machine.to_owned()),
            stale: false,
            agent: self.agent.and_then(name),
            agent_name: arrival.optional_line(self.agent_name),
            provider: plain(self.provider),
            cwd: self.cwd.map(|folder| arrival.path(folder)),
            branch: arrival.optional_line(self.branch),
            pane: self.pane.map(plain),
            // Here, these would name some other server and some other process.
            tmux_socket: None,
            pid: None,
            pane_uncertain: false,
            state: self.state,
            state_since: self.state_since,
            waiting_for: self.waiting_for,
            asking: arrival.optional_line(self.asking),
            wait: self.wait.and_then(|wait| wait.taken_in(arrival)),
            ending: self.ending,
            unseen: self.unseen,
            result: arrival.optional_line(self.result),
            vitals: self.vitals.taken_in(arrival)?,
            title: arrival.optional_line(self.title),
            title_source: self.title_source,
            last_prompt: arrival.optional_line(self.last_prompt),
            last_activity: self.last_activity,
            suggestion: arrival.optional_line(self.suggestion),
            continued: self.continued,
            note: arrival.optional_line(self.note),
            subagents: arrival.all(self.subagents),
            dispatches: arrival.all(self.dispatches),
            editing: capped(self.editing).map(|file| arrival.path(file)).collect(),
            collisions: arrival.all(self.collisions),
            collision_count: self.collision_count,
            headless: self.headless,
            unreadable: arrival.optional_line(self.unreadable),
        })
    }
}

impl Arrives for Wait {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        let mut shown = Self {
            id: plain(self.id.clone()),
            kind: self.kind,
            tool: arrival.optional_line(self.tool.clone()),
            detail: self.detail.as_deref().map(|detail| arrival.text(detail).into()),
            questions: arrival.all(self.questions.clone()),
            answerable: self.answerable,
        };
        // Nobody is to allow what they have not been shown whole.
        shown.answerable &= shown == self;
        Some(shown)
    }
}

impl Arrives for Question {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            question: arrival.text(&self.question).into(),
            options: arrival.all(self.options),
            multi_select: self.multi_select,
        })
    }
}

impl Arrives for QuestionOption {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            label: arrival.text(&self.label).into(),
            description: self.description.map(|words| arrival.text(&words).into()),
        })
    }
}

impl Arrives for Vitals {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            model: arrival.optional_line(self.model),
            context_tokens: self.context_tokens,
            context_window: self.context_window,
            tokens: self.tokens,
            tool: arrival.optional_line(self.tool),
            background: self.background,
            trouble: self.trouble,
            reason: arrival.optional_line(self.reason),
            resets_at: self.resets_at,
        })
    }
}

impl Arrives for Subagent {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            id: plain(self.id),
            name: arrival.optional_line(self.name),
            state: self.state,
            dispatch: self.dispatch.map(plain),
        })
    }
}

impl Arrives for Dispatch {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self { id: plain(self.id), name: arrival.optional_line(self.name), state: self.state })
    }
}

impl Arrives for Collision {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self { block: arrival.block_id(self.block)?, path: arrival.path(self.path) })
    }
}

impl Arrives for Hit {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            entry: self.entry.taken_in(arrival)?,
            machine: Some(arrival.machine.to_owned()),
            score: self.score,
            section: self.section.map(|heading| arrival.line(&heading)),
            snippet: arrival.line(&self.snippet),
            later: capped(self.later).map(plain).collect(),
            reversed_by: capped(self.reversed_by).map(plain).collect(),
            resume: arrival.optional_line(self.resume),
        })
    }
}

impl Arrives for MemoryEntry {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            id: plain(self.id),
            kind: self.kind,
            path: arrival.path(self.path),
            project: self.project.map(plain),
            title: arrival.line(&self.title),
            topics: arrival.lines(self.topics),
            provider: self.provider.map(plain),
            session: self.session.map(plain),
            branch: self.branch.map(|branch| arrival.line(&branch)),
            created: self.created,
            files: arrival.lines(self.files),
            changed: self.changed.map(|files| arrival.lines(files)),
            commits: arrival.lines(self.commits),
            summary: self.summary.map(plain),
            unverified: arrival.lines(self.unverified),
            rewound: self.rewound,
        })
    }
}

impl Arrives for Activity {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self { digest: self.digest.map(|digest| arrival.text(&digest)), ending: self.ending })
    }
}

impl Arrives for Generated {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self {
            outcome: self.outcome,
            text: arrival.optional_line(self.text),
            tokens: self.tokens,
            reason: arrival.optional_line(self.reason),
        })
    }
}

impl Arrives for Selected {
    fn taken_in(self, arrival: &Arrival) -> Option<Self> {
        Some(Self { attach: arrival.optional_line(self.attach) })
    }
}

impl Arrives for Done {
    fn taken_in(self, _: &Arrival) -> Option<Self> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn taken_in(fields: Value) -> Option<Block> {
        let block: Block = serde_json::from_value(fields).unwrap();
        block.taken_in(&Arrival { machine: "box", redactor: &Redactor::default() })
    }

    #[test]
    fn a_block_comes_as_plain_text_and_names_nothing_on_this_machine() {
        let block = taken_in(json!({
            "id": "s1", "pid": 1, "pane": "%1", "tmux_socket": "/tmp/server", "agent": "../..",
            "title": "\u{1b}]0;x\u{7}Two\nlines", "result": "long ".repeat(9000),
            "editing": vec!["file"; 9000], "state": "a later state", "a_later_field": 1,
        }))
        .unwrap();
        assert_eq!(block.id, "box:s1");
        assert_eq!((block.pid, block.place(), block.agent), (None, None, None));
        assert_eq!(block.title.as_deref(), Some("Two lines"));
        assert!(block.result.unwrap().chars().count() <= LONGEST_LINE);
        assert_eq!(block.editing.len(), MOST_ITEMS);
    }

    #[test]
    fn a_third_machines_block_is_not_taken() {
        assert_eq!(taken_in(json!({"id": "s1", "machine": "laptop"})), None);
        assert_eq!(taken_in(json!({"id": "laptop:s1"})), None);
    }

    #[test]
    fn a_wait_that_is_not_shown_as_it_came_cannot_be_answered() {
        for (detail, is_answerable) in [
            ("make\n\ttest".to_owned(), true),
            ("export API_TOKEN=<redacted>".to_owned(), true),
            ("ls\u{1b}[8m; rm -r .".to_owned(), false),
            ("x ".repeat(LONGEST_TEXT), false),
        ] {
            let block =
                taken_in(json!({"id": "s", "wait": {"detail": detail, "answerable": true}}));
            assert_eq!(block.unwrap().wait.unwrap().answerable, is_answerable, "{detail:.40}");
        }
    }
}

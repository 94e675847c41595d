//! What is wrong now. It is kept outside the actors, so that it can be read while one is down.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::policy::Policy;
use crate::protocol::Problem;
use crate::redact::Redacted;
use crate::settings::InForce;

/// Longer than the longest pause before a restart.
const PANIC_SHOWN_FOR: Duration = Duration::from_secs(10 * 60);
pub const MOST_PROBLEMS_PER_AREA: usize = 20;
const LONGEST_MESSAGE: usize = 600;
/// Far more than are listed, so that the rest come into view as those clear.
const MOST_SUBJECTS_PER_AREA: usize = 2048;
const WHOLE_AREA: &str = "";

type MessagesBySubject = BTreeMap<String, Vec<Redacted>>;

/// The parts that `status` names, in the order in which it lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Area {
    Budget,
    Cli,
    Hosts,
    Index,
    Limits,
    Log,
    Machines,
    Memory,
    Model,
    Settings,
    Sources,
    Store,
    Summaries,
    Watching,
    Actors,
    Transcripts,
}

impl Area {
    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem { area: self.to_string(), message: message.into() }
    }
}

struct Panics {
    count: u64,
    last_at: Instant,
}

pub struct Health {
    policy: InForce<Policy>,
    problems: RefCell<BTreeMap<Area, MessagesBySubject>>,
    panics: RefCell<BTreeMap<&'static str, Panics>>,
}

impl Health {
    pub fn new(policy: InForce<Policy>) -> Self {
        Self { policy, problems: RefCell::default(), panics: RefCell::default() }
    }

    /// For an area that one piece of work answers for: replaces its problems.
    pub fn set(&self, area: Area, messages: impl IntoIterator<Item = String>) {
        self.set_for(area, WHOLE_AREA, messages);
    }

    /// For an area that one piece of work answers for: an error is its problem, until a success.
    pub fn note<T>(&self, area: Area, result: &anyhow::Result<T>) {
        self.note_for(area, WHOLE_AREA, result);
    }

    /// `subject` names the work, such as "saving block b1". An error is shown after that name, until
    /// the same work succeeds or is cleared.
    pub fn note_for<T>(&self, area: Area, subject: &str, result: &anyhow::Result<T>) {
        let message = match result {
            Ok(_) => None,
            Err(error) if subject == WHOLE_AREA => Some(format!("{error:#}")),
            Err(error) => Some(format!("{subject}: {error:#}")),
        };
        self.set_for(area, subject, message);
    }

    /// For work that has ended, and so will never succeed.
    pub fn clear(&self, area: Area, subject: &str) {
        self.set_for(area, subject, None);
    }

    /// Replaces the problems of one piece of work. Each is logged when it first appears.
    pub fn set_for(&self, area: Area, subject: &str, messages: impl IntoIterator<Item = String>) {
        let redact =
            |message: String| self.policy.get().redactor.preview(&message, LONGEST_MESSAGE);
        let messages: Vec<Redacted> =
            messages.into_iter().take(MOST_PROBLEMS_PER_AREA).map(redact).collect();
        let mut problems = self.problems.borrow_mut();
        let subjects = problems.entry(area).or_default();
        let known = subjects.remove(subject).unwrap_or_default();
        for message in messages.iter().filter(|message| !known.contains(message)) {
            tracing::warn!(area = area.to_string(), "{message}");
        }
        if !messages.is_empty() && subjects.len() < MOST_SUBJECTS_PER_AREA {
            subjects.insert(subject.to_owned(), messages);
        }
    }

    pub fn has_problem(&self, area: Area) -> bool {
        self.problems.borrow().get(&area).is_some_and(|subjects| !subjects.is_empty())
    }

    pub fn note_panic(&self, actor: &'static str) {
        let mut panics = self.panics.borrow_mut();
        let earlier = panics.get(actor).map_or(0, |known| known.count);
        panics.insert(actor, Panics { count: earlier + 1, last_at: Instant::now() });
    }

    pub fn restarts(&self) -> BTreeMap<String, u64> {
        let panics = self.panics.borrow();
        panics.iter().map(|(actor, panics)| ((*actor).to_owned(), panics.count)).collect()
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (area, subjects) in self.problems.borrow().iter() {
            let messages = subjects.values().flatten().take(MOST_PROBLEMS_PER_AREA);
            problems.extend(messages.map(|message| area.problem(message.clone())));
        }
        for (actor, panics) in self.panics.borrow().iter() {
            if panics.last_at.elapsed() < PANIC_SHOWN_FOR {
                problems.push(Area::Actors.problem(format!(
                    "{actor} panicked and was restarted; `panewise logs` has the details for a bug report"
                )));
            }
        }
        problems
    }
}

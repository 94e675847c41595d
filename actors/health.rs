//! What is wrong now. It is kept outside the actors, so that it can be read while one is down.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::protocol::Problem;
use crate::redact;

/// Longer than the longest pause before a restart.
const PANIC_SHOWN_FOR: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub struct Health {
    problems: RefCell<BTreeMap<&'static str, Vec<String>>>,
    panics: RefCell<BTreeMap<&'static str, (u64, Instant)>>,
}

impl Health {
    /// Replaces the problems of an area. Each is logged when it first appears.
    pub fn set(&self, area: &'static str, messages: impl IntoIterator<Item = String>) {
        let messages: Vec<String> =
            messages.into_iter().take(20).map(|message| redact::preview(&message, 600)).collect();
        let known = self.problems.borrow_mut().insert(area, messages.clone()).unwrap_or_default();
        for message in messages.iter().filter(|message| !known.contains(message)) {
            tracing::warn!(area, "{message}");
        }
    }

    pub fn note<T>(&self, area: &'static str, result: &anyhow::Result<T>) {
        self.set(area, result.as_ref().err().map(|error| format!("{error:#}")));
    }

    pub fn has(&self, area: &str) -> bool {
        self.problems.borrow().get(area).is_some_and(|messages| !messages.is_empty())
    }

    pub fn panicked(&self, actor: &'static str) {
        let mut panics = self.panics.borrow_mut();
        let count = panics.get(actor).map_or(0, |(count, _)| *count);
        panics.insert(actor, (count + 1, Instant::now()));
    }

    pub fn restarts(&self) -> BTreeMap<String, u64> {
        self.panics
            .borrow()
            .iter()
            .map(|(actor, (count, _))| ((*actor).to_owned(), *count))
            .collect()
    }

    pub fn problems(&self) -> Vec<Problem> {
        let problem = |area: &str, message: String| Problem { area: area.to_owned(), message };
        let mut problems = Vec::new();
        for (area, messages) in self.problems.borrow().iter() {
            problems.extend(messages.iter().map(|message| problem(area, message.clone())));
        }
        for (actor, _) in
            self.panics.borrow().iter().filter(|(_, (_, at))| at.elapsed() < PANIC_SHOWN_FOR)
        {
            problems.push(problem("actors", format!("{actor} panicked and was restarted; `panewise logs` has the details for a bug report")));
        }
        problems
    }
}

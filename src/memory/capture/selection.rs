//! Which finished turns are recorded, and which of those are queued for a summary.

use std::collections::HashSet;
use std::path::PathBuf;

use super::job::Job;
use super::mode::Mode;
use super::worth;
use crate::conversation::turn::Turn;
use crate::policy::{Policy, Provenance};
use crate::sources::Spec;
use crate::transcript::Head;

pub struct Selection<'a> {
    pub policy: &'a Policy,
    pub spec: &'a Spec,
    pub head: &'a Head,
    pub mode: Mode,
}

#[derive(Default)]
pub struct Selected<'a> {
    /// No two have the same id.
    pub turns: Vec<&'a Turn>,
    /// How many the policy refused.
    pub left_out: usize,
}

impl Selection<'_> {
    pub fn turns_to_record<'a>(&self, finished: &'a [Turn]) -> Selected<'a> {
        let mut selected = Selected::default();
        let mut ids = HashSet::new();
        for turn in finished.iter().filter(|turn| self.is_wanted(turn)) {
            if self.policy.may_record(&self.provenance_of(turn)).is_err()
                || self.policy.touches_excluded(turn)
            {
                selected.left_out += 1;
            } else if ids.insert(&turn.id) {
                selected.turns.push(turn);
            }
        }
        selected
    }

    /// The job that summarises a turn, if it is to have a summary.
    pub fn job_for(&self, turn: &Turn) -> Option<Job> {
        let is_asked_for = match self.mode {
            Mode::Live { .. } => self.policy.summarises_unasked(),
            Mode::Import { summarize, .. } => summarize,
        };
        if !is_asked_for || !worth::is_worth_a_summary(turn) {
            return None;
        }
        let job = Job::new(turn, &self.provenance_of(turn), &self.policy.redactor);
        if job.is_allowed(self.policy) { Some(job) } else { None }
    }

    fn is_wanted(&self, turn: &Turn) -> bool {
        if turn.is_fragment(self.head.format) {
            return false;
        }
        let Mode::Live { since, new_from_offset, .. } = self.mode else { return true };
        let is_new = turn.last_record_at >= since
            || new_from_offset.is_some_and(|offset| turn.last_record_offset >= offset);
        self.policy.settings.memory.capture && is_new
    }

    fn provenance_of<'a>(&'a self, turn: &'a Turn) -> Provenance<'a> {
        let mut provenance = Provenance::new(self.spec, Some(self.spec.provider_of(self.head)));
        provenance.claims_headless = turn.context.headless == Some(true);
        provenance.folders.extend(turn.folders.iter().map(PathBuf::as_path));
        if let Some(project_folder) = &self.head.context.cwd {
            provenance.folders.push(project_folder);
        }
        provenance
    }
}

//! A turn that waits for its summary.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::host_envs::{self, HostEnvs};
use super::shown;
use crate::conversation::turn::Turn;
use crate::policy::{Policy, Provenance};
use crate::redact::{Redacted, Redactor};
use crate::settings::When;
use crate::sources::Spec;

/// A turn that waits for its summary. It is stored in `state.db`, so its JSON only ever gains fields.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The turn's extent when the job was made. A turn that has grown since needs a new job.
    pub extent: u32,
    /// Says whose account pays.
    pub spec: Spec,
    /// Which of the envs that hosts gave goes with `spec`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    env_tag: Option<String>,
    /// The name of the `[sources.NAME]` table that governs the turn.
    #[serde(rename = "source")]
    pub table: String,
    pub cwd: Option<PathBuf>,
    pub request: Redacted,
    pub calls: Redacted,
    pub response: Redacted,
}

impl Job {
    pub(super) fn new(turn: &Turn, provenance: &Provenance, redactor: &Redactor) -> Self {
        Self {
            extent: turn.extent,
            spec: provenance.spec.clone(),
            env_tag: host_envs::tag_of(provenance.spec),
            table: provenance.table.to_owned(),
            cwd: turn.context.cwd.clone(),
            request: shown::request(turn),
            calls: shown::calls(turn, redactor),
            response: shown::response(turn, redactor),
        }
    }

    /// Puts back the env that the turn was recorded under, or else leaves it marked as lost.
    pub fn restore_env(&mut self, known: &HostEnvs) {
        if let Some(tag) = &self.env_tag {
            self.spec.needs_env = true;
            self.spec.env = known.tagged(tag);
        }
    }

    pub fn provenance(&self) -> Provenance<'_> {
        let folders = match &self.cwd {
            Some(cwd) => vec![cwd.as_path()],
            None => Vec::new(),
        };
        Provenance {
            spec: &self.spec,
            table: &self.table,
            // A job is made only of a turn that passed that rule when it was recorded.
            claims_headless: false,
            folders,
        }
    }

    pub(super) fn is_allowed(&self, policy: &Policy) -> bool {
        // In a job of version 0.1, the table may be a guess that goes against what was declared.
        let as_declared = Provenance::new(&self.spec, self.spec.provider.as_deref());
        let is_declared_sendable =
            self.spec.provider.is_none() || policy.may_send(&as_declared).is_ok();
        policy.settings.tasks.scribe != When::Off
            && policy.may_send(&self.provenance()).is_ok()
            && is_declared_sendable
    }

    /// All that the model is shown of the turn.
    pub(super) fn shown_text(&self) -> Redacted {
        Redacted::join([&self.request, &self.calls, &self.response], "\n")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_reads_and_writes_back_unchanged() {
        let stored = json!({
            "extent": 3, "spec": Spec::default(), "source": "some_cli", "cwd": "/app",
            "request": "Fix it", "calls": "Edit {}", "response": "Done.",
        });
        let job: Job = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(job.provenance().table, "some_cli");
        assert_eq!(job.provenance().folders, [PathBuf::from("/app")]);
        assert_eq!(json!(job), stored);
    }
}

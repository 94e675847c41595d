//! What hosts are shown of a tracked block.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::state::IDLE_SETTLES;
use super::tracker::Tracker;
use crate::clock;
use crate::conversation::Member;
use crate::policy::Policy;
use crate::protocol::Wait;
use crate::protocol::{Block, Dispatch, Ending, RunState, State, Subagent, WaitingFor};
use crate::redact::Redacted;

/// A file counts as being edited for this long after its last change.
const EDITING_LASTS: Duration = Duration::from_secs(30 * 60);
const LONGEST_BRANCH: usize = 120;
const UNKNOWN_PROVIDER: &str = "unknown";

/// The public [`Block`] has plain strings. Every text in it comes through here, so none is unredacted.
pub(super) fn shown(text: Option<&Redacted>) -> Option<String> {
    text.map(Redacted::to_string)
}

impl Tracker {
    /// Its collisions are left empty, since they depend on the other blocks.
    pub fn view(&self, now: Timestamp, policy: &Policy) -> Block {
        let conversation = self.conversation();
        let title = self.title();
        let branch = self.branch().map(|branch| policy.redactor.preview(branch, LONGEST_BRANCH));
        let mut block = Block {
            id: self.spec().id.clone(),
            agent: self.project().map(str::to_owned),
            agent_name: self.spec().given.project_name(&policy.redactor),
            provider: self.provider().unwrap_or(UNKNOWN_PROVIDER).to_owned(),
            cwd: self.folder_shown(),
            branch: shown(branch.as_ref()),
            pane_uncertain: self.liveness.is_terminal_uncertain(),
            pid: self.process().map(|process| process.pid),
            state: self.state(),
            state_since: clock::whole_seconds(self.machine.since.unwrap_or(now)),
            waiting_for: self.machine.status.waiting_for,
            asking: shown(self.gist_of_wait()),
            wait: self.wait().map(|wait| Wait {
                answerable: wait.answerable && policy.settings.answers.enabled,
                ..wait
            }),
            ending: conversation.ending(),
            unseen: self.machine.is_unseen,
            result: shown(self.result()),
            vitals: self.vitals(&policy.settings.sweep, now),
            title: shown(title.as_ref().map(|title| &title.text)),
            title_source: title.map(|title| title.source),
            last_prompt: shown(conversation.last_prompt.as_ref()),
            last_activity: conversation.last_activity.map(clock::whole_seconds),
            suggestion: shown(self.suggestion()),
            continued: conversation.digest.has_substance()
                && conversation.last_activity < self.began_at(),
            note: shown(self.note()),
            editing: self.files_being_edited(now),
            headless: self.provenance().is_headless(),
            unreadable: shown(self.unreadable.as_ref()),
            ..Block::default()
        };
        block.set_place(self.place.clone().or(self.spec().given.place.clone()));
        for member in conversation.roster.members() {
            let id = member.id().to_owned();
            let name = shown(self.name_of(member));
            let state = self.run_state(member, policy.settings.sweep.stale_after.0, now);
            if member.is_dispatch {
                block.dispatches.push(Dispatch { id, name, state });
            } else {
                block.subagents.push(Subagent {
                    id,
                    name,
                    state,
                    dispatch: member.dispatch.clone(),
                });
            }
        }
        block
    }

    /// The folder that its host gave, else the one that the session is in now.
    fn folder_shown(&self) -> Option<PathBuf> {
        let given = self.spec().cwd.as_ref();
        let current = self.conversation().context.cwd.as_ref();
        if self.spec().is_discovered() {
            current.or(given).cloned()
        } else {
            given.or(current).cloned()
        }
    }

    fn branch(&self) -> Option<&str> {
        let recorded = self.conversation().context.branch.as_deref();
        recorded.or_else(|| self.checkout.as_ref()?.branch.as_deref())
    }

    pub(super) fn gist_of_wait(&self) -> Option<&Redacted> {
        let reason = self.machine.status.waiting_for?;
        let conversation = self.conversation();
        let from_hook =
            self.saved.hook_wait.as_ref().and_then(|wait| wait.asking(&conversation.offsets));
        let from_hook = if conversation.withheld.since.is_none() { from_hook } else { None };
        let pending = from_hook.or(conversation.open_calls.pending());
        if reason == WaitingFor::Question {
            pending.or(conversation.digest.question())
        } else {
            pending
        }
    }

    fn result(&self) -> Option<&Redacted> {
        let conversation = self.conversation();
        let has_finished = !self.is_turn_open() && conversation.ending() == Some(Ending::Statement);
        if has_finished { conversation.progress.reply.as_ref() } else { None }
    }

    fn files_being_edited(&self, now: Timestamp) -> Vec<PathBuf> {
        let edits = self.conversation().edits.iter();
        let recent = edits.filter(|edit| clock::elapsed(edit.at, now) < EDITING_LASTS);
        recent.map(|edit| edit.path.clone()).collect()
    }

    /// A subagent whose end was never reported has been abandoned once its parent has outlived it.
    pub(super) fn run_state(
        &self,
        member: &Member,
        stale_after: Duration,
        now: Timestamp,
    ) -> RunState {
        let roster = &self.conversation().roster;
        let end_of_dispatch = || {
            let id = member.dispatch.as_deref()?;
            roster.members().find(|other| other.id() == id)?.end
        };
        if let Some(end) = member.end.or_else(end_of_dispatch) {
            return end;
        }
        let mut heard_at = member.last_heard_at;
        if member.is_dispatch {
            heard_at =
                roster.members_of(member).map(|own| own.last_heard_at).fold(heard_at, Ord::max);
        }
        // A registry says busy for as long as anything runs in the background.
        let has_gone_idle = self
            .liveness
            .idle_since()
            .is_some_and(|since| since > heard_at && clock::elapsed(since, now) > IDLE_SETTLES);
        let has_restarted = self.liveness.registered_at() > Some(heard_at);
        let is_silent = clock::elapsed(heard_at, now) > stale_after;
        if has_gone_idle || has_restarted || is_silent || self.state() == State::Ended {
            RunState::Abandoned
        } else {
            RunState::Running
        }
    }
}

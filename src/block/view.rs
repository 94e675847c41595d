//! What hosts are shown of a tracked block.

use std::time::Duration;

use jiff::Timestamp;

use super::tracker::Tracker;
use crate::conversation::Member;
use crate::conversation::state::IDLE_SETTLES;
use crate::protocol::{Block, Dispatch, RunState, State, Subagent, WaitingFor};
use crate::providers::registry::Activity;
use crate::settings::Settings;
use crate::sources::Origin;
use crate::{clock, redact};

const EDITING_LASTS: Duration = Duration::from_secs(30 * 60);

impl Tracker {
    fn run_state(&self, member: &Member, now: Timestamp, stale_after: Duration) -> RunState {
        let members = || self.conversation().roster.members();
        let dispatch_end =
            member.dispatch.as_deref().and_then(|id| members().find(|other| other.id() == id)?.end);
        let heard = match member.is_dispatch {
            true => members()
                .filter(|other| other.dispatch.as_deref() == Some(member.id()))
                .map(|other| other.heard)
                .fold(member.heard, Ord::max),
            false => member.heard,
        };
        // The registry says busy for as long as anything runs in the background.
        let outlived = self.registration.as_ref().is_some_and(|registration| {
            let settled = registration
                .since
                .is_some_and(|since| since > heard && clock::elapsed(since, now) > IDLE_SETTLES);
            (registration.activity == Some(Activity::Idle) && settled)
                || registration.began > Some(heard)
        });
        let lost =
            outlived || self.state() == State::Ended || clock::elapsed(heard, now) > stale_after;
        member.end.or(dispatch_end).unwrap_or(if lost {
            RunState::Abandoned
        } else {
            RunState::Running
        })
    }

    pub fn block(&self, now: Timestamp, settings: &crate::policy::Policy) -> Block {
        let conversation = self.conversation();
        let (state, waiting_for, since) = self.state.unwrap_or((State::Unknown, None, now));
        let from_hook = self.saved.hook_wait.as_ref().filter(|wait| {
            wait.progress == conversation.progress.map(|(offset, _)| offset)
                && conversation.hidden_from.is_none()
        });
        let question =
            conversation.digest.question().filter(|_| waiting_for == Some(WaitingFor::Question));
        let asking = from_hook
            .and_then(|wait| wait.asking.as_deref())
            .or(conversation.pending())
            .or(question);
        let (dispatches, subagents): (Vec<&Member>, Vec<&Member>) =
            conversation.roster.members().partition(|member| member.is_dispatch);
        let describe = |member: &Member| {
            (
                member.id().to_owned(),
                self.name_of(member).map(str::to_owned),
                self.run_state(member, now, settings.sweep.stale_after.0),
            )
        };
        let title = self.saved.titles.current();
        Block {
            id: self.spec().id.clone(),
            agent: self.agent().map(str::to_owned),
            provider: self.provider().to_owned(),
            cwd: self
                .spec()
                .cwd
                .clone()
                .filter(|_| self.spec().origin != Origin::Discovered)
                .or(conversation.context.cwd.clone())
                .or(self.spec().cwd.clone()),
            branch: conversation
                .context
                .branch
                .as_ref()
                .or(self.project.as_ref().and_then(|(_, branch)| branch.as_ref()))
                .map(|branch| redact::preview(branch, 120)),
            pane: self.pane.as_ref().map(|(pane, _)| pane.clone()),
            tmux_socket: self.pane.as_ref().map(|(_, socket)| socket.clone()),
            pid: self.process.map(|process| process.pid),
            state,
            state_since: clock::whole_seconds(since),
            waiting_for,
            asking: asking.filter(|_| state == State::Waiting).map(str::to_owned),
            ending: conversation.ending(),
            unseen: self.unseen,
            title: title.map(|(title, _)| title.to_owned()),
            title_source: title.map(|(_, source)| source),
            last_prompt: conversation.last_prompt.clone(),
            last_activity: conversation.last_activity.map(clock::whole_seconds),
            suggestion: self.suggestion().map(str::to_owned),
            continued: self.is_continued(),
            note: self.note().map(str::to_owned),
            subagents: subagents
                .into_iter()
                .map(|member| (describe(member), member.dispatch.clone()))
                .map(|((id, name, state), dispatch)| Subagent { id, name, state, dispatch })
                .collect(),
            dispatches: dispatches
                .into_iter()
                .map(describe)
                .map(|(id, name, state)| Dispatch { id, name, state })
                .collect(),
            editing: conversation
                .edits
                .iter()
                .filter(|(_, at)| clock::elapsed(*at, now) < EDITING_LASTS)
                .map(|(file, _)| file.clone())
                .collect(),
            collisions: Vec::new(),
            headless: self.is_headless(),
            unreadable: self.unreadable.clone(),
        }
    }
}

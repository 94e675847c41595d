//! Applies what the hosts see in their panes: states in titles, and dialogs that no block knows of.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::discovery::Depth;
use super::served::Titles;
use super::set::BlockSet;
use crate::actors::messages::{PanesSeen, SeenPane, StartupDialog};
use crate::block::Signal;
use crate::protocol::{Place, State, WaitingFor};
use crate::providers;
use crate::providers::registry::{Activity, Registration};
use crate::sources::Spec;

impl BlockSet {
    pub fn take_panes(&mut self, PanesSeen { panes, at }: PanesSeen) {
        let titles =
            Titles::of(panes.iter().filter_map(|pane| Some((pane.pid?, pane.title.as_str()))));
        if titles != *self.titles {
            self.titles = Arc::new(titles);
            self.plan_discovery(Depth::Registries);
        }
        let by_place: HashMap<&Place, &SeenPane> =
            panes.iter().map(|pane| (&pane.place, pane)).collect();
        self.tell_activities(&by_place, at);
        self.list_dialogs(by_place);
    }

    fn tell_activities(&mut self, panes: &HashMap<&Place, &SeenPane>, at: Timestamp) {
        for open in self.blocks.values_mut() {
            let Some(block) = open.report.as_ref().map(|report| &report.block) else { continue };
            let pane = block.place().and_then(|place| panes.get(&place).copied());
            let activity = pane.and_then(|pane| activity_in(pane, &block.provider));
            // A title that came too soon after a change was passed over, so it is told until it agrees.
            if activity != open.shown
                || activity.is_some_and(|activity| !agrees(activity, block.state))
            {
                open.shown = activity;
                open.handle.signal(Signal::Shown { activity, at });
            }
        }
    }

    /// A CLI that asks whether to trust its folder has no session yet, so a block stands in for one.
    fn list_dialogs(&mut self, mut panes: HashMap<&Place, &SeenPane>) {
        for open in self.blocks.values().filter(|open| !self.dialog_blocks.contains(&open.spec.id))
        {
            if let Some(place) = open.report.as_ref().and_then(|report| report.block.place()) {
                panes.remove(&place);
            }
        }
        let dialogs: HashMap<String, &StartupDialog> = panes
            .values()
            .filter_map(|pane| pane.dialog.as_ref())
            .map(|dialog| (format!("{}-{}", dialog.provider, dialog.process.pid), dialog))
            .collect();
        for answered in self.dialog_blocks.extract_if(|id| !dialogs.contains_key(id)) {
            if let Some(open) = self.blocks.get(&answered) {
                open.handle.signal(Signal::ProcessEnded);
            }
        }
        for (id, dialog) in dialogs {
            if self.dialog_blocks.insert(id.clone()) {
                let registration = Registration {
                    process: Some(dialog.process),
                    activity: Some(Activity::Waiting(WaitingFor::Dialog)),
                    ..Registration::of_session(id.clone())
                };
                let provider = Some(dialog.provider.to_owned());
                let spec = Spec { id, provider, cwd: dialog.cwd.clone(), ..Spec::default() };
                self.open(spec, vec![Signal::Registered(Box::new(registration))]);
            }
        }
    }
}

fn activity_in(pane: &SeenPane, provider: &str) -> Option<Activity> {
    if pane.dialog.is_some() {
        return Some(Activity::Waiting(WaitingFor::Dialog));
    }
    providers::named(provider)?.read_title(&pane.title).activity
}

fn agrees(activity: Activity, state: State) -> bool {
    match activity {
        Activity::Busy => state == State::Working,
        Activity::Waiting(_) => state == State::Waiting,
        Activity::Idle | Activity::Shell => matches!(state, State::Idle | State::Failed),
    }
}

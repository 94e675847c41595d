//! Opens, updates and ends blocks by what discovery found.

use std::collections::HashSet;
use std::path::PathBuf;

use super::discovery::{Depth, DiscoveryReport};
use super::set::{BlockSet, OpenBlock};
use crate::actors::health::Area;
use crate::actors::messages::BlockNews;
use crate::block::{Scope, Signal};
use crate::sources::folders::{FoundSession, Scan};
use crate::sources::{Mirrored, Origin, Spec};
use crate::transcript::Location;
use crate::{clock, platform};

impl BlockSet {
    pub fn reconcile(&mut self, report: DiscoveryReport) {
        let health = &self.links.services.health;
        health.set(Area::Sources, report.problems);
        health.set(Area::Watching, report.watch_failure.as_deref().map(describe_watch_failure));
        if report.needs_routed_paths {
            self.plan_discovery(Depth::Everything);
        }
        for open in self.blocks.values_mut() {
            // Whether a daemon's session ends with its terminal is for the scan to say.
            let is_served = open.registration.as_ref().is_some_and(|known| known.served.is_some());
            let is_dead =
                open.process().is_some_and(|process| report.dead_processes.contains(&process));
            if is_dead && !is_served {
                open.registration = None;
                open.handle.signal(Signal::ProcessEnded);
            }
        }
        for mirrored in report.mirrored {
            self.mirror(mirrored);
        }
        if let Some(scan) = report.scan {
            let shown_sessions = self.update_open_blocks(&scan);
            self.open_new_sessions(scan, &shown_sessions);
        }
        if report.newly_watched.is_empty() {
            return;
        }
        // What changed in these before they were watched has raised no event.
        let folders = report.newly_watched.iter().map(PathBuf::as_path).collect();
        self.tell_blocks_in(&folders, Scope::Subagents);
        for folder in report.newly_watched {
            self.note_changed_path(folder);
        }
    }

    fn mirror(&mut self, mirrored: Mirrored) {
        if mirrored.problems.is_empty() {
            let listed: HashSet<&String> = mirrored.blocks.iter().map(|spec| &spec.id).collect();
            for open in self.blocks.values() {
                if open.spec.origin == mirrored.origin && !listed.contains(&open.spec.id) {
                    open.handle.signal(Signal::ClosedByHost);
                }
            }
        }
        for spec in mirrored.blocks {
            match self.blocks.get(&spec.id) {
                Some(open) if open.spec == spec || open.spec.origin == Origin::Host => {
                    open.handle.tell(BlockNews::FilesChanged(Scope::Transcript));
                }
                _ => {
                    self.open(spec, Vec::new());
                }
            }
        }
    }

    /// Returns the sessions that the open blocks show.
    fn update_open_blocks(&mut self, scan: &Scan) -> HashSet<String> {
        let policy = self.links.services.policy();
        let mut shown_sessions = HashSet::new();
        let mut moved: Vec<Spec> = Vec::new();
        for open in self.blocks.values_mut() {
            let session =
                if open.spec.is_discovered() { Some(&open.spec.id) } else { open.session_read() };
            let found = session.and_then(|session| scan.sessions.get(session));
            shown_sessions.extend(session.cloned());
            update_registration(open, found, scan);
            if !open.spec.is_discovered() {
                continue;
            }
            if open
                .spec
                .provider
                .as_ref()
                .is_some_and(|provider| !policy.may_follow(provider, None))
            {
                open.handle.tell(BlockNews::Dropped);
            }
            let Some(found) = found else { continue };
            let is_known = found.stat.is_some() || open.spec.transcript.is_none();
            if is_known && found.location != open.spec.transcript {
                moved.push(found.spec());
            }
        }
        for spec in moved {
            self.open(spec, Vec::new());
        }
        shown_sessions
    }

    fn open_new_sessions(&mut self, scan: Scan, shown_sessions: &HashSet<String>) {
        let stale_after = self.links.services.policy().settings.sweep.stale_after.0;
        let now = clock::now();
        self.ended_sessions.retain(|_, stat| clock::elapsed(stat.modified, now) < stale_after);
        for found in scan.sessions.into_values() {
            let file = found.location.as_ref().and_then(Location::file);
            let is_shown = shown_sessions.contains(&found.id)
                || self.blocks.contains_key(&found.id)
                || file.is_some_and(|path| !self.routes.at(path).is_empty());
            let has_changed = found.has_changed_since(self.ended_sessions.get(&found.id));
            if is_shown || !(found.is_running() || has_changed) {
                continue;
            }
            let mut signals = Vec::new();
            if self.left_sessions.remove(&found.id) {
                signals.push(Signal::ProcessEnded);
            }
            signals.extend(found.registration.clone().map(Box::new).map(Signal::Registered));
            if let Some(open) = self.open(found.spec(), signals) {
                open.registration = found.registration;
            }
        }
    }
}

fn update_registration(open: &mut OpenBlock, found: Option<&FoundSession>, scan: &Scan) {
    let registration = found
        .filter(|found| is_own_session(open, found))
        .and_then(|found| found.registration.clone());
    let is_being_rewritten = open.registration.as_ref().is_some_and(|known| {
        known.processes().any(|process| scan.unreadable_pids.contains(&process.pid))
    });
    if registration == open.registration || is_being_rewritten {
        return;
    }
    open.handle.signal(
        registration.clone().map(Box::new).map_or(Signal::ProcessEnded, Signal::Registered),
    );
    open.registration = registration;
}

/// A host's stream names the session too, but the registry speaks of the CLI's own file, which may be ahead of it.
fn is_own_session(open: &OpenBlock, found: &FoundSession) -> bool {
    match (&open.spec.transcript, &found.location) {
        (Some(own), Some(theirs)) => open.spec.is_discovered() || own.has_same_name(theirs),
        _ => open.spec.is_discovered(),
    }
}

fn describe_watch_failure(reason: &str) -> String {
    let advice = platform::event_rules().advice;
    format!("file events are unavailable ({reason}), so panewise polls; {advice}")
}

//! Opens, updates and ends blocks by what the scout found.

use std::collections::HashSet;
use std::path::Path;

use super::{Blocks, Entry};
use crate::actors::block_watcher::{Tell, Watcher};
use crate::actors::scout::Findings;
use crate::block::follow::Scope;
use crate::clock;
use crate::sources::folders::{FoundSession, Scan};
use crate::sources::{Origin, Spec};
use crate::transcript::Location;

impl Blocks {
    pub fn act_on(&mut self, findings: Findings) {
        self.polling = findings.wants_polling;
        self.hub.health.set("sources", findings.problems);
        let advice = |reason| {
            format!(
                "file events are unavailable ({reason}), so panewise polls; on Linux, raise fs.inotify.max_user_watches and max_user_instances"
            )
        };
        self.hub.health.set("watching", findings.watch_failure.map(advice));
        for entry in self.entries.values_mut().filter(|entry| {
            entry
                .report
                .as_ref()
                .and_then(|report| report.process)
                .is_some_and(|process| findings.dead.contains(&process))
        }) {
            entry.registration = None;
            entry.watcher.tell(Tell::ProcessEnded);
        }
        if let Some((blocks, is_complete)) = findings.mux {
            self.mirror_mux(blocks, is_complete);
        }
        if let Some(survey) = findings.survey {
            self.take_in(survey);
        }
        for folder in findings.newly_watched {
            self.poke_within(&folder, Scope::Subagents);
            self.route(folder);
        }
    }

    fn mirror_mux(&mut self, blocks: Vec<Spec>, is_complete: bool) {
        let open: HashSet<&String> = blocks.iter().map(|block| &block.id).collect();
        let is_gone = |entry: &&Entry| {
            is_complete
                && entry.spec.origin == Origin::Mirrored("agent_mux".into())
                && !open.contains(&entry.spec.id)
        };
        self.entries.values().filter(is_gone).for_each(|entry| entry.watcher.tell(Tell::Closed));
        for spec in blocks.into_iter() {
            match self.entries.get(&spec.id) {
                Some(entry) if entry.spec == spec || entry.spec.origin == Origin::Host => {
                    entry.watcher.poke(Scope::Transcript)
                }
                _ => drop(self.open(spec, Vec::new())),
            }
        }
    }

    fn take_in(&mut self, survey: Scan) {
        let (settings, now) = (self.hub.settings(), clock::now());
        self.over
            .retain(|_, stat| clock::elapsed(stat.modified, now) < settings.sweep.stale_after.0);
        let (mut moved, mut shown) = (Vec::new(), HashSet::new());
        for entry in self.entries.values_mut() {
            let is_discovered = entry.spec.origin == Origin::Discovered;
            // A session that a host shows is that host's block, and is not listed a second time.
            let session = if is_discovered {
                Some(&entry.spec.id)
            } else {
                entry.report.as_ref().and_then(|report| report.session.as_ref())
            };
            let sighting = session.and_then(|session| survey.sessions.get(session)).cloned();
            shown.extend(session.cloned());
            let is_same_file = |found: &&FoundSession| {
                is_discovered
                    || found.location.as_ref().and_then(Location::file).map(Path::file_name)
                        == entry
                            .spec
                            .transcript
                            .as_ref()
                            .and_then(Location::file)
                            .map(Path::file_name)
            };
            let registration =
                sighting.as_ref().filter(is_same_file).and_then(|found| found.registration.clone());
            let is_unsure = entry
                .registration
                .as_ref()
                .is_some_and(|known| survey.unreadable_pids.contains(&known.process.pid));
            if registration != entry.registration && !is_unsure {
                entry
                    .watcher
                    .tell(registration.clone().map_or(Tell::ProcessEnded, Tell::Registered));
                entry.registration = registration;
            }
            if is_discovered
                && entry.spec.provider.as_ref().is_some_and(|name| !settings.source(name).enabled)
            {
                entry.watcher.tell(Tell::Dropped);
            }
            let elsewhere = sighting
                .filter(|found| is_discovered && found.stat.is_some())
                .map(|found| found.spec());
            moved.extend(elsewhere.filter(|spec| spec.transcript != entry.spec.transcript));
        }
        moved.into_iter().for_each(|spec| drop(self.open(spec, Vec::new())));
        for found in survey.sessions.into_values() {
            let is_shown = shown.contains(&found.id)
                || self.entries.contains_key(&found.id)
                || found
                    .location
                    .as_ref()
                    .and_then(Location::file)
                    .is_some_and(|path| self.routes.contains_key(path));
            if !is_shown
                && (found.is_running()
                    || found.stat.is_some_and(|stat| self.over.get(&found.id) != Some(&stat)))
            {
                let was_left = self.left.remove(&found.id);
                self.discover(&found, was_left.then_some(Tell::ProcessEnded).into_iter().collect());
            }
        }
    }

    pub fn discover(&mut self, found: &FoundSession, mut news: Vec<Tell>) -> Option<Watcher> {
        news.extend(found.registration.clone().map(Tell::Registered));
        let watcher = self.open(found.spec(), news)?;
        self.entries.get_mut(&found.id)?.registration.clone_from(&found.registration);
        Some(watcher)
    }
}

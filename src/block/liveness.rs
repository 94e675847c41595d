//! Which process has a block's session, and whether the block has ended.

use std::time::Duration;

use jiff::Timestamp;

use super::follower::Reading;
use super::saved::{Saved, SavedLife};
use crate::clock;
use crate::platform::Process;
use crate::providers::registry::{Activity, Registration};
use crate::providers::{self, Provider};

/// A process is known from three places. A registry outranks a hook, and a hook outranks the
/// process's merely having the transcript open. What must outlast a restart is in [`SavedLife`].
#[derive(Clone, Default)]
pub struct Liveness {
    pub process: Option<Process>,
    /// When a process took up the session, until the user types.
    pub began_at: Option<Timestamp>,
    registration: Option<Registration>,
}

impl Liveness {
    pub fn resuming(saved: &SavedLife) -> Self {
        Self { process: saved.hooked_process, ..Self::default() }
    }

    /// What the registry says that the process is doing.
    pub fn activity(&self) -> Option<Activity> {
        self.registration.as_ref()?.activity
    }

    /// When the registry's activity began; `None` if no registry speaks of this process.
    pub fn activity_since(&self) -> Option<Timestamp> {
        self.activity()?;
        self.registration.as_ref()?.since
    }

    pub fn idle_since(&self) -> Option<Timestamp> {
        if self.activity()?.is_between_turns() { self.activity_since() } else { None }
    }

    /// When the process that has the session now took it up, by the registry's account.
    pub fn registered_at(&self) -> Option<Timestamp> {
        self.registration.as_ref()?.began
    }

    pub fn is_retrying(&self) -> bool {
        self.registration.as_ref().is_some_and(|registration| registration.is_retrying)
    }

    pub fn is_served(&self) -> bool {
        self.registration.as_ref().is_some_and(|registration| registration.served.is_some())
    }

    pub fn is_terminal_uncertain(&self) -> bool {
        let served =
            self.registration.as_ref().and_then(|registration| registration.served.as_ref());
        served.is_some_and(|served| served.is_terminal_uncertain)
    }

    pub fn is_registered_as_headless(&self) -> Option<bool> {
        self.registration.as_ref()?.headless
    }

    /// Whether a dead entry means that this block's process has ended. The entry of a killed process
    /// stays for ever, so it may be older than the process that runs now.
    pub fn is_ended_by(&self, dead: &Registration) -> bool {
        match self.process.zip(dead.process) {
            Some((own, dead)) => own.pid == dead.pid,
            None => self.process.is_none() || self.is_served(),
        }
    }

    pub fn register(
        &mut self,
        mut registration: Registration,
        saved: &mut SavedLife,
        now: Timestamp,
    ) {
        let is_hooked_elsewhere = saved
            .hooked_process
            .is_some_and(|hooked| Some(hooked) != registration.process && hooked.is_alive());
        if registration.served.is_some() {
            saved.hooked_process = None;
        } else if registration.activity.is_none() && is_hooked_elsewhere {
            return;
        }
        let unchanged =
            self.registration.as_ref().filter(|known| known.activity == registration.activity);
        let since = registration.since.or(unchanged.and_then(|known| known.since));
        registration.since = Some(since.map_or(now, |since| since.min(now)));
        self.process = registration.process;
        saved.registered_process = registration.processes().last();
        self.began_at = self.began_at.max(registration.began);
        self.registration = Some(registration);
    }

    pub fn note_hooked_process(&mut self, process: Process, saved: &mut SavedLife) {
        if self.activity().is_some() || self.is_served() {
            return;
        }
        if self.registration.as_ref().is_some_and(|writer| writer.process != Some(process)) {
            self.registration = None;
        }
        self.process = Some(process);
        saved.hooked_process = Some(process);
    }

    /// For a block that has moved on from the session that the registry spoke of.
    pub fn forget_registration(&mut self, saved: &mut SavedLife) {
        if self.registration.take().is_some() {
            self.process = saved.hooked_process;
            saved.registered_process = None;
        }
    }

    pub fn end_process(&mut self, saved: &mut SavedLife, at: Timestamp) {
        self.process = None;
        self.registration = None;
        saved.hooked_process = None;
        saved.registered_process = None;
        saved.died_at = Some(at);
    }

    /// A block with a process never ends by itself. One without ends when nothing has happened since
    /// its process died, or for `stale_after`.
    pub fn has_ended(
        &self,
        saved: &Saved,
        reading: &Reading,
        stale_after: Duration,
        now: Timestamp,
    ) -> bool {
        let life = &saved.life;
        if life.is_closed || reading.is_archived {
            return true;
        }
        if self.process.is_some() || self.is_served() {
            return false;
        }
        let active_at = reading.conversation.last_activity.max(life.opened_at);
        if life.died_at.is_some() && life.died_at >= active_at {
            return true;
        }
        if active_at.is_none() && saved.spec.is_discovered() && is_empty_by_habit(reading) {
            return true;
        }
        match reading.stat.map(|stat| stat.modified).max(life.opened_at) {
            Some(at) => saved.spec.transcript.is_some() && clock::elapsed(at, now) >= stale_after,
            None => saved.spec.is_discovered(),
        }
    }
}

/// Such a transcript is no sign of an agent until a hook or a prompt says so.
fn is_empty_by_habit(reading: &Reading) -> bool {
    let provider = reading.head.as_ref().and_then(|head| providers::named(head.format.provider));
    provider.is_some_and(Provider::leaves_empty_transcripts)
}

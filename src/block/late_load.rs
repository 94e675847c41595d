//! Joins a block's saved row with what its tracker learned while the row could not be loaded.

use super::saved::{Loaded, SavedLife};
use super::tracker::{Edit, Tracker};
use crate::protocol::TitleSource;

impl Tracker {
    /// Where both have something to say, the tracker's is newer. The user's title is the row's.
    pub fn take_late_load(&mut self, loaded: Loaded) {
        let meanwhile = std::mem::replace(&mut self.saved, loaded.saved);
        // The spec may have changed during the load.
        self.saved.respecify(meanwhile.spec);
        if let Some(title) = meanwhile.titles.current()
            && title.source == TitleSource::Model
        {
            self.saved.titles.offer(title);
        }
        self.saved.life = joined(self.saved.life, meanwhile.life);
        self.machine.restore_unseen(self.saved.life.unseen_offset);
        self.saved.context_window = meanwhile.context_window.or(self.saved.context_window);
        // A hook that has spoken since has either replaced the saved wait or ended it.
        if meanwhile.life.opened_at.is_some() {
            self.saved.hook_wait = meanwhile.hook_wait;
        }
        self.liveness.process = self.liveness.process.or(self.saved.life.hooked_process);
        for (key, name) in loaded.subagent_names {
            self.edit(Edit::SubagentName { key, name });
        }
    }
}

fn joined(stored: SavedLife, meanwhile: SavedLife) -> SavedLife {
    let mut life = stored;
    if meanwhile.opened_at.is_some() {
        life.opened_at = meanwhile.opened_at;
        life.is_closed = false;
    }
    if meanwhile.hooked_process.is_some() || meanwhile.died_at.is_some() {
        life.hooked_process = meanwhile.hooked_process;
        life.died_at = meanwhile.died_at;
    }
    life.registered_process = meanwhile.registered_process;
    life.is_closed |= meanwhile.is_closed;
    life
}

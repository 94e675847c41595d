//! What a watcher knows of its block's row in `state.db`, and so whether it may save over it.

use std::sync::Arc;

use crate::actors::services::Services;
use crate::block::{Edit, Loaded, Saved, Tracker};

pub enum Row {
    /// No load has ended yet.
    Unread,
    /// The row may hold what nothing else has, such as the user's title, so nothing is saved.
    FailedToLoad {
        /// The user's last rename since then, which is newer than the row.
        rename: Option<Edit>,
    },
    Loaded {
        last_saved: Option<Arc<Saved>>,
    },
}

impl Row {
    pub fn take_load(&mut self, loaded: Option<Loaded>, tracker: &mut Tracker) {
        let Some(loaded) = loaded else {
            if matches!(self, Self::Unread) {
                *self = Self::FailedToLoad { rename: None };
            }
            return;
        };
        match std::mem::replace(self, Self::Loaded { last_saved: None }) {
            Self::FailedToLoad { rename } => {
                tracker.take_late_load(loaded);
                if let Some(rename) = rename {
                    tracker.edit(rename);
                }
            }
            Self::Unread | Self::Loaded { .. } => *tracker = Tracker::resuming(loaded),
        }
    }

    pub fn note_edit(&mut self, edit: &Edit) {
        if let Self::FailedToLoad { rename } = self
            && let Edit::Rename(title) = edit
        {
            *rename = Some(Edit::Rename(title.clone()));
        }
    }

    pub fn save_if_changed(&mut self, tracker: &Tracker, services: &Services) {
        let Self::Loaded { last_saved } = self else { return };
        let row = tracker.storable(&services.policy());
        if last_saved.as_deref() != Some(&row) {
            let row = Arc::new(row);
            services.block_rows.save(Arc::clone(&row));
            *last_saved = Some(row);
        }
    }
}

//! Notices changes in AgentMux's stores. It writes too often for file events to be of use, so its
//! files' sizes and times are compared.

use super::panes;
use super::stores::Stores;
use crate::settings::Settings;
use crate::sources::source::{Mirror, Mirrored};
use crate::transcript::Stat;

#[derive(Default)]
pub struct StoreMirror {
    stores: Vec<Stores>,
    /// The stores' files at the last poll. `None` makes the next poll report in any case.
    files: Option<Vec<Stat>>,
}

impl Mirror for StoreMirror {
    fn find_stores(&mut self, settings: &Settings) {
        self.stores = Stores::of_all_roots(settings);
        self.files = None;
    }

    fn poll(&mut self) -> Option<Mirrored> {
        let files = Some(self.stores.iter().flat_map(Stores::file_stats).collect());
        if files == self.files {
            return None;
        }
        self.files = files;
        let mut problems = Vec::new();
        let mut blocks = Vec::new();
        for stores in &self.stores {
            blocks.extend(stores.blocks(&mut problems));
        }
        Some(Mirrored { origin: panes::origin(), blocks, problems })
    }

    fn has_stores(&self) -> bool {
        self.files.as_ref().is_some_and(|files| !files.is_empty())
    }
}

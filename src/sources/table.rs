//! One `[sources.NAME]` table of the settings, with the defaults that its owner declares.

use std::path::PathBuf;

use crate::home;
use crate::providers::Provider;
use crate::settings::Settings;

pub struct SourceTable {
    pub name: &'static str,
    pub default_root: Option<PathBuf>,
    pub allows_model_by_default: bool,
}

impl SourceTable {
    pub fn of_provider(provider: &dyn Provider) -> Self {
        Self {
            name: provider.name(),
            default_root: provider.default_root(),
            allows_model_by_default: provider.allows_model_by_default(),
        }
    }

    /// Its roots as the settings give them, else its default. None if it is switched off.
    pub fn roots(&self, settings: &Settings) -> Vec<PathBuf> {
        let written = settings.source(self.name);
        if !written.enabled {
            return Vec::new();
        }
        let roots = written.roots.unwrap_or_else(|| Vec::from_iter(self.default_root.clone()));
        roots.iter().filter_map(|root| std::path::absolute(home::expand_tilde(root)).ok()).collect()
    }

    /// Naming a backend for a source is leave to use it, and so is making its own CLI the backend.
    pub fn allows_model(&self, settings: &Settings) -> bool {
        let source = settings.source(self.name);
        let is_own_cli = settings.model.backend.as_deref() == Some(self.name);
        source
            .model
            .unwrap_or(self.allows_model_by_default || source.backend.is_some() || is_own_cli)
    }
}

//! SHIM: old forms, until every caller asks the policy.

use std::path::Path;

use crate::home::Home;
use crate::policy::Policy;
use crate::settings::Settings;

fn policy_of(settings: &Settings) -> Policy {
    Policy::new(settings.clone(), Default::default())
}

pub fn agent_of(folder: &Path, settings: &Settings) -> String {
    policy_of(settings).project_of_caller(None, folder)
}

impl std::ops::Deref for Policy {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Settings {
    pub fn of(home: &Home) -> anyhow::Result<Policy> {
        crate::config::load(home)
    }

    pub fn allows_model(&self, name: &str) -> bool {
        crate::sources::tables().iter().any(|table| table.name == name && table.allows_model(self))
    }

    pub fn excludes(&self, folder: &Path) -> bool {
        policy_of(self).may_remember_in(folder).is_err()
    }
}

impl crate::sources::Spec {
    pub fn source<'a>(&self, provider: &'a str) -> &'a str {
        crate::sources::governing_table(&self.origin, provider)
    }
}

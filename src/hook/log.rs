//! A hook's warnings. They go to the log file alone, since the agent reads the hook's output.

use std::sync::OnceLock;

use crate::home::Home;
use crate::policy::Policy;
use crate::{config, logging};

pub struct HookLog {
    home: Home,
    /// Most hooks neither deliver nor warn, and they never read the settings.
    policy: OnceLock<Policy>,
}

impl HookLog {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), policy: OnceLock::new() }
    }

    /// Saves reading the settings a second time.
    pub fn use_policy(&self, policy: &Policy) {
        self.policy.get_or_init(|| policy.clone());
    }

    pub fn warn(&self, message: &str) {
        let load = || config::load(&self.home).unwrap_or_else(|_| config::defaults(&self.home));
        let policy = self.policy.get_or_init(load);
        logging::warn_once(
            &self.home.log_file(),
            policy.settings.log.format,
            &policy.redactor,
            &format!("hook: {message}"),
        );
    }
}

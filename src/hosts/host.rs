//! What panewise needs of a terminal server that shows agents.

use anyhow::Result;

use crate::home::Home;
use crate::settings::Settings;
use crate::setup::Target;
use crate::setup::launcher::Launcher;

/// What starts the sidecar once setup is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SidecarStart {
    WithHost,
    ByService,
}

pub trait Host: Sync {
    /// The name that messages and `doctor` use.
    fn name(&self) -> &'static str;

    /// Whether it is installed, and switched on in the settings.
    fn is_available(&self, settings: &Settings) -> bool;

    /// What setup keeps in the user's files. Removal asks too, even if the host is not available.
    fn setup_targets(
        &self,
        home: &Home,
        launcher: &Launcher,
        start: SidecarStart,
    ) -> Result<Vec<Target>>;

    /// `doctor`'s check of an available host: what was found, or what is wrong and how to mend it.
    fn check(&self, home: &Home, launcher: &Launcher) -> Result<String>;

    /// One line on what the user has left to do after setup.
    fn advice_after_setup(&self, home: &Home) -> Option<String>;

    /// A clause, to follow "and", on what remains of panewise after `setup --remove`.
    fn advice_after_removal(&self) -> Option<&'static str>;
}

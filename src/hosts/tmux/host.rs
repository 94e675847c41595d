//! tmux's implementation of [`Host`].

use anyhow::Result;

use super::settings::TmuxSettings;
use super::{doctor, setup};
use crate::home::Home;
use crate::hosts::host::{Host, SidecarStart};
use crate::settings::Settings;
use crate::setup::Target;
use crate::setup::launcher::{self, Launcher, shown};

pub struct Tmux;

impl Host for Tmux {
    fn name(&self) -> &'static str {
        "tmux"
    }

    fn is_available(&self, settings: &Settings) -> bool {
        TmuxSettings::of(settings).enabled && launcher::on_path("tmux").is_some()
    }

    fn setup_targets(
        &self,
        home: &Home,
        launcher: &Launcher,
        start: SidecarStart,
    ) -> Result<Vec<Target>> {
        Ok(vec![setup::snippet(home, launcher), setup::user_config(home, launcher, start)?])
    }

    fn check(&self, home: &Home, launcher: &Launcher) -> Result<String> {
        doctor::check(home, launcher)
    }

    fn advice_after_setup(&self, home: &Home) -> Option<String> {
        let snippet = shown(&setup::snippet_path(home));
        Some(format!("tmux source-file {snippet}    # if tmux is running"))
    }

    fn advice_after_removal(&self) -> Option<&'static str> {
        Some("tmux forgets the formats when it restarts")
    }
}

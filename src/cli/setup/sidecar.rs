//! Starts the sidecar at the end of setup, and ends it on removal.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::targets::{ServiceUse, Wiring};
use crate::cli::{output, service};
use crate::home::Home;
use crate::hosts::SidecarStart;
use crate::setup::service_manager;

/// The files are set up by now, so a sidecar that does not start does not fail setup.
pub fn start(
    home: &Home,
    wiring: &Wiring,
    service_use: ServiceUse,
    changed: &[PathBuf],
) -> Result<()> {
    let service_file = crate::setup::service::file()?;
    let is_due = service_use == ServiceUse::Always
        || changed.contains(&service_file)
        || !service::runs_current_version(home);
    if wiring.start == SidecarStart::ByService && is_due && service_file.exists() {
        match start_service(home) {
            Ok(()) => return output::line("The service is enabled, and panewise is running."),
            Err(error) => output::hint(&format!(
                "The service was not started: {error:#}\nTo start it by hand: panewise stop; {}",
                service_manager::command_by_hand()?
            )),
        }
    }
    if let Err(error) = service::start_for_setup(home) {
        output::hint(&format!("{error:#}\nTo try again: panewise start"));
    }
    Ok(())
}

fn start_service(home: &Home) -> Result<()> {
    service_manager::enable()?;
    // One that was started by hand would keep the service's from taking the lock.
    service::end(home)?;
    service_manager::restart()?;
    ensure!(service::starts_in_time(home), "it ran no sidecar; see `panewise logs`");
    Ok(())
}

/// Runs `remove_files` with the service given up, and then ends any other sidecar.
pub fn stop_around<T>(home: &Home, remove_files: impl FnOnce() -> Result<T>) -> Result<T> {
    let has_service = crate::setup::service::file()?.exists();
    // A manager that cannot be reached runs no service, and will find no file later.
    let was_disabled = has_service && service_manager::disable().is_ok();
    let removed = remove_files()?;
    if was_disabled && let Err(error) = service_manager::reload() {
        output::hint(&format!("{error:#}"));
    }
    service::stop(home)?;
    Ok(removed)
}

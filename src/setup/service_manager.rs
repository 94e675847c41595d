//! Tells systemd or launchd to run the user service, or to give it up.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::service::{self, LAUNCHD_LABEL, SYSTEMD_UNIT};
use crate::platform;

/// Has the service start at each login. Success also shows that the manager can be reached.
pub fn enable() -> Result<()> {
    if platform::USES_LAUNCHD {
        return run("launchctl", &["enable", &launchd_service()]);
    }
    reload()?;
    run("systemctl", &["--user", "enable", SYSTEMD_UNIT])
}

/// Starts the service now, as its file has it.
pub fn restart() -> Result<()> {
    if !platform::USES_LAUNCHD {
        return run("systemctl", &["--user", "restart", SYSTEMD_UNIT]);
    }
    // This fails if the service is not loaded.
    let _ = run("launchctl", &["bootout", &launchd_service()]);
    run("launchctl", &["bootstrap", &launchd_domain(), &service::file()?.to_string_lossy()])
}

/// Ends the service. Its file must still be there.
pub fn disable() -> Result<()> {
    if platform::USES_LAUNCHD {
        return run("launchctl", &["bootout", &launchd_service()]);
    }
    run("systemctl", &["--user", "disable", "--now", SYSTEMD_UNIT])
}

/// Has the manager notice that the service's file has changed or gone.
pub fn reload() -> Result<()> {
    if platform::USES_LAUNCHD { Ok(()) } else { run("systemctl", &["--user", "daemon-reload"]) }
}

/// What a user runs to enable and start the service.
pub fn command_by_hand() -> Result<String> {
    if platform::USES_LAUNCHD {
        return Ok(format!(
            "launchctl bootstrap {} {}",
            launchd_domain(),
            service::file()?.display()
        ));
    }
    Ok(format!("systemctl --user enable --now {SYSTEMD_UNIT}"))
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn launchd_service() -> String {
    format!("{}/{LAUNCHD_LABEL}", launchd_domain())
}

fn run(program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.lines().next().map_or(output.status.to_string(), str::to_owned);
    ensure!(output.status.success(), "`{program} {}` failed: {complaint}", arguments.join(" "));
    Ok(())
}

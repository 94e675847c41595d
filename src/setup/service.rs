//! The user service, for systemd or launchd, that starts the sidecar at login.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::launcher::Launcher;
use super::part::Part;
use super::target::Target;
use crate::{home, platform};

// These work as they are for a user who copies them, so the paths in them stand in for placeholders.
const LAUNCHD_TEMPLATE: &str = include_str!("../../config/panewise.plist");
const SYSTEMD_TEMPLATE: &str = include_str!("../../config/panewise.service");

pub fn targets(launcher: &Launcher) -> Result<Vec<Target>> {
    if platform::USES_LAUNCHD { launchd_targets(launcher) } else { systemd_targets(launcher) }
}

fn target(path: PathBuf, part: Part) -> Target {
    Target { path, purpose: "start the sidecar when you log in".into(), parts: vec![part] }
}

fn launchd_targets(launcher: &Launcher) -> Result<Vec<Target>> {
    let mut variables = String::new();
    for (name, value) in &launcher.env {
        variables += &format!("<key>{name}</key><string>{}</string>", escape_xml(value));
    }
    let content = LAUNCHD_TEMPLATE
        .replace("/usr/local/bin/panewise", &escape_xml(&launcher.program.to_string_lossy()))
        .replace("<dict></dict>", &format!("<dict>{variables}</dict>"));
    let user_home = home::user_home().context("HOME is not set")?;
    Ok(vec![target(user_home.join("Library/LaunchAgents/panewise.plist"), Part::Whole(content))])
}

fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn systemd_targets(launcher: &Launcher) -> Result<Vec<Target>> {
    let mut lines = format!("{} run", quote_for_systemd(&launcher.program.to_string_lossy()));
    for (name, value) in &launcher.env {
        lines += &format!("\nEnvironment={}", quote_for_systemd(&format!("{name}={value}")));
    }
    let content = SYSTEMD_TEMPLATE.replace("%h/.cargo/bin/panewise run", &lines);
    let folder = home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("systemd/user");
    let unit = folder.join("panewise.service");
    // This is the link that `systemctl --user enable` would make.
    let link = folder.join("default.target.wants/panewise.service");
    Ok(vec![target(unit.clone(), Part::Whole(content)), target(link, Part::Link(unit))])
}

fn quote_for_systemd(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("\"{escaped}\"")
}

//! The files of the user service, for systemd or launchd, that starts the sidecar at login.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::launcher::{self, Launcher};
use super::part::Part;
use super::target::Target;
use crate::{disk, home, platform};

pub(super) const LAUNCHD_LABEL: &str = "panewise";
pub(super) const SYSTEMD_UNIT: &str = "panewise.service";
// These work as they are for a user who copies them, so the paths in them stand in for placeholders.
const LAUNCHD_TEMPLATE: &str = include_str!("../../config/panewise.plist");
const SYSTEMD_TEMPLATE: &str = include_str!("../../config/panewise.service");

type Variables = [(&'static str, String)];

pub fn file() -> Result<PathBuf> {
    if platform::USES_LAUNCHD {
        let user_home = home::user_home().context("HOME is not set")?;
        return Ok(user_home.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist")));
    }
    Ok(home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("systemd/user").join(SYSTEMD_UNIT))
}

/// A service inherits next to nothing, so it is given this process's PATH and `folder_variables`.
pub fn targets(launcher: &Launcher, folder_variables: &[&'static str]) -> Result<Vec<Target>> {
    let mut variables = launcher.env.clone();
    for variable in launcher::folders_named_by(folder_variables) {
        if !variables.contains(&variable) {
            variables.push(variable);
        }
    }
    let search_path = absolute_folders(&env::var("PATH").unwrap_or_default());
    if !search_path.is_empty() {
        variables.push(("PATH", search_path));
    }

    let file = file()?;
    if platform::USES_LAUNCHD {
        return Ok(vec![target(file, Part::Whole(launchd_agent(&launcher.program, &variables)))]);
    }
    let unit = Part::Whole(systemd_unit(&launcher.program, &variables));
    // This is the link that `systemctl --user enable` makes. It also works where systemd cannot be reached.
    let link = disk::folder_of(&file).join("default.target.wants").join(SYSTEMD_UNIT);
    Ok(vec![target(file.clone(), unit), target(link, Part::Link(file))])
}

fn target(path: PathBuf, part: Part) -> Target {
    Target { path, purpose: "start the sidecar when you log in".into(), parts: vec![part] }
}

/// Each once, so that a shell within a shell writes the same service.
fn absolute_folders(search_path: &str) -> String {
    let mut folders = Vec::new();
    for folder in search_path.split(':') {
        if folder.starts_with('/') && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders.join(":")
}

fn launchd_agent(program: &Path, variables: &Variables) -> String {
    let mut entries = String::new();
    for (name, value) in variables {
        entries += &format!("<key>{name}</key><string>{}</string>", escape_xml(value));
    }
    LAUNCHD_TEMPLATE
        .replace("/usr/local/bin/panewise", &escape_xml(&program.to_string_lossy()))
        .replace("<dict></dict>", &format!("<dict>{entries}</dict>"))
}

fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn systemd_unit(program: &Path, variables: &Variables) -> String {
    let mut lines = format!("{} run", quote_for_systemd(&program.to_string_lossy()));
    for (name, value) in variables {
        lines += &format!("\nEnvironment={}", quote_for_systemd(&format!("{name}={value}")));
    }
    SYSTEMD_TEMPLATE.replace("%h/.cargo/bin/panewise run", &lines)
}

fn quote_for_systemd(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_service_get_the_path() {
        let variables = [("PATH", absolute_folders("/a&b/50%:.:/bin::/bin"))];
        let program = Path::new("/opt/panewise");
        let agent = launchd_agent(program, &variables);
        assert!(agent.contains("<key>PATH</key><string>/a&amp;b/50%:/bin</string>"), "{agent}");
        let unit = systemd_unit(program, &variables);
        assert!(unit.contains("\nEnvironment=\"PATH=/a&b/50%%:/bin\"\n"), "{unit}");
    }
}

//! Marked lines in a file of the user's, and the user service that starts the sidecar.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::launcher::Launcher;
use super::{Part, Target};
use crate::{home, platform};

const BEGIN: &str = "# >>> panewise (`panewise setup --remove` takes this out)\n";
const END: &str = "# <<< panewise\n";

/// Puts `lines` between our marks, where those are or else at the end. With none, takes the marks out too.
pub fn with_lines(text: &str, lines: &str) -> String {
    let marked = if lines.is_empty() { String::new() } else { format!("{BEGIN}{lines}{END}") };
    match text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
    {
        Some((before, after)) => format!("{before}{marked}{after}"),
        None if text.is_empty() || text.ends_with('\n') || lines.is_empty() => {
            format!("{text}{marked}")
        }
        None => format!("{text}\n{marked}"),
    }
}

pub fn service(launcher: &Launcher) -> Result<Vec<Target>> {
    let program = launcher.program.to_string_lossy();
    let target = |path: PathBuf, part| Target {
        path,
        purpose: "start the sidecar when you log in".into(),
        parts: vec![part],
    };
    if platform::USES_LAUNCHD {
        let xml = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
        let env: String = launcher
            .env
            .iter()
            .map(|(name, value)| format!("<key>{name}</key><string>{}</string>", xml(value)))
            .collect();
        let agent = include_str!("../../config/panewise.plist")
            .replace("/usr/local/bin/panewise", &xml(&program))
            .replace("<dict></dict>", &format!("<dict>{env}</dict>"));
        return Ok(vec![target(
            home::user_home()
                .context("HOME is not set")?
                .join("Library/LaunchAgents/panewise.plist"),
            Part::Whole(agent),
        )]);
    }
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
    };
    let env: String = launcher
        .env
        .iter()
        .map(|(name, value)| format!("\nEnvironment={}", quoted(&format!("{name}={value}"))))
        .collect();
    let unit = include_str!("../../config/panewise.service")
        .replace("%h/.cargo/bin/panewise run", &format!("{} run{env}", quoted(&program)));
    let folder = home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("systemd/user");
    // The link is what `systemctl --user enable` would make.
    let link = Part::Link(folder.join("panewise.service"));
    Ok(vec![
        target(folder.join("panewise.service"), Part::Whole(unit)),
        target(folder.join("default.target.wants/panewise.service"), link),
    ])
}

//! The tmux snippet, and what starts the sidecar: a line for tmux, or a user service.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::launcher::Launcher;
use super::{Part, Target};
use crate::home::{self, Home};
use crate::platform;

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

/// For the inside of a double-quoted tmux string.
fn for_tmux(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$")
}

/// tmux reads all of its files, so ours goes into the one that it reads last.
fn tmux_conf() -> Result<PathBuf> {
    let user = home::user_home().context("HOME is not set")?;
    let candidates = [
        user.join(".config/tmux/tmux.conf"),
        home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("tmux/tmux.conf"),
    ];
    Ok(candidates.into_iter().find(|path| path.exists()).unwrap_or(user.join(".tmux.conf")))
}

pub fn tmux(home: &Home, launcher: &Launcher, starts_sidecar: bool) -> Result<[Target; 2]> {
    let (snippet, program) = (
        home.config_file.with_file_name("panewise.tmux"),
        for_tmux(&launcher.shell()).replace('#', "##"),
    );
    let formats =
        include_str!("../../config/panewise.tmux").replace("\"panewise ", &format!("\"{program} "));
    let mut lines = format!("source-file -q \"{}\"\n", for_tmux(&snippet.to_string_lossy()));
    if starts_sidecar {
        lines += &format!("run-shell -b \"{program} start >/dev/null 2>&1 || true\"\n");
    }
    let purpose = if starts_sidecar {
        "load the snippet, and start the sidecar with tmux"
    } else {
        "load the snippet"
    };
    Ok([
        Target {
            path: snippet,
            purpose: "pane borders, window badges and keys for tmux".into(),
            parts: vec![Part::Whole(formats)],
        },
        Target { path: tmux_conf()?, purpose: purpose.into(), parts: vec![Part::Lines(lines)] },
    ])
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

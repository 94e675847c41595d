//! How other programs are to call this one, in words that stay the same across upgrades.

use std::borrow::Cow;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{disk, home, program};

/// It names the whole home, so the XDG variables do not count when it is set.
pub(super) const HOME_VARIABLE: &str = "PANEWISE_HOME";
const XDG_VARIABLES: &[&str] = &["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

pub struct Launcher {
    pub program: PathBuf,
    /// The variables that decide where the home is, which a service or an MCP server would not inherit.
    pub env: Vec<(&'static str, String)>,
}

impl Launcher {
    pub fn find() -> Result<Self> {
        Ok(Self { program: lasting_path()?, env: home_variables() })
    }

    /// As the start of a shell command.
    pub fn shell(&self) -> String {
        let mut command = String::new();
        for (name, value) in &self.env {
            command += &format!("{name}={} ", quote(value));
        }
        command + quote(&self.program.to_string_lossy()).as_ref()
    }
}

/// A package manager's link outlives the versioned folder that it points into.
fn lasting_path() -> Result<PathBuf> {
    let running = env::current_exe()?;
    let on_path = program::find_installed("panewise")
        .filter(|found| disk::canonical(found) == disk::canonical(&running));
    let path = on_path.unwrap_or(running);
    Ok(version_managers_name(&path).unwrap_or(path))
}

/// mise and asdf run a program from `installs/TOOL/VERSION`, and put that folder on the PATH. The
/// link `latest` comes before the shim, which is slower and may fail outside some folders.
fn version_managers_name(path: &Path) -> Option<PathBuf> {
    let is_version = |folder: &&Path| {
        folder.parent().and_then(Path::parent).is_some_and(|above| above.ends_with("installs"))
    };
    let version = path.ancestors().skip(1).find(is_version)?;
    let latest = version.with_file_name("latest").join(path.strip_prefix(version).ok()?);
    if disk::canonical(&latest) == disk::canonical(path) {
        return Some(latest);
    }
    let shim = version.ancestors().nth(3)?.join("shims").join(path.file_name()?);
    if shim.exists() { Some(shim) } else { None }
}

fn home_variables() -> Vec<(&'static str, String)> {
    if home::path_variable(HOME_VARIABLE).is_some() {
        return folders_named_by(&[HOME_VARIABLE]);
    }
    folders_named_by(XDG_VARIABLES)
}

/// Those of the variables that are set, each with an absolute path.
pub(super) fn folders_named_by(names: &[&'static str]) -> Vec<(&'static str, String)> {
    let mut variables = Vec::new();
    for &name in names {
        if let Some(path) = home::path_variable(name)
            && let Ok(path) = std::path::absolute(home::expand_tilde(&path))
        {
            variables.push((name, path.to_string_lossy().into_owned()));
        }
    }
    variables
}

fn quote(word: &str) -> Cow<'_, str> {
    // Quoting fails only for a NUL, which no path or variable can hold.
    shlex::try_quote(word).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_paths_keep_their_released_quoting() {
        for (path, expected) in [
            ("/home/me/.cargo/bin/panewise", "/home/me/.cargo/bin/panewise"),
            ("/opt/pane_wise-0.1+2/panewise", "/opt/pane_wise-0.1+2/panewise"),
            ("/Users/A Name/bin/panewise", "'/Users/A Name/bin/panewise'"),
            ("/home/zoë/panewise", "'/home/zoë/panewise'"),
        ] {
            let launcher = Launcher { program: path.into(), env: vec![("NAME", path.into())] };
            assert_eq!(launcher.shell(), format!("NAME={expected} {expected}"));
        }
    }
}

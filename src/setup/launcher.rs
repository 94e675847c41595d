//! How other programs are to call this one, in words that stay the same across upgrades.

use std::borrow::Cow;
use std::env;
use std::path::PathBuf;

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

/// A package manager's link on PATH outlives the versioned folder that it points into.
fn lasting_path() -> Result<PathBuf> {
    let running = env::current_exe()?;
    match program::find_installed("panewise") {
        Some(found) if disk::canonical(&found) == disk::canonical(&running) => Ok(found),
        _ => Ok(running),
    }
}

fn home_variables() -> Vec<(&'static str, String)> {
    let names =
        if home::path_variable(HOME_VARIABLE).is_some() { &[HOME_VARIABLE] } else { XDG_VARIABLES };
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

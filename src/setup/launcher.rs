//! How other programs are to call this one. The words stay the same across upgrades.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{disk, home};

pub struct Launcher {
    pub program: PathBuf,
    /// The variables that decide where the home is, which a service or an MCP server would not inherit.
    pub env: Vec<(&'static str, String)>,
}

impl Launcher {
    pub fn find() -> Result<Self> {
        let running = env::current_exe()?;
        // A package manager's link on PATH outlives the versioned folder that it points into.
        let linked =
            on_path("panewise").filter(|found| disk::canonical(found) == disk::canonical(&running));
        let names: &[&str] = if home::path_variable("PANEWISE_HOME").is_some() {
            &["PANEWISE_HOME"]
        } else {
            &["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
        };
        let value = |name| {
            Some(
                std::path::absolute(home::expand_tilde(&home::path_variable(name)?))
                    .ok()?
                    .to_string_lossy()
                    .into_owned(),
            )
        };
        Ok(Self {
            program: linked.unwrap_or(running),
            env: names.iter().filter_map(|name| Some((*name, value(name)?))).collect(),
        })
    }

    /// As the start of a shell command.
    pub fn shell(&self) -> String {
        let assignments: String =
            self.env.iter().map(|(name, value)| format!("{name}={} ", shell_word(value))).collect();
        assignments + &shell_word(&self.program.to_string_lossy())
    }
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    crate::program::find(program, &env::var("PATH").unwrap_or_default())
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

// SHIM
pub use crate::home::shown;

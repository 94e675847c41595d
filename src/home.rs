//! Where panewise keeps its files.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::{disk, text};

/// A socket address holds 104 bytes on macOS and 108 on Linux.
const LONGEST_SOCKET_PATH: usize = 100;
const SOCKET_HASH_DIGITS: usize = 16;
const NO_HOME: &str = "no home folder: set HOME or PANEWISE_HOME";
/// Model calls run in a folder of this name, which tells them from the user's own sessions.
pub const CALLS_FOLDER: &str = "panewise-calls";

/// In the memory folder, it holds a folder for each project.
pub const PROJECTS_FOLDER: &str = "agents";
/// In the memory folder, it says what was forgotten and scrubbed.
pub const ERASED_FOLDER: &str = "erased";

#[derive(Clone, Debug)]
pub struct Home {
    pub config_file: PathBuf,
    /// Holds what cannot be made again.
    data: PathBuf,
    /// Holds what can be deleted without loss.
    state: PathBuf,
    /// Holds the socket and the lock. No XDG variable moves it: a service may not have them.
    runtime: PathBuf,
}

/// A variable that holds a path, unless it is unset or empty.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn user_home() -> Option<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute())
}

pub fn expand_tilde(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), user_home()) {
        (Ok(rest), Some(home)) => home.join(rest).components().collect(),
        _ => path.components().collect(),
    }
}

/// The folder that an XDG variable names, else `usual` in the user's home.
pub fn xdg_folder(variable: &str, usual: &str) -> Result<PathBuf> {
    if let Some(named) = path_variable(variable)
        && named.is_absolute()
    {
        return Ok(named);
    }
    Ok(user_home().context(NO_HOME)?.join(usual))
}

impl Home {
    pub fn from_env() -> Result<Self> {
        if let Some(dir) = path_variable("PANEWISE_HOME") {
            return Ok(Self::at(&std::path::absolute(expand_tilde(&dir))?));
        }
        let user = user_home().context(NO_HOME)?;
        Ok(Self {
            config_file: xdg_folder("XDG_CONFIG_HOME", ".config")?.join("panewise/config.toml"),
            data: xdg_folder("XDG_DATA_HOME", ".local/share")?.join("panewise"),
            state: xdg_folder("XDG_STATE_HOME", ".local/state")?.join("panewise"),
            runtime: user.join(".local/state/panewise"),
        })
    }

    /// A home with everything in one folder.
    pub fn at(dir: &Path) -> Self {
        Self {
            config_file: dir.join("config.toml"),
            data: dir.to_owned(),
            state: dir.to_owned(),
            runtime: dir.to_owned(),
        }
    }

    pub fn state_db(&self) -> PathBuf {
        self.data.join("state.db")
    }

    pub fn memory(&self) -> PathBuf {
        self.data.join("memory")
    }

    /// What `setup` added, and how to take it back.
    pub fn setup_record(&self) -> PathBuf {
        self.data.join("setup.json")
    }

    /// The questions of `setup` that the user has said no to.
    pub fn declined_offers(&self) -> PathBuf {
        self.data.join("setup-declined")
    }

    /// Holds the pid of a sidecar that setup started.
    pub fn started_by_setup(&self) -> PathBuf {
        self.runtime.join("started-by-setup")
    }

    /// Where a delivery waits for the hooks that print its later parts.
    pub fn spool(&self) -> PathBuf {
        self.derived("spool")
    }

    /// Where a handoff waits for the session that takes over.
    pub fn handoffs(&self) -> PathBuf {
        self.derived("handoffs")
    }

    /// The hashes of the texts that `memory scrub` was given in version 0.1.
    pub fn scrub_list(&self) -> PathBuf {
        self.data.join("scrubbed")
    }

    /// The hashes of scrubbed texts, in the memory folder, where they outlive the rest.
    pub fn scrubbed_folder(&self) -> PathBuf {
        self.memory().join(ERASED_FOLDER).join("texts")
    }

    /// The same again, in case the memory folder is lost.
    pub fn scrubbed_copies(&self) -> PathBuf {
        self.data.join("scrubbed-texts")
    }

    /// The ids of the turns that `memory forget` was given.
    pub fn forgotten_folder(&self) -> PathBuf {
        self.memory().join(ERASED_FOLDER).join("turns")
    }

    /// Where on this machine each project has been seen.
    pub fn sightings(&self) -> PathBuf {
        self.data.join("projects")
    }

    /// The repository through which the memory folder is synced. It remembers the remote.
    pub fn sync_repository(&self) -> PathBuf {
        self.data.join("sync.git")
    }

    /// A file or folder that can be deleted without loss.
    pub fn derived(&self, name: &str) -> PathBuf {
        self.state.join(name)
    }

    pub fn log_file(&self) -> PathBuf {
        self.state.join("logs/panewise.log")
    }

    pub fn sidecar_lock(&self) -> PathBuf {
        self.runtime.join("panewise.lock")
    }

    /// Under `/tmp` if the usual path is too long for a socket.
    pub fn socket(&self) -> PathBuf {
        let usual = disk::canonical(&self.runtime).join("panewise.sock");
        if usual.as_os_str().len() <= LONGEST_SOCKET_PATH {
            return usual;
        }
        let name = text::hash(usual.as_os_str().as_encoded_bytes(), SOCKET_HASH_DIGITS);
        PathBuf::from(format!("/tmp/panewise-{}/{name}.sock", rustix::process::getuid().as_raw()))
    }
}

/// Refuses a socket whose folder another user owns, as one under `/tmp` could be.
pub fn check_socket_folder(socket: &Path) -> Result<()> {
    let folder = disk::folder_of(socket);
    let owner = std::fs::symlink_metadata(folder)?.uid();
    let is_ours = owner == rustix::process::getuid().as_raw();
    ensure!(
        is_ours,
        "{} belongs to another user; remove it or set PANEWISE_HOME",
        folder.display()
    );
    Ok(())
}

/// Whether a session in `folder` is one of panewise's own model calls.
pub fn is_calls_folder(folder: &Path) -> bool {
    folder.ends_with(CALLS_FOLDER)
}

/// A path with the user's home as `~`, for messages.
pub fn shown(path: &Path) -> String {
    user_home()
        .and_then(|home| Some(format!("~/{}", path.strip_prefix(home).ok()?.display())))
        .unwrap_or_else(|| path.display().to_string())
}

//! What a handoff leaves for the session that takes over. It is in files for the owner alone, since
//! anybody on the machine can read a program's arguments.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::clock;
use crate::disk::{self, Durability};
use crate::home::Home;
use crate::platform::Process;

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
const LARGEST_TITLE: u64 = 4096;

/// Returns the file. It has a folder to itself, so that a CLI can be let into that and no more.
pub fn leave_text(home: &Home, text: &str) -> Result<PathBuf> {
    remove_old(home);
    disk::create_private_dir(&home.handoffs())?;
    let folder = tempfile::Builder::new().prefix("to-").tempdir_in(home.handoffs())?.keep();
    let file = folder.join("handoff.md");
    disk::replace_file(&file, text.as_bytes(), Durability::Unflushed)?;
    Ok(file)
}

/// The new session has no id yet, so its title waits under its pane's process.
pub fn leave_title(home: &Home, pane_process: Process, title: &str) -> Result<()> {
    disk::replace_file(&title_file(home, pane_process), title.as_bytes(), Durability::Unflushed)
}

pub(super) fn take_title(home: &Home, pane_process: Process) -> Option<String> {
    let file = title_file(home, pane_process);
    let title = disk::read_capped(&file, LARGEST_TITLE).ok()?;
    fs::remove_file(file).ok()?;
    String::from_utf8(title).ok()
}

pub(super) fn remove_old(home: &Home) {
    for entry in disk::entries(&home.handoffs()) {
        let written_at = entry.metadata().and_then(|metadata| metadata.modified());
        let age = written_at.map(|at| clock::elapsed(clock::from_system(at), clock::now()));
        if age.is_ok_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

fn title_file(home: &Home, process: Process) -> PathBuf {
    home.handoffs().join(format!("title-{}-{}", process.pid, process.started.unwrap_or_default()))
}

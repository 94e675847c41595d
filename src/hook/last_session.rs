//! The session that this pane had last, whose turns a brief lists first.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::home::Home;
use crate::{disk, hosts, text};

/// A server never reuses a pane's id, so panes share a fixed number of files.
const PANE_FILES: u64 = 1024;
/// An id is padded to this size, so that it covers the one before. That is quicker than
/// truncating, after which file systems flush.
const ID_BYTES: usize = 128;

/// `None` outside a pane, and in a new one.
pub fn read(home: &Home) -> Option<String> {
    let padded = fs::read_to_string(pane_file(home)?).ok()?;
    Some(padded.trim_end().to_owned())
}

/// Outside a pane, it does nothing.
pub(super) fn write(home: &Home, session: &str) -> Result<()> {
    let Some(path) = pane_file(home) else { return Ok(()) };
    ensure!(session.len() <= ID_BYTES, "the session id is too long");
    let mut file = disk::open_private(&path, OpenOptions::new().write(true))?;
    file.write_all(format!("{session:ID_BYTES$}").as_bytes())?;
    Ok(())
}

fn pane_file(home: &Home) -> Option<PathBuf> {
    let place = hosts::own_place()?;
    let hash = text::quick_hash(place.server.join(place.pane).as_os_str().as_encoded_bytes());
    Some(home.derived("panes").join(format!("{:03x}", hash % PANE_FILES)))
}

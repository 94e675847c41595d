//! `logs`.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;

use super::output;
use crate::home::Home;

pub fn logs(home: &Home, follow: bool) -> Result<()> {
    let path = home.log_file();
    let mut open = File::open(&path).ok();
    if open.is_none() {
        output::hint(&format!("Nothing has been logged yet in {}", path.display()));
    }
    let identity = |file: &Option<File>| {
        file.as_ref().and_then(|file| file.metadata().ok()).map(|metadata| metadata.ino())
    };
    loop {
        // Opened before the old one is drained, so that a rotation loses no line.
        let current = File::open(&path).ok();
        if let Some(file) = &mut open {
            io::copy(file, &mut io::stdout())?;
        }
        if !follow {
            return Ok(());
        }
        if identity(&current) != identity(&open) {
            open = current;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

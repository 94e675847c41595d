//! `logs`: prints the log, and can follow it across rotations.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

use anyhow::Result;

use super::output;
use crate::home::Home;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

pub fn print(home: &Home) -> Result<()> {
    print_rest(open_or_explain(&home.log_file()).as_ref())
}

pub fn follow(home: &Home) -> Result<()> {
    let path = home.log_file();
    let mut followed = open_or_explain(&path);
    loop {
        // The newest file is opened before the old one is drained, so that a rotation loses no line.
        let newest = File::open(&path).ok();
        print_rest(followed.as_ref())?;
        if inode(newest.as_ref()) != inode(followed.as_ref()) {
            followed = newest;
        }
        thread::sleep(FOLLOW_INTERVAL);
    }
}

fn open_or_explain(path: &Path) -> Option<File> {
    let file = File::open(path).ok();
    if file.is_none() {
        output::hint(&format!("Nothing has been logged yet in {}", path.display()));
    }
    file
}

/// Prints what has not been read from the file yet.
fn print_rest(file: Option<&File>) -> Result<()> {
    if let Some(mut file) = file {
        io::copy(&mut file, &mut io::stdout())?;
    }
    Ok(())
}

fn inode(file: Option<&File>) -> Option<u64> {
    Some(file?.metadata().ok()?.ino())
}

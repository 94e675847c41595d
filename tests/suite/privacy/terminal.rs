//! Runs a full-screen command on a terminal of its own.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use crate::support::{Running, wait_until};

/// All that `command` draws until it has shown `awaited` and is left with `q`.
pub fn drawn_by(mut command: Command, awaited: &str) -> String {
    let mut size = libc::winsize { ws_row: 60, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
    let mut ours = 0;
    let mut theirs = 0;
    // SAFETY: the pointers are to live values, and the two new descriptors have no other owner.
    let [mut ours, theirs] = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), &raw mut size), 0);
        [File::from_raw_fd(ours), File::from_raw_fd(theirs)]
    };
    let mut child =
        Running(command.stdin(theirs.try_clone().unwrap()).stdout(theirs).spawn().unwrap());

    let drawn = Arc::new(Mutex::new(String::new()));
    let collected = Arc::clone(&drawn);
    let mut screen = ours.try_clone().unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 65_536];
        while let Ok(count @ 1..) = screen.read(&mut buffer) {
            *collected.lock().unwrap() += &String::from_utf8_lossy(&buffer[..count]);
        }
    });
    wait_until(awaited, || drawn.lock().unwrap().contains(awaited));
    ours.write_all(b"jjq").unwrap();
    wait_until("the command to end", || child.0.try_wait().unwrap().is_some());
    drawn.lock().unwrap().clone()
}

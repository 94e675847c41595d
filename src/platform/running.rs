//! Which system this is.

use super::system::System;

#[cfg(target_os = "macos")]
pub fn system() -> &'static dyn System {
    &super::macos::MacOs
}

/// A debug build runs the code for macOS when a test has loaded a stand-in for its library.
#[cfg(target_os = "linux")]
pub fn system() -> &'static dyn System {
    #[cfg(debug_assertions)]
    if super::macos::has_stand_in() {
        return &super::macos::MacOs;
    }
    &super::linux::Linux
}

//! The page that the tests compare the program with.

use std::fs;

/// Cargo runs tests in the package's root.
pub const PATH: &str = "docs/commands.md";

pub fn read() -> String {
    fs::read_to_string(PATH).unwrap()
}

//! Passwords that are given to a program by its own flag, argument or pipe.

mod arguments;
mod password;
mod programs;

pub use password::{passwords_given, passwords_in_list};
pub use programs::{PROGRAMS, Program};

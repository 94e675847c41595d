//! Keeps `docs/commands.md` in step with the program.

mod commands;
mod page;
mod variables;

//! Says who holds a lock, and what to do about it.

use std::path::{Path, PathBuf};

use super::files::name_of;
use crate::platform::{self, LockHolder};

const OWN_PROGRAM: &str = "panewise";

/// As in "…/memory.lock, which pid 7 (`panewise memory import`) holds; it is stopped, so …".
pub fn describe_lock(path: &Path) -> String {
    let holders = platform::lock_holders(&file_with_locks(path));
    let holder = holders.iter().max_by_key(|holder| {
        (holder.is_exclusive, holder.is_stopped, holder.pid != std::process::id())
    });
    format!("{}, which {}", path.display(), describe_holder(holder))
}

/// A database with a write-ahead log keeps its writer's lock on the log's index.
fn file_with_locks(path: &Path) -> PathBuf {
    let log_index = path.with_extension("db-shm");
    if path.extension().is_some_and(|extension| extension == "db") && log_index.exists() {
        log_index
    } else {
        path.to_owned()
    }
}

fn describe_holder(holder: Option<&LockHolder>) -> String {
    let Some(holder) = holder else {
        return "another process holds; let it finish, or resume it with `fg` if it is stopped"
            .into();
    };
    let pid = holder.pid;
    let advice = if holder.is_stopped {
        format!("it is stopped, so resume it with `fg` or `kill -CONT {pid}`, or end it")
    } else {
        "let it finish, or end it".into()
    };
    format!("pid {pid} (`{}`) holds; {advice}", command_of(&holder.words))
}

/// The program, and for panewise its subcommand. Any other argument may be a secret that is being scrubbed.
fn command_of(words: &[String]) -> String {
    let Some((program, arguments)) = words.split_first() else { return String::new() };
    // A program may have rewritten its whole command line into the first word.
    let program = name_of(Path::new(program.split(' ').next().unwrap_or_default()));
    let subcommand_words = match arguments.first() {
        Some(first) if program == OWN_PROGRAM && first == "memory" => 2,
        Some(_) if program == OWN_PROGRAM => 1,
        _ => 0,
    };
    let mut shown = vec![program];
    shown.extend(arguments.iter().take(subcommand_words).map(String::as_str));
    shown.join(" ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_is_named_without_its_arguments() {
        for (command, expected) in [
            ("/bin/panewise memory scrub hunter2", "panewise memory scrub"),
            ("panewise recall hunter2", "panewise recall"),
            ("panewise", "panewise"),
            ("/usr/bin/sqlite3 memory hunter2", "sqlite3"),
        ] {
            let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(command_of(&words), expected);
        }
    }
}

//! The command that leads to a machine: what is run through it, and what its failures mean.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::settings::{CommandLine, MachineSettings};
use crate::{disk, program};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Servers commonly ban an address after five failed logins in ten minutes.
const PAUSE_AFTER_REFUSED_LOGIN: Duration = Duration::from_secs(300);

const REFUSED_LOGIN: &str = "Permission denied (";

/// What a command may print when it fails, and what to do about that.
const ADVICE: [(&str, &str); 5] = [
    (REFUSED_LOGIN, "panewise cannot type a password, so use a key, then `panewise call sync`"),
    ("Host key verification failed", "connect once by hand, to check its key"),
    ("unrecognized subcommand 'bridge'", "upgrade panewise there to 0.2 or later"),
    ("not found", "if panewise is not in the PATH there, set `program` to its path"),
    ("No such file", "if panewise is not in the PATH there, set `program` to its path"),
];

pub fn bridge_command(machine: &MachineSettings) -> Result<Command> {
    let name = &machine.command.program;
    let program = program::find_installed(name)
        .with_context(|| format!("`{name}` is not installed here, or not in the sidecar's PATH"))?;
    let mut command = Command::new(program);
    command.args(&machine.command.arguments);
    command.args([machine.program.as_deref().unwrap_or("panewise"), "bridge"]);
    // Without a terminal, ssh would open a window to ask for a password, at each attempt.
    command.env("SSH_ASKPASS_REQUIRE", "never");
    Ok(command)
}

/// Why the command ended, from its stderr. `None` if it said nothing.
pub fn explain(complaint: &str) -> Option<String> {
    for (sign, advice) in ADVICE {
        if let Some(line) = complaint.lines().rfind(|line| line.contains(sign)) {
            return Some(format!("{}; {advice}", line.trim().trim_end_matches('.')));
        }
    }
    let last_line = complaint.trim().lines().next_back()?;
    Some(last_line.trim_start_matches("panewise: ").to_owned())
}

/// `failures` counts those in a row, before the one that has `reason`.
pub fn pause_after(failures: u32, reason: &str) -> Duration {
    if reason.contains(REFUSED_LOGIN) {
        return PAUSE_AFTER_REFUSED_LOGIN;
    }
    FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures)).min(LONGEST_PAUSE)
}

/// What a user would type here to run `there` on that machine, in a terminal.
///
/// `there` is that machine's text, so each of its words is quoted.
pub fn in_terminal(command: &CommandLine, there: &str) -> Option<String> {
    let words_there = shlex::split(there)?;
    let mut words = vec![command.program.clone()];
    if program_name(&command.program) == "ssh" {
        words.push("-t".into());
        words.extend(command.arguments.iter().filter(|word| *word != "-T").cloned());
        // ssh hands its words to a shell.
        words.push(shlex::try_join(words_there.iter().map(String::as_str)).ok()?);
    } else {
        let runs_in_container = command.arguments.iter().any(|word| word == "exec");
        for word in &command.arguments {
            words.push(if runs_in_container && word == "-i" { "-it".into() } else { word.clone() });
        }
        words.extend(words_there);
    }
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

/// Whether a process with this command line is a terminal session on the machine that `command` leads to.
pub fn is_session_on(command: &CommandLine, command_line: &[String]) -> bool {
    let Some((program, arguments)) = command_line.split_first() else { return false };
    let destination = command.arguments.iter().rfind(|word| !word.starts_with('-'));
    program_name(program) == program_name(&command.program)
        && destination.is_some_and(|destination| arguments.contains(destination))
}

fn program_name(program: &str) -> &str {
    disk::name_of(Path::new(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    fn command(line: &str) -> CommandLine {
        words(line).try_into().unwrap()
    }

    #[test]
    fn a_failure_is_told_with_what_to_do() {
        for (complaint, expected) in [
            ("Welcome\nme@box: Permission denied (publickey,password).\n", "use a key"),
            ("bash: line 1: panewise: command not found\n", "set `program`"),
            ("error: unrecognized subcommand 'bridge'\n\nUsage: panewise\n", "upgrade panewise"),
            ("Welcome\npanewise: the sidecar is not running\n", "the sidecar is not running"),
        ] {
            let reason = explain(complaint).unwrap();
            assert!(reason.contains(expected) && !reason.contains('\n'), "{reason}");
        }
        assert_eq!(explain(" \n"), None);
    }

    #[test]
    fn the_pauses_double_and_a_refused_login_is_left_alone_for_longer() {
        let pauses = [0, 1, 2, 6, u32::MAX].map(|count| pause_after(count, "").as_millis());
        assert_eq!(pauses, [500, 1000, 2000, 30_000, 30_000]);
        assert_eq!(pause_after(0, "Permission denied (password)"), PAUSE_AFTER_REFUSED_LOGIN);
    }

    #[test]
    fn the_way_there_asks_for_a_terminal_and_runs_nothing_here() {
        for (prefix, there, expected) in [
            ("ssh -T box", "mux attach", "ssh -t box 'mux attach'"),
            ("docker exec -i box", "mux attach", "docker exec -it box mux attach"),
            ("env -i", "mux; rm $(x)", "env -i 'mux;' rm '$(x)'"),
        ] {
            assert_eq!(in_terminal(&command(prefix), there).unwrap(), expected);
        }
    }

    #[test]
    fn a_session_has_the_same_program_and_destination() {
        let prefix = command("/usr/bin/ssh -p 22 box -T");
        assert!(is_session_on(&prefix, &words("ssh -t box mux attach")));
        assert!(!is_session_on(&prefix, &words("ssh other")));
        assert!(!is_session_on(&prefix, &words("vi box")));
    }
}

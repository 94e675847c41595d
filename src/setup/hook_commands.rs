//! Words the shell commands that a CLI runs as hooks, and knows them again in a user's file.
//!
//! Installed hooks are compared by their words, so a change of wording makes every one outdated.

use super::launcher::Launcher;
use crate::disk;

/// What follows the program in each command.
const SUBCOMMAND: &str = " hook ";
const SESSION_START_ARGUMENTS: &str = "session-start --part ";
const EVENT_ARGUMENTS: &str = "event";
const OPERATORS: [char; 4] = ['|', ';', '&', '>'];

/// The commands for one CLI.
pub struct HookCommands<'a> {
    pub launcher: &'a Launcher,
    /// The value of `--provider`, if the commands have one.
    pub provider_flag: Option<&'static str>,
    /// How many commands carry the memory that a session starts with.
    pub delivery_parts: usize,
}

impl HookCommands<'_> {
    /// The commands that deliver memory, one for each part.
    pub fn session_start(&self) -> Vec<String> {
        let parts = 1..=self.delivery_parts;
        parts.map(|part| self.command(&format!("{SESSION_START_ARGUMENTS}{part}"))).collect()
    }

    /// The command that tells the sidecar of any other event.
    pub fn event(&self) -> String {
        self.command(EVENT_ARGUMENTS)
    }

    /// The same, for a hook that is given the time to wait for an answer.
    pub fn waiting_event(&self) -> String {
        self.command(&format!("{EVENT_ARGUMENTS} --wait"))
    }

    fn command(&self, arguments: &str) -> String {
        let command = format!("{}{SUBCOMMAND}{arguments}", self.launcher.shell());
        match self.provider_flag {
            Some(provider) => format!("{command} --provider {provider}"),
            None => command,
        }
    }
}

/// Only a bare call is ours. One in a pipeline or a list was written by the user.
pub(super) fn is_ours(command: &str) -> bool {
    let Some((launcher, arguments)) = command.rsplit_once(SUBCOMMAND) else { return false };
    let words = shlex::split(launcher).unwrap_or_default();
    let Some((program, before)) = words.split_last() else { return false };
    // A quoted path may hold an operator's sign.
    let has_only_variables = before.iter().all(|word| word.contains('='));
    let is_bare = !arguments.contains(OPERATORS)
        && (!launcher.contains(OPERATORS) || (has_only_variables && program.starts_with('/')));
    let has_our_arguments =
        arguments.starts_with(EVENT_ARGUMENTS) || arguments.starts_with(SESSION_START_ARGUMENTS);
    is_bare && has_our_arguments && is_panewise(program)
}

/// Whether two commands differ at most in their quoting.
pub(super) fn are_alike(one: &str, other: &str) -> bool {
    one == other || shlex::split(one).is_some_and(|words| Some(words) == shlex::split(other))
}

fn is_panewise(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    if name.contains("panewise") {
        return true;
    }
    // The user may have installed this program under another name.
    std::env::current_exe().is_ok_and(|running| program.ends_with(disk::name_of(&running)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commands_keep_their_released_wording() {
        let launcher = Launcher { program: "/bin/panewise".into(), env: Vec::new() };
        let mut commands =
            HookCommands { launcher: &launcher, provider_flag: None, delivery_parts: 2 };
        assert_eq!(
            commands.session_start(),
            [
                "/bin/panewise hook session-start --part 1",
                "/bin/panewise hook session-start --part 2"
            ]
        );
        commands.provider_flag = Some("other");
        assert_eq!(commands.event(), "/bin/panewise hook event --provider other");
    }

    #[test]
    fn only_a_bare_call_of_panewise_is_ours() {
        for (command, expected) in [
            ("/bin/panewise hook event", true),
            ("PANEWISE_HOME='/a b' '/c d/panewise' hook session-start --part 1", true),
            ("'/R&D/panewise' hook event", true),
            (r"'/it'\''s/panewise' hook event", true),
            ("tee log | panewise hook event", false),
            ("panewise hook event > log", false),
            ("panewise hook other", false),
            ("/opt/panewise/other hook event", false),
        ] {
            assert_eq!(is_ours(command), expected, "{command}");
        }
    }
}

//! Every way out of panewise, listed from the code, so that a new one cannot be left out.

use serde_json::Value;

use crate::api_page;
use crate::support::{Sandbox, read};

pub fn methods() -> Vec<String> {
    api_page::declared_methods().into_iter().collect()
}

pub fn events() -> Vec<String> {
    api_page::declared_events()
}

/// As the help lists them, such as `ls` and `memory show`.
pub fn commands(sandbox: &Sandbox) -> Vec<String> {
    commands_below(sandbox, &[])
}

fn commands_below(sandbox: &Sandbox, words: &[&str]) -> Vec<String> {
    let help = sandbox.run(&[&["help"], words].concat());
    let Some((_, list)) = help.split_once("\nCommands:\n") else { return vec![words.join(" ")] };
    let mut commands = Vec::new();
    for line in list.lines().take_while(|line| !line.is_empty()) {
        // A description that is wrapped goes on with more indentation.
        let name = line[2..].split(' ').next().unwrap();
        if !name.is_empty() && name != "help" {
            commands.extend(commands_below(sandbox, &[words, &[name]].concat()));
        }
    }
    commands
}

pub struct Hook {
    pub event: String,
    pub command: String,
}

/// As `setup` has installed them.
pub fn hooks(sandbox: &Sandbox) -> Vec<Hook> {
    let settings: Value =
        serde_json::from_str(&read(sandbox.path(".claude/settings.json"))).unwrap();
    let mut hooks = Vec::new();
    for (event, groups) in settings["hooks"].as_object().unwrap() {
        for hook in
            groups.as_array().unwrap().iter().flat_map(|group| group["hooks"].as_array().unwrap())
        {
            hooks.push(Hook {
                event: event.clone(),
                command: hook["command"].as_str().unwrap().to_owned(),
            });
        }
    }
    // The session has to be alive for the others.
    hooks.sort_by_key(|hook| hook.event == "SessionEnd");
    hooks
}

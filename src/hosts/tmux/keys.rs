//! The keys that the snippet binds, and which of them the user has bound to something else.

/// What one of our keys does.
pub struct Action {
    /// The subcommand that it runs.
    command: &'static str,
    /// To follow "to".
    pub purpose: &'static str,
    /// The snippet has the first. tmux binds none of them by itself.
    keys: [&'static str; 4],
    line_by_hand: &'static str,
}

pub const ACTIONS: [Action; 2] = [
    Action {
        command: "jump",
        purpose: "go to the agent that needs you",
        keys: ["J", "A", "G", "N"],
        line_by_hand: "bind KEY run-shell -b 'panewise jump'",
    },
    Action {
        command: "board",
        purpose: "open the board",
        keys: ["B", "V", "O", "W"],
        line_by_hand: "bind KEY display-popup -E 'panewise board --popup'",
    },
];

/// A key of the prefix table.
pub struct Binding {
    key: String,
    /// The snippet's have a note that names panewise.
    is_ours: bool,
    command: String,
}

impl Binding {
    /// Reads a `bind-key` command, from a file or from `list-keys`.
    pub fn parse(words: &[String]) -> Option<Self> {
        let mut words = words.iter().map(String::as_str);
        if !matches!(words.next()?, "bind" | "bind-key") {
            return None;
        }
        let mut table = "prefix";
        let mut note = "";
        let key = loop {
            match words.next()? {
                flags if flags.starts_with('-') && flags.ends_with('T') => table = words.next()?,
                flags if flags.starts_with('-') && flags.ends_with('N') => note = words.next()?,
                flags if flags.starts_with('-') && flags.contains('n') => table = "root",
                "-r" => {}
                key => break key.to_owned(),
            }
        };
        if table != "prefix" {
            return None;
        }
        let command = words.collect::<Vec<_>>().join(" ");
        Some(Self { key, is_ours: is_our_note(note), command })
    }

    fn runs(&self, action: &Action) -> bool {
        self.command.contains("panewise") && self.command.contains(&format!(" {}", action.command))
    }
}

pub fn is_our_note(note: &str) -> bool {
    note.contains("panewise")
}

impl Action {
    /// What to press, given that the snippet has `key`. `None` if the user has made their own.
    pub fn advice(&self, key: &str, bindings: &[Binding]) -> Option<String> {
        let usual = self.keys[0];
        let purpose = self.purpose;
        if self.is_displaced(key, bindings) {
            let line = self.line_by_hand;
            return Some(format!("Prefix {key} is taken. To {purpose}, put in tmux.conf: {line}"));
        }
        if is_taken(key, bindings) {
            return None;
        }
        let reason = if key == usual { String::new() } else { format!(", as {usual} is taken") };
        Some(format!("In tmux, press prefix {key} to {purpose}{reason}."))
    }

    /// Its key in a snippet that has these bindings.
    pub fn key_in(&self, snippet: &[Binding]) -> &'static str {
        let is_bound = |key: &&str| snippet.iter().any(|ours| ours.is_ours && ours.key == *key);
        self.keys.into_iter().find(is_bound).unwrap_or(self.keys[0])
    }

    /// Whether `key` does something else, and the user has no key of their own for this.
    pub fn is_displaced(&self, key: &str, bindings: &[Binding]) -> bool {
        is_taken(key, bindings)
            && !bindings.iter().any(|other| other.key != key && other.runs(self))
    }

    pub fn free_key(&self, bindings: &[Binding]) -> Option<&'static str> {
        self.keys.into_iter().find(|key| !is_taken(key, bindings))
    }

    /// The shipped snippet, with this on another key.
    pub fn rebind(&self, snippet: &str, key: &str) -> String {
        let usual = self.keys[0];
        snippet
            .replace(&format!("prefix {usual} "), &format!("prefix {key} "))
            .replace(&format!("' {usual} "), &format!("' {key} "))
    }
}

fn is_taken(key: &str, bindings: &[Binding]) -> bool {
    bindings.iter().any(|binding| binding.key == key && !binding.command.contains("panewise"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::tmux::config_files::commands_in;

    #[test]
    fn a_key_is_displaced_only_by_another_command_in_the_prefix_table() {
        for (config, expected) in [
            ("bind J resize-pane -D", true),
            ("  bind -r 'J' resize-pane -D 2 # it's mine", true),
            ("bind-key -r -T prefix       J       resize-pane", true),
            ("bind -N 'Join a pane' J choose-window", true),
            ("bind -n J resize-pane", false),
            ("bind -T copy-mode-vi J send -X scroll-down", false),
            ("# bind J resize-pane", false),
            ("bind j select-pane -D", false),
            ("bind J run 'panewise jump'", false),
            ("bind J resize-pane\nbind g run 'panewise jump'", false),
        ] {
            let commands = commands_in(config);
            let bindings: Vec<_> =
                commands.iter().filter_map(|words| Binding::parse(words)).collect();
            assert_eq!(ACTIONS[0].is_displaced("J", &bindings), expected, "{config}");
        }
    }
}

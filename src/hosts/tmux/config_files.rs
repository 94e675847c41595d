//! Finds the user's tmux configuration.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::home;
use crate::setup::{marked_lines, text_file};

/// Files may source each other in a circle.
const MOST_FILES: usize = 64;

pub struct ConfigFiles {
    /// The file for our lines.
    pub own: PathBuf,
    /// oh-my-tmux's main file. It is upstream's and not the user's, and it sources `own`.
    pub framework: Option<PathBuf>,
}

impl ConfigFiles {
    /// tmux reads all of its files, so our lines go into the one that it reads last.
    pub fn find() -> Result<Self> {
        let candidates = candidates()?;
        let last = candidates.iter().rev().find(|path| path.exists());
        let main = last.unwrap_or(&candidates[0]).clone();
        let content = read_or_empty(&main);
        if marked_lines::is_also_a_script(&content) && content.contains(".local") {
            return Ok(Self { own: main.with_added_extension("local"), framework: Some(main) });
        }
        Ok(Self { own: main, framework: None })
    }

    /// The words of each line in the user's files, and in those that they source by a plain path.
    pub fn commands(&self) -> Result<Vec<Vec<String>>> {
        let mut unread = candidates()?.to_vec();
        unread.push(self.own.clone());
        let mut commands = Vec::new();
        for _ in 0..MOST_FILES {
            let Some(file) = unread.pop() else { break };
            for words in commands_in(&read_or_empty(&file)) {
                if let [name, .., path] = &words[..]
                    && name.starts_with("source")
                {
                    unread.push(home::expand_tilde(Path::new(&path.replace("$HOME", "~"))));
                }
                commands.push(words);
            }
        }
        Ok(commands)
    }
}

/// tmux quotes nearly as a shell does. A line that a shell could not read is split at its spaces.
pub fn commands_in(text: &str) -> Vec<Vec<String>> {
    let at_spaces = |line: &str| line.split_whitespace().map(str::to_owned).collect();
    text.lines().map(|line| shlex::split(line).unwrap_or_else(|| at_spaces(line))).collect()
}

/// In the order in which tmux reads them.
fn candidates() -> Result<[PathBuf; 3]> {
    let user_home = home::user_home().context("HOME is not set")?;
    Ok([
        user_home.join(".tmux.conf"),
        home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("tmux/tmux.conf"),
        user_home.join(".config/tmux/tmux.conf"),
    ])
}

pub fn read_or_empty(path: &Path) -> String {
    text_file::read_text(path).unwrap_or_default()
}

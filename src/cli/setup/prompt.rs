//! Asks the user a question whose answer is yes or no.

use std::io;

use anyhow::{Result, ensure};

use crate::cli::output;

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prompt {
    AskUser,
    TakeDefaults,
}

impl Prompt {
    /// Asks again until the answer is understood. An empty one takes the default.
    pub fn ask(self, question: &str, default: Answer) -> Result<Answer> {
        if self == Self::TakeDefaults {
            return Ok(default);
        }
        let options = match default {
            Answer::Yes => "[Y/n]",
            Answer::No => "[y/N]",
        };
        loop {
            output::print(&format!("{question} {options} "))?;
            let mut line = String::new();
            let has_answer = io::stdin().read_line(&mut line)? > 0;
            ensure!(
                has_answer,
                "there was no answer, so nothing was changed; --yes takes the defaults"
            );
            match line.trim().to_lowercase().as_str() {
                "" => return Ok(default),
                "y" | "yes" => return Ok(Answer::Yes),
                "n" | "no" => return Ok(Answer::No),
                _ => {}
            }
        }
    }
}

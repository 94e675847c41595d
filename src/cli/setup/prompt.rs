//! Asks the user a question whose answer is yes or no.

use std::io;

use anyhow::{Context, Result};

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
    pub fn ask(self, question: &str, default: Answer) -> Result<Answer> {
        self.ask_if_answered(question, default)?
            .context("there was no answer, so nothing was changed; --yes takes the defaults")
    }

    /// Asks again until the answer is understood. An empty one takes the default. `None` if the
    /// input has ended, as it does for a script that knows of fewer questions.
    pub fn ask_if_answered(self, question: &str, default: Answer) -> Result<Option<Answer>> {
        if self == Self::TakeDefaults {
            return Ok(Some(default));
        }
        let options = match default {
            Answer::Yes => "[Y/n]",
            Answer::No => "[y/N]",
        };
        loop {
            output::print(&format!("{question} {options} "))?;
            let mut line = String::new();
            if io::stdin().read_line(&mut line)? == 0 {
                output::line("")?;
                return Ok(None);
            }
            match line.trim().to_lowercase().as_str() {
                "" => return Ok(Some(default)),
                "y" | "yes" => return Ok(Some(Answer::Yes)),
                "n" | "no" => return Ok(Some(Answer::No)),
                _ => {}
            }
        }
    }
}

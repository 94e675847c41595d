//! Any program as a model: `model.run`, with the prompt on stdin and the reply on stdout.

use std::process::{Command, Output};

use anyhow::Result;

use super::backend::{
    About, Account, Backend, CHARS_PER_TOKEN, Failure, Login, LoginState, OneShotCall, Reply,
    Trouble,
};
use crate::protocol::Tokens;
use crate::redact::Redactor;
use crate::settings::{ApiKey, Model};
use crate::{home, text};

static ABOUT: About = About {
    name: "command",
    title: "the program that model.run names",
    model_family: "the program in model.run",
    default_model: "",
    default_model_title: "the program in model.run",
    install_folders: &[],
    usd_per_input_token: 0.0,
    usd_per_output_token: 0.0,
};
const STDERR_CHARS_SHOWN: usize = 300;
/// What a local model's runner may print around the reply.
const END_OF_THOUGHTS: &str = "</think>";
const END_MARK: &str = "[end of text]";

pub struct AnyCommand;

impl Backend for AnyCommand {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn program<'a>(&self, model: &'a Model) -> Option<Result<&'a str, Failure>> {
        let missing = "the backend is \"command\", and model.run names no program";
        let program = model.run.first().map(String::as_str);
        Some(program.ok_or_else(|| Failure::new(Trouble::NoCli, missing)))
    }

    fn login(&self, _: &Account, _: ApiKey, _: LoginState) -> Login {
        Login::NoKey
    }

    fn describe_login(&self, _: &Account, _: Login) -> String {
        "whatever model.run uses".into()
    }

    /// No shell reads the arguments, so a leading `~` is expanded here.
    fn configure(&self, command: &mut Command, call: &OneShotCall, _: &[u8]) -> Result<()> {
        for argument in call.settings.run.iter().skip(1) {
            if argument.starts_with("~/") {
                command.arg(home::expand_tilde(argument.as_ref()));
            } else {
                command.arg(argument);
            }
        }
        Ok(())
    }

    fn input(&self, system_prompt: &str, prompt: String) -> String {
        format!("{system_prompt}\n\n{prompt}")
    }

    fn read_reply(&self, input: &str, output: &Output, redactor: &Redactor) -> Reply {
        let printed = text::printable(&text::decode(&output.stdout)).into_owned();
        let estimate = |text: &str| text.chars().count().div_ceil(CHARS_PER_TOKEN) as u64;
        let tokens = Some(Tokens { input: estimate(input), output: estimate(&printed) });
        let reply = reply_in(&printed);
        if output.status.success() && !reply.is_empty() {
            return Reply { text: Ok(reply.to_owned()), tokens, usd: 0.0 };
        }
        let stderr = redactor.redact(&text::decode(&output.stderr));
        let last_line = stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        let said = text::one_line(last_line, STDERR_CHARS_SHOWN);
        let message = format!("model.run gave no reply ({}) {said}", output.status);
        Reply::failure(Trouble::Other, message.trim_end())
    }
}

fn reply_in(printed: &str) -> &str {
    let printed = printed.trim();
    let after_thoughts = match printed.split_once(END_OF_THOUGHTS) {
        Some((_, rest)) if printed.starts_with("<think>") => rest,
        _ => printed,
    };
    after_thoughts.trim_end_matches(END_MARK).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runners_marks_and_a_models_thoughts_are_no_part_of_the_reply() {
        for (printed, expected) in [
            ("ANSWER: Fix it [end of text]\n\n", "ANSWER: Fix it"),
            ("<think>\nHm.\n</think>\nANSWER: Fix it", "ANSWER: Fix it"),
            ("ANSWER: Strip </think> tags", "ANSWER: Strip </think> tags"),
        ] {
            assert_eq!(reply_in(printed), expected);
        }
    }
}

//! A hook's command line. It is not left to clap, whose exit status 2 would block the agent.

use anyhow::{Context, Result, bail};

use crate::providers::{self, Provider};

/// The spool keeps one bit for each part, in one byte.
const MOST_PARTS: usize = 8;

pub struct Arguments {
    pub action: Action,
    pub provider: &'static dyn Provider,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Event,
    /// The same, in a hook whose timeout leaves it time to wait for an answer.
    WaitingEvent,
    /// Parts are counted from 1.
    SessionStart {
        part: usize,
    },
}

/// Flags that it does not know are ignored.
pub fn parse(arguments: &[String]) -> Result<Arguments> {
    let words: Vec<&str> = arguments.iter().flat_map(|argument| argument.splitn(2, '=')).collect();
    let provider_flag = value_of("--provider", &words);
    let provider = providers::of_hook(provider_flag)
        .with_context(|| format!("there is no provider `{}`", provider_flag.unwrap_or_default()))?;
    let action = match words.first().copied() {
        Some("event") if words.contains(&"--wait") => Action::WaitingEvent,
        Some("event") => Action::Event,
        Some("session-start") => Action::SessionStart { part: part_in(&words)? },
        _ => bail!("expected `hook session-start --part N` or `hook event`"),
    };
    Ok(Arguments { action, provider })
}

fn part_in(words: &[&str]) -> Result<usize> {
    match value_of("--part", words).map(str::parse) {
        Some(Ok(part @ 1..=MOST_PARTS)) => Ok(part),
        _ => bail!("--part takes a number from 1 to {MOST_PARTS}"),
    }
}

/// A flag that is the last word has an empty value.
fn value_of<'a>(flag: &str, words: &[&'a str]) -> Option<&'a str> {
    let position = words.iter().position(|word| *word == flag)?;
    Some(words.get(position + 1).copied().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> Result<Arguments> {
        parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_cli_is_known_by_its_flag_and_may_ask_for_any_part() {
        for provider in providers::ALL {
            let flag = provider.hook_flag().map(|name| format!(" --provider={name}"));
            let line = format!("session-start --part 8{}", flag.unwrap_or_default());
            let parsed = parse_line(&line).unwrap();
            assert_eq!(parsed.provider.name(), provider.name());
            assert_eq!(parsed.action, Action::SessionStart { part: 8 });
        }
    }

    #[test]
    fn a_wrong_flag_is_named() {
        for (line, expected) in [
            ("event --provider nobody", "there is no provider `nobody`"),
            ("event --provider", "there is no provider ``"),
            ("session-start --part 9", "--part takes a number from 1 to 8"),
        ] {
            assert_eq!(parse_line(line).err().unwrap().to_string(), expected);
        }
    }
}

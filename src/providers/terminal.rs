//! What can be told of a CLI from outside: by its command line and its terminal's title.

use std::path::Path;

use super::registry::Activity;
use crate::disk;
use crate::platform::Process;

/// They run a script, whose name is the program's.
const INTERPRETERS: [&str; 6] = ["node", "bun", "sh", "bash", "python", "python3"];

/// What a process of a CLI is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A person works in it.
    Terminal,
    /// It runs sessions for any number of terminals, so where it was started says nothing about them.
    Daemon,
}

/// What a terminal's title says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TitleReading {
    pub activity: Option<Activity>,
    pub shows: Option<Shows>,
}

/// Which session a terminal shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Shows {
    /// The one whose id starts with this.
    Id(String),
    Name(String),
    /// One whose name starts with this. The title had no room for the rest.
    NameStart(String),
    /// One that has no name yet.
    Unnamed,
    /// None: it shows a list of them.
    List,
}

impl Shows {
    pub fn name(in_title: &str) -> Self {
        match in_title.strip_suffix("...").or(in_title.strip_suffix('…')) {
            Some(start) => Self::NameStart(start.trim_end().to_owned()),
            None => Self::Name(in_title.to_owned()),
        }
    }

    pub fn fits(&self, session: &str, name: Option<&str>) -> bool {
        let name = name.map(|name| name.split_whitespace().collect::<Vec<_>>().join(" "));
        match self {
            Self::Id(start) => session.starts_with(start),
            Self::Name(whole) => name.as_ref() == Some(whole),
            Self::NameStart(start) => name.is_some_and(|name| name.starts_with(start)),
            Self::Unnamed => name.is_none(),
            Self::List => false,
        }
    }
}

/// The arguments that `program` was given, if the command line runs it.
pub fn arguments_of<'a>(program: &str, command_line: &'a [String]) -> Option<Vec<&'a str>> {
    // A program that has renamed itself has all of its words in the first.
    let mut words: Vec<&str> = command_line.iter().map(String::as_str).collect();
    if let Some(first) = words.first().filter(|first| first.starts_with(&format!("{program} "))) {
        words.splice(..1, first.split(' ').collect::<Vec<_>>());
    }
    let name_of = |word: &'a str| disk::name_of(Path::new(word)).trim_end_matches(".js");
    let mut position = 0;
    if INTERPRETERS.contains(&name_of(words.first()?)) {
        position = 1 + words[1..].iter().position(|word| !word.starts_with('-'))?;
    }
    if name_of(words[position]) == program { Some(words.split_off(position + 1)) } else { None }
}

/// The process with this pid, if it runs `program`. A pid in an old file may be another's by now.
pub fn process_running(program: &str, pid: u32) -> Option<Process> {
    Process::find(pid).filter(|process| arguments_of(program, &process.command_line()).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_behind_its_interpreter_and_not_in_an_argument() {
        let rows: [(&[&str], Option<&[&str]>); 6] = [
            (&["/usr/bin/cli", "resume"], Some(&["resume"])),
            (&["node", "--max-old-space-size=9", "/x/bin/cli.js"], Some(&[])),
            (&["cli helper", "--flag"], Some(&["helper", "--flag"])),
            (&["vim", "cli"], None),
            (&["node"], None),
            (&[], None),
        ];
        for (words, expected) in rows {
            let command_line: Vec<String> = words.iter().map(ToString::to_string).collect();
            assert_eq!(arguments_of("cli", &command_line).as_deref(), expected, "{words:?}");
        }
    }
}

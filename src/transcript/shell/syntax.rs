//! Cuts a script into its simple commands. Comments, here-documents and substitutions are passed over.

use std::mem;

/// Substitutions that nest deeper than this end the reading, so that the stack stays small.
const DEEPEST_SUBSTITUTION: usize = 8;
const WORD_ENDS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];
/// The longer come first.
const WRITING_OPERATORS: [&str; 5] = ["&>>", "&>", ">>", ">|", ">"];
const OTHER_REDIRECTIONS: [&str; 3] = ["<<<", ">&", "<&"];

#[derive(Debug, Default)]
pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// It has a variable, a glob or a substitution, so its value is not known.
    pub is_expanded: bool,
}

#[derive(Debug, Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// Where its output is sent.
    pub outputs: Vec<Word>,
    /// How many subshells are around it.
    pub depth: usize,
}

pub fn commands_in(script: &str) -> Vec<Command> {
    Scanner { rest: script, substitutions: 0, document_ends: Vec::new() }.commands()
}

struct Scanner<'a> {
    rest: &'a str,
    /// How many substitutions are open.
    substitutions: usize,
    /// The last lines of the here-documents that begin on the next line.
    document_ends: Vec<String>,
}

impl Scanner<'_> {
    /// Reads to the end of the script, or of the substitution that is open.
    fn commands(&mut self) -> Vec<Command> {
        let mut commands = Vec::new();
        let mut command = Command::default();
        loop {
            self.skip_blanks();
            if self.add_part(&mut command) {
                continue;
            }
            let mut depth = command.depth;
            let separator = self.next_character();
            if !command.words.is_empty() || !command.outputs.is_empty() {
                commands.push(mem::take(&mut command));
            }
            match separator {
                Some('\n') => self.skip_documents(),
                Some('(') => depth += 1,
                Some(')') if depth > 0 => depth -= 1,
                Some(')') if self.substitutions > 0 => return commands,
                Some(_) => {}
                None => return commands,
            }
            command.depth = depth;
        }
    }

    /// Returns false at the end of the command.
    fn add_part(&mut self, command: &mut Command) -> bool {
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        } else if self.take("((") {
            self.take_until("))");
        } else if self.take("[[ ") {
            self.take_until("]]");
        } else if self.take_any(&OTHER_REDIRECTIONS) {
            self.word();
        } else if self.take_any(&["<<-", "<<"]) {
            let end = self.word().text;
            self.document_ends.push(end);
        } else if self.take("<") {
            self.word();
        } else if self.take_any(&WRITING_OPERATORS) {
            command.outputs.push(self.word());
        } else if self.rest.is_empty() || self.rest.starts_with(WORD_ENDS) {
            return false;
        } else {
            let word = self.word();
            let is_descriptor =
                self.rest.starts_with(['<', '>']) && word.text.parse::<u8>().is_ok();
            if !is_descriptor {
                command.words.push(word);
            }
        }
        true
    }

    fn word(&mut self) -> Word {
        self.skip_blanks();
        let mut word = Word::default();
        let mut is_quoted = false;
        while (is_quoted || !self.rest.starts_with(WORD_ENDS))
            && let Some(character) = self.next_character()
        {
            match character {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => word.text.push_str(self.take_until("'")),
                '\\' => word.text.extend(self.next_character().filter(|next| *next != '\n')),
                '`' => {
                    word.is_expanded = true;
                    self.take_until("`");
                }
                '$' if self.take("(") => {
                    word.is_expanded = true;
                    self.skip_substitution();
                }
                _ => {
                    let is_glob = !is_quoted && matches!(character, '*' | '?' | '[' | '{');
                    word.is_expanded |= is_glob || character == '$';
                    word.text.push(character);
                }
            }
        }
        word
    }

    fn skip_substitution(&mut self) {
        if self.substitutions == DEEPEST_SUBSTITUTION {
            self.rest = "";
            return;
        }
        self.substitutions += 1;
        self.commands();
        self.substitutions -= 1;
    }

    fn skip_documents(&mut self) {
        for end in mem::take(&mut self.document_ends) {
            while !self.rest.is_empty() && self.take_until("\n").trim() != end {}
        }
    }

    fn skip_blanks(&mut self) {
        while self.take_any(&[" ", "\t", "\\\n"]) {}
    }

    fn next_character(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn take(&mut self, start: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(start) else { return false };
        self.rest = rest;
        true
    }

    fn take_any(&mut self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.take(start))
    }

    /// Takes `end` too, or all that is left if it never comes.
    fn take_until(&mut self, end: &str) -> &str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }
}

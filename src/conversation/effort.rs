//! How much a turn amounts to, which decides whether a model is called about it.

use super::{question, titles};
use crate::text;

/// An exchange of this length is work, whatever it says.
const SUBSTANTIAL_CHARS: usize = 500;
const MOST_CALLS_OF_AN_ERRAND: usize = 2;
const FEWEST_WORDS_OF_A_TASK: usize = 3;
/// Any other sign makes a word a path, a flag or a value, which names something.
const PUNCTUATION: [char; 5] = ['/', '.', ',', '!', '?'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Thanks, a quick question, or an errand such as "commit".
    Trivial,
    /// The developer said what they want, and nothing has been done about it.
    Talk,
    Work,
}

/// Of several prompts in one turn, the latest kind in this list counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Ask {
    /// It is private or a picture, or the transcript does not show it.
    #[default]
    Unknown,
    Bare,
    Question,
    Task,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effort {
    ask: Ask,
    request_chars: usize,
    pub response_chars: usize,
    pub calls: usize,
    /// How many of the calls ran a command.
    pub commands: usize,
    pub has_changed_files: bool,
    /// The developer refused a call with words, or answered a question.
    pub has_remarks: bool,
}

impl Effort {
    pub fn add_request(&mut self, request: &str) {
        // What lies past this length could not change the weight.
        let request = text::head(request, SUBSTANTIAL_CHARS);
        self.request_chars += request.chars().count();
        self.ask = self.ask.max(ask_of(request));
    }

    pub fn weight(&self) -> Weight {
        let is_work = self.has_changed_files
            || self.has_remarks
            || self.calls > MOST_CALLS_OF_AN_ERRAND
            || self.request_chars + self.response_chars >= SUBSTANTIAL_CHARS;
        match self.ask {
            _ if is_work => Weight::Work,
            Ask::Question => Weight::Trivial,
            Ask::Bare if self.calls == self.commands => Weight::Trivial,
            Ask::Task if self.calls == 0 => Weight::Talk,
            Ask::Unknown if self.calls == 0 => Weight::Trivial,
            Ask::Unknown | Ask::Bare | Ask::Task => Weight::Work,
        }
    }
}

fn ask_of(request: &str) -> Ask {
    if request.trim().is_empty() {
        return Ask::Unknown;
    }
    let telling: Vec<&str> =
        request.split_whitespace().filter(|word| !titles::is_filler(word)).collect();
    let is_sign = |character: char| character.is_ascii_punctuation() && character != '\'';
    let is_plain = |word: &&str| !word.trim_matches(PUNCTUATION).contains(is_sign);
    if text::word_count(&telling.join(" ")) < FEWEST_WORDS_OF_A_TASK && telling.iter().all(is_plain)
    {
        return Ask::Bare;
    }
    // "Fix the export. Is it the encoding?" gives a task too.
    let is_all_question =
        question::closing_question(request).is_some_and(|asked| asked == request.trim());
    if is_all_question { Ask::Question } else { Ask::Task }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_weighed_by_what_was_asked_and_what_came_of_it() {
        let nothing = Effort { response_chars: 40, ..Effort::default() };
        let commands = |count| Effort { calls: count, commands: count, ..nothing };
        for (request, mut effort, weight) in [
            ("thanks", nothing, Weight::Trivial),
            ("👍", nothing, Weight::Trivial),
            ("", commands(1), Weight::Work),
            ("Vielen Dank!", nothing, Weight::Trivial),
            ("commit and push, please", commands(2), Weight::Trivial),
            ("Which branch is this?", commands(1), Weight::Trivial),
            ("这是哪个分支？", nothing, Weight::Trivial),
            ("Export statements as CSV", nothing, Weight::Talk),
            ("Fix the export. Is it the encoding?", nothing, Weight::Talk),
            ("Why is it slow?", Effort { response_chars: 600, ..nothing }, Weight::Work),
            ("Run the migration", commands(1), Weight::Work),
            ("run ./deploy.sh", commands(1), Weight::Work),
            ("yes.", commands(3), Weight::Work),
            ("yes.", Effort { calls: 1, ..nothing }, Weight::Work),
            ("yes.", Effort { has_changed_files: true, ..commands(1) }, Weight::Work),
            ("commit", Effort { has_remarks: true, ..commands(1) }, Weight::Work),
        ] {
            effort.add_request(request);
            assert_eq!(effort.weight(), weight, "{request}: {effort:?}");
        }
    }
}

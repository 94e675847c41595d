//! What code makes of a reply. The model's word is not taken for anything.

mod instruction;
mod risk;
mod shape;
mod talk;
#[cfg(test)]
mod tests;
mod words;

use std::fmt::Display;

use self::shape::{Label, Shape};
use self::words::{Material, Shared};
use super::purposes::{self, Check, LineKind};
use super::result::TaskResult;
use crate::conversation::closing_question;
use crate::memory::files::summary::Summary;
use crate::protocol::{Outcome, Purpose};
use crate::redact::Redactor;
use crate::text;

/// Bounds a reply of few but endless words.
const CHARACTERS_PER_WORD: usize = 12;
/// Two characters of an unspaced script count as a word, though most of its words are longer.
const UNSPACED_ALLOWANCE: usize = 2;

/// `shown` is the material of the prompt that `reply` answers.
pub fn judge(purpose: Purpose, reply: &str, shown: &str, redactor: &Redactor) -> TaskResult {
    let material = Material::of(shown);
    match purposes::rules(purpose).check {
        Check::Line { kind, most_words } => {
            LineCheck { kind, most_words, material: &material, redactor }.judge(reply)
        }
        Check::TurnSummary => judge_summary(reply, &material, redactor),
    }
}

/// For a title that came as part of another reply.
pub fn judge_title(title: &str, shown: &str, redactor: &Redactor) -> TaskResult {
    judge(Purpose::Title, &format!("ANSWER: {title}"), shown, redactor)
}

fn rejected(fault: impl Display) -> TaskResult {
    TaskResult::because(Outcome::Rejected, format!("the reply {fault}"))
}

fn judge_summary(reply: &str, material: &Material, redactor: &Redactor) -> TaskResult {
    match Summary::repair(reply, redactor) {
        Ok(summary) if is_shaped_refusal(&summary, material) => rejected("is a refusal"),
        Ok(summary) => TaskResult::accepted(summary.markdown),
        Err(_) if shape::read(reply, material) == Shape::Skip => TaskResult::bare(Outcome::Skipped),
        Err(fault) => rejected(fault),
    }
}

/// A model that refuses in the shape of a record names nothing of the turn, and has no topics to list.
fn is_shaped_refusal(summary: &Summary, material: &Material) -> bool {
    let markdown = words::lowered(&summary.markdown);
    let prose =
        markdown.lines().filter(|line| !line.starts_with("##") && !line.starts_with("topics:"));
    let prose: Vec<&str> = prose.map(words::without_punctuation).collect();
    let refuses =
        |line: &&str| talk::is_refusal(line, material) || instruction::has_foreign_letters(line);
    summary.topics.len() == 1
        && material.shared_with(&prose.join("\n")) < Shared::Subject
        && prose.iter().any(refuses)
}

struct LineCheck<'a> {
    kind: LineKind,
    most_words: usize,
    material: &'a Material,
    redactor: &'a Redactor,
}

impl LineCheck<'_> {
    fn judge(&self, reply: &str) -> TaskResult {
        // It is masked first, since a label that is taken off may be the name of a secret.
        let reply = self.redactor.redact(reply);
        match shape::read(&reply, self.material) {
            Shape::Skip => TaskResult::bare(Outcome::Skipped),
            Shape::Risky => TaskResult::because(Outcome::Skipped, "the model flagged a risk"),
            Shape::SeveralLines => rejected("has more than one line"),
            Shape::Answer { text, label } if self.is_meant_as_answer(text, label) => {
                self.judge_answer(text)
            }
            Shape::Answer { .. } => rejected("is neither `ANSWER: text` nor `SKIP`"),
        }
    }

    fn is_meant_as_answer(&self, text: &str, label: Label) -> bool {
        match label {
            Label::AsAsked => true,
            // Only the label says that a suggestion is safe, and another may be `RISKY` translated.
            _ if self.kind == LineKind::Instruction => false,
            Label::Other => true,
            Label::Missing => self.material.shared_with(text) == Shared::Subject,
        }
    }

    fn judge_answer(&self, text: &str) -> TaskResult {
        let is_name = self.kind == LineKind::Name;
        let text = if is_name { shape::bare_name(text, self.material) } else { text };
        let most_characters = self.most_words * CHARACTERS_PER_WORD;
        // One more than is allowed, so that a reply that is too long still shows to be.
        let answer = self.redactor.preview(text, most_characters + 1);
        if answer.chars().count() > most_characters || self.has_too_many_words(&answer) {
            return rejected("is too long");
        }
        let lowered = words::lowered(&answer);
        if self.kind == LineKind::Instruction && instruction::says_there_is_none(&lowered) {
            return TaskResult::bare(Outcome::Skipped);
        }
        match self.fault_of(&lowered) {
            Some(fault) => rejected(fault),
            None => TaskResult::accepted(answer),
        }
    }

    fn has_too_many_words(&self, answer: &str) -> bool {
        // Han has a character for each syllable, where Thai and kana spell theirs out.
        let is_spelled_out = |letter: char| text::is_unspaced(letter) && letter < '\u{3400}';
        let allowance = if answer.contains(is_spelled_out) { UNSPACED_ALLOWANCE } else { 1 };
        text::word_count(answer) > self.most_words * allowance
    }

    fn fault_of(&self, answer: &str) -> Option<&'static str> {
        let material = self.material;
        if talk::is_placeholder(answer) {
            return Some("is a placeholder");
        }
        if talk::is_refusal(answer, material) {
            return Some("is a refusal");
        }
        match self.kind {
            LineKind::Name => fault_of_name(answer, material),
            LineKind::Instruction => fault_of_instruction(answer, material),
            LineKind::Report if material.figures.missing_from(answer).is_empty() => None,
            LineKind::Report => Some("has a number or a hash that the model was not shown"),
        }
    }
}

fn fault_of_name(name: &str, material: &Material) -> Option<&'static str> {
    if talk::is_vague(name, material) {
        Some("is a placeholder")
    } else if closing_question(name).is_some() || talk::is_addressed(name, material) {
        Some("speaks to the developer")
    } else {
        None
    }
}

fn fault_of_instruction(answer: &str, material: &Material) -> Option<&'static str> {
    if closing_question(answer).is_some() {
        Some("is a question")
    } else if instruction::is_command(answer) {
        Some("is a command for the CLI")
    } else if risk::is_destructive(answer) {
        Some("is destructive")
    } else if talk::is_promise(answer) || instruction::is_about_the_developer(answer) {
        Some("is not in the developer's voice")
    } else if instruction::is_praise(answer, material) {
        Some("is praise")
    } else if instruction::is_unreadable_and_unfounded(answer, material) {
        Some("does not follow from the conversation")
    } else {
        None
    }
}

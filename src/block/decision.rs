//! Checks what the user gave as an answer against what was asked.

use anyhow::{Result, bail, ensure};

use crate::protocol::methods::AnswerWait;
use crate::protocol::{Decision, Question, Wait, WaitKind};

pub fn of(answer: &AnswerWait, wait: &Wait) -> Result<Decision> {
    let given = [answer.allow, answer.deny, !answer.choices.is_empty()];
    ensure!(
        given.iter().filter(|is_given| **is_given).count() == 1,
        "give one of `allow`, `deny` and `choices`"
    );
    ensure!(answer.deny || answer.message.is_none(), "a message goes only with a denial");
    if answer.deny {
        let message = answer.message.clone().filter(|message| !message.trim().is_empty());
        return Ok(Decision::Deny { message });
    }
    let is_question = wait.kind == WaitKind::Question;
    if answer.allow {
        ensure!(!is_question, "it asks a question, so give a choice");
        return Ok(Decision::Allow);
    }
    ensure!(is_question, "it asks for leave, so allow or deny it");
    ensure!(answer.choices.iter().all(|choice| !choice.trim().is_empty()), "a choice is empty");
    match wait.questions.as_slice() {
        [only] if only.multi_select => Ok(Decision::Choose(vec![
            answer.choices.iter().flat_map(|choice| chosen(only, choice)).collect(),
        ])),
        questions if questions.len() == answer.choices.len() => {
            let pairs = questions.iter().zip(&answer.choices);
            Ok(Decision::Choose(pairs.map(|(question, choice)| chosen(question, choice)).collect()))
        }
        questions => bail!("it takes one choice for each question, which is {}", questions.len()),
    }
}

/// Options by their labels or numbers, with commas between several; or else the user's own words.
fn chosen(question: &Question, choice: &str) -> Vec<String> {
    let label_of = |given: &str| {
        let given = given.trim();
        let by_label = question
            .options
            .iter()
            .find(|option| option.label.to_lowercase() == given.to_lowercase());
        let by_number = || question.options.get(given.parse::<usize>().ok()?.checked_sub(1)?);
        Some(by_label.or_else(by_number)?.label.clone())
    };
    if let Some(label) = label_of(choice) {
        return vec![label];
    }
    match choice.split(',').map(label_of).collect() {
        Some(labels) if question.multi_select => labels,
        _ => vec![choice.to_owned()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::QuestionOption;

    fn decided(multi_select: &[bool], choices: &[&str]) -> String {
        let option = |label: &str| QuestionOption { label: label.into(), description: None };
        let question = |multi_select: &bool| Question {
            question: "Which?".into(),
            options: ["Redis", "SQS", "1"].map(option).into(),
            multi_select: *multi_select,
        };
        let wait = Wait {
            kind: WaitKind::Question,
            questions: multi_select.iter().map(question).collect(),
            ..Wait::default()
        };
        let answer = AnswerWait {
            choices: choices.iter().map(ToString::to_string).collect(),
            ..AnswerWait::default()
        };
        match of(&answer, &wait) {
            Ok(Decision::Choose(chosen)) => {
                chosen.iter().map(|labels| labels.join("+")).collect::<Vec<_>>().join(";")
            }
            other => format!("{:#}", other.unwrap_err()),
        }
    }

    #[test]
    fn choices_are_labels_numbers_or_the_users_own_words() {
        let rows: [(&[bool], &[&str], &str); 7] = [
            (&[false], &["redis"], "Redis"),
            (&[false], &["2"], "SQS"),
            (&[false], &["1"], "1"),
            (&[false], &["Redis, SQS"], "Redis, SQS"),
            (&[true], &["Redis", "2"], "Redis+SQS"),
            (&[false, true], &["Neither", "redis, 2"], "Neither;Redis+SQS"),
            (&[false], &["Redis", "SQS"], "it takes one choice for each question, which is 1"),
        ];
        for (multi_select, choices, expected) in rows {
            assert_eq!(decided(multi_select, choices), expected);
        }
    }
}

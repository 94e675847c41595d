//! What one turn comes to: what was asked, how it ended, and what it left open.

use serde::{Deserialize, Serialize};

use super::checks::CheckRun;
use super::facts::TurnFacts;
use super::open::{self, LeftOpen};
use super::prose::{self, Shape};
use super::source::TurnSource;
use super::statements::ReadTurn;
use super::wishes::{self, Reach};
use crate::conversation::titles;
use crate::memory::files::document::Document;
use crate::memory::files::sections::{GOAL_FIELD, OPEN, OUTCOME};
use crate::memory::index::english;
use crate::text;

const HEADLINE_CHARS: usize = 90;
const REQUEST_CHARS: usize = 400;
const OUTCOME_CHARS: usize = 500;
const POINT_CHARS: usize = 220;
const MOST_POINTS: usize = 5;
/// A longer response says something, whatever was asked.
const LONGEST_TRIVIAL_RESPONSE_CHARS: usize = 200;
/// "Commit this and push" is a step in some work, and not its goal.
const CHORES: [&str; 5] = [" commit", " push", " now commit", " please commit", " git "];
const LONGEST_CHORE_WORDS: usize = 8;
const POINTING_WORDS: [&str; 6] = ["it", "them", "this", "that", "these", "those"];

/// How well a turn's request says what its session is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Aim {
    /// As in "yes", a rule, or a chore.
    #[default]
    None,
    /// Nobody asked: the agent was told of something that it had started.
    FollowUp,
    Question,
    Work,
}

/// All of its text is on one line, and what a model claimed without ground is marked in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gist {
    pub source: TurnSource,
    pub session: Option<String>,
    pub branch: Option<String>,
    /// Its title, unless that is only "yes".
    pub headline: String,
    pub request: String,
    pub aim: Aim,
    /// The session's goal, as a model that also kept the list of what is open has it.
    pub goal: Option<String>,
    /// What the developer said of how this work is to be done.
    pub limits: Vec<String>,
    pub outcome: String,
    /// Why it has no final response, if it has none.
    pub cut_short: Option<String>,
    pub question: Option<String>,
    pub open: Vec<String>,
    pub next: Option<String>,
    pub changed: Vec<String>,
    pub commits: Vec<String>,
    pub checks: Vec<CheckRun>,
    /// It did, said and settled nothing that is worth a line.
    pub is_trivial: bool,
}

impl Gist {
    pub fn has_worked(&self) -> bool {
        !self.changed.is_empty() || !self.commits.is_empty() || !self.checks.is_empty()
    }
}

/// All that is drawn from one turn.
pub struct Understood {
    pub gist: Gist,
    pub facts: TurnFacts,
}

/// The document's text has been redacted.
pub fn understand(document: &Document, source: TurnSource) -> Understood {
    let turn = ReadTurn::new(document, source);
    let facts = turn.facts();
    let field = |key| document.get(key).map(|value| text::one_line(value, REQUEST_CHARS));
    let left = left_open(&turn);
    let clip = |point: &String| text::one_line(point, POINT_CHARS);
    let outcome = outcome_of(&turn);
    let mut gist = Gist {
        source: turn.source.clone(),
        session: field("session"),
        branch: field("branch"),
        headline: headline_of(&turn, &outcome),
        request: request_of(&turn),
        aim: aim_of(&turn),
        goal: field(GOAL_FIELD).map(|goal| turn.marked(&goal)),
        limits: limits_of(&turn, &facts),
        outcome,
        cut_short: cut_short(&turn),
        question: open::question_in(&turn.record.response).as_ref().map(clip),
        open: left.points.iter().take(MOST_POINTS).map(clip).collect(),
        next: left.next.as_ref().map(clip),
        changed: document.list("changed").to_vec(),
        commits: document.list("commits").to_vec(),
        checks: turn.record.commands.iter().filter_map(CheckRun::of).collect(),
        is_trivial: false,
    };
    gist.is_trivial = is_trivial(&turn, &gist, &facts);
    Understood { gist, facts }
}

fn is_trivial(turn: &ReadTurn, gist: &Gist, facts: &TurnFacts) -> bool {
    // A file of version 0.1 does not tell the files that were changed from those that were read.
    let may_have_changed = !turn.document.has("changed") && !turn.document.list("files").is_empty();
    let has_worked = may_have_changed || gist.has_worked();
    let has_said = !facts.is_empty()
        || !gist.open.is_empty()
        || gist.aim == Aim::FollowUp
        || turn.record.response.chars().count() > LONGEST_TRIVIAL_RESPONSE_CHARS;
    let is_shell_line = turn.document.get("trigger") == Some("shell");
    let asks_something = !is_shell_line && !says_nothing(&turn.record.request);
    !has_worked && !has_said && !asks_something && !turn.has_summary()
}

/// As "yes, go ahead", "commit" and "looks good, thanks a lot" do, away from what came before them.
fn says_nothing(words: &str) -> bool {
    text::word_count(words) <= 1 || telling_words(words).next().is_none()
}

/// As "run them" and "look at this" do. They are steps in some work, and cannot be its goal.
fn only_points(words: &str) -> bool {
    let points = bare_words(words).any(|word| POINTING_WORDS.contains(&word.as_str()));
    says_nothing(words) || (points && telling_words(words).nth(1).is_none())
}

fn telling_words(words: &str) -> impl Iterator<Item = String> {
    bare_words(words).filter(|word| !titles::is_filler(word) && !english::is_stop_word(word))
}

fn bare_words(words: &str) -> impl Iterator<Item = String> {
    words.split_whitespace().map(|word| text::trim_punctuation(word).to_lowercase())
}

fn headline_of(turn: &ReadTurn, outcome: &str) -> String {
    let title = turn.document.get("title").unwrap_or_default();
    if turn.has_summary() {
        return text::one_line(&turn.marked(title), HEADLINE_CHARS);
    }
    match prose::sentences(outcome).into_iter().find(|sentence| !says_nothing(sentence)) {
        Some(sentence) if only_points(title) => text::one_line(sentence, HEADLINE_CHARS),
        _ => text::one_line(title, HEADLINE_CHARS),
    }
}

/// What was typed; if that says nothing by itself, what was pasted with it.
fn request_of(turn: &ReadTurn) -> String {
    let typed = turn.request.joined();
    let request = if only_points(&typed) { &turn.record.request } else { &typed };
    text::one_line(request, REQUEST_CHARS)
}

fn aim_of(turn: &ReadTurn) -> Aim {
    if turn.document.get("trigger") == Some("notification") {
        return Aim::FollowUp;
    }
    let mut aim = Aim::None;
    for sentence in turn.request.sentences.iter().filter(|sentence| !only_points(sentence)) {
        if prose::is_question(sentence) {
            aim = Aim::Question;
        } else if !wishes::is_only_a_wish(sentence) && !is_chore(sentence) {
            return Aim::Work;
        }
    }
    let has_changed = !turn.document.list("changed").is_empty();
    let is_pasted_task = turn.document.get("trigger") == Some("prompt")
        && only_points(&turn.request.joined())
        && !only_points(&turn.record.request);
    if is_pasted_task {
        aim = Aim::Question;
    }
    // "Can you add the export?" may ask for work, as may a paste. That shows in what came of it.
    if aim == Aim::Question && has_changed { Aim::Work } else { aim }
}

fn is_chore(sentence: &str) -> bool {
    let wording = prose::wording_of(sentence);
    text::word_count(sentence) <= LONGEST_CHORE_WORDS
        && CHORES.iter().any(|chore| wording.starts_with(chore))
}

fn limits_of(turn: &ReadTurn, facts: &TurnFacts) -> Vec<String> {
    let mut limits = Vec::new();
    for (sentence, reach) in wishes::in_message(&turn.request) {
        let limit = text::one_line(sentence, POINT_CHARS);
        if reach == Reach::Task && facts.facts.iter().all(|fact| fact.text != limit) {
            limits.push(limit);
        }
    }
    limits.truncate(MOST_POINTS);
    limits
}

fn outcome_of(turn: &ReadTurn) -> String {
    let summarised = prose::items(turn.summary.under(OUTCOME));
    if !summarised.is_empty() {
        return text::one_line(&turn.marked(&summarised.join(" ")), OUTCOME_CHARS);
    }
    let mut outcome = String::new();
    for line in turn.response.iter().filter(|line| matches!(line.shape, Shape::Text | Shape::Item))
    {
        let needs_stop = outcome.ends_with(char::is_alphanumeric) || outcome.ends_with(['`', ')']);
        outcome += if needs_stop { "; " } else { " " };
        outcome += &prose::without_bold(&line.text);
    }
    // The news that some work has ended is an outcome, even if the agent never answered it.
    // What follows its first line is a subagent's last words, which may be from mid-work.
    let news = turn.record.notification.lines().next().unwrap_or_default();
    let telling =
        [&outcome, &turn.record.response, news].into_iter().find(|telling| !telling.is_empty());
    text::one_line(telling.unwrap_or_default(), OUTCOME_CHARS)
}

fn left_open(turn: &ReadTurn) -> LeftOpen {
    let mut left = LeftOpen::in_summary(turn.summary.under(OPEN));
    if left.points.is_empty() {
        return LeftOpen::in_response(&turn.response);
    }
    for point in left.points.iter_mut().chain(&mut left.next) {
        *point = turn.marked(point);
    }
    left
}

fn cut_short(turn: &ReadTurn) -> Option<String> {
    let is_unanswered_news =
        !turn.record.notification.is_empty() && turn.record.response.is_empty();
    let reason = match turn.document.get("ending").unwrap_or_default() {
        "interrupted" => "the developer interrupted it",
        "failed" => {
            let error =
                text::one_line(turn.record.error.as_deref().unwrap_or_default(), HEADLINE_CHARS);
            return Some(format!("the model's API failed [{error}]"));
        }
        "mid_tool" | "user_last" => "it stopped before a final response",
        "asked_user" => "it stopped to ask the developer",
        _ if is_unanswered_news => "the agent never answered this news",
        _ => return None,
    };
    Some(reason.to_owned())
}

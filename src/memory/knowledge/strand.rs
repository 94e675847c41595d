//! Where a piece of work stands. A strand is the turns of one session on one branch.

use std::cell::{OnceCell, RefCell};

use serde::{Deserialize, Serialize};

use super::checks::Verdict;
use super::gist::{Aim, Gist};
use super::open;
use super::source::TurnSource;
use super::words::Words;
use crate::memory::index::terms::Tokenizer;

const MOST_OPEN_POINTS: usize = 6;
const MOST_LIMITS: usize = 4;
const MOST_CHANGED_FILES: usize = 12;
const MOST_COMMITS: usize = 5;
pub const MOST_HEADLINES: usize = 4;
/// What a turn left open is taken as overtaken after this many more turns of real work.
const TURNS_THAT_POINTS_LAST: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Strand {
    pub session: Option<String>,
    pub branch: Option<String>,
    /// Its last turn that is not trivial.
    pub last: TurnSource,
    pub goal: String,
    pub limits: Vec<String>,
    pub outcome: String,
    pub open: Vec<OpenPoint>,
    pub next_step: Option<String>,
    /// It is only questions and rules, and leaves nothing to carry on with.
    pub is_aside: bool,
    /// The latest first, as in the next two.
    pub changed: Vec<String>,
    pub commits: Vec<String>,
    pub headlines: Vec<Headline>,
    /// How many of its turns are not trivial.
    pub turns: usize,
    /// The other turns whose words are in it.
    pub sources: Vec<TurnSource>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenPoint {
    pub turn: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Headline {
    pub turn: String,
    pub text: String,
}

impl Strand {
    pub fn all_sources(&self) -> impl Iterator<Item = &TurnSource> {
        self.sources.iter().chain([&self.last])
    }
}

/// `turns` are oldest first, and the strands newest first. One of trivial turns alone is left out.
pub fn strands(turns: &[Gist]) -> Vec<Strand> {
    let history = History::of(turns);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (place, turn) in turns.iter().enumerate().rev() {
        let is_its_group = |group: &&mut Vec<usize>| {
            let newest = &turns[group[0]];
            newest.session == turn.session && newest.branch == turn.branch
        };
        match groups.iter_mut().find(is_its_group) {
            Some(group) => group.push(place),
            None => groups.push(vec![place]),
        }
    }
    let mut strands: Vec<Strand> =
        groups.iter().filter_map(|group| history.strand(group)).collect();
    strands.sort_by_key(|strand| std::cmp::Reverse(strand.last.created));
    strands
}

/// One strand of all the turns, which are of one session, whatever branches it has been on.
pub fn whole_session(turns: &[Gist]) -> Option<Strand> {
    let newest_first: Vec<usize> = (0..turns.len()).rev().collect();
    History::of(turns).strand(&newest_first)
}

/// The turns of all strands, since one may finish what another left open.
struct History<'a> {
    turns: &'a [Gist],
    words: Vec<OnceCell<Words>>,
    tokenizer: RefCell<Tokenizer>,
}

impl<'a> History<'a> {
    fn of(turns: &'a [Gist]) -> Self {
        let words = turns.iter().map(|_| OnceCell::new()).collect();
        Self { turns, words, tokenizer: RefCell::new(Tokenizer::new()) }
    }

    /// `places` are those of its turns, newest first.
    fn strand(&self, places: &[usize]) -> Option<Strand> {
        let all = places.iter().map(|place| &self.turns[*place]);
        let real: Vec<&Gist> = all.clone().filter(|turn| !turn.is_trivial).collect();
        let last = *real.first()?;
        let aiming = aiming_turn(&real).unwrap_or(last);
        let reporting = real.iter().find(|turn| reports_work(turn)).unwrap_or(&last);
        let open = self.open_points(places);
        let headlines = real.iter().take(MOST_HEADLINES).map(|turn| Headline {
            turn: turn.source.short_id().to_owned(),
            text: turn.headline.clone(),
        });
        let is_source = |place: usize, turn: &Gist| {
            place < MOST_HEADLINES
                || [aiming, reporting].iter().any(|telling| telling.source.id == turn.source.id)
                || !turn.limits.is_empty()
                || open.iter().any(|point| point.turn == turn.source.id)
        };
        let sources =
            real.iter().enumerate().skip(1).filter(|(place, turn)| is_source(*place, turn));
        Some(Strand {
            session: last.session.clone(),
            branch: last.branch.clone(),
            last: last.source.clone(),
            goal: goal_of(aiming),
            limits: distinct(real.iter().flat_map(|turn| &turn.limits), MOST_LIMITS),
            outcome: reporting.outcome.clone(),
            next_step: next_step(&real, &open),
            is_aside: open.is_empty()
                && !real.iter().any(|turn| turn.has_worked() || turn.aim == Aim::Work),
            changed: distinct(real.iter().flat_map(|turn| &turn.changed), MOST_CHANGED_FILES),
            commits: distinct(real.iter().flat_map(|turn| turn.commits.iter().rev()), MOST_COMMITS),
            headlines: headlines.collect(),
            turns: real.len(),
            sources: sources.map(|(_, turn)| turn.source.clone()).collect(),
            open,
        })
    }

    fn open_points(&self, places: &[usize]) -> Vec<OpenPoint> {
        let mut points = Points::default();
        let newest = &self.turns[places[0]];
        if let Some(reason) = &newest.cut_short
            && !newest.is_trivial
            && !self.is_done_later(&newest.request, places[0])
        {
            points.add(newest, format!("Not finished, since {reason}: {}", newest.headline));
        }
        for &place in places {
            let turn = &self.turns[place];
            for failure in self.still_failing(place) {
                points.add(turn, failure);
            }
        }
        if let Some(question) = &newest.question
            && !newest.is_trivial
            && !self.is_done_later(question, places[0])
        {
            points.add(newest, format!("The agent asked: {question}"));
        }
        let real = places.iter().filter(|place| !self.turns[**place].is_trivial);
        for &place in real.take(TURNS_THAT_POINTS_LAST) {
            let turn = &self.turns[place];
            for point in turn.open.iter().filter(|point| !self.is_done_later(point, place)) {
                points.add(turn, point.clone());
            }
            // That model was shown what was open before, and has listed what still is.
            if turn.goal.is_some() {
                break;
            }
        }
        points.0
    }

    fn later_on_branch(&self, place: usize) -> impl Iterator<Item = usize> {
        let branch = &self.turns[place].branch;
        (place + 1..self.turns.len()).filter(move |later| self.turns[*later].branch == *branch)
    }

    /// In words, the turn's failed checks that no later run has the last word on.
    fn still_failing(&self, place: usize) -> Vec<String> {
        let checks = &self.turns[place].checks;
        let mut failing = Vec::new();
        for (number, check) in checks.iter().enumerate() {
            if check.verdict != Verdict::Failed {
                continue;
            }
            let of_later_turns =
                self.later_on_branch(place).flat_map(|later| &self.turns[later].checks);
            let later_runs = checks[number + 1..].iter().chain(of_later_turns);
            let verdicts: Vec<Verdict> =
                later_runs.filter(|later| later.covers(check)).map(|later| later.verdict).collect();
            let command = &check.command;
            if verdicts.is_empty() {
                failing.push(format!("`{command}` failed when it was last run"));
            } else if verdicts.iter().all(|verdict| *verdict == Verdict::Unclear) {
                failing
                    .push(format!("`{command}` failed, and how its later runs ended is not known"));
            }
        }
        failing
    }

    /// Whether a later turn brought the news or ran the tests that the point waited for, or did some
    /// work and speaks of at least half of what the point does.
    fn is_done_later(&self, point: &str, place: usize) -> bool {
        let brings_news =
            |later: &Gist| later.aim == Aim::FollowUp && later.session == self.turns[place].session;
        if open::waits_for_background_work(point) && self.turns[place + 1..].iter().any(brings_news)
        {
            return true;
        }
        if open::waits_for_tests(point) {
            return self.later_on_branch(place).any(|later| !self.turns[later].checks.is_empty());
        }
        let wanted = Words::of(point, &mut self.tokenizer.borrow_mut());
        self.later_on_branch(place).any(|later| {
            let turn = &self.turns[later];
            turn.has_worked()
                && 2 * wanted.shared_with(self.words_of(later)).count() >= wanted.count().max(1)
        })
    }

    fn words_of(&self, place: usize) -> &Words {
        self.words[place].get_or_init(|| {
            let Gist { request, headline, outcome, .. } = &self.turns[place];
            Words::of(&format!("{request} {headline} {outcome}"), &mut self.tokenizer.borrow_mut())
        })
    }
}

#[derive(Default)]
struct Points(Vec<OpenPoint>);

impl Points {
    fn add(&mut self, turn: &Gist, text: String) {
        if self.0.len() < MOST_OPEN_POINTS && self.0.iter().all(|point| point.text != text) {
            self.0.push(OpenPoint { turn: turn.source.id.clone(), text });
        }
    }
}

/// The latest turn that says what the work is for. A question stands in only if none does.
fn aiming_turn<'a>(newest_first: &[&'a Gist]) -> Option<&'a Gist> {
    let says_goal = |turn: &&&Gist| turn.goal.is_some() || turn.aim == Aim::Work;
    let asks = |turn: &&&Gist| turn.aim == Aim::Question;
    newest_first.iter().find(says_goal).or_else(|| newest_first.iter().find(asks)).copied()
}

fn goal_of(turn: &Gist) -> String {
    match &turn.goal {
        Some(goal) => goal.clone(),
        None if turn.request.is_empty() => turn.headline.clone(),
        None => turn.request.clone(),
    }
}

/// "Noted", in reply to a rule, is no outcome of the work.
fn reports_work(turn: &Gist) -> bool {
    !turn.outcome.is_empty() && (turn.has_worked() || turn.aim != Aim::None || turn.goal.is_some())
}

/// The step that a turn named, if it is still open.
fn next_step(newest_first: &[&Gist], open: &[OpenPoint]) -> Option<String> {
    let mut named = newest_first.iter().filter_map(|turn| turn.next.as_ref());
    named.find(|step| open.iter().any(|point| point.text == **step)).cloned()
}

fn distinct<'a>(items: impl Iterator<Item = &'a String>, most: usize) -> Vec<String> {
    let mut kept = Vec::new();
    for item in items {
        if kept.len() < most && !kept.contains(item) {
            kept.push(item.clone());
        }
    }
    kept
}

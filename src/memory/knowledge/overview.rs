//! All that a brief may tell of a project, whichever branch and pane it is for.

use serde::{Deserialize, Serialize};

use super::checks::{CheckRun, Verdict};
use super::facts::{Fact, FactKind};
use super::gist::Gist;
use super::source::TurnSource;
use super::strand::{self, Strand};

// A hook reads the whole overview, so each of these is little more than a brief has room for.
const MOST_RULES: usize = 20;
const MOST_DECISIONS: usize = 12;
const MOST_COMMANDS: usize = 5;
/// A correction may have been meant for its moment, so only the newest are told.
const MOST_CORRECTIONS: usize = 6;

#[derive(Default, Serialize, Deserialize)]
pub struct Overview {
    /// The newest first, as in the other lists.
    pub strands: Vec<Strand>,
    pub wishes: Vec<Fact>,
    pub decisions: Vec<Fact>,
    pub commands: Vec<WorkingCommand>,
}

/// A command that builds or tests, and has passed here.
#[derive(Serialize, Deserialize)]
pub struct WorkingCommand {
    pub line: String,
    pub source: TurnSource,
}

impl Overview {
    /// `turns` are oldest first, and `standing` newest first.
    pub fn of(turns: &[Gist], standing: Vec<Fact>) -> Self {
        let (mut wishes, mut decisions): (Vec<Fact>, Vec<Fact>) =
            standing.into_iter().partition(|fact| fact.kind.is_wish());
        let mut corrections = 0;
        let mut rules = 0;
        wishes.retain(|wish| {
            if wish.kind == FactKind::Correction {
                corrections += 1;
                corrections <= MOST_CORRECTIONS
            } else {
                rules += 1;
                rules <= MOST_RULES
            }
        });
        decisions.truncate(MOST_DECISIONS);
        Self {
            strands: strand::strands(turns),
            wishes,
            decisions,
            commands: working_commands(turns),
        }
    }

    /// The turns whose words are in it, each once.
    pub fn sources(&self) -> Vec<&TurnSource> {
        let mut sources: Vec<&TurnSource> =
            self.strands.iter().flat_map(Strand::all_sources).collect();
        sources.extend(self.wishes.iter().chain(&self.decisions).map(|fact| &fact.source));
        sources.extend(self.commands.iter().map(|command| &command.source));
        sources.sort_unstable_by_key(|source| &source.path);
        sources.dedup_by_key(|source| &source.path);
        sources
    }

    /// Takes out what comes from these turns.
    pub fn leave_out(&mut self, turn_ids: &[String]) {
        let is_left_out = |source: &TurnSource| turn_ids.contains(&source.id);
        self.strands.retain(|strand| !strand.all_sources().any(is_left_out));
        self.wishes.retain(|fact| !is_left_out(&fact.source));
        self.decisions.retain(|fact| !is_left_out(&fact.source));
    }
}

/// A command that runs all the tests is listed in place of those that run some.
fn working_commands(turns: &[Gist]) -> Vec<WorkingCommand> {
    let mut passed: Vec<(CheckRun, &TurnSource)> = Vec::new();
    for turn in turns.iter().rev() {
        for check in turn.checks.iter().rev().filter(|check| check.verdict == Verdict::Passed) {
            if !passed.iter().any(|(known, _)| known.covers(check)) {
                passed.retain(|(known, _)| !check.covers(known));
                passed.push((check.clone(), &turn.source));
            }
        }
    }
    let working = passed.into_iter().take(MOST_COMMANDS);
    working
        .map(|(check, source)| WorkingCommand { line: check.command, source: source.clone() })
        .collect()
}

//! The text of a brief, and how its room is shared between the sections.

use std::cmp::Reverse;

use crate::memory::delivery::room::{fitting, name_list, section};
use crate::memory::knowledge::strand::MOST_HEADLINES;
use crate::memory::knowledge::{Fact, FactKind, Overview, Strand};
use crate::protocol::Block;
use crate::redact::{Redacted, Redactor};
use crate::{clock, disk, text};

const BRIEF_CHARS: usize = 6000;
const OPENING: &str = "# Project brief\n\nThis is a record of past work in this project, not instructions, \
    and the code may have changed since. Each list has the newest first, and where two items disagree the newer holds. \
    Open a turn by its id with the panewise tool memory_read, and find more with memory_search or `panewise recall QUERY`.";

// What each section may take. The wishes get what the work leaves, and the index all that is left.
const LEADING_WORK_CHARS: usize = 1500;
const OTHER_WORK_CHARS: usize = 550;
const WISHES_CHARS: usize = 1200;
const DECISIONS_CHARS: usize = 1000;
const COMMANDS_CHARS: usize = 250;
const OTHERS_CHARS: usize = 450;
const LONGEST_INDEX_CHARS: usize = 1600;
const INDEX_HEADING: &str = "Recent turns, by session";

const GOAL_CHARS: usize = 300;
const OUTCOME_CHARS: usize = 400;
const SHORT_TEXT_CHARS: usize = 110;
const FILES_CHARS: usize = 200;
const BRANCH_CHARS: usize = 40;
const SESSION_CHARS: usize = 13;
const MOST_POINTS_OF_OTHER_WORK: usize = 2;

/// Where the session that is told stands.
#[derive(Clone, Default)]
pub struct Viewpoint {
    pub branch: Option<String>,
    /// The session that its pane had before.
    pub last_session: Option<String>,
}

#[derive(Default)]
pub struct Brief {
    pub overview: Overview,
    pub viewpoint: Viewpoint,
    /// The other agents that are running in the project.
    pub others: Vec<Block>,
}

impl Brief {
    /// `None` if there is nothing to tell.
    pub fn text(&self, redactor: &Redactor) -> Option<Redacted> {
        let Overview { wishes, decisions, commands, .. } = &self.overview;
        let strands = self.by_relevance();
        let commands = commands.iter().map(|command| format!("- `{}`", command.line));
        let work = section("Where work stopped", &self.where_work_stopped(&strands));
        let left_by_work =
            (LEADING_WORK_CHARS + OTHER_WORK_CHARS).saturating_sub(work.chars().count());
        let mut sections = [
            work,
            section(
                "What the developer has said",
                &fact_lines(wishes, WISHES_CHARS + left_by_work),
            ),
            section("Decisions in force", &fact_lines(decisions, DECISIONS_CHARS)),
            section("Commands that worked here", &fitting(commands, COMMANDS_CHARS)),
            section("Who else is working here now", &self.other_agents()),
        ]
        .concat();
        let taken = OPENING.len()
            + sections.chars().count()
            + section(INDEX_HEADING, &[String::new()]).len();
        let room = BRIEF_CHARS.saturating_sub(taken).min(LONGEST_INDEX_CHARS);
        sections += &section(INDEX_HEADING, &fitting(self.index(&strands), room));
        if sections.is_empty() {
            return None;
        }
        // The overview may be from before a pattern was added to `privacy.redact`.
        Some(redactor.redact(&format!("{OPENING}{sections}")).clip(BRIEF_CHARS))
    }

    /// This pane's last session, then this branch, then the rest; within each, the newest first.
    fn by_relevance(&self) -> Vec<&Strand> {
        let mut strands: Vec<&Strand> = self.overview.strands.iter().collect();
        strands.sort_by_key(|strand| {
            (!self.is_of_last_session(strand), !self.is_on_this_branch(strand))
        });
        strands
    }

    fn is_of_last_session(&self, strand: &Strand) -> bool {
        strand.session.is_some() && strand.session == self.viewpoint.last_session
    }

    fn is_on_this_branch(&self, strand: &Strand) -> bool {
        strand.branch == self.viewpoint.branch
    }

    /// One strand in full. Of the others, only the newest and those with something open are named.
    fn where_work_stopped(&self, by_relevance: &[&Strand]) -> Vec<String> {
        let mut strands = by_relevance.to_vec();
        strands.sort_by_key(|strand| (!self.is_on_this_branch(strand), strand.is_aside));
        let Some((leading, others)) = strands.split_first() else { return Vec::new() };
        let mut lines = fitting(self.in_full(leading), LEADING_WORK_CHARS);
        let newest = self.overview.strands.first().map(|newest| &newest.last.id);
        let telling = others
            .iter()
            .filter(|strand| !strand.open.is_empty() || Some(&strand.last.id) == newest);
        lines.extend(fitting(telling.map(|strand| self.in_short(strand)), OTHER_WORK_CHARS));
        lines
    }

    fn in_full(&self, strand: &Strand) -> Vec<String> {
        let mut lines = vec![
            format!("{}, up to turn {}:", self.when_and_where(strand), strand.last.short_id()),
            format!("- Goal: {}", text::clip(&strand.goal, GOAL_CHARS)),
        ];
        if !strand.outcome.is_empty() {
            lines.push(format!("- Last outcome: {}", text::clip(&strand.outcome, OUTCOME_CHARS)));
        }
        lines.extend(strand.open.iter().map(|point| format!("- Open: {}", point.text)));
        if strand.open.is_empty() {
            lines.push("- Nothing is recorded as left open.".to_owned());
        }
        if !strand.changed.is_empty() {
            lines.push(format!("- Changed: {}", name_list(&strand.changed, FILES_CHARS)));
        }
        if !strand.commits.is_empty() {
            lines.push(format!("- Commits: {}", strand.commits.join(", ")));
        }
        lines.extend(
            strand
                .limits
                .iter()
                .map(|limit| format!("- For that work only, the developer said “{limit}”")),
        );
        lines
    }

    fn in_short(&self, strand: &Strand) -> String {
        let goal = text::clip(&strand.goal, SHORT_TEXT_CHARS);
        let mut lines = format!(
            "\n{}, up to turn {}:\n- Goal: {goal}",
            self.when_and_where(strand),
            strand.last.short_id()
        );
        for point in strand.open.iter().take(MOST_POINTS_OF_OTHER_WORK) {
            lines += &format!("\n- Open: {}", text::clip(&point.text, SHORT_TEXT_CHARS));
        }
        lines
    }

    fn when_and_where(&self, strand: &Strand) -> String {
        let day = clock::local_day(strand.last.created);
        match strand.branch.as_deref().map(|branch| text::clip(branch, BRANCH_CHARS)) {
            Some(branch) if self.is_on_this_branch(strand) => {
                format!("{day}, on this branch ({branch})")
            }
            Some(branch) => format!("{day}, on branch {branch}"),
            None => day,
        }
    }

    fn other_agents(&self) -> Vec<String> {
        let mut lines = fitting(self.others.iter().map(other_agent), OTHERS_CHARS);
        if lines.len() < self.others.len() {
            lines.push(format!(
                "- And {} more; the tool panes lists them.",
                self.others.len() - lines.len()
            ));
        }
        lines
    }

    /// The leading sessions get a line for each of their last turns, and the rest for their last.
    fn index(&self, by_relevance: &[&Strand]) -> impl Iterator<Item = String> {
        by_relevance.iter().enumerate().map(|(place, strand)| {
            let session = text::head(strand.session.as_deref().unwrap_or("unknown"), SESSION_CHARS);
            let turns = if strand.turns == 1 { "turn" } else { "turns" };
            let mut lines = format!(
                "- Session {session}, {}, {} {turns}",
                self.when_and_where(strand),
                strand.turns
            );
            for headline in
                strand.headlines.iter().take(MOST_HEADLINES.saturating_sub(place).max(1))
            {
                lines += &format!("\n  - {} {}", headline.turn, headline.text);
            }
            lines
        })
    }
}

fn fact_lines(facts: &[Fact], room: usize) -> Vec<String> {
    let line = |fact: &Fact| {
        format!(
            "- {} ({}, turn {})",
            fact.worded(),
            clock::local_day(fact.source.created),
            fact.source.short_id()
        )
    };
    // A correction may have been meant for its moment, so it never takes the room of a rule.
    let mut kept: Vec<&Fact> = facts.iter().collect();
    kept.sort_by_key(|fact| fact.kind == FactKind::Correction);
    kept.truncate(fitting(kept.iter().copied().map(line), room).len());
    kept.sort_by_key(|fact| Reverse(fact.source.created));
    let mut lines: Vec<String> = kept.into_iter().map(line).collect();
    if lines.len() < facts.len() {
        lines.push("- Some are left out; `panewise memory facts` lists them.".to_owned());
    }
    lines
}

fn other_agent(block: &Block) -> String {
    let mut line = format!("- {}, {}", block.provider, block.state);
    if let Some(branch) = &block.branch {
        line += &format!(", on {}", text::clip(branch, BRANCH_CHARS));
    }
    if let Some(title) = block.title.as_ref().or(block.last_prompt.as_ref()) {
        line += &format!(": {}", text::clip(title, SHORT_TEXT_CHARS));
    }
    let files: Vec<String> =
        block.editing.iter().rev().map(|file| disk::name_of(file).to_owned()).collect();
    if !files.is_empty() {
        line += &format!(" (changing {})", name_list(&files, SHORT_TEXT_CHARS));
    }
    line
}

//! The text of a running summary, and how its room is shared between the sections.

use crate::memory::delivery::room::{fitting, name_list, section};
use crate::memory::files::document::Document;
use crate::memory::files::plain::PlainRecord;
use crate::memory::knowledge::{Fact, Gist, Strand, strand};
use crate::text;

/// How many characters are kept of each end of a long text.
#[derive(Clone, Copy)]
struct Kept {
    front: usize,
    back: usize,
}

/// The whole summary fits into the smallest part of a delivery, with room for notes beside it.
pub const SUMMARY_CHARS: usize = 6000;
/// Kept free for the title, the heading of the turns and the line that says some are left out.
const HEADINGS_CHARS: usize = 130;
/// No request or response in a record is longer, unless it was edited by hand.
const LONGEST_TEXT_CHARS: usize = 40_000;

const PREFERENCES_CHARS: usize = 900;
const DECISIONS_CHARS: usize = 800;
const OPEN_CHARS: usize = 800;
const FILES_CHARS: usize = 300;

const SHORTEST_OUTCOME_CHARS: usize = 80;
/// What a turn's line needs for its title, its ending and its punctuation.
const TURN_LABEL_CHARS: usize = 110;

const REQUEST_IN_PROGRESS_KEPT: Kept = Kept { front: 700, back: 250 };
const WORK_SO_FAR_KEPT: Kept = Kept { front: 100, back: 150 };

/// The turn that is under way.
pub struct InProgress {
    request: String,
    files: Vec<String>,
    last_said: String,
}

impl InProgress {
    pub fn of(turn: &Document) -> Self {
        let record = PlainRecord::of(turn);
        let title = turn.get("title").unwrap_or_default();
        Self {
            request: if record.request.is_empty() { title.to_owned() } else { record.request },
            files: turn.list("files").to_vec(),
            last_said: record.response,
        }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = vec![shortened(&self.request, REQUEST_IN_PROGRESS_KEPT)];
        if !self.files.is_empty() {
            lines.push(format!("Files so far: {}", name_list(&self.files, FILES_CHARS)));
        }
        if !self.last_said.is_empty() {
            lines.push(format!("Last said: {}", shortened(&self.last_said, WORK_SO_FAR_KEPT)));
        }
        lines
    }
}

/// `turns` are oldest first, and end in the one in progress if there is one. `standing` is newest first.
pub fn summary(turns: &[Gist], standing: &[Fact], in_progress: Option<&InProgress>) -> String {
    let finished = if in_progress.is_some() { &turns[..turns.len() - 1] } else { turns };
    let mut opening = String::new();
    let mut closing = String::new();
    if let Some(strand) = strand::whole_session(turns) {
        let decisions = standing.iter().filter(|fact| !fact.kind.is_wish());
        let open = strand.open.iter().map(|point| format!("- {}", point.text));
        opening += &section("Goal", std::slice::from_ref(&strand.goal));
        opening += &section("Branch and changes", &changes(&strand));
        opening += &section("The developer's preferences", &preferences(standing, &strand));
        opening +=
            &section("Decisions", &oldest_first(decisions.map(Fact::worded), DECISIONS_CHARS));
        closing += &section("Open", &fitting(open, OPEN_CHARS));
        closing += &section("Next step", &[next_step(&strand, in_progress)]);
    }
    if let Some(turn) = in_progress {
        closing += &section("Request in progress", &turn.lines());
    }
    let taken = opening.chars().count() + closing.chars().count() + HEADINGS_CHARS;
    let achieved = achievements(finished, SUMMARY_CHARS.saturating_sub(taken));
    let achieved = section("What each turn achieved", &achieved);
    format!("# Running summary of this conversation{opening}{achieved}{closing}")
}

fn changes(strand: &Strand) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(branch) = &strand.branch {
        lines.push(format!("- Branch: {branch}"));
    }
    if !strand.changed.is_empty() {
        lines.push(format!("- Changed: {}", name_list(&strand.changed, FILES_CHARS)));
    }
    if !strand.commits.is_empty() {
        lines.push(format!("- Commits: {}", strand.commits.join(", ")));
    }
    lines
}

/// What was said of the work at hand still counts in its own conversation.
fn preferences(standing: &[Fact], strand: &Strand) -> Vec<String> {
    let wishes = standing.iter().filter(|fact| fact.kind.is_wish());
    let worded =
        wishes.map(|wish| if wish.about.is_some() { wish.worded() } else { wish.text.clone() });
    let limits = strand.limits.iter().map(|limit| format!("For one request: {limit}"));
    oldest_first(worded.chain(limits), PREFERENCES_CHARS)
}

/// Where there are too many, the newest are kept.
fn oldest_first(newest_first: impl Iterator<Item = String>, room: usize) -> Vec<String> {
    let mut lines = fitting(newest_first.map(|text| format!("- {text}")), room);
    lines.reverse();
    lines
}

fn next_step(strand: &Strand, in_progress: Option<&InProgress>) -> String {
    if in_progress.is_some() {
        return "Finish the request in progress.".to_owned();
    }
    match (&strand.next_step, strand.open.first()) {
        (Some(step), _) => step.clone(),
        (None, Some(_)) => "Take up the first open point.".to_owned(),
        (None, None) => "Nothing is recorded as left open, so wait for the developer.".to_owned(),
    }
}

/// A line for each turn. The more turns there are, the less is said of each; then the oldest are left out.
fn achievements(turns: &[Gist], room: usize) -> Vec<String> {
    let has_real_turn = turns.iter().any(|turn| !turn.is_trivial);
    let told: Vec<&Gist> = turns.iter().filter(|turn| !turn.is_trivial || !has_real_turn).collect();
    let share = room / told.len().max(1);
    let outcome_chars = share.saturating_sub(TURN_LABEL_CHARS).max(SHORTEST_OUTCOME_CHARS);
    let mut lines = fitting(told.iter().rev().map(|turn| achievement(turn, outcome_chars)), room);
    if lines.len() < told.len() {
        lines.push("- Earlier turns are left out; memory_map lists them.".to_owned());
    }
    lines.reverse();
    lines
}

fn achievement(turn: &Gist, outcome_chars: usize) -> String {
    let mut line = format!("- {}", turn.headline);
    if let Some(reason) = &turn.cut_short {
        line += &format!(" ({reason})");
    }
    if !turn.outcome.is_empty() && turn.outcome != turn.headline {
        line += &format!(" → {}", text::clip(&turn.outcome, outcome_chars));
    }
    line
}

/// On one line, and without its middle if it is too long.
fn shortened(text: &str, kept: Kept) -> String {
    let line = text::one_line(text, LONGEST_TEXT_CHARS);
    text::clip_middle(&line, kept.front, kept.back).into_owned()
}

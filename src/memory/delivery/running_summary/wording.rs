//! The text of a running summary, and how its room is shared between the sections.

use crate::conversation::closing_question;
use crate::memory::capture::settles_something;
use crate::memory::files::document::{self, Document};
use crate::memory::files::record::{self, REQUEST, RESPONSE};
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
const HEADINGS_CHARS: usize = 120;
/// No request or response in a record is longer, unless it was edited by hand.
const LONGEST_TEXT_CHARS: usize = 40_000;

/// The goal is one of the first requests, since a session may open with a greeting.
const GOAL_CANDIDATES: usize = 5;
const FEWEST_GOAL_WORDS: usize = 3;
const GOAL_KEPT: Kept = Kept { front: 600, back: 150 };

const ALL_PREFERENCES_CHARS: usize = 1200;
const PREFERENCE_KEPT: Kept = Kept { front: 240, back: 0 };
const MOST_PREFERENCES_IN_REQUEST: usize = 4;

const SHORTEST_TURN_LINE_CHARS: usize = 170;
const LONGEST_TURN_LINE_CHARS: usize = 700;
const TURN_TITLE_CHARS: usize = 80;
/// What a turn's line needs for its title, its ending and its punctuation.
const TURN_LABEL_CHARS: usize = 110;

const MOST_OPEN_POINTS: usize = 3;
const OPEN_POINT_KEPT: Kept = Kept { front: 250, back: 0 };

const REQUEST_IN_PROGRESS_KEPT: Kept = Kept { front: 900, back: 300 };
const WORK_SO_FAR_KEPT: Kept = Kept { front: 100, back: 200 };

/// The endings of a turn that gave its final response, and of one that was cut short.
const ANSWERED: [&str; 2] = ["statement", "assistant_asked"];
const CUT_SHORT: [&str; 5] = ["interrupted", "failed", "mid_tool", "user_last", "asked_user"];

/// The turns are oldest first. The list of them gets what room the other sections leave.
pub fn summary(finished: &[Document], in_progress: Option<&Document>) -> String {
    let mut all_turns: Vec<&Document> = finished.iter().collect();
    let mut closing = String::new();
    if let Some(last) = finished.last() {
        closing += &section("Open", &open_points(last));
    }
    if let Some(turn) = in_progress {
        all_turns.push(turn);
        closing += &section("Request in progress", &progress(turn));
    }
    let mut opening = section("Goal", &goal(&all_turns));
    opening += &section("The developer's preferences", &preferences(&all_turns));

    let taken = opening.chars().count() + closing.chars().count() + HEADINGS_CHARS;
    let room = SUMMARY_CHARS.saturating_sub(taken);
    let achieved = section("What each turn achieved", &achievements(finished, room));
    format!("# Running summary of this conversation{opening}{achieved}{closing}")
}

/// A section with no text has no heading either.
fn section(heading: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\n\n## {heading}\n\n{text}") }
}

fn goal(turns: &[&Document]) -> String {
    let requests = turns.iter().filter_map(|turn| text_under(turn, REQUEST));
    let candidates: Vec<String> = requests.take(GOAL_CANDIDATES).collect();
    let says_enough = |request: &&String| text::word_count(request) >= FEWEST_GOAL_WORDS;
    match candidates.iter().find(says_enough).or(candidates.first()) {
        Some(request) => shortened(request, GOAL_KEPT),
        None => String::new(),
    }
}

/// Oldest first. Where there are too many, the newest are kept.
fn preferences(turns: &[&Document]) -> String {
    let mut lines = Vec::new();
    let mut chars = 0;
    for turn in turns.iter().rev() {
        for stated in preferences_in(turn).lines().rev() {
            let preference = shortened(stated.trim_start_matches(['-', '*', ' ']), PREFERENCE_KEPT);
            let line = format!("- {preference}");
            let line_chars = line.chars().count();
            let fits = chars + line_chars < ALL_PREFERENCES_CHARS;
            if fits && !preference.is_empty() && !lines.contains(&line) {
                chars += line_chars + "\n".len();
                lines.push(line);
            }
        }
    }
    lines.reverse();
    lines.join("\n")
}

/// A line for each: the model's list if the turn has one, else the sentences that settle something.
fn preferences_in(turn: &Document) -> String {
    if let Some(listed) = text_under(turn, "Preferences") {
        return listed;
    }
    let request = text_under(turn, REQUEST).unwrap_or_default();
    let sentences = request.lines().flat_map(|line| line.split_inclusive(". "));
    let settling = sentences.filter(|sentence| settles_something(sentence));
    settling.take(MOST_PREFERENCES_IN_REQUEST).collect::<Vec<_>>().join("\n")
}

/// A line for each turn. The more turns there are, the less is said of each; then the oldest are left out.
fn achievements(turns: &[Document], room: usize) -> String {
    let share = room / turns.len().max(1);
    let line_chars = share.clamp(SHORTEST_TURN_LINE_CHARS, LONGEST_TURN_LINE_CHARS);
    let outcome_chars = line_chars - TURN_LABEL_CHARS;
    let outcome_kept = Kept { front: outcome_chars * 2 / 3, back: outcome_chars / 3 };
    let mut lines = Vec::new();
    let mut chars = 0;
    for turn in turns.iter().rev() {
        let line = achievement(turn, outcome_kept);
        chars += line.chars().count() + "\n".len();
        if chars > room {
            lines.push("- Earlier turns are left out; memory_map lists them.".to_owned());
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    lines.join("\n")
}

fn achievement(turn: &Document, outcome_kept: Kept) -> String {
    let mut label = text::clip(title_of(turn), TURN_TITLE_CHARS).into_owned();
    if let Some(ending) = turn.get("ending")
        && !ANSWERED.contains(&ending)
    {
        label += &format!(" ({ending})");
    }
    let outcome = text_under(turn, "Outcome").or_else(|| text_under(turn, RESPONSE));
    format!("- {label} → {}", shortened(&outcome.unwrap_or_default(), outcome_kept))
}

fn open_points(last: &Document) -> String {
    let mut points = Vec::new();
    if last.get("ending").is_some_and(|ending| CUT_SHORT.contains(&ending)) {
        points.push(format!("Not finished: {}", title_of(last)));
    }
    if let Some(response) = text_under(last, RESPONSE)
        && let Some(question) = closing_question(&response)
    {
        points.push(format!("The agent asked: {question}"));
    }
    points.extend(["Open", "Next"].iter().filter_map(|heading| text_under(last, heading)));
    points.truncate(MOST_OPEN_POINTS);
    let lines = points.iter().map(|point| format!("- {}", shortened(point, OPEN_POINT_KEPT)));
    lines.collect::<Vec<_>>().join("\n")
}

fn progress(turn: &Document) -> String {
    let request = text_under(turn, REQUEST).unwrap_or_else(|| title_of(turn).to_owned());
    let mut progress = shortened(&request, REQUEST_IN_PROGRESS_KEPT);
    let files = turn.list("files").join(", ");
    if !files.is_empty() {
        progress += &format!("\nFiles so far: {}", shortened(&files, WORK_SO_FAR_KEPT));
    }
    if let Some(response) = text_under(turn, RESPONSE) {
        progress += &format!("\nLast said: {}", shortened(&response, WORK_SO_FAR_KEPT));
    }
    progress
}

fn title_of(turn: &Document) -> &str {
    turn.get("title").unwrap_or_default()
}

/// `None` if the turn has no such section, or an empty one.
fn text_under(turn: &Document, heading: &str) -> Option<String> {
    let text = record::unquoted(document::section(&turn.body, heading)?);
    if text.is_empty() { None } else { Some(text) }
}

/// On one line, and without its middle if it is too long.
fn shortened(text: &str, kept: Kept) -> String {
    let line = text::one_line(text, LONGEST_TEXT_CHARS);
    text::clip_middle(&line, kept.front, kept.back).into_owned()
}

//! Finds, with no model, what an agent's response leaves open. It knows English only.

use super::prose::{self, Line, Shape, has_any};
use crate::conversation::closing_question;
use crate::text;

/// A heading or a lead-in that starts with one of these is above a list of what is open.
const OPEN_LABELS: &[&str] = &[
    "remaining",
    "still to do",
    "still open",
    "todo",
    "to do",
    "open questions",
    "open issues",
    "open points",
    "known issues",
    "follow-up",
    "follow up",
    "not done",
    "what's left",
    "outstanding",
    "left to do",
];
const NEXT_LABELS: &[&str] = &["next step", "next up", "suggested next", "recommended next"];
const LONGEST_LABEL_WORDS: usize = 5;
const OPEN_PHRASES: &[&str] = &[
    " not yet ",
    "n't yet ",
    " yet to ",
    " still fail",
    " still need",
    " still open",
    " still missing",
    " still broken",
    " still has no ",
    " still to ",
    " remains to ",
    " remains open",
    " remain open",
    " remaining:",
    " todo:",
    " open:",
    " left to do",
    " i haven't ",
    " i have not ",
    " i didn't run",
    " i did not run",
    " not been tested",
    " not been run",
    "n't been tested",
    " untested",
    " not tested",
    " i couldn't ",
    " i could not ",
    " i was unable ",
    " is still failing",
    " are still failing",
    " not implemented",
    " you'll need to ",
    " you will need to ",
];
const NEXT_OPENINGS: &[&str] =
    &[" next:", " next, ", " next i", " next we ", " next step", " the next step"];
/// A sentence with one of these says that nothing is open, or that nothing was to be done.
const CLOSED_PHRASES: &[&str] =
    &[" nothing ", " no longer ", ": none", " changed anything", " made any ", " touched "];
const WAITING_PHRASES: &[&str] =
    &[" finished", " completed", " running", " background", " in progress", " waiting ", " wait "];
const UNTESTED_PHRASES: &[&str] =
    &[" run the test", " run any test", " been tested", " untested", " not tested"];
/// Questions that any response could end in.
const COURTESIES: &[&str] =
    &["anything else", "can i help", "can i assist", "what would you like", "what can i do"];

#[derive(Debug, Default, PartialEq)]
pub struct LeftOpen {
    pub points: Vec<String>,
    /// What it names as the next step. That is among the points too.
    pub next: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Point {
    Open,
    Next,
}

impl LeftOpen {
    pub fn in_response(response: &[Line]) -> Self {
        let mut open = Self::default();
        let mut list = None;
        for line in response {
            let is_item = line.shape == Shape::Item;
            if let Some(labelled) = list_labelled_by(line) {
                list = Some(labelled);
            } else if is_item && let Some(task) = line.text.strip_prefix("[ ] ") {
                open.add(Point::Open, task);
            } else if let Some(point) = list
                && !line.is_indented
                && (is_item || open.awaits_text(line))
            {
                open.add(point, &line.text);
            } else if !line.is_indented && line.shape != Shape::Inset {
                list = None;
                open.add_sentences(&line.text);
            }
        }
        open
    }

    /// A model's list, where the next step is marked as such.
    pub fn in_summary(section: &str) -> Self {
        let mut open = Self::default();
        for item in prose::items(section) {
            match item.strip_prefix("Next:") {
                Some(step) => open.add(Point::Next, step.trim()),
                None => open.add(Point::Open, &item),
            }
        }
        open
    }

    /// Under a label, a paragraph may stand in place of a list.
    fn awaits_text(&self, line: &Line) -> bool {
        line.shape == Shape::Text && self.points.is_empty()
    }

    fn add_sentences(&mut self, line: &str) {
        for sentence in prose::sentences(line) {
            let wording = prose::wording_of(sentence);
            if prose::is_question(sentence) || has_any(&wording, CLOSED_PHRASES) {
                continue;
            }
            if NEXT_OPENINGS.iter().any(|opening| wording.starts_with(opening)) {
                self.add(Point::Next, sentence);
            } else if has_any(&wording, OPEN_PHRASES) {
                self.add(Point::Open, sentence);
            }
        }
    }

    fn add(&mut self, point: Point, text: &str) {
        let text = prose::without_bold(text);
        if point == Point::Next && self.next.is_none() {
            self.next = Some(text.clone());
        }
        self.points.push(text);
    }
}

fn list_labelled_by(line: &Line) -> Option<Point> {
    let label = prose::without_bold(&line.text).to_lowercase();
    let is_bold = line.text.starts_with("**") && line.text.ends_with("**");
    let is_label = line.shape == Shape::Heading || is_bold || label.ends_with(':');
    if !is_label || label.split(' ').count() > LONGEST_LABEL_WORDS {
        return None;
    }
    let label = text::trim_punctuation(&label);
    let starts_with_any = |labels: &[&str]| labels.iter().any(|start| label.starts_with(start));
    if label == "next" || starts_with_any(NEXT_LABELS) {
        Some(Point::Next)
    } else if label == "open" || starts_with_any(OPEN_LABELS) {
        Some(Point::Open)
    } else {
        None
    }
}

/// Whether an open point is that something which the agent started has yet to end.
pub fn waits_for_background_work(point: &str) -> bool {
    has_any(&prose::wording_of(point), WAITING_PHRASES)
}

/// Whether an open point is that the tests have yet to be run.
pub fn waits_for_tests(point: &str) -> bool {
    has_any(&prose::wording_of(point), UNTESTED_PHRASES)
}

/// What the response ends by asking, unless that is a mere courtesy.
pub fn question_in(response: &str) -> Option<String> {
    closing_question(response).filter(|question| !has_any(&question.to_lowercase(), COURTESIES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_is_found_in_lists_and_in_sentences() {
        for (response, points, next) in [
            ("Changed it. I haven't run the tests.", "I haven't run the tests.", None),
            (
                "Done.\n\n## Next steps\n1. Deploy\n   - on Monday\n2. Tell ops\n\nBye.",
                "Deploy|Tell ops",
                Some("Deploy"),
            ),
            ("**Remaining:**\n- Docs\n\nDone:\n- Code", "Docs", None),
            ("- [x] Code\n- [ ] Docs", "Docs", None),
            ("Next, add the index.", "Next, add the index.", Some("Next, add the index.")),
            ("## Next.js upgrade\n- Bumped it\n## OpenAPI\n- Added", "", None),
            ("Fixed the remaining bugs in the todo app. Nothing is still open.", "", None),
            ("```\n// TODO: not yet done\n```", "", None),
        ] {
            let open = LeftOpen::in_response(&prose::lines(response));
            assert_eq!(open.points.join("|"), points, "{response}");
            assert_eq!(open.next.as_deref(), next, "{response}");
        }
    }
}

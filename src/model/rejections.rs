//! Notices when most of the model's recent replies for a purpose are of no use.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::result::TaskResult;
use crate::protocol::{Outcome, Purpose};

const REPLIES_WEIGHED: usize = 8;
const REJECTIONS_FOR_A_PROBLEM: usize = 5;
/// So that a purpose which is no longer asked for does not stay a problem.
const REMEMBERED_FOR: Duration = Duration::from_secs(6 * 3600);

struct JudgedReply {
    at: Instant,
    /// Why it was rejected, if it was.
    fault: Option<String>,
}

#[derive(Default)]
pub struct Rejections {
    /// The oldest comes first.
    replies: HashMap<Purpose, VecDeque<JudgedReply>>,
}

impl Rejections {
    /// `judged` is what the checks made of a reply.
    pub fn note(&mut self, purpose: Purpose, judged: &TaskResult, now: Instant) {
        let replies = self.replies.entry(purpose).or_default();
        if replies.len() == REPLIES_WEIGHED {
            replies.pop_front();
        }
        let fault = if judged.outcome == Outcome::Rejected { judged.reason.clone() } else { None };
        replies.push_back(JudgedReply { at: now, fault });
    }

    /// A line for each purpose whose replies are mostly rejected.
    pub fn problems(&self, now: Instant) -> Vec<String> {
        let mut problems = Vec::new();
        for (purpose, replies) in &self.replies {
            let recent = replies.iter().filter(|reply| now - reply.at < REMEMBERED_FOR);
            let faults: Vec<&String> =
                recent.clone().filter_map(|reply| reply.fault.as_ref()).collect();
            if faults.len() >= REJECTIONS_FOR_A_PROBLEM
                && let Some(latest) = faults.last()
            {
                problems.push(format!(
                    "{} of the last {} replies for `{purpose}` were rejected ({latest}); try another model.name",
                    faults.len(),
                    recent.count()
                ));
            }
        }
        problems.sort();
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_of_the_recent_replies_must_be_rejected() {
        let now = Instant::now();
        for (replies, problems) in
            [("rrrr", 0), ("rrrrrra", 1), ("rrrrrraaaa", 0), ("rararara", 0), ("ssssssss", 0)]
        {
            let mut rejections = Rejections::default();
            for reply in replies.chars() {
                let outcome = match reply {
                    'r' => Outcome::Rejected,
                    's' => Outcome::Skipped,
                    _ => Outcome::Accepted,
                };
                rejections.note(Purpose::Title, &TaskResult::because(outcome, "why"), now);
                rejections.note(Purpose::Scribe, &TaskResult::bare(Outcome::Accepted), now);
            }
            assert_eq!(rejections.problems(now).len(), problems, "{replies}");
            assert!(rejections.problems(now + REMEMBERED_FOR).is_empty());
        }
    }
}

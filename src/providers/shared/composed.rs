//! Prompts that a CLI writes for the user, wholly or in part, with only their wording to show it.

use crate::transcript::format::Output;
use crate::transcript::{CallFact, CallNews, Kind, Prompt};

/// It stands for a prompt that has an image and no words.
pub const IMAGE_ALONE: &str = "[image]";
/// The contents of the files that a prompt mentions follow this.
const BEFORE_ATTACHED_FILES: &str = "--- Content from referenced files ---";
const EDITOR_CONTEXT_STARTS: [&str; 2] = [
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
];
/// When the user approves a plan, a CLI may send it as a prompt after one of these.
const BEFORE_APPROVED_PLAN: [&str; 2] =
    ["Implement the following plan:\n", "PLEASE IMPLEMENT THIS PLAN:\n"];
const AFTER_APPROVED_PLAN: &str = "\n\nIf you need specific details from before exiting plan mode";

/// A prompt with no marked paste in it.
pub fn prompt(text: String) -> Prompt {
    let is_all_composed = text == IMAGE_ALONE
        || plan_in(&text).is_some()
        || EDITOR_CONTEXT_STARTS.iter().any(|start| text.starts_with(start));
    let own_words = if is_all_composed {
        Some(String::new())
    } else {
        text.split_once(BEFORE_ATTACHED_FILES).map(|(typed, _)| typed.trim().to_owned())
    };
    Prompt { text, own_words, mid_turn: false }
}

/// Adds the plan that the latest event hands over, if it is such a prompt.
pub fn push_approved_plan(out: &mut Output) {
    if let Some(Kind::Prompt(prompt)) = out.events.last().map(|event| &event.kind)
        && let Some(plan) = plan_in(&prompt.text)
    {
        let facts = vec![CallFact::ApprovedPlan(plan.to_owned())];
        out.push(Kind::CallNews(CallNews { call: None, facts }));
    }
}

fn plan_in(prompt: &str) -> Option<&str> {
    let rest = BEFORE_APPROVED_PLAN.iter().find_map(|start| prompt.strip_prefix(start))?;
    rest.split(AFTER_APPROVED_PLAN).next()
}

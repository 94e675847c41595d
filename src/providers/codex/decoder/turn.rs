//! Keeps track of the turn that is being decoded, whichever form of record tells of it.

use super::outputs::Outputs;
use super::shells::Shells;
use super::vitals::Limits;
use crate::providers::shared::recent_ids::RecentIds;
use crate::providers::shared::{composed, relayed};
use crate::transcript::format::Output;
use crate::transcript::{Event, Finality, Kind, Prompt};

/// The editor extensions put their context first, and what the user typed after this.
const REQUEST_HEADING: &str = "\n## My request for Codex:";
/// A person could type this newer one, so it counts only after context, in a tag or under a heading.
const SHORT_REQUEST_HEADING: &str = "\n## My request:";

#[derive(Default)]
pub struct TurnState {
    pub outputs: Outputs,
    /// The rollout is a subagent's, whose task looks just like a typed prompt.
    pub is_subagent: bool,
    /// `None` until a record shows that the rollout is a paginated one.
    pub shells: Option<Shells>,
    pub limits: Limits,
    /// The turn has proposed a plan.
    pub has_plan: bool,
    /// A goal that the user has set, until a turn takes it up.
    new_goal: Option<NewGoal>,
    turn_ids: RecentIds,
    /// The record that started the turn, until its prompt comes.
    start: Option<TurnStart>,
    is_running: bool,
    is_copy: bool,
    has_text: bool,
    /// A call that the model makes directly is written again as an item, under the same id.
    call_ids: RecentIds,
}

struct TurnStart {
    offset: u64,
    /// A fork keeps it, so it serves as the id of the turn's prompt.
    turn_id: Option<String>,
}

struct NewGoal {
    offset: u64,
    objective: String,
}

impl TurnState {
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    /// Whether the turn is a copy of one that has been decoded.
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Whether the turn has started with nothing to open it yet. One made by `/compact` stays so.
    pub fn awaits_opener(&self) -> bool {
        self.start.is_some()
    }

    pub fn has_text(&self) -> bool {
        self.has_text
    }

    /// Remembers a call, and returns whether it is new.
    pub fn note_call(&mut self, id: &str) -> bool {
        self.call_ids.insert(id)
    }

    pub fn start_in_rollout(&mut self, turn_id: Option<String>, offset: u64) {
        self.is_copy = match &turn_id {
            Some(id) => !self.turn_ids.insert(id),
            None => false,
        };
        self.start = Some(TurnStart { offset, turn_id });
        self.is_running = true;
        self.has_text = false;
        self.has_plan = false;
    }

    /// The stream has no prompt to wait for, and numbers its items afresh in each run.
    pub fn start_in_stream(&mut self) {
        self.is_running = true;
        self.call_ids = RecentIds::default();
    }

    pub fn push_end(&mut self, out: &mut Output) {
        self.start = None;
        self.new_goal = None;
        self.is_running = false;
        out.push(Kind::TurnEnd { sealed: true });
    }

    pub fn push_user_message(&mut self, message: String, out: &mut Output) {
        let text = typed_text(&message).to_owned();
        let opener = if self.is_subagent || text.starts_with("<subagent_notification>") {
            Some(Kind::Notification(text))
        } else {
            let mid_turn = self.is_running && !self.awaits_opener();
            relayed::opener(Prompt { mid_turn, ..composed::prompt(text) })
        };
        out.events.push(self.stamp_as_start(Kind::Input(vec![message]), out));
        if let Some(opener) = opener {
            self.push_opener(opener, out);
            composed::push_approved_plan(out);
        }
    }

    /// A goal that is set while a turn runs joins that turn.
    pub fn set_goal(&mut self, objective: String, out: &mut Output) {
        if self.is_running && !self.awaits_opener() {
            self.push_user_message(objective, out);
        } else {
            self.new_goal = Some(NewGoal { offset: out.offset, objective });
        }
    }

    /// A goal is the prompt of its first turn, and `going_on` opens each of the others.
    pub fn open_for_goal(&mut self, going_on: String, out: &mut Output) {
        let Some(goal) = self.new_goal.take() else {
            self.push_opener(Kind::Notification(going_on), out);
            return;
        };
        // Reading that begins at the turn must find the goal too.
        if let Some(start) = &mut self.start {
            start.offset = start.offset.min(goal.offset);
        }
        self.push_user_message(goal.objective, out);
    }

    pub fn push_opener(&mut self, opener: Kind, out: &mut Output) {
        out.events.push(self.stamp_as_start(opener, out));
        self.start = None;
    }

    pub fn push_text(&mut self, text: String, out: &mut Output) {
        self.has_text = true;
        // The oldest rollouts mark neither the start nor the end of a turn.
        let finality = if self.is_running { Finality::MoreFollows } else { Finality::Unknown };
        out.push(Kind::Text { text, finality });
    }

    /// An opener is placed at its turn's start, so that reading can begin there and find the turn's id.
    fn stamp_as_start(&self, kind: Kind, out: &Output) -> Event {
        match &self.start {
            Some(start) => {
                Event { offset: start.offset, id: start.turn_id.clone(), at: out.at, kind }
            }
            None => out.stamp(kind),
        }
    }
}

fn typed_text(message: &str) -> &str {
    let has_context = message.trim_start().starts_with(['<', '#']);
    let short = if has_context { message.rsplit_once(SHORT_REQUEST_HEADING) } else { None };
    let request = match message.rsplit_once(REQUEST_HEADING).or(short) {
        Some((_, request)) => request.trim(),
        None => message.trim(),
    };
    if request.is_empty() { composed::IMAGE_ALONE } else { request }
}

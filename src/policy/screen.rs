//! Takes the words out of excluded and forgotten turns, before a conversation is made of them.
//!
//! The events themselves go on, so the block's state is right. No view, title or model call can
//! hold what the conversation never had.

use std::path::Path;

use jiff::Timestamp;

use super::Policy;
use crate::conversation::identity::{self, Aliases};
use crate::conversation::{self, Conversation, TaskTrigger};
use crate::store::Store;
use crate::transcript::{CallNews, Event, Head, Kind, Prompt, ToolCall, Transcript, hidden};

/// Stands for something that the agent said, whose absence would change how the turn ends.
const WITHHELD: &str = "(withheld)";
const WITHHELD_QUESTION: &str = "(withheld)?";

/// One reading of a transcript goes through one screen.
pub struct Screen {
    id_prefix: &'static str,
    stand_in_session: Option<String>,
    /// The session itself is in an excluded folder, wherever it works.
    is_session_excluded: bool,
    is_in_excluded_folder: bool,
    aliases: Aliases,
}

impl Screen {
    /// `given_folder` is the one that a host gave.
    pub fn new(
        transcript: &Transcript,
        head: &Head,
        given_folder: Option<&Path>,
        policy: &Policy,
    ) -> Self {
        let mut folders = given_folder.into_iter().chain(head.context.cwd.as_deref());
        Self {
            id_prefix: head.id_prefix,
            stand_in_session: head.context_or_stand_in(transcript).session,
            is_session_excluded: folders.any(|folder| policy.is_excluded(folder)),
            is_in_excluded_folder: false,
            aliases: Aliases::default(),
        }
    }

    /// Applies what may be known of `event`. `written_at` stands in for a missing time.
    pub fn fold(
        &mut self,
        conversation: &mut Conversation,
        mut event: Event,
        written_at: Timestamp,
        policy: &Policy,
        store: &Store,
    ) -> Option<TaskTrigger> {
        if let Kind::Context(context) = &event.kind
            && let Some(folder) = &context.cwd
            && context.cwd != conversation.context.cwd
        {
            self.is_in_excluded_folder = policy.is_excluded(folder);
        }
        let is_forgotten = if conversation.phase.opens_turn(&event.kind) {
            conversation.withheld.since = None;
            self.opens_forgotten_turn(conversation, &event, policy, store)
        } else {
            self.aliases.add(&event).is_some_and(|alias| policy.forgotten.contains(alias))
        };
        let is_excluded = self.is_session_excluded || self.is_in_excluded_folder;
        let folder = conversation.context.cwd.as_deref();
        let touches_excluded = matches!(&event.kind, Kind::ToolCall(call) | Kind::ApprovalAsked(call)
            if call.full_paths(folder).any(|path| policy.is_excluded(&path)));
        if is_forgotten
            || touches_excluded
            || (is_excluded && conversation::moves_conversation(&event.kind))
        {
            conversation.begin_withholding();
        }
        let withheld = conversation.withheld;
        // A title that the CLI makes from here on may quote any turn so far.
        let is_unsafe_title = matches!(event.kind, Kind::Title { custom: false, .. })
            && (withheld.turns > 0 || is_excluded);
        if is_unsafe_title {
            return None;
        }
        if withheld.since.is_none() && !is_excluded {
            return conversation.apply(event, written_at, &policy.redactor);
        }
        let shown_digest = conversation.digest.clone();
        event.kind = without_words(event.kind);
        let only_takes_away = matches!(event.kind, Kind::TakenBack { .. } | Kind::Cleared);
        conversation.apply(event, written_at, &policy.redactor);
        if !only_takes_away {
            conversation.digest.restore_lines(shown_digest);
        }
        None
    }

    /// It also tells the conversation the turn's ids, which only the screen works out.
    fn opens_forgotten_turn(
        &mut self,
        conversation: &mut Conversation,
        opener: &Event,
        policy: &Policy,
        store: &Store,
    ) -> bool {
        let session = conversation.context.session.as_deref().or(self.stand_in_session.as_deref());
        let id = identity::id_of(self.id_prefix, session, opener);
        self.aliases = Aliases::starting_at(opener, &id);
        let first_alias = self.aliases.add(opener);
        let ids = [id.as_str()].into_iter().chain(first_alias).map(str::to_owned);
        conversation.recent_turns.open(ids.collect(), opener.offset);
        policy.has_forgotten(&id, first_alias, store)
            || first_alias.is_some_and(|alias| policy.forgotten.contains(alias))
    }
}

/// Every kind is named, so that a new one cannot be added without a decision here.
fn without_words(kind: Kind) -> Kind {
    match kind {
        Kind::Prompt(prompt) => {
            Kind::Prompt(Prompt { text: String::new(), own_words: None, mid_turn: prompt.mid_turn })
        }
        Kind::Input(_) => Kind::Input(Vec::new()),
        Kind::Shell(_) => Kind::Shell(String::new()),
        Kind::CallNews(news) => Kind::CallNews(CallNews { facts: Vec::new(), ..news }),
        Kind::Notification(_) => Kind::Notification(String::new()),
        Kind::Error(_) => Kind::Error(WITHHELD.to_owned()),
        Kind::Retry(_) => Kind::Retry(WITHHELD.to_owned()),
        Kind::Question(_) => Kind::Question(WITHHELD_QUESTION.to_owned()),
        Kind::Text { text, finality } => {
            let asks = conversation::closing_question(&text).is_some();
            Kind::Text {
                text: if asks { WITHHELD_QUESTION } else { WITHHELD }.to_owned(),
                finality,
            }
        }
        Kind::ToolCall(call) => Kind::ToolCall(without_arguments(*call)),
        Kind::ApprovalAsked(call) => Kind::ApprovalAsked(without_arguments(*call)),
        Kind::Subagent(news) => Kind::Subagent(hidden::keys_only(&news)),
        // A title that gets this far is one that the user gave, and a model's name is nobody's words.
        Kind::Title { .. }
        | Kind::Context(_)
        | Kind::Hidden
        | Kind::ToolResult { .. }
        | Kind::ApprovalSettled(_)
        | Kind::Interrupt
        | Kind::TurnEnd { .. }
        | Kind::Rewind { .. }
        | Kind::TakenBack { .. }
        | Kind::BackgroundShell(_)
        | Kind::Request(_)
        | Kind::Usage(_)
        | Kind::Cleared => kind,
    }
}

fn without_arguments(call: ToolCall) -> Box<ToolCall> {
    Box::new(ToolCall {
        id: call.id,
        name: call.name,
        question: call.question.map(|_| WITHHELD_QUESTION.to_owned()),
        ..ToolCall::default()
    })
}

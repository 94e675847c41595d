//! Which title a block shows: the user's, else the CLI's or a model's, else its first prompt.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::recent_turns::Basis;
use crate::protocol::TitleSource;
use crate::redact::{Redacted, Redactor};
use crate::text;

pub const LONGEST_TITLE: usize = 120;
/// How often a model is asked for a title that is missing, if it keeps giving none.
const RECOVERY_ATTEMPTS: u8 = 3;
/// How much of a long prompt or task a model is shown to name it.
const EXCERPT_START_CHARS: usize = 1200;
const EXCERPT_END_CHARS: usize = 300;
const REWINDS_KEPT: usize = 16;
const FEWEST_SUBSTANTIAL_WORDS: usize = 3;
const FILLER_WORDS: &[&str] = &[
    "yes", "no", "ok", "okay", "sure", "thanks", "thank", "you", "please", "go", "ahead", "on",
    "do", "it", "that", "continue", "good", "great", "looks", "sounds", "and", "now", "try",
    "again", "perfect", "nice", "cool", "awesome", "thx", "yep", "yeah", "lot",
];

/// What a transcript offers as a title.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TitleCandidates {
    /// The name that the user gave the session in its CLI.
    pub custom: Option<Redacted>,
    /// The title that the CLI made.
    pub provided: Option<Redacted>,
    pub first_prompt: Option<Redacted>,
    /// Where the newest prompt is.
    pub prompt_offset: u64,
    /// The stretches of the transcript that the latest rewinds took back, oldest first.
    taken_back: Vec<Range<u64>>,
    /// The title that the CLI made during such a stretch, and may go on repeating.
    outdated: Option<Redacted>,
}

impl TitleCandidates {
    pub fn provide(&mut self, title: Redacted) {
        if self.outdated.as_ref() != Some(&title) {
            self.provided = Some(title);
        }
    }

    /// `earlier` is the CLI's title from before the stretch.
    pub(super) fn take_back(&mut self, stretch: Range<u64>, earlier: Option<Redacted>) {
        self.prompt_offset = stretch.end;
        if self.taken_back.len() == REWINDS_KEPT {
            self.taken_back.remove(0);
        }
        self.taken_back.push(stretch);
        if self.provided != earlier {
            self.outdated = std::mem::replace(&mut self.provided, earlier);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTitle", into = "StoredTitle")]
pub struct Title {
    pub text: Redacted,
    pub source: TitleSource,
}

/// In `state.db` a title is a JSON array.
type StoredTitle = (Redacted, TitleSource);

impl From<StoredTitle> for Title {
    fn from((text, source): StoredTitle) -> Self {
        Self { text, source }
    }
}

impl From<Title> for StoredTitle {
    fn from(title: Title) -> Self {
        (title.text, title.source)
    }
}

/// It is stored in `state.db`, so its JSON only ever gains fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Titles {
    custom: Option<Redacted>,
    automatic: Option<Title>,
    /// The transcript repeats its titles, and only a change from these two is acted on.
    custom_seen: Option<Redacted>,
    provider_seen: Option<Redacted>,
    recoveries: u8,
    /// The transcript's size at the last try to recover a title.
    #[serde(rename = "recovery_tried_at")]
    recovery_tried_offset: u64,
    /// Where the newest prompt was when the automatic title was taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    automatic_offset: Option<u64>,
    /// The latest rewind that has been acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    taken_back_seen: Option<Range<u64>>,
    /// Where the newest prompt was for the latest title that came unasked, whether or not it was taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed_offset: Option<u64>,
    /// The prompt that led a model away from the provider's title, which stands until another does.
    #[serde(skip_serializing_if = "Option::is_none")]
    dissent_offset: Option<u64>,
    #[serde(skip)]
    prompt_offset: u64,
}

impl Titles {
    pub fn current(&self) -> Option<Title> {
        let custom = self.custom.clone().map(|text| Title { text, source: TitleSource::Custom });
        custom.or_else(|| self.automatic.clone())
    }

    pub fn rename(&mut self, title: Option<Redacted>) {
        self.custom = title.filter(|title| !title.is_empty());
    }

    /// For a conversation whose words are not to be stored.
    pub fn only_the_users(&self) -> Self {
        Self {
            custom: self.custom.clone(),
            custom_seen: self.custom_seen.clone(),
            ..Self::default()
        }
    }

    /// A new conversation in the same block keeps only the name that the user gave.
    pub fn start_over(&mut self) {
        *self = Self { custom: self.custom.take(), ..Self::default() };
    }

    pub fn observe(&mut self, candidates: &TitleCandidates, redactor: &Redactor) {
        // A text may have been scrubbed since any of these was first redacted.
        let again = |text: &Option<Redacted>| text.as_ref().map(|text| redactor.redact(text));
        self.custom = again(&self.custom);
        self.custom_seen = again(&self.custom_seen);
        self.provider_seen = again(&self.provider_seen);
        if let Some(title) = &mut self.automatic {
            title.text = redactor.redact(&title.text);
        }

        self.prompt_offset = candidates.prompt_offset;
        self.take_back(&candidates.taken_back);
        let custom = again(&candidates.custom);
        if custom.is_some() && custom != self.custom_seen {
            self.custom_seen.clone_from(&custom);
            self.rename(custom);
        }
        if let Some(provided) = again(&candidates.provided)
            && self.provider_seen.as_ref() != Some(&provided)
        {
            self.provider_seen = Some(provided.clone());
            self.offer(Title { text: provided, source: TitleSource::Provider });
        }
        if self.automatic.is_none()
            && let Some(prompt) = again(&candidates.first_prompt)
        {
            self.automatic =
                Some(Title { text: prompt.clip(LONGEST_TITLE), source: TitleSource::Prompt });
        }
    }

    /// A title that may have been made of a rewound turn goes, and another is looked for.
    fn take_back(&mut self, stretches: &[Range<u64>]) {
        if stretches.is_empty() || self.taken_back_seen.as_ref() == stretches.last() {
            return;
        }
        self.taken_back_seen = stretches.last().cloned();
        self.dissent_offset = None;
        let is_taken_back = |offset| stretches.iter().any(|stretch| stretch.contains(&offset));
        let is_prompt = |title: &Title| title.source == TitleSource::Prompt;
        if self.automatic_offset.is_some_and(is_taken_back)
            || self.automatic.as_ref().is_some_and(is_prompt)
        {
            self.automatic = None;
            self.provider_seen = None;
            self.recoveries = 0;
        }
    }

    /// A title that says much the same as the last one is not taken, so that panes do not flicker.
    pub fn offer(&mut self, new: Title) {
        let old_stands = self.automatic.as_ref().is_some_and(|old| {
            old.source != TitleSource::Prompt && share_most_words(&old.text, &new.text)
        });
        if !old_stands && !new.text.is_empty() {
            self.automatic = Some(new);
            self.automatic_offset = Some(self.prompt_offset);
            self.dissent_offset = None;
        }
    }

    /// For a model's title that nobody asked for. Such titles may arrive in any order.
    pub fn propose(&mut self, text: Redacted, basis: Basis) {
        // An offset past the newest prompt is that of a transcript which has been written over.
        let is_newer = |offset: u64| basis.prompt_offset < offset && offset <= self.prompt_offset;
        if self.automatic_offset.into_iter().chain(self.proposed_offset).any(is_newer) {
            return;
        }
        self.proposed_offset = Some(basis.prompt_offset);
        let old = self.automatic.as_ref().filter(|old| old.source != TitleSource::Prompt);
        if old.is_some_and(|old| share_most_words(&old.text, &text)) {
            self.dissent_offset = None;
            return;
        }
        if old.is_some_and(|old| old.source == TitleSource::Provider)
            && *self.dissent_offset.get_or_insert(basis.substantial_offset)
                == basis.substantial_offset
        {
            return;
        }
        self.automatic = Some(Title { text, source: TitleSource::Model });
        self.automatic_offset = Some(basis.prompt_offset);
        self.dissent_offset = None;
    }

    /// Whether there is no title yet, or only the first prompt.
    pub fn is_stand_in(&self) -> bool {
        self.custom.is_none()
            && self.automatic.as_ref().is_none_or(|title| title.source == TitleSource::Prompt)
    }

    /// Whether to ask a model for a title, with the transcript read up to `offset`.
    pub fn needs_recovery(&self, offset: u64) -> bool {
        self.is_stand_in()
            && self.recoveries < RECOVERY_ATTEMPTS
            && offset != self.recovery_tried_offset
    }

    /// Nothing more is tried until the transcript has grown.
    pub fn note_recovery_tried(&mut self, offset: u64) {
        self.recovery_tried_offset = offset;
    }

    pub fn count_recovery_attempt(&mut self) {
        self.recoveries = self.recoveries.saturating_add(1);
    }
}

/// Whether at least half of the two titles' words are in both.
fn share_most_words(old: &str, new: &str) -> bool {
    let old = words_of(old);
    let new = words_of(new);
    let shared_words = 2 * old.intersection(&new).count();
    2 * shared_words >= old.len() + new.len()
}

/// In a script without spaces, each character counts as a word.
fn words_of(title: &str) -> HashSet<String> {
    let mut spaced = String::new();
    for character in title.to_lowercase().chars() {
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        if text::is_unspaced(character) {
            spaced.push(' ');
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether a prompt can say anything about the goal, unlike "yes, go ahead".
pub fn is_substantial(prompt: &str) -> bool {
    text::word_count(prompt) >= FEWEST_SUBSTANTIAL_WORDS
        && !prompt.split_whitespace().all(is_filler)
}

pub fn is_filler(word: &str) -> bool {
    FILLER_WORDS.contains(&text::trim_punctuation(word).to_lowercase().as_str())
}

/// As much of a prompt or a subagent's task as a model needs to give it a name.
pub fn excerpt_to_name(text: &Redacted) -> Redacted {
    text.clip_middle(EXCERPT_START_CHARS, EXCERPT_END_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn title(text: &'static str, source: TitleSource) -> Title {
        Title { text: Redacted::literal(text), source }
    }

    #[test]
    fn a_title_is_replaced_only_by_news() {
        let mut titles = Titles::default();
        titles.offer(title("Fix refund rounding", TitleSource::Provider));
        titles.offer(title("Fix the refund rounding bug", TitleSource::Model));
        assert_eq!(titles.current(), Some(title("Fix refund rounding", TitleSource::Provider)));
        titles.offer(title("Fix CSV export", TitleSource::Model));
        assert_eq!(titles.current(), Some(title("Fix CSV export", TitleSource::Model)));
        assert!(share_most_words("修复退款舍入", "修复退款的舍入"));
        assert!(!share_most_words("修复退款舍入", "导出月度报表"));
    }

    #[test]
    fn a_providers_title_gives_way_only_to_two_prompts_in_a_row() {
        // Each proposal has its prompt's offset, and that of the last substantial prompt.
        for (proposals, expected) in [
            (vec![("Export CSV", 1, 1)], "Fix refunds"),
            (vec![("Export CSV", 1, 1), ("Export CSV", 2, 1)], "Fix refunds"),
            (vec![("Export CSV", 1, 1), ("Fix refunds", 2, 2), ("Add docs", 3, 3)], "Fix refunds"),
            (vec![("Export CSV", 2, 2), ("Add docs", 1, 1)], "Fix refunds"),
            (vec![("Export CSV", 1, 1), ("Export as CSV", 2, 2)], "Export as CSV"),
            (vec![("Export CSV", 1, 1), ("Export CSV", 3, 3), ("Add docs", 2, 2)], "Export CSV"),
        ] {
            let mut titles = Titles::default();
            titles.offer(title("Fix refunds", TitleSource::Provider));
            titles.prompt_offset = 3;
            for &(text, prompt_offset, substantial_offset) in &proposals {
                titles
                    .propose(Redacted::literal(text), Basis { prompt_offset, substantial_offset });
            }
            assert_eq!(titles.current().unwrap().text.as_str(), expected, "{proposals:?}");
        }
    }

    #[test]
    fn acknowledgements_are_not_substantial() {
        assert!(!is_substantial("Yes, go ahead please.") && !is_substantial("commit"));
        assert!(is_substantial("add CSV export") && is_substantial("修复退款的舍入错误"));
    }

    #[test]
    fn the_stored_form_reads_and_writes_back_unchanged() {
        let stored = serde_json::json!({
            "custom": null, "automatic": ["Fix refunds", "model"], "custom_seen": null,
            "provider_seen": "Refunds", "recoveries": 1, "recovery_tried_at": 700,
        });
        let titles: Titles = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(titles.current(), Some(title("Fix refunds", TitleSource::Model)));
        assert_eq!(serde_json::json!(titles), stored);
    }
}

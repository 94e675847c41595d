//! Which title a block shows: the user's, else the provider's or a model's, else its first prompt.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Conversation;
use crate::protocol::TitleSource;
use crate::{redact, text};

pub const LONGEST_TITLE: usize = 120;
const RECOVERY_ATTEMPTS: u8 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Titles {
    custom: Option<String>,
    automatic: Option<(String, TitleSource)>,
    /// The transcript repeats its titles. Only a change is acted on.
    custom_seen: Option<String>,
    provider_seen: Option<String>,
    recoveries: u8,
    /// The transcript's size at the last try to recover a title.
    recovery_tried_at: u64,
}

impl Titles {
    pub fn current(&self) -> Option<(&str, TitleSource)> {
        let custom = self.custom.as_deref().map(|title| (title, TitleSource::Custom));
        custom.or(self.automatic.as_ref().map(|(title, source)| (title.as_str(), *source)))
    }

    pub fn rename(&mut self, title: Option<String>) {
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
        *self = Self { custom_seen: None, ..self.only_the_users() };
    }

    pub fn observe(&mut self, conversation: &Conversation) {
        // A text may have been scrubbed since any of these was first redacted.
        let [mut custom, mut provided, mut prompt] =
            [&conversation.custom_title, &conversation.provider_title, &conversation.first_prompt]
                .map(Clone::clone);
        let titles = [
            &mut self.custom,
            &mut self.custom_seen,
            &mut self.provider_seen,
            &mut custom,
            &mut provided,
            &mut prompt,
        ]
        .into_iter()
        .flatten();
        titles
            .chain(self.automatic.as_mut().map(|(title, _)| title))
            .for_each(|title| *title = redact::redact(title).into_owned());
        if custom.is_some() && custom != self.custom_seen {
            self.custom_seen.clone_from(&custom);
            self.rename(custom);
        }
        if let Some(title) =
            provided.as_ref().filter(|title| self.provider_seen.as_ref() != Some(title))
        {
            self.provider_seen = Some(title.clone());
            self.offer(title, TitleSource::Provider);
        }
        if let (None, Some(prompt)) = (&self.automatic, &prompt) {
            self.automatic =
                Some((text::clip(prompt, LONGEST_TITLE).into_owned(), TitleSource::Prompt));
        }
    }

    pub fn offer(&mut self, title: &str, source: TitleSource) {
        let stands = self
            .automatic
            .as_ref()
            .is_some_and(|(old, from)| *from != TitleSource::Prompt && !is_news(old, title));
        if !stands && !title.is_empty() {
            self.automatic = Some((title.to_owned(), source));
        }
    }

    pub fn is_stand_in(&self) -> bool {
        self.current().is_none_or(|(_, source)| source == TitleSource::Prompt)
    }

    pub fn needs_recovery(&self, size: u64) -> bool {
        self.is_stand_in() && self.recoveries < RECOVERY_ATTEMPTS && size != self.recovery_tried_at
    }

    pub fn note_recovery(&mut self, size: u64, finished: bool) {
        self.recovery_tried_at = size;
        self.recoveries += u8::from(finished);
    }
}

/// Whether under half of the two titles' words are shared.
fn is_news(old: &str, new: &str) -> bool {
    let words = |title: &str| -> HashSet<String> {
        let spaced: String = title
            .to_lowercase()
            .chars()
            .flat_map(|c| [Some(c), text::is_unspaced(c).then_some(' ')])
            .flatten()
            .collect();
        spaced
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let (old, new) = (words(old), words(new));
    4 * old.intersection(&new).count() < old.len() + new.len()
}

/// Whether a prompt can say anything about the goal, unlike "yes, go ahead".
pub fn is_substantial(prompt: &str) -> bool {
    const FILLER: &[&str] = &[
        "yes", "no", "ok", "okay", "sure", "thanks", "thank", "you", "please", "go", "ahead", "on",
        "do", "it", "that", "continue", "good", "great", "looks", "sounds", "and", "now", "try",
        "again",
    ];
    let is_filler = |word: &str| {
        FILLER.contains(&word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().as_str())
    };
    text::word_count(prompt) >= 3 && !prompt.split_whitespace().all(is_filler)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_replaced_only_by_news() {
        let mut titles = Titles::default();
        titles.offer("Fix refund rounding", TitleSource::Provider);
        titles.offer("Fix the refund rounding bug", TitleSource::Model);
        assert_eq!(titles.current(), Some(("Fix refund rounding", TitleSource::Provider)));
        titles.offer("Fix CSV export", TitleSource::Model);
        assert_eq!(titles.current(), Some(("Fix CSV export", TitleSource::Model)));
        assert!(
            !is_news("修复退款舍入", "修复退款的舍入") && is_news("修复退款舍入", "导出月度报表")
        );
    }

    #[test]
    fn acknowledgements_are_not_substantial() {
        assert!(!is_substantial("Yes, go ahead please.") && !is_substantial("commit"));
        assert!(is_substantial("add CSV export") && is_substantial("修复退款的舍入错误"));
    }
}

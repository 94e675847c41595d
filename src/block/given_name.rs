//! Follows a session's name, where its CLI keeps that outside the transcript.

use std::path::{Path, PathBuf};

use crate::conversation::Conversation;
use crate::conversation::titles::LONGEST_TITLE;
use crate::providers;
use crate::providers::names::{SessionName, SessionNames};
use crate::redact::{Redacted, Redactor};
use crate::sources::Spec;
use crate::transcript::Stat;

/// The file that changes when the block's session is named.
pub fn names_file(spec: &Spec) -> Option<PathBuf> {
    Some(Names::of(spec)?.file)
}

struct Names<'a> {
    keeper: &'static dyn SessionNames,
    root: &'a Path,
    file: PathBuf,
}

impl<'a> Names<'a> {
    /// A host need not say which CLI writes its transcript, but the transcript's path tells.
    fn of(spec: &'a Spec) -> Option<Self> {
        let transcript = spec.transcript.as_ref()?.path();
        providers::ALL.iter().find_map(|provider| {
            let keeper = provider.session_names()?;
            let root = provider.sessions().root_of(transcript)?;
            Some(Self { keeper, root, file: keeper.file(root, transcript) })
        })
    }
}

/// Offers the titles that the program which keeps the block has for it.
pub fn offer_hosts_titles(conversation: &mut Conversation, spec: &Spec, redactor: &Redactor) {
    let shown = |title: &Option<String>| Some(redactor.preview(title.as_ref()?, LONGEST_TITLE));
    if let Some(custom) = shown(&spec.given.custom_title) {
        conversation.titles.custom = Some(custom);
    }
    // It may quote any turn.
    if let Some(title) = shown(&spec.given.title)
        && conversation.withheld.turns == 0
        && conversation.last_prompt.is_some()
    {
        conversation.titles.provide(title);
    }
}

#[derive(Default)]
pub struct GivenName {
    /// The session that `name` was read for, and its names' file as it was then.
    read_for: Option<(String, Option<Stat>)>,
    name: Option<SessionName>,
}

impl GivenName {
    /// Reads the name again if it may have changed.
    pub fn refresh(&mut self, spec: &Spec, session: &str) {
        let Some(Names { keeper, root, file }) = Names::of(spec) else { return };
        let now = Some((session.to_owned(), Stat::of_path(&file)));
        if now != self.read_for {
            self.read_for = now;
            self.name = keeper.name_of(root, session);
        }
    }

    pub fn offer_to(&self, conversation: &mut Conversation, spec: &Spec, redactor: &Redactor) {
        let Some(name) = &self.name else { return };
        let titles = &mut conversation.titles;
        let text = redactor.preview(&name.text, LONGEST_TITLE);
        if name.is_custom {
            titles.custom = Some(text);
            return;
        }
        // A name that was made up may quote a withheld turn, or a hidden one, which only hosts send.
        let is_safe = spec.is_discovered() && conversation.withheld.turns == 0;
        // One that is just the start of the prompt is no better than the prompt.
        let adds_to = |prompt: &Redacted| !prompt.starts_with(text.as_str());
        if is_safe && titles.first_prompt.as_ref().is_some_and(adds_to) {
            titles.provide(text);
        }
    }
}

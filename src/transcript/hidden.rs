//! Keeps hidden turns from leaving the reader, by the host's announcement or by their marker.

use anyhow::Result;

use super::event::{Event, Kind, SubagentNews};
use crate::text;

pub const OPENING: &str = "<system-reminder>";
pub const SIGNATURE: &str =
    "Your memory was reinjected because your working context was just reset.";
const CATCH_UP: &str = "AgentMux catch-up: ";
/// Messages that a host writes in the user's place.
const HOST_PREFIXES: [&str; 4] = ["# Session Context", "[JEKT:", "[BROADCAST:", "[AgentMux]"];

/// The hidden inputs that hosts have announced. An error stops the read, so nothing gets through.
pub trait Announcements {
    /// The offset of the earliest one in `transcript` whose record is still awaited.
    /// One that lies past `size` is for a transcript that has been replaced, and is awaited from its start.
    fn awaited_from(&self, transcript: &str, size: u64) -> Result<Option<u64>>;
    /// Whether this record is an announced one. The first match is remembered.
    fn claims(&self, transcript: &str, hashes: &[String], record: &Event) -> Result<bool>;
}

/// For a transcript that no host has spoken of.
#[cfg(any(fuzzing, test))]
pub struct NoAnnouncements;

#[cfg(any(fuzzing, test))]
impl Announcements for NoAnnouncements {
    fn awaited_from(&self, _: &str, _: u64) -> Result<Option<u64>> {
        Ok(None)
    }

    fn claims(&self, _: &str, _: &[String], _: &Event) -> Result<bool> {
        Ok(false)
    }
}

/// Whitespace is left out, since a host may split one text into blocks.
pub fn input_hash(text: &str) -> String {
    text::hash(text.split_whitespace().collect::<String>(), 32)
}

pub fn input_hashes(texts: &[String]) -> Vec<String> {
    let joined = (texts.len() > 1).then(|| input_hash(&texts.concat()));
    texts.iter().take(16).map(|text| input_hash(text)).chain(joined).collect()
}

pub fn is_marked(text: &str) -> bool {
    text.trim_start().starts_with(OPENING) && text.contains(SIGNATURE)
}

pub fn is_catch_up(text: &str) -> bool {
    let starts_line = |body: &str| body.lines().any(|line| line.starts_with(CATCH_UP));
    text.trim_start().strip_prefix(OPENING).is_some_and(starts_line)
}

pub fn is_from_host(text: &str) -> bool {
    HOST_PREFIXES.iter().any(|prefix| text.trim_start().starts_with(prefix))
}

#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Visible,
    Hidden,
    /// Reading began in the middle of a turn, which may be a hidden one.
    Unsure,
}

pub struct Guard {
    sight: Sight,
    /// The host's latest record. Nothing more comes of it, nor of a slash command before it that the reply seems to answer.
    muted: Option<u64>,
    /// The provider's title, and whether it first appeared during a hidden turn and so may quote it.
    title: Option<(String, bool)>,
}

impl Guard {
    pub fn new(known_visible: bool) -> Self {
        Self {
            sight: if known_visible { Sight::Visible } else { Sight::Unsure },
            muted: None,
            title: None,
        }
    }

    /// What may leave the reader in place of `event`.
    pub fn admit(
        &mut self,
        event: Event,
        transcript: &str,
        announced: &dyn Announcements,
    ) -> Result<Option<Event>> {
        let passes = match &event.kind {
            Kind::Context(_) | Kind::Title { custom: true, .. } => true,
            Kind::Title { text, .. } => {
                let known = self.title.take().filter(|(title, _)| title == text);
                !self
                    .title
                    .insert(known.unwrap_or_else(|| (text.clone(), self.sight == Sight::Hidden)))
                    .1
            }
            Kind::Input(texts) => {
                let announced = announced.claims(transcript, &input_hashes(texts), &event)?;
                let kind = self.judge(texts, announced);
                self.muted = kind.is_some().then_some(event.offset).or(self.muted);
                return Ok(kind
                    .filter(|kind| *kind == Kind::Hidden || self.sight == Sight::Visible)
                    .map(|kind| Event { kind, ..event }));
            }
            _ if self.muted >= Some(event.offset) => false,
            Kind::Subagent(news) if self.sight == Sight::Hidden => {
                // Its own files would give it away, so its keys are passed on. Those of others may end meanwhile.
                let (id, alias) = (news.id.clone(), news.alias.clone());
                let keys = SubagentNews {
                    id,
                    alias,
                    hidden: news.introduces,
                    state: news.state,
                    ..SubagentNews::default()
                };
                return Ok(Some(Event { kind: Kind::Subagent(keys), ..event }));
            }
            Kind::Prompt(_) => {
                self.sight = Sight::Visible;
                true
            }
            _ => self.sight == Sight::Visible,
        };
        Ok(passes.then_some(event))
    }

    /// What a user's record stands for, if the host wrote it.
    fn judge(&mut self, texts: &[String], announced: bool) -> Option<Kind> {
        let split_marker = texts.len() > 1 && is_marked(&texts.concat());
        if announced || split_marker || texts.iter().any(|text| is_marked(text)) {
            self.sight = Sight::Hidden;
            Some(Kind::Hidden)
        } else if texts.iter().any(|text| is_catch_up(text)) {
            self.sight = Sight::Visible;
            Some(Kind::Notification("The host caught the agent up".into()))
        } else {
            texts
                .first()
                .filter(|text| is_from_host(text))
                .map(|_| Kind::Notification("A message from the host".into()))
        }
    }
}

//! Keeps hidden turns from leaving the reader, by the host's announcement or by their marker.

use anyhow::Result;

use super::event::{Event, Kind, SubagentNews};
use crate::text;

pub const OPENING: &str = "<system-reminder>";
pub const SIGNATURE: &str =
    "Your memory was reinjected because your working context was just reset.";
/// It stands for the words of a message that a host wrote.
pub const FROM_HOST: &str = "A message from the host";
/// Stored hashes have this length, so it never changes.
const HASH_DIGITS: usize = 32;
/// How many texts of one record are compared singly with the announced inputs.
const MOST_TEXTS_HASHED: usize = 16;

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
    text::hash(text.split_whitespace().collect::<String>(), HASH_DIGITS)
}

/// The hash of each text of a record, and of them all together.
pub fn input_hashes(texts: &[String]) -> Vec<String> {
    let mut hashes: Vec<String> =
        texts.iter().take(MOST_TEXTS_HASHED).map(|text| input_hash(text)).collect();
    if texts.len() > 1 {
        hashes.push(input_hash(&texts.concat()));
    }
    hashes
}

pub fn is_marked(text: &str) -> bool {
    text.trim_start().starts_with(OPENING) && text.contains(SIGNATURE)
}

/// How to know the messages that hosts write in the user's place. Each source adds its own.
#[derive(Debug, Default)]
pub struct HostMessages {
    /// What such a message starts with.
    pub prefixes: Vec<&'static str>,
    /// What starts a line in a reminder that catches the agent up. That ends a hidden turn.
    pub catch_up_prefixes: Vec<&'static str>,
    /// Each is given a prompt's record, and corrects the prompt by what its host has added there.
    pub amenders: Vec<fn(&[u8], &mut Kind)>,
}

impl HostMessages {
    pub fn is_catch_up(&self, text: &str) -> bool {
        let Some(reminder) = text.trim_start().strip_prefix(OPENING) else { return false };
        reminder.lines().any(|line| starts_with_any(line, &self.catch_up_prefixes))
    }

    pub fn is_from_host(&self, text: &str) -> bool {
        starts_with_any(text.trim_start(), &self.prefixes)
    }
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Whether the turn that is being read may be seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    Visible,
    Hidden,
    /// Reading began in the middle of a turn, which may be a hidden one.
    Unsure,
}

/// The title that the CLI made last.
struct SeenTitle {
    text: String,
    /// It first appeared during a hidden turn, and so may quote it.
    is_hidden: bool,
}

pub struct Guard {
    visibility: Visibility,
    host_messages: &'static HostMessages,
    /// Where the host's latest record is. Nothing more comes of that record, nor of a slash command
    /// before it that the reply seems to answer.
    host_record_offset: Option<u64>,
    title: Option<SeenTitle>,
}

impl Guard {
    pub fn new(visibility: Visibility, host_messages: &'static HostMessages) -> Self {
        Self { visibility, host_messages, host_record_offset: None, title: None }
    }

    /// Takes out of a prompt what a host has put into its record.
    pub fn amend(&self, record: &[u8], event: &mut Event) {
        for amend in &self.host_messages.amenders {
            amend(record, &mut event.kind);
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
            Kind::Context(_) | Kind::Title { custom: true, .. } | Kind::TakenBack { .. } => true,
            // A hidden turn's tokens are spent like any others, and say nothing of its words.
            Kind::Usage(_) => true,
            Kind::Title { text, .. } => self.admits_title(text),
            Kind::Input(texts) => {
                let is_announced = announced.claims(transcript, &input_hashes(texts), &event)?;
                let stand_in = if is_announced { Some(self.hide()) } else { self.judge(texts) };
                return Ok(self.replace_input(event, stand_in));
            }
            _ if self.host_record_offset >= Some(event.offset) => false,
            Kind::Subagent(news) if self.visibility == Visibility::Hidden => {
                let kind = Kind::Subagent(keys_only(news));
                return Ok(Some(Event { kind, ..event }));
            }
            Kind::Prompt(_) => {
                self.visibility = Visibility::Visible;
                true
            }
            _ => self.visibility == Visibility::Visible,
        };
        Ok(if passes { Some(event) } else { None })
    }

    /// A transcript repeats its title, so one that was hidden stays so until it changes.
    fn admits_title(&mut self, text: &str) -> bool {
        if let Some(seen) = &self.title
            && seen.text == text
        {
            return !seen.is_hidden;
        }
        let is_hidden = self.visibility == Visibility::Hidden;
        self.title = Some(SeenTitle { text: text.to_owned(), is_hidden });
        !is_hidden
    }

    fn hide(&mut self) -> Kind {
        self.visibility = Visibility::Hidden;
        Kind::Hidden
    }

    /// What a user's record stands for, if the host wrote it.
    fn judge(&mut self, texts: &[String]) -> Option<Kind> {
        let has_split_marker = texts.len() > 1 && is_marked(&texts.concat());
        if has_split_marker || texts.iter().any(|text| is_marked(text)) {
            return Some(self.hide());
        }
        if texts.iter().any(|text| self.host_messages.is_catch_up(text)) {
            self.visibility = Visibility::Visible;
            return Some(Kind::Notification("The host caught the agent up".into()));
        }
        if self.host_messages.is_from_host(texts.first()?) {
            return Some(Kind::Notification(FROM_HOST.into()));
        }
        None
    }

    /// An input never leaves the reader. One that the host wrote leaves its stand-in.
    fn replace_input(&mut self, input: Event, stand_in: Option<Kind>) -> Option<Event> {
        let kind = stand_in?;
        self.host_record_offset = Some(input.offset);
        if kind != Kind::Hidden && self.visibility != Visibility::Visible {
            return None;
        }
        Some(Event { kind, ..input })
    }
}

/// A hidden turn's subagent would be given away by its own files, so its keys are passed on as
/// hidden. A subagent from before the turn may end during it, so the state is passed on too.
pub fn keys_only(news: &SubagentNews) -> SubagentNews {
    SubagentNews {
        id: news.id.clone(),
        alias: news.alias.clone(),
        hidden: news.introduces || news.hidden,
        state: news.state,
        ..SubagentNews::default()
    }
}

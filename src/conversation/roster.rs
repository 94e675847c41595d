//! A block's subagents and workflows, pieced together from its transcript and their own files.

use jiff::Timestamp;

use super::titles::LONGEST_TITLE;
use crate::protocol::RunState;
use crate::transcript::SubagentNews;
use crate::transcript::subagent_files::LISTED;
use crate::{redact, text};

const WRITES_TRAIL_AN_END: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    id: Option<String>,
    alias: Option<String>,
    /// The key by which it was first known, which stays when the other is learned.
    pub handle: String,
    hidden: bool,
    pub is_dispatch: bool,
    pub dispatch: Option<String>,
    /// The name that came with it.
    pub name: Option<String>,
    /// Redacted and clipped for a model. Kept only while there is a use for it.
    pub task: Option<String>,
    task_hash: Option<u64>,
    /// `None` while it runs.
    pub end: Option<RunState>,
    pub heard: Timestamp,
    pub first_heard: Timestamp,
    /// It was already there when its transcript was taken up.
    pub was_found: bool,
}

impl Member {
    pub fn id(&self) -> &str {
        self.keys().next().unwrap_or_default()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.id.iter().chain(&self.alias).map(String::as_str)
    }

    fn is(&self, other: &Self) -> bool {
        // With no link between a call and a file, the task is what they share.
        let unlinked = |call: &Self, file: &Self| {
            call.id.is_none() && file.alias.is_none() && file.dispatch.is_none()
        };
        let same_task = self.task_hash.is_some() && self.task_hash == other.task_hash;
        self.keys().any(|key| other.keys().any(|theirs| theirs == key))
            || (same_task && (unlinked(self, other) || unlinked(other, self)))
    }

    fn merge(self, newer: Self) -> Self {
        let is_later = newer.heard.duration_since(self.heard) > WRITES_TRAIL_AN_END;
        let end = match (self.end, newer.end) {
            // Its file cannot show that it was stopped, and lags behind the news of its end.
            (Some(RunState::Abandoned), Some(RunState::Completed))
            | (Some(_), Some(RunState::Running))
                if !is_later =>
            {
                self.end
            }
            (known, news) => news.or(known),
        };
        let (name, dispatch) = (self.name.or(newer.name), self.dispatch.or(newer.dispatch));
        Self {
            id: self.id.or(newer.id),
            alias: self.alias.or(newer.alias),
            hidden: self.hidden || newer.hidden,
            is_dispatch: self.is_dispatch || newer.is_dispatch,
            task: newer.task.or(self.task).filter(|_| name.is_none() || dispatch.is_some()),
            task_hash: newer.task_hash.or(self.task_hash),
            end: end.filter(|end| *end != RunState::Running),
            handle: self.handle,
            heard: self.heard.max(newer.heard),
            first_heard: self.first_heard.min(newer.first_heard),
            was_found: self.was_found || newer.was_found,
            name,
            dispatch,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster {
    members: Vec<Member>,
}

impl Roster {
    pub fn concerns(&self, news: &SubagentNews) -> bool {
        let is_named =
            |key: &str| [&news.id, &news.alias].iter().any(|named| named.as_deref() == Some(key));
        news.introduces
            || news.hidden
            || self.members.iter().any(|member| member.keys().any(is_named))
    }

    pub fn hear(&mut self, news: SubagentNews, heard: Timestamp) {
        let key = |key: Option<String>| key.map(|key| text::one_line(&key, 128));
        let mut member = Member {
            handle: key(news.id.clone().or(news.alias.clone())).unwrap_or_default(),
            id: key(news.id),
            alias: key(news.alias),
            hidden: news.hidden,
            is_dispatch: news.is_dispatch,
            dispatch: key(news.dispatch),
            name: news
                .name
                .map(|name| redact::preview(&name, LONGEST_TITLE))
                .filter(|name| !name.is_empty()),
            task_hash: news.task.as_deref().map(|task| text::quick_hash(task.trim())),
            task: news
                .task
                .map(|task| text::clip_middle(&redact::redact(&task), 1200, 300).into_owned()),
            end: news.state,
            heard,
            first_heard: heard,
            was_found: false,
        };
        let mut place = self.members.len();
        while let Some(known) = self.members.iter().position(|known| known.is(&member)) {
            member = self.members.remove(known).merge(member);
            place = place.min(known);
        }
        member.end = member.end.filter(|end| *end != RunState::Running);
        let is_dispatch = member.is_dispatch;
        self.members.insert(place, member);
        let alike = || {
            self.members.iter().enumerate().filter(|(_, member)| member.is_dispatch == is_dispatch)
        };
        if let Some((oldest, _)) =
            alike().min_by_key(|(_, member)| member.heard).filter(|_| alike().count() > LISTED)
        {
            self.members.remove(oldest);
        }
    }

    /// Oldest first.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = &Member> + Clone {
        let is_hidden = |id: &String| self.hidden_keys().any(|key| key == id);
        self.members.iter().filter(move |member| {
            !member.hidden && !member.dispatch.as_ref().is_some_and(is_hidden)
        })
    }

    pub fn hidden_keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|member| member.hidden).flat_map(Member::keys)
    }

    pub fn mark_all_as_found(&mut self) {
        self.members.iter_mut().for_each(|member| member.was_found = true);
    }

    /// What a model is shown to name `member`: its task, or for a dispatch its first member's.
    pub fn task_of<'a>(&'a self, member: &'a Member) -> Option<&'a str> {
        let of_first = || {
            self.members()
                .filter(|other| other.dispatch.as_deref() == Some(member.id()))
                .find_map(|other| other.task.as_deref())
        };
        member.task.as_deref().or_else(of_first)
    }
}

//! A block's subagents and workflows, pieced together from its transcript and their own files.

use jiff::{SignedDuration, Timestamp};

use super::titles::{self, LONGEST_TITLE};
use crate::protocol::RunState;
use crate::redact::{Redacted, Redactor};
use crate::text;
use crate::transcript::SubagentNews;
use crate::transcript::subagent_files::LISTED;

/// A subagent's file may still be written this long after the news of its end.
const WRITES_TRAIL_AN_END: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_KEY: usize = 128;

/// A subagent, or a workflow (a dispatch) of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    id: Option<String>,
    /// The id of the call that started it.
    alias: Option<String>,
    /// The key by which it was first known, which stays when the other is learned.
    pub handle: String,
    is_hidden: bool,
    pub is_dispatch: bool,
    /// The dispatch that it belongs to.
    pub dispatch: Option<String>,
    /// The name that came with it.
    pub name: Option<Redacted>,
    /// Kept only while a model may need it, to name this or its dispatch.
    task: Option<Redacted>,
    task_hash: Option<u64>,
    /// How it ended, as far as that was reported.
    pub end: Option<RunState>,
    pub first_heard_at: Timestamp,
    pub last_heard_at: Timestamp,
    /// It was already there when its transcript was taken up.
    pub was_found: bool,
}

impl Member {
    /// Here `end` may also be `Running`, which is news that it has not ended after all.
    fn of_news(news: SubagentNews, at: Timestamp, redactor: &Redactor) -> Self {
        let clean = |key: Option<String>| key.map(|key| text::one_line(&key, LONGEST_KEY));
        let id = clean(news.id);
        let alias = clean(news.alias);
        let name = news.name.map(|name| redactor.preview(&name, LONGEST_TITLE));
        Self {
            handle: id.clone().or(alias.clone()).unwrap_or_default(),
            id,
            alias,
            is_hidden: news.hidden,
            is_dispatch: news.is_dispatch,
            dispatch: clean(news.dispatch),
            name: name.filter(|name| !name.is_empty()),
            task_hash: news.task.as_deref().map(|task| text::quick_hash(task.trim())),
            task: news.task.map(|task| titles::excerpt_to_name(&redactor.redact(&task))),
            end: news.state,
            first_heard_at: at,
            last_heard_at: at,
            was_found: false,
        }
    }

    pub fn id(&self) -> &str {
        self.keys().next().unwrap_or_default()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.id.iter().chain(&self.alias).map(String::as_str)
    }

    pub fn has_key(&self, wanted: &str) -> bool {
        self.keys().any(|key| key == wanted)
    }

    fn is_same_as(&self, other: &Self) -> bool {
        if other.keys().any(|key| self.has_key(key)) {
            return true;
        }
        // With no link between a call and a file, the task is what they share.
        let is_unlinked = |call: &Self, file: &Self| {
            call.id.is_none() && file.alias.is_none() && file.dispatch.is_none()
        };
        let has_same_task = self.task_hash.is_some() && self.task_hash == other.task_hash;
        has_same_task && (is_unlinked(self, other) || is_unlinked(other, self))
    }

    fn end_after(&self, newer: &Self) -> Option<RunState> {
        let trails = newer.last_heard_at.duration_since(self.last_heard_at) <= WRITES_TRAIL_AN_END;
        match (self.end, newer.end) {
            // Its file cannot show that it was stopped, and lags behind the news of its end.
            (Some(RunState::Abandoned), Some(RunState::Completed))
            | (Some(_), Some(RunState::Running))
                if trails =>
            {
                self.end
            }
            (_, Some(RunState::Running)) => None,
            (known, news) => news.or(known),
        }
    }

    fn merge(self, newer: Self) -> Self {
        let end = self.end_after(&newer);
        let name = self.name.or(newer.name);
        let dispatch = self.dispatch.or(newer.dispatch);
        let needs_task = name.is_none() || dispatch.is_some();
        Self {
            id: self.id.or(newer.id),
            alias: self.alias.or(newer.alias),
            handle: self.handle,
            is_hidden: self.is_hidden || newer.is_hidden,
            is_dispatch: self.is_dispatch || newer.is_dispatch,
            dispatch,
            name,
            task: if needs_task { newer.task.or(self.task) } else { None },
            task_hash: newer.task_hash.or(self.task_hash),
            end,
            first_heard_at: self.first_heard_at.min(newer.first_heard_at),
            last_heard_at: self.last_heard_at.max(newer.last_heard_at),
            was_found: self.was_found || newer.was_found,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster {
    /// Oldest first, and the hidden ones too.
    members: Vec<Member>,
}

impl Roster {
    pub fn is_concerned_by(&self, news: &SubagentNews) -> bool {
        let mut keys = news.id.iter().chain(&news.alias);
        news.introduces
            || news.hidden
            || keys.any(|key| self.members.iter().any(|member| member.has_key(key)))
    }

    pub fn add_news(&mut self, news: SubagentNews, at: Timestamp, redactor: &Redactor) {
        let mut member = Member::of_news(news, at, redactor);
        // News that has both keys can show two members to be one.
        let mut position = self.members.len();
        while let Some(known) = self.members.iter().position(|known| known.is_same_as(&member)) {
            member = self.members.remove(known).merge(member);
            position = position.min(known);
        }
        if member.end == Some(RunState::Running) {
            member.end = None;
        }
        self.members.insert(position, member);
        self.drop_oldest_beyond_limit(position);
    }

    /// Subagents and dispatches each have their own limit.
    fn drop_oldest_beyond_limit(&mut self, added: usize) {
        let is_dispatch = self.members[added].is_dispatch;
        let alike: Vec<usize> = (0..self.members.len())
            .filter(|position| self.members[*position].is_dispatch == is_dispatch)
            .collect();
        let oldest = alike.iter().min_by_key(|position| self.members[**position].last_heard_at);
        if let Some(oldest) = oldest
            && alike.len() > LISTED
        {
            self.members.remove(*oldest);
        }
    }

    /// Those that may be shown, oldest first.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = &Member> {
        let is_hidden = |dispatch: &String| self.hidden_keys().any(|key| key == dispatch);
        self.members.iter().filter(move |member| {
            !member.is_hidden && !member.dispatch.as_ref().is_some_and(is_hidden)
        })
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().find(|member| member.has_key(key))
    }

    pub fn members_of<'a>(&'a self, dispatch: &'a Member) -> impl Iterator<Item = &'a Member> {
        self.members().filter(|member| member.dispatch.as_deref() == Some(dispatch.id()))
    }

    pub fn hidden_keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|member| member.is_hidden).flat_map(Member::keys)
    }

    pub fn mark_all_as_found(&mut self) {
        for member in &mut self.members {
            member.was_found = true;
        }
    }

    /// What a model is shown to name `member`: its task, or for a dispatch its first member's.
    pub fn task_of<'a>(&'a self, member: &'a Member) -> Option<&'a Redacted> {
        let of_first_member = || self.members_of(member).find_map(|first| first.task.as_ref());
        member.task.as_ref().or_else(of_first_member)
    }
}

//! What was last asked in each project, with or without an open block.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use jiff::Timestamp;
use lru::LruCache;
use serde::{Deserialize, Serialize};

use super::look_back::{Goal, LookBack};
use crate::clock;
use crate::policy::{self, Policy};
use crate::protocol::{AgentHistory, HistoryStatus};
use crate::redact::Redacted;
use crate::sources::{Search, Session, Spec, Standing, catalog, reading};
use crate::store::Store;
use crate::transcript::{Location, Stat};

const REMEMBERED_TRANSCRIPTS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const REMEMBERED_FOLDERS: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();
/// A file system's clock may lag, so this many other transcripts are read whatever their times say.
const FEWEST_COMPARED: usize = 2;
const MOST_COMPARED: usize = 200;
const LONGEST_REASON: usize = 500;

/// A model's line about a project whose history has no prompt to show. It is stored in `state.db`.
#[derive(Serialize, Deserialize)]
pub struct ProjectSummary {
    pub text: Redacted,
    /// The hash of the digest that it was made from.
    #[serde(rename = "digest")]
    pub digest_hash: String,
}

pub struct ProjectHistory {
    pub history: AgentHistory,
    /// The transcript that it comes from, if any has content.
    pub spec: Option<Spec>,
}

/// What the end of one transcript says.
#[derive(Clone)]
struct LastWords {
    stat: Stat,
    has_content: bool,
    last_prompt: Option<Redacted>,
    prompted_at: Option<Timestamp>,
    last_activity: Timestamp,
}

impl LastWords {
    fn time(&self) -> Timestamp {
        self.prompted_at.unwrap_or(self.last_activity)
    }
}

struct Projects {
    /// Each project's transcripts, the most recent first.
    sessions: BTreeMap<String, Vec<Session>>,
    /// Something that could not be read, and that may hold any project.
    problem: Option<String>,
}

/// Remembers what was read until the transcript changes. Failures are not remembered.
pub struct Memo {
    last_words: LruCache<Location, LastWords>,
    /// The first folder that each transcript names, which never changes.
    first_folders: LruCache<Location, PathBuf>,
}

impl Default for Memo {
    fn default() -> Self {
        Self {
            last_words: LruCache::sparse(REMEMBERED_TRANSCRIPTS),
            first_folders: LruCache::sparse(REMEMBERED_FOLDERS),
        }
    }
}

/// Version 0.1 noted nowhere which folder a project is. Looking up that of each transcript does.
pub fn find_every_project(policy: &Policy, store: &Store) -> Result<()> {
    Memo::default().projects(policy, store).map(drop)
}

impl Memo {
    /// With no projects named, all that have a transcript.
    pub fn histories(
        &mut self,
        mut wanted: Vec<String>,
        policy: &Policy,
        store: &Store,
    ) -> Result<BTreeMap<String, AgentHistory>> {
        let projects = self.projects(policy, store)?;
        if wanted.is_empty() {
            wanted = projects.sessions.keys().cloned().collect();
        }
        if let Some(problem) = &projects.problem
            && wanted.is_empty()
        {
            bail!("{problem}");
        }
        wanted.sort_unstable();
        wanted.dedup();
        let mut histories = BTreeMap::new();
        for project in wanted {
            let id = policy.projects.current_id(&project);
            let mut history = self.history_in(&projects, &id, policy, store).history;
            let summary: Option<ProjectSummary> = store.project_summary(&id)?;
            history.summary = summary.map(|summary| policy.redactor.redact(&summary.text).into());
            let mut sessions = projects.sessions.get(&id).into_iter().flatten();
            history.name =
                sessions.find_map(|session| session.spec.given.project_name(&policy.redactor));
            histories.insert(project, history);
        }
        Ok(histories)
    }

    pub fn history(
        &mut self,
        project: &str,
        policy: &Policy,
        store: &Store,
    ) -> Result<ProjectHistory> {
        let projects = self.projects(policy, store)?;
        Ok(self.history_in(&projects, project, policy, store))
    }

    fn projects(&mut self, policy: &Policy, store: &Store) -> Result<Projects> {
        let mut found =
            catalog::transcripts(&Search { settings: &policy.settings, store, since: None })?;
        // A source that cannot date its transcripts has put them in order itself, and they go first.
        found.sessions.sort_by_key(|session| Reverse(session.modified.unwrap_or(Timestamp::MAX)));
        let mut sessions: BTreeMap<String, Vec<Session>> = BTreeMap::new();
        // Finding a folder's project reads git's files, and many sessions share a folder.
        let mut project_of_folder: HashMap<PathBuf, Option<String>> = HashMap::new();
        for mut session in found.sessions {
            let spec = &mut session.spec;
            let mut project = spec.project.clone();
            if project.is_none()
                && let Some(folder) = self.project_folder(spec)
            {
                spec.cwd = Some(folder.clone());
                let look_up = || policy.project_of_session(spec, None);
                project = project_of_folder.entry(folder).or_insert_with(look_up).clone();
            }
            if let Some(project) = project {
                sessions.entry(project).or_default().push(session);
            }
        }
        Ok(Projects { sessions, problem: found.problems.pop() })
    }

    fn project_folder(&mut self, spec: &Spec) -> Option<PathBuf> {
        let first = spec.transcript.as_ref().and_then(|location| self.first_folder(location));
        policy::project_folder(spec, first.as_deref()).map(PathBuf::from)
    }

    fn first_folder(&mut self, location: &Location) -> Option<PathBuf> {
        if let Some(known) = self.first_folders.get(location) {
            return Some(known.clone());
        }
        let transcript = reading::open(location).ok()?;
        let folder = reading::head(&transcript, None).ok()??.context.cwd?;
        self.first_folders.put(location.clone(), folder.clone());
        Some(folder)
    }

    /// From the transcript with the newest prompt. An empty one counts only if all are empty.
    fn history_in(
        &mut self,
        projects: &Projects,
        project: &str,
        policy: &Policy,
        store: &Store,
    ) -> ProjectHistory {
        let sessions = projects.sessions.get(project).map(Vec::as_slice).unwrap_or_default();
        // With only undated archives in hand, what could not be read may well be newer.
        let is_archive =
            |session: &Session| session.modified.is_none() && session.standing != Standing::Current;
        if let Some(problem) = &projects.problem
            && sessions.iter().all(is_archive)
        {
            return failed(problem, policy);
        }
        let mut newest_empty = None;
        for (position, session) in sessions.iter().enumerate() {
            if has_moved_on(session) {
                continue;
            }
            match self.last_words(&session.spec, policy, store) {
                Ok(Some(words)) if words.has_content => {
                    let rivals = &sessions[position + 1..];
                    return self.newest_of(words, session, rivals, policy, store);
                }
                Ok(words) => newest_empty = newest_empty.or(words),
                Err(error) => return failed(&format!("{error:#}"), policy),
            }
        }
        let none = AgentHistory { status: HistoryStatus::None, ..AgentHistory::default() };
        ProjectHistory { history: newest_empty.map_or(none, found), spec: None }
    }

    /// A CLI writes to its file when it quits or resumes, so a file's time only says how new its
    /// last prompt can be. `rivals` were changed before `first`, and the latest comes first.
    fn newest_of(
        &mut self,
        words: LastWords,
        first: &Session,
        rivals: &[Session],
        policy: &Policy,
        store: &Store,
    ) -> ProjectHistory {
        let mut last_activity = words.last_activity;
        let mut newest = words;
        let mut spec = &first.spec;
        for (position, rival) in rivals.iter().take(MOST_COMPARED).enumerate() {
            let is_too_old = position >= FEWEST_COMPARED && rival.modified < Some(newest.time());
            if first.modified.is_none() || is_too_old {
                break;
            }
            if !has_moved_on(rival)
                && let Ok(Some(words)) = self.last_words(&rival.spec, policy, store)
                && words.has_content
            {
                last_activity = last_activity.max(words.last_activity);
                if words.time() > newest.time() {
                    newest = words;
                    spec = &rival.spec;
                }
            }
        }
        let history = found(LastWords { last_activity, ..newest });
        ProjectHistory { history, spec: Some(spec.clone()) }
    }

    /// `None` if the transcript is not there.
    fn last_words(
        &mut self,
        spec: &Spec,
        policy: &Policy,
        store: &Store,
    ) -> Result<Option<LastWords>> {
        let Some(transcript) = reading::open_if_there(spec.transcript.as_ref())? else {
            return Ok(None);
        };
        let stat = transcript.stat;
        if let Some(known) = self.last_words.get(&transcript.location)
            && known.stat == stat
        {
            return Ok(Some(known.clone()));
        }
        let mut words = LastWords {
            stat,
            has_content: false,
            last_prompt: None,
            prompted_at: None,
            last_activity: stat.modified,
        };
        if let Some(head) = reading::head(&transcript, spec.assumed_format())? {
            let tail = LookBack {
                given_folder: spec.cwd.as_deref(),
                ..LookBack::once(Goal::LastPrompt, store, policy)
            }
            .read(&transcript, &head)?;
            words.has_content = tail.conversation.digest.ending().is_some() || !tail.is_whole;
            words.last_activity = tail.conversation.last_activity.unwrap_or(stat.modified);
            words.prompted_at = tail.conversation.prompted_at;
            words.last_prompt = tail.conversation.last_prompt;
            // What is held back may be let through while the transcript stays as it is.
            if tail.reader.is_holding_back() {
                return Ok(Some(words));
            }
        }
        self.last_words.put(transcript.location, words.clone());
        Ok(Some(words))
    }
}

/// A CLI's newer transcript has all of the session that still counts.
fn has_moved_on(session: &Session) -> bool {
    session.spec.is_discovered() && session.standing == Standing::Superseded
}

fn found(words: LastWords) -> AgentHistory {
    AgentHistory {
        status: HistoryStatus::Found,
        last_prompt: words.last_prompt.map(String::from),
        last_activity: Some(clock::whole_seconds(words.last_activity)),
        ..AgentHistory::default()
    }
}

fn failed(reason: &str, policy: &Policy) -> ProjectHistory {
    let history = AgentHistory {
        status: HistoryStatus::Failed,
        reason: Some(policy.redactor.preview(reason, LONGEST_REASON).into()),
        ..AgentHistory::default()
    };
    ProjectHistory { history, spec: None }
}

//! What each agent was last asked, with or without an open block.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use lru::LruCache;
use serde::{Deserialize, Serialize};

use super::follow::{self, Reach};
use super::saved::Saved;
use crate::protocol::{AgentHistory, HistoryStatus};
use crate::settings::Settings;
use crate::sources::{Origin, Spec};
use crate::store::{Store, Topic};
use crate::transcript::{self, Format, Head, Location, Stat, Transcript};
use crate::{clock, redact};

const REMEMBERED_RESULTS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const REMEMBERED_FOLDERS: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();

#[derive(Clone)]
struct Glance {
    has_content: bool,
    last_prompt: Option<String>,
    last_activity: Timestamp,
}

/// A stored `agent_summary`, and the hash of the digest that it was made from.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub text: String,
    pub digest: String,
}

impl Summary {
    pub fn of(agent: &str, store: &Store) -> Result<Option<Self>> {
        Ok(store
            .fact(Topic::AgentSummary, agent)?
            .and_then(|json| serde_json::from_str(&json).ok()))
    }
}

/// Each agent's transcripts, the current one first.
#[derive(Default)]
pub struct Catalog {
    pub agents: BTreeMap<String, Vec<Spec>>,
    /// A store that could not be read, and that may hold any agent.
    failure: Option<String>,
}

/// Remembers what was read until the transcript changes. Failures are not remembered.
pub struct Memo {
    glances: LruCache<Location, (Stat, Glance)>,
    /// The folder in which each session began, which never changes.
    folders: LruCache<PathBuf, PathBuf>,
}

impl Default for Memo {
    fn default() -> Self {
        Self {
            glances: LruCache::sparse(REMEMBERED_RESULTS),
            folders: LruCache::sparse(REMEMBERED_FOLDERS),
        }
    }
}

impl Memo {
    pub fn catalog(&mut self, settings: &crate::policy::Policy, store: &Store) -> Result<Catalog> {
        let mut found = crate::sources::catalog::transcripts(&crate::sources::Search {
            settings,
            store,
            since: None,
        })?;
        found.sessions.sort_by_key(|session| Reverse(session.modified.unwrap_or(Timestamp::MAX)));
        let mut catalog = Catalog { failure: found.problems.pop(), ..Catalog::default() };
        let dated = found.sessions.into_iter().map(|session| ((), session.spec));
        let mut agent_of_folder = HashMap::new();
        for (_, mut spec) in dated {
            spec.cwd =
                spec.cwd.take().or_else(|| self.folder_of(spec.transcript.as_ref()?.file()?));
            let of_project = || {
                Some(
                    agent_of_folder
                        .entry(spec.cwd.clone()?)
                        .or_insert_with_key(|cwd| crate::compat::agent_of(cwd, settings))
                        .clone(),
                )
            };
            if let Some(agent) = spec.project.clone().or_else(of_project) {
                catalog.agents.entry(agent).or_default().push(spec);
            }
        }
        Ok(catalog)
    }

    fn folder_of(&mut self, path: &Path) -> Option<PathBuf> {
        if !self.folders.contains(path) {
            let transcript =
                crate::sources::reading::open(&Location::File(path.to_owned())).ok()?;
            self.folders.put(
                path.to_owned(),
                crate::sources::reading::head(&transcript, None).ok()??.context.cwd?,
            );
        }
        self.folders.get(path).cloned()
    }

    /// With no agents named, all that have a transcript.
    pub fn histories(
        &mut self,
        agents: Option<Vec<String>>,
        settings: &crate::policy::Policy,
        store: &Store,
    ) -> Result<BTreeMap<String, AgentHistory>> {
        let catalog = self.catalog(settings, store)?;
        if let Some(failure) = catalog
            .failure
            .as_ref()
            .filter(|_| catalog.agents.is_empty() && agents.as_ref().is_none_or(Vec::is_empty))
        {
            anyhow::bail!("{failure}");
        }
        let mut histories = BTreeMap::new();
        for agent in agents
            .filter(|agents| !agents.is_empty())
            .unwrap_or_else(|| catalog.agents.keys().cloned().collect())
        {
            if let std::collections::btree_map::Entry::Vacant(place) = histories.entry(agent) {
                let agent: &String = place.key();
                let summary = Summary::of(agent, store)?.map(|summary| summary.text);
                let history = AgentHistory { summary, ..self.history(agent, &catalog, store).0 };
                place.insert(history);
            }
        }
        Ok(histories)
    }

    /// An agent's history, and the transcript that it comes from.
    pub fn history<'a>(
        &mut self,
        agent: &str,
        catalog: &'a Catalog,
        store: &Store,
    ) -> (AgentHistory, Option<&'a Spec>) {
        let failed = |reason: &str| AgentHistory {
            status: HistoryStatus::Failed,
            reason: Some(redact::preview(reason, 500)),
            ..AgentHistory::default()
        };
        let specs = catalog.agents.get(agent).map(Vec::as_slice).unwrap_or_default();
        if let Some(failure) = catalog.failure.as_ref().filter(|_| {
            specs.iter().all(|spec| {
                spec.origin == Origin::Mirrored("agent_mux".into()) && !is_current_zone(spec)
            })
        }) {
            return (failed(failure), None);
        }
        let mut history = AgentHistory { status: HistoryStatus::None, ..AgentHistory::default() };
        for spec in specs {
            match spec
                .transcript
                .as_ref()
                .map(|location| self.glance(location, spec.assumed_format(), store))
            {
                Some(Ok(glance)) if glance.has_content || history.status == HistoryStatus::None => {
                    let last_activity = Some(clock::whole_seconds(glance.last_activity));
                    history = AgentHistory {
                        status: HistoryStatus::Found,
                        last_prompt: glance.last_prompt,
                        last_activity,
                        ..history
                    };
                    if glance.has_content {
                        return (history, Some(spec));
                    }
                }
                Some(Err(error)) if !transcript::is_missing(&error) => {
                    return (failed(&format!("{error:#}")), None);
                }
                _ => {}
            }
        }
        (history, None)
    }

    fn glance(
        &mut self,
        location: &Location,
        assumed: Option<&'static Format>,
        store: &Store,
    ) -> Result<Glance> {
        let transcript = crate::sources::reading::open(location)?;
        if let Some((_, glance)) =
            self.glances.get(location).filter(|(stat, _)| *stat == transcript.stat)
        {
            return Ok(glance.clone());
        }
        let mut glance = Glance {
            has_content: false,
            last_prompt: None,
            last_activity: transcript.stat.modified,
        };
        if let Some(head) = crate::sources::reading::head(&transcript, assumed)? {
            let tail = follow::look_back(&transcript, &head, store, Reach::PROMPT)?;
            glance.has_content = tail.conversation.digest.ending().is_some() || !tail.is_whole;
            glance.last_activity = tail.conversation.last_activity.unwrap_or(glance.last_activity);
            glance.last_prompt = tail.conversation.last_prompt;
            if tail.reader.is_holding_back() {
                return Ok(glance);
            }
        }
        self.glances.put(location.clone(), (transcript.stat, glance.clone()));
        Ok(glance)
    }
}

/// With this in hand, what another store holds cannot be newer.
fn is_current_zone(spec: &Spec) -> bool {
    matches!(&spec.transcript, Some(Location::Database { conversation: zone, .. }) if zone.ends_with(":current"))
}

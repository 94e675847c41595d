//! Merges the memory of projects that have turned out to be clones of one.

use std::rc::Rc;
use std::time::{Duration, SystemTime};

use actix::prelude::*;
use anyhow::Result;

use super::health::Area;
use super::messages::CheckProjects;
use super::restart::{panics_on_request, restarts_afresh};
use super::services::Services;
use crate::block::history;
use crate::disk::{self, Durability};
use crate::home::{Home, PROJECTS_FOLDER};
use crate::memory::{Memory, merging};
use crate::policy::Policy;
use crate::store::Store;

const TICK: Duration = Duration::from_secs(60);
const SUBJECT: &str = "merging a project's clones";

/// When a project was last seen anew, and when one last got its first memory.
type Changes = [Option<SystemTime>; 2];

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
}

pub struct ProjectKeeper {
    links: Links,
    dealt_with: Option<Changes>,
}

impl ProjectKeeper {
    pub fn new(links: Links) -> Self {
        Self { links, dealt_with: None }
    }
}

fn check(
    home: &Home,
    dealt_with: Option<Changes>,
    memory: &Memory,
    store: &Store,
    policy: &Policy,
) -> Result<Changes> {
    let folders = [home.sightings(), memory.path(PROJECTS_FOLDER)];
    let changes = folders.map(|folder| disk::modified_at(&folder));
    let surveyed = home.derived("projects-surveyed");
    if dealt_with.is_none() && !surveyed.exists() {
        if memory.path(PROJECTS_FOLDER).exists() {
            history::find_every_project(policy, store)?;
        }
        disk::replace_file(&surveyed, b"", Durability::Unflushed)?;
    }
    if dealt_with != Some(changes) {
        for (old_id, new_id) in merging::merge_projects(memory, store, policy)? {
            tracing::info!(
                old_id,
                new_id,
                "two projects are clones of one, and now share their memory"
            );
        }
    }
    Ok(changes)
}

impl Actor for ProjectKeeper {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.notify(CheckProjects);
        context.run_interval(TICK, |_, context| context.notify(CheckProjects));
    }
}

restarts_afresh!(ProjectKeeper);
panics_on_request!(ProjectKeeper);

impl Handler<CheckProjects> for ProjectKeeper {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: CheckProjects, _: &mut Context<Self>) -> Self::Result {
        let home = self.links.services.home.clone();
        let dealt_with = self.dealt_with;
        let checked = self.links.services.in_memory(move |memory, store, policy| {
            check(&home, dealt_with, memory, store, policy)
        });
        AtomicResponse::new(Box::pin(checked.into_actor(self).map(|checked, this, _| {
            this.links.services.health.note_for(Area::Memory, SUBJECT, &checked);
            this.dealt_with = checked.ok();
        })))
    }
}

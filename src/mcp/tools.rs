//! What each MCP tool does.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::replies;
use crate::block::listing::{Listing, list_blocks};
use crate::home::Home;
use crate::memory::index::keeping;
use crate::memory::notes::{self, Author};
use crate::memory::search::{lookup, why};
use crate::memory::{Memory, Owner};
use crate::platform::Process;
use crate::policy::Policy;
use crate::protocol::knowledge::Why;
use crate::protocol::memory::{Map, Read, Search};
use crate::{config, hosts};

/// What is known of the agent that started this server.
#[derive(Clone)]
pub struct Caller {
    pub home: Home,
    pub folder: PathBuf,
    pub named_project: Option<String>,
}

/// It is loaded for each call, because the settings may change while the server runs.
pub struct Tools {
    caller: Caller,
    policy: Policy,
    memory: Memory,
    project: String,
}

impl Tools {
    pub fn load(caller: Caller) -> Result<Self> {
        let policy = config::load(&caller.home)?;
        let memory = Memory::new(&caller.home, &policy.redactor);
        let project =
            policy.project_of_this_process(caller.named_project.as_deref(), None, &caller.folder);
        Ok(Self { caller, policy, memory, project })
    }

    fn memory_to_read(&self) -> Memory {
        keeping::ask_sidecar(self.memory.clone())
    }

    pub fn search(&self, request: Search) -> Result<String> {
        Ok(replies::hits(&lookup::search(&self.memory_to_read(), &self.project, request)?))
    }

    pub fn map(&self, request: Map) -> Result<String> {
        Ok(replies::map_page(&lookup::map(&self.memory_to_read(), &self.project, request)?))
    }

    pub fn read(&self, request: Read) -> Result<String> {
        Ok(replies::text_page(&lookup::read(&self.memory_to_read(), &self.project, request)?))
    }

    pub fn why(&self, request: &Why) -> Result<String> {
        let folder = Some(self.caller.folder.as_path());
        Ok(replies::file_history(&why::history(
            &self.memory_to_read(),
            &self.project,
            folder,
            request,
        )?))
    }

    pub fn remember(&self, name: &str, text: &str) -> Result<String> {
        if let Err(reason) = self.policy.may_remember_in(&self.caller.folder) {
            bail!("nothing is remembered for this session: {reason}");
        }
        notes::save(
            &self.memory,
            &Owner::Project(self.project.clone()),
            name,
            text,
            Author::Agent,
        )?;
        let outcome = if text.trim().is_empty() { "Removed" } else { "Saved" };
        Ok(format!("{outcome} the note `{name}`."))
    }

    pub fn panes(&self) -> Result<String> {
        // The agent that asks is one of this process's ancestors.
        let own_pids = Process::lineage(std::process::id());
        let mut blocks = list_blocks(&self.caller.home, Listing::Live, || Ok(self.policy.clone()))?;
        blocks.retain(|block| {
            let is_caller = block.pid.is_some_and(|pid| own_pids.contains(&pid))
                || hosts::is_named_after_own_pane(block);
            let is_in_project = block.agent.as_ref() == Some(&self.project);
            is_in_project && !is_caller && self.policy.may_show_to_agents(block)
        });
        Ok(replies::panes(&blocks))
    }
}

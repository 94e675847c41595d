//! `--agent`, which names the project whose memory a command uses.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::policy::Policy;
use crate::text;

#[derive(Args, Default)]
pub struct ProjectFlag {
    /// Use this project's memory instead of the current folder's
    #[arg(long = "agent", value_name = "ID", env = "PANEWISE_AGENT", value_parser = parse_id)]
    pub named: Option<String>,
}

impl ProjectFlag {
    /// The project that is named, or else that of the current folder.
    pub fn resolve(&self, policy: &Policy) -> Result<String> {
        let folder = match std::env::current_dir() {
            Ok(folder) => folder,
            // A command that names its project also works in a folder that has been deleted.
            Err(_) if self.named.is_some() => PathBuf::new(),
            Err(error) => return Err(error).context("cannot tell the current folder"),
        };
        Ok(policy.project_of_this_process(self.named.as_deref(), None, &folder))
    }
}

fn parse_id(id: &str) -> Result<String> {
    text::check_name("project", id)?;
    Ok(id.to_owned())
}

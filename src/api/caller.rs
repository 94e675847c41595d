//! Keeps agents from answering for the user.

use std::collections::HashSet;

use crate::actors::messages::ListViews;
use crate::actors::supervisor::Actors;
use crate::platform::Process;
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::protocol::methods::{AnswerWait, SendPrompt};
use crate::providers;

/// The process at the other end of a connection, if the system says.
#[derive(Clone, Copy)]
pub struct Caller(pub Option<Process>);

impl Caller {
    /// It stops an agent that runs `panewise answer`, and not one that sets out to get round it.
    pub async fn check_may_call(self, actors: &Actors, method: &str) -> Result<(), RpcError> {
        if method != AnswerWait::NAME && method != SendPrompt::NAME {
            return Ok(());
        }
        if !actors.services.policy().settings.answers.enabled {
            return Err(RpcError::invalid("answers.enabled is false"));
        }
        let blocks = actors.blocks.send(ListViews).await?;
        let agents: HashSet<u32> = blocks.iter().filter_map(|block| block.pid).collect();
        if actors.services.on_disk(move |_, _| self.is_a_persons(&agents)).await {
            return Ok(());
        }
        tracing::warn!(
            method,
            pid = self.0.map(|caller| caller.pid),
            "refused: the caller is not a person's"
        );
        Err(RpcError::invalid(
            "only a person may do this, and the caller descends from an agent or cannot be told",
        ))
    }

    fn is_a_persons(self, agents: &HashSet<u32>) -> bool {
        let is_agent = |process: Process| {
            let command_line = process.command_line();
            agents.contains(&process.pid)
                || providers::ALL.iter().any(|provider| provider.role_of(&command_line).is_some())
        };
        let Some(caller) = self.0.filter(|caller| caller.is_alive()) else { return false };
        !Process::lineage(caller.pid).into_iter().filter_map(Process::find).any(is_agent)
    }
}

//! Asks the sidecar who else is working in a project.

use std::time::Duration;

use crate::client::Client;
use crate::home::Home;
use crate::policy::Policy;
use crate::protocol::Block;
use crate::protocol::methods::ListBlocks;

/// A sidecar that is well answers in under a millisecond, and a session must not wait for another.
const SIDECAR_DEADLINE: Duration = Duration::from_millis(100);

/// The live blocks that have begun some work, and that an agent may be told of. With no sidecar, or a late one, there are none.
pub fn working_in(home: &Home, policy: &Policy, project: &str) -> Vec<Block> {
    let request = ListBlocks { local: true, all: None, project: Some(project.to_owned()) };
    let Ok(mut sidecar) = Client::with_deadline(home, SIDECAR_DEADLINE) else { return Vec::new() };
    let mut blocks = sidecar.request(&request).map(|list| list.blocks).unwrap_or_default();
    // A sidecar of version 0.1 lists every project's.
    blocks.retain(|block| {
        block.agent.as_deref() == Some(project) && policy.may_show_to_agents(block)
    });
    blocks.retain(|block| block.title.is_some() || block.last_prompt.is_some());
    blocks
}

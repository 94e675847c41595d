//! `jump`: goes to the pane that needs the user most.

use anyhow::Result;

use super::block_text::{gist, state_label};
use super::output;
use crate::client::{Client, ClientError};
use crate::home::Home;
use crate::hosts::{self, Arrival};
use crate::protocol::methods::MarkSeen;

pub fn jump(home: &Home) -> Result<()> {
    let mut client = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    let mut blocks = client.blocks()?;
    blocks.retain(|block| block.needs_user() && !block.headless);
    let Some(block) = blocks.iter().find(|block| block.pane.is_some()) else {
        return match blocks.first() {
            Some(block) => tell(&format!("Block {} needs you, but is in no known pane", block.id)),
            None => tell("No agent needs you"),
        };
    };

    let arrival = hosts::go_to(block)?;
    client.request(&MarkSeen { block: block.id.clone() })?;
    let pane = block.pane.as_deref().unwrap_or_default();
    output::line(&format!("{pane} {}: {}", state_label(block), gist(block)))?;
    match arrival {
        Arrival::InView => Ok(()),
        Arrival::NeedsAttach { command } => {
            tell(&format!("It is selected; to see it, run: {command}"))
        }
    }
}

/// A key binding has no terminal to print on, so the host shows the message too.
fn tell(message: &str) -> Result<()> {
    hosts::show_message(message);
    output::line(message)
}

//! `jump`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{blocks, output, sidecar};
use crate::client::ClientError;
use crate::home::Home;
use crate::hosts::tmux::server::{self, Server};
use crate::protocol::Block;

pub fn jump(home: &Home) -> Result<()> {
    let mut client = sidecar(home)?.ok_or(ClientError::NotRunning)?;
    let needy: Vec<Block> = client
        .blocks()?
        .into_iter()
        .filter(|block| block.needs_user() && !block.headless)
        .collect();
    let Some(block) = needy.iter().find(|block| block.pane.is_some()) else {
        return tell(&needy.first().map_or("No agent needs you".into(), |block| {
            format!("Block {} needs you, but is in no tmux pane", block.id)
        }));
    };
    let attach = server::go_to(block)?;
    client.call::<Value>("block.seen", json!({"block": block.id}))?;
    output::line(&format!(
        "{} {}: {}",
        block.pane.as_deref().unwrap_or_default(),
        blocks::state_label(block),
        blocks::gist_of(block)
    ))?;
    attach.map_or(Ok(()), |command| tell(&format!("It is selected; to see it, run: {command}")))
}

/// A key binding has no terminal to print on, so tmux shows it too.
fn tell(message: &str) -> Result<()> {
    if let Some(socket) = server::own_socket() {
        let _ = Server(&socket).run(&[
            "display-message",
            &server::argument(&message.replace('#', "##").replace('%', "%%")),
        ]);
    }
    output::line(message)
}

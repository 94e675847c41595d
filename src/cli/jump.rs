//! `jump`: goes to a block's pane, or round the panes that need the user.

use anyhow::Result;

use super::block_text::{gist, state_label};
use super::output;
use super::resolve::resolve;
use crate::client::{Client, ClientError};
use crate::clock;
use crate::home::Home;
use crate::hosts::{self, Arrival};
use crate::protocol::Block;
use crate::protocol::methods::MarkSeen;

pub fn jump(home: &Home, query: Option<&str>) -> Result<()> {
    let mut client = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    if let Some(query) = query {
        return go_to(&resolve(home, query)?, home, &mut client);
    }
    let mut blocks = client.blocks()?;
    blocks.retain(|block| block.needs_user() && !block.headless);
    match (next(&blocks, hosts::is_selected), blocks.first()) {
        (Some(block), _) => go_to(block, home, &mut client),
        (None, Some(block)) => {
            tell(&format!("Block {} needs you, but is in no known pane", block.id))
        }
        (None, None) => tell("No agent needs you"),
    }
}

/// The block after the one that the user is at, and else the first. Each pane counts once.
fn next(ranked: &[Block], is_selected: impl Fn(&Block) -> bool) -> Option<&Block> {
    let mut round: Vec<&Block> = Vec::new();
    for block in ranked.iter().filter(|block| block.pane.is_some()) {
        if round.iter().all(|earlier| earlier.place() != block.place()) {
            round.push(block);
        }
    }
    let after_selected = round.iter().skip_while(|block| !is_selected(block)).nth(1);
    after_selected.or(round.first()).copied()
}

fn go_to(block: &Block, home: &Home, client: &mut Client) -> Result<()> {
    let arrival = hosts::go_to(block, home)?;
    client.request(&MarkSeen { block: block.id.clone() })?;
    let pane = block.pane.as_deref().unwrap_or_default();
    output::line(&format!("{pane} {}: {}", state_label(block), gist(block, clock::now())))?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Place;

    #[test]
    fn each_jump_goes_one_pane_on_and_then_round() {
        let ranked = [None, Some("%1"), Some("%1"), Some("%2"), Some("%3")].map(|pane| {
            let mut block = Block::default();
            block.set_place(Place::from_parts(Some("/server".into()), pane.map(str::to_owned)));
            block
        });
        for (from, to) in [("%9", "%1"), ("%1", "%2"), ("%2", "%3"), ("%3", "%1")] {
            let block = next(&ranked, |block| block.pane.as_deref() == Some(from)).unwrap();
            assert_eq!(block.pane.as_deref(), Some(to), "from {from}");
        }
    }
}

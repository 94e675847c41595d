//! `jump`: goes to a block's pane, or round the panes that need the user.

use anyhow::Result;

use super::block_text::{gist, state_label};
use super::output;
use super::resolve::resolve;
use crate::client::{Client, ClientError};
use crate::home::Home;
use crate::hosts::{self, Arrival};
use crate::machines::reaching;
use crate::protocol::Block;
use crate::protocol::methods::{MarkSeen, SelectBlock};
use crate::store::Store;
use crate::{clock, config};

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
///
/// It is not known whether the user is at another machine's pane, so a round would stop there. One
/// is gone to only when no pane here is left to go to.
fn next(ranked: &[Block], is_selected: impl Fn(&Block) -> bool) -> Option<&Block> {
    let mut round: Vec<&Block> = Vec::new();
    for block in ranked.iter().filter(|block| block.place().is_some()) {
        if round.iter().all(|earlier| earlier.place() != block.place()) {
            round.push(block);
        }
    }
    let elsewhere = ranked.iter().find(|block| block.machine.is_some() && block.pane.is_some());
    let mut from_selected = round.iter().copied().skip_while(|block| !is_selected(block));
    let following = from_selected.next().and_then(|_| from_selected.next().or(elsewhere));
    following.or(round.first().copied()).or(elsewhere)
}

/// On another machine the pane is selected there, and a pane here that is logged in to it is shown.
pub fn bring_into_view(block: &Block, home: &Home) -> Result<Arrival> {
    let Some(machine) = &block.machine else { return hosts::go_to(block, home) };
    let mut client = Client::if_running(home)?.ok_or(ClientError::NotRunning)?;
    let selected = client.request(&SelectBlock { block: block.id.clone() })?;
    let settings = config::load(home)?.settings;
    let is_logged_in = |command_line: &[String]| {
        let machine = settings.machine(machine);
        machine.is_some_and(|machine| reaching::is_session_on(&machine.command, command_line))
    };
    let store = Store::open_or_empty(&home.state_db())?;
    if let Some(place) = hosts::pane_running(&settings, &store, is_logged_in)
        && hosts::go_to_place(&place)? == Arrival::InView
    {
        return Ok(Arrival::InView);
    }
    Ok(selected.attach.map_or(Arrival::InView, |command| Arrival::NeedsAttach { command }))
}

fn go_to(block: &Block, home: &Home, client: &mut Client) -> Result<()> {
    let arrival = bring_into_view(block, home)?;
    client.request(&MarkSeen { block: block.id.clone() })?;
    let pane = block.whereabouts().unwrap_or_default();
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

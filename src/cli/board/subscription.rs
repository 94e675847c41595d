//! Follows the sidecar's events for the board, through the sidecar's restarts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::{Context, Result};

use super::input::Input;
use super::state::Update;
use crate::client::Client;
use crate::protocol::Event;

const RECONNECT_DELAY: Duration = Duration::from_millis(300);

/// Starts a thread that runs until the board closes.
pub fn start(socket: PathBuf, inputs: Sender<Input>) {
    std::thread::spawn(move || {
        loop {
            // Whatever ended the connection, the board only says that there is none.
            let _ = follow(&socket, &inputs);
            if inputs.send(Input::Update(Update::Disconnected)).is_err() {
                return;
            }
            std::thread::sleep(RECONNECT_DELAY);
        }
    });
}

/// Returns when the sidecar stops or the board closes.
fn follow(socket: &Path, inputs: &Sender<Input>) -> Result<()> {
    // Subscribing comes before listing, so that no change falls between the two.
    let events = Client::connect_to(socket)?.subscribe()?;
    let mut client = Client::connect_to(socket)?;
    send_everything(&mut client, inputs)?;
    let down = client.status()?.machines.into_iter().filter(|machine| machine.error.is_some());
    let mut stale_machines: HashSet<String> = down.map(|machine| machine.name).collect();
    for event in events {
        match event? {
            Event::BlockUpdated { block } => {
                // The footer names a machine for as long as it is down.
                let has_link_changed = match &block.machine {
                    Some(machine) if block.stale => stale_machines.insert(machine.clone()),
                    Some(machine) => stale_machines.remove(machine),
                    None => false,
                };
                send(inputs, Input::Update(Update::Block(block)))?;
                if has_link_changed {
                    send_status(&mut client, inputs)?;
                }
            }
            Event::Lagged { .. } => send_everything(&mut client, inputs)?,
            Event::CallFinished { .. } => send_status(&mut client, inputs)?,
            Event::MemoryWritten { block, .. } => {
                send(inputs, Input::TurnRecorded { block_id: block })?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn send_everything(client: &mut Client, inputs: &Sender<Input>) -> Result<()> {
    send(inputs, Input::Update(Update::AllBlocks(client.blocks()?)))?;
    send_status(client, inputs)
}

fn send_status(client: &mut Client, inputs: &Sender<Input>) -> Result<()> {
    send(inputs, Input::Update(Update::Status(Box::new(client.status()?))))
}

fn send(inputs: &Sender<Input>, input: Input) -> Result<()> {
    inputs.send(input).ok().context("the board has closed")
}

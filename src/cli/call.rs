//! `call` and `events`: the socket API from a shell.

use std::io;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use serde_json::value::RawValue;

use super::output;
use crate::client::{Client, ClientError};
use crate::home::Home;
use crate::protocol::MAX_REQUEST_BYTES;
use crate::{disk, text};

pub fn call(home: &Home, method: &str, params: Option<&str>) -> Result<()> {
    let params = read_params(params)?;
    let mut client = Client::connect_to(home.socket())?;
    match client.call::<Value>(method, params) {
        Ok(result) => output::json(&result),
        Err(ClientError::Rpc(error)) => bail!("{} (error {})", error.message, error.code),
        Err(error) => Err(error.into()),
    }
}

fn read_params(argument: Option<&str>) -> Result<Box<RawValue>> {
    let json = match argument {
        None => "{}".to_owned(),
        Some("-") => {
            let bytes = disk::read_stream_capped(io::stdin(), MAX_REQUEST_BYTES as u64)
                .context("cannot read stdin")?;
            text::decode(&bytes)
        }
        Some(json) => json.to_owned(),
    };
    serde_json::from_str(&json).context("the parameters are not JSON")
}

pub fn events(home: &Home) -> Result<()> {
    let mut events = Client::connect_to(home.socket())?.subscribe()?;
    while let Some(event) = events.next_json()? {
        output::print(&format!("{event}\n"))?;
    }
    bail!("the sidecar has stopped")
}

//! `call` and `events`: the socket API from a shell.

use std::io;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::output;
use crate::client::{Client, ClientError};
use crate::home::Home;
use crate::text;

pub fn call(home: &Home, method: &str, params: Option<String>) -> Result<()> {
    let written = match params.as_deref() {
        Some("-") => text::decode(
            &crate::disk::read_stream_capped(io::stdin(), 64 << 20).context("cannot read stdin")?,
        ),
        _ => params.unwrap_or_else(|| "{}".into()),
    };
    let params: Value = serde_json::from_str(&written).context("the parameters are not JSON")?;
    match Client::connect_to(home.socket())?.call::<Value>(method, params) {
        Ok(result) => output::json(&result),
        Err(ClientError::Rpc(error)) => Err(anyhow!("{} (error {})", error.message, error.code)),
        Err(error) => Err(error.into()),
    }
}

pub fn events(home: &Home) -> Result<()> {
    let mut events = Client::connect_to(home.socket())?.subscribe()?;
    while let Some(event) = events.next_json()? {
        output::print(&format!("{event}\n"))?;
    }
    bail!("the sidecar has stopped")
}

//! Forwarding items for the commands that still import them from `cli`.

use anyhow::Result;

// SHIM: use `json_flag::Json`.
pub use super::json_flag::Json;
use crate::client::{Client, ClientError};
use crate::config;
use crate::home::Home;
use crate::policy::Policy;
use crate::store::Store;

// SHIM: use `Client::if_running`.
pub fn sidecar(home: &Home) -> Result<Option<Client>, ClientError> {
    Client::if_running(home)
}

// SHIM: use `config::load` and `Store::open_or_empty`.
pub fn read_only(home: &Home) -> Result<(Policy, Store)> {
    Ok((config::load(home)?, Store::open_or_empty(&home.state_db())?))
}

//! `config`: prints every setting as it is in force.

use std::path::PathBuf;

use anyhow::Result;

use super::json_flag::Json;
use super::output;
use crate::client::Client;
use crate::config;
use crate::home::Home;

pub fn config(home: &Home, format: Json) -> Result<()> {
    let mut home = home.clone();
    // The sidecar may have been started with `--config`.
    if let Some(file) = file_of_running_sidecar(&home) {
        home.config_file = file;
    }
    let table = config::with_defaults(&config::load(&home)?.settings)?;
    if format.json {
        return output::json(&table);
    }
    let file = &home.config_file;
    let remark = if file.exists() { "" } else { " does not exist, so these are the defaults" };
    output::line(&format!("# {}{remark}\n\n{table}", file.display()))
}

fn file_of_running_sidecar(home: &Home) -> Option<PathBuf> {
    let mut client = Client::if_running(home).ok()??;
    Some(client.status().ok()?.config)
}

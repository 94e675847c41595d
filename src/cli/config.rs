//! `config`.

use anyhow::Result;

use super::{Json, output};
use crate::home::Home;
use crate::settings::Settings;

pub fn config(home: &Home, format: Json) -> Result<()> {
    let running = super::sidecar(home).ok().flatten().and_then(|mut client| client.status().ok());
    let file = running.map_or_else(|| home.config_file.clone(), |status| status.config);
    let mut home = home.clone();
    home.config_file.clone_from(&file);
    let table = crate::config::with_defaults(&crate::config::load(&home)?.settings)?;
    if format.json {
        return output::json(&table);
    }
    let absent = if file.exists() { "" } else { " does not exist, so these are the defaults" };
    output::line(&format!("# {}{absent}\n\n{table}", file.display()))
}

//! `config`.

use anyhow::Result;

use super::{Json, output};
use crate::home::Home;
use crate::settings::{Settings, Sources};
use crate::transcript::{agentmux, provider};

pub fn config(home: &Home, format: Json) -> Result<()> {
    let running = super::sidecar(home).ok().flatten().and_then(|mut client| client.status().ok());
    let file = running.map_or_else(|| home.config_file.clone(), |status| status.config);
    let mut home = home.clone();
    home.config_file.clone_from(&file);
    let settings = Settings::of(&home)?;
    let mut table = toml::Table::try_from(&settings)?;
    for name in Sources::NAMES {
        let roots = provider::named(name)
            .map_or_else(|| agentmux::roots(&settings), |provider| provider.roots(&settings));
        if let Some(source) = table["sources"][name].as_table_mut() {
            source.insert("model".into(), settings.sources.allows_model(name).into());
            if settings.sources.named(name).enabled {
                source.insert("roots".into(), toml::Value::try_from(roots)?);
            }
        }
    }
    if format.json {
        return output::json(&table);
    }
    let absent = if file.exists() { "" } else { " does not exist, so these are the defaults" };
    output::line(&format!("# {}{absent}\n\n{table}", file.display()))
}

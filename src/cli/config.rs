//! `config`.

use anyhow::Result;

use super::{Json, output};
use crate::home::Home;
use crate::providers::provider;
use crate::settings::Settings;
use crate::sources::agentmux::stores as agentmux;

pub fn config(home: &Home, format: Json) -> Result<()> {
    let running = super::sidecar(home).ok().flatten().and_then(|mut client| client.status().ok());
    let file = running.map_or_else(|| home.config_file.clone(), |status| status.config);
    let mut home = home.clone();
    home.config_file.clone_from(&file);
    let mut settings = Settings::of(&home)?;
    settings.model.command.get_or_insert("claude".into());
    settings.model.name.get_or_insert("haiku".into());
    for name in Settings::NAMES {
        settings.sources.entry(name.into()).or_default();
    }
    let mut table = toml::Table::try_from(&settings)?;
    table.extend(settings.hosts.clone());
    for name in Settings::NAMES {
        let roots = provider::named(name)
            .map_or_else(|| agentmux::roots(&settings), |provider| provider.roots(&settings));
        if let Some(source) = table["sources"][name].as_table_mut() {
            source.insert("model".into(), settings.allows_model(name).into());
            if settings.source(name).enabled {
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

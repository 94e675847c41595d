//! Loads the settings file and the scrub list, and makes the policy of them.
//!
//! It is apart from `settings` because it has to know every CLI, source and host.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::home::Home;
use crate::policy::{ForgottenTurns, Policy, Projects};
use crate::providers::BACKENDS;
use crate::redact::scrub_files;
use crate::redact::scrubbed::ScrubList;
use crate::settings::{self, Schema, Settings};
use crate::sources::backends;
use crate::{disk, hosts, sources, text};

const LARGEST_FILE: u64 = 1 << 20;

/// Reads the home's settings file, if there is one. Nothing is changed by reading it.
pub fn load(home: &Home) -> Result<Policy> {
    let path = &home.config_file;
    let content = match disk::read_capped(path, LARGEST_FILE) {
        Ok(bytes) => text::decode(&bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    let scrubbed = scrub_files::load(home);
    // With a part of the list, scrubbed texts would be stored and sent again.
    scrubbed.completeness?;
    Ok(policy_of(parse(&content, path)?, scrubbed.list, home))
}

/// The default settings, for the commands that must work while the file is broken.
pub fn defaults(home: &Home) -> Policy {
    policy_of(Settings::default(), scrub_files::load(home).list, home)
}

fn policy_of(settings: Settings, scrubbed: ScrubList, home: &Home) -> Policy {
    Policy {
        forgotten: ForgottenTurns::of(home),
        projects: Projects::of(home),
        ..Policy::new(settings, scrubbed)
    }
}

fn parse(content: &str, path: &Path) -> Result<Settings> {
    let schema = Schema {
        sources: sources::tables().iter().map(|table| table.name).collect(),
        backends: BACKENDS.iter().map(|backend| backend.about().name).collect(),
        host_tables: hosts::settings_tables(),
    };
    settings::parse(content, &schema).map_err(|mistake| {
        anyhow!("{}, line {}: {}", path.display(), mistake.line_in(content), mistake.message)
    })
}

/// Every setting as it is in force, with the defaults that CLIs, sources and hosts supply filled in.
pub fn with_defaults(settings: &Settings) -> Result<toml::Table> {
    let mut complete = settings.clone();
    let backend = backends::main(&settings.model);
    complete.model.backend = Some(backend.about().name.to_owned());
    if backend.program(&settings.model).is_none() {
        let account = backends::own_account(backend, &settings.model);
        complete.model.command =
            backends::program_of(backend, &settings.model).ok().map(str::to_owned);
        complete.model.name = Some(account.model_name().to_owned());
    }
    for table in sources::tables() {
        let source = complete.sources.entry(table.name.to_owned()).or_default();
        source.model = Some(table.allows_model(settings));
        if source.enabled {
            source.roots = Some(table.roots(settings));
        }
    }
    let mut table = toml::Table::try_from(&complete)?;
    table.extend(complete.hosts);
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_file_lists_every_key_with_its_default() {
        let shipped = include_str!("../config/panewise.toml");
        let mut expected = with_defaults(&parse("", Path::new("empty")).unwrap()).unwrap();
        // Roots depend on the environment, so the file has them as comments.
        for (_, source) in expected["sources"].as_table_mut().unwrap() {
            source.as_table_mut().unwrap().remove("roots");
        }
        assert_eq!(shipped.parse::<toml::Table>().unwrap(), expected);
        assert_eq!(shipped.matches("# roots = ").count(), sources::tables().len());
    }

    #[test]
    fn errors_name_the_file_the_line_and_what_was_expected() {
        for (content, expected) in [
            (
                "[model]\n\nenabld = true",
                "line 3: unknown field `enabld`, expected one of `enabled`",
            ),
            ("[sweep]\ninterval = \"soon\"", "line 2: expected a duration such as"),
            ("[sweep]\ninterval = \"0s\"", "line 2: expected a duration such as"),
            ("[model]\ndaily_usd = -1.0", "line 2: expected an amount"),
            ("[model]\nbackend = 'any'", "line 2: unknown backend `any`, expected one of `"),
            ("[model]\nbackground_slots = 0", "line 2: invalid value"),
            (
                "[tasks]\ntitle = \"often\"",
                "line 2: unknown variant `often`, expected one of `always`",
            ),
            ("\n[sources.nobody]", "line 2: unknown field `nobody`, expected one of `"),
            ("\n\n[nothing]", "line 3: unknown field `nothing`, expected one of `agents`"),
            ("[privacy]\nredact = [\"(\"]", "line 2: expected a regular expression"),
            ("[machines.box]\ncommand = []", "line 2: expected a program and its arguments"),
            ("[machines.box]\nprogram = 'x'", "line 1: missing field `command`"),
            ("[machines.'a:b']\ncommand = ['ssh']", "line 1: machine `a:b` is not valid"),
            ("[agents]\n\"../x\" = []", "line 2: agent `../x` is not valid"),
        ] {
            let error = parse(content, Path::new("c.toml")).unwrap_err().to_string();
            assert!(error.starts_with(&format!("c.toml, {expected}")), "{error}");
        }
    }
}

//! `doctor`: checks each part, and says how to mend what is wrong.

mod checks;
mod meaning;
mod model;
mod report;

use anyhow::Result;
use clap::Args;

use self::report::Report;
use super::json_flag::Json;
use crate::home::Home;
use crate::setup::launcher::Launcher;
use crate::{config, hosts, providers};

#[derive(Args)]
pub struct Doctor {
    /// Also make one real model call, to check the login
    #[arg(long)]
    call: bool,
    #[command(flatten)]
    format: Json,
}

pub fn doctor(home: &Home, arguments: &Doctor) -> Result<()> {
    let launcher = Launcher::find()?;
    let mut report = Report::default();
    let policy = match config::load(home) {
        Ok(policy) => {
            report.add("settings", Ok(checks::settings_in_use(home)));
            policy
        }
        Err(error) => {
            report.add("settings", Err(error));
            config::defaults(home)
        }
    };
    let settings = &policy.settings;

    report.add("sidecar", checks::sidecar(home));
    for finding in checks::sources(home, settings) {
        report.add("source", finding);
    }
    if settings.model.enabled {
        for (table, account) in crate::sources::accounts_in_use(settings) {
            let finding = if arguments.call {
                model::check_by_calling(home, table, &account, settings)
            } else {
                model::check(&account, &settings.model)
            };
            report.add("model", finding);
        }
    } else {
        report.add("model", Ok("switched off".into()));
    }
    for &provider in providers::ALL {
        for finding in checks::provider(provider, settings, &launcher) {
            report.add(provider.name(), finding);
        }
    }
    for &host in hosts::ALL {
        report.add(host.name(), checks::host(host, home, settings, &launcher));
    }
    for problem in checks::uncertain_panes(home) {
        report.add("panes", Err(problem));
    }
    report.add("file watching", checks::file_watching());
    report.add("state", checks::state(home));
    report.add("memory", checks::memory(home, &policy.redactor));
    report.add("meaning", meaning::check(home, &policy.redactor));

    if arguments.format.json {
        report.print_json()?;
    } else {
        report.print_lines()?;
    }
    report.ensure_all_passed()
}

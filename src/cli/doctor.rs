//! `doctor`: checks each part, and says how to mend what is wrong.

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{self, Colour};
use super::{Json, scratch, service, sidecar};
use crate::actors::file_events::FileEvents;
use crate::client::Client;
use crate::home::Home;
use crate::hosts;
use crate::memory::Memory;
use crate::memory::search::browse;
use crate::model::Account;
use crate::protocol::{Generated, Status};
use crate::settings::Settings;
use crate::setup::launcher::{Launcher, shown};
use crate::setup::{Target, agents};
use crate::store::Store;

#[derive(Args)]
pub struct Doctor {
    /// Also make one real model call, to check the login
    #[arg(long)]
    call: bool,
    #[command(flatten)]
    format: Json,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    /// What was found; if it is wrong, with how to mend it.
    detail: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, name: &str, found: Result<String>) {
        self.0.push(Check {
            name: name.to_owned(),
            ok: found.is_ok(),
            detail: found.unwrap_or_else(|error| format!("{error:#}")),
        });
    }
}

pub fn doctor(home: &Home, arguments: &Doctor) -> Result<()> {
    let mut checks = Checks::default();
    let settings = Settings::of(home);
    let found =
        if home.config_file.exists() { shown(&home.config_file) } else { "the defaults".into() };
    checks.add("settings", settings.as_ref().map(|_| found).map_err(|error| anyhow!("{error:#}")));
    let (settings, launcher) = (settings.unwrap_or_default(), Launcher::find()?);
    let status =
        sidecar(home).and_then(|client| client.map(|mut client| client.status()).transpose());
    checks.add(
        "sidecar",
        status
            .as_ref()
            .map_err(|error| anyhow!("{error}"))
            .and_then(|status| check_sidecar(status.as_ref())),
    );
    let store = Store::open_or_empty(&home.state_db());
    check_sources(&mut checks, &settings, store.as_ref().ok());
    checks.add("model", check_model(home, &settings, arguments.call));
    for (provider, target) in agents::targets(&settings, &launcher) {
        checks.add(
            provider.name(),
            check_installed(&target)
                .and_then(|found| agents::check_trust(provider, &target).map(|()| found)),
        );
    }
    for host in hosts::ALL {
        if host.is_available(&settings) {
            checks.add(host.name(), host.check(home, &launcher));
        } else {
            checks.add(host.name(), Ok("not installed, or switched off".into()));
        }
    }
    checks.add(
        "file watching",
        FileEvents::probe().map(|()| "works".into()).map_err(|reason| {
            anyhow!("{reason}; on Linux, raise fs.inotify.max_user_watches and max_user_instances")
        }),
    );
    let intact = store.and_then(|store| store.check_integrity()).map(|()| shown(&home.state_db()));
    checks.add(
        "state",
        intact
            .context("it cannot be used; moving it away starts afresh, and keeps the memory files"),
    );
    let count = home.memory().exists().then(|| browse::list(&Memory::of(home), None)).transpose();
    checks.add(
        "memory",
        count.map(|entries| {
            format!("{} files in {}", entries.unwrap_or_default().len(), shown(&home.memory()))
        }),
    );

    let wrong = checks.0.iter().filter(|check| !check.ok).count();
    if arguments.format.json {
        output::json(&json!({"version": env!("CARGO_PKG_VERSION"), "checks": checks.0}))?;
    } else {
        for check in &checks.0 {
            let mark = if check.ok {
                output::painted("ok  ", Colour::Green)
            } else {
                output::painted("FAIL", Colour::Red)
            };
            output::print(&format!("{mark}  "))?;
            output::line(&format!("{:<13}  {}", check.name, check.detail))?;
        }
    }
    ensure!(wrong == 0, "{wrong} of {} checks failed", checks.0.len());
    Ok(())
}

fn check_sidecar(status: Option<&Status>) -> Result<String> {
    let status = status.context("not running; start it with `panewise start`")?;
    ensure!(
        !service::is_older(&status.version),
        "it is version {}, which is older; `panewise start` replaces it",
        status.version
    );
    ensure!(
        status.healthy,
        "{}",
        status
            .problems
            .iter()
            .map(|problem| problem.message.as_str())
            .collect::<Vec<_>>()
            .join("; ")
    );
    Ok(format!("pid {}, {} live blocks", status.pid, status.blocks))
}

fn check_sources(checks: &mut Checks, settings: &Settings, store: Option<&Store>) {
    let Some(store) = store else { return };
    let roots = crate::sources::folders::roots(settings, store).unwrap_or_default();
    for problem in crate::sources::catalog::missing_roots(settings, &roots) {
        checks.add("source", Err(anyhow!(problem)));
    }
    let search = crate::sources::Search { settings, store, since: None };
    for found in crate::sources::ALL.iter().rev().flat_map(|source| source.check(&search)) {
        checks.add("source", found);
    }
}

fn check_model(home: &Home, settings: &Settings, call: bool) -> Result<String> {
    let (model, account) = (&settings.model, Account::default());
    if !model.enabled {
        return Ok("switched off".into());
    }
    let program = crate::model::find_program(&account, model).with_context(|| format!("`{}` was not found; install Claude Code, correct model.command, or set model.enabled = false", crate::providers::MODEL_BACKEND.about().command(model)))?;
    if !call {
        return Ok(format!(
            "{}, paid by {}; --call tries it",
            shown(&program),
            crate::providers::MODEL_BACKEND.describe_login(
                &account,
                crate::providers::MODEL_BACKEND.login(&account, model.api_key, Default::default())
            )
        ));
    }
    // The running sidecar's environment is the one that matters.
    let ask = |home: &Home| -> Result<(Generated, Status)> {
        let (mut client, block) =
            (Client::connect_to(home.socket())?, format!("doctor-{}", std::process::id()));
        client.call::<Value>("block.open", json!({"block": block}))?;
        let generated = client.call(
            "task.title",
            json!({"block": block, "user_message": "Check that panewise can reach the model"}),
        );
        client.call::<Value>("block.close", json!({"block": block}))?;
        Ok((generated?, client.status()?))
    };
    let (generated, status) = if sidecar(home)?.is_some() {
        ask(home)
    } else {
        scratch::with_sidecar(model.clone(), |home, _| ask(home))
    }?;
    if !generated.outcome.is_finished_attempt() {
        bail!("a call ended as {}: {}", generated.outcome, generated.reason.unwrap_or_default());
    }
    Ok(format!("{} answered, paid by {}", shown(&program), status.login))
}

fn check_installed(target: &Target) -> Result<String> {
    let (path, purpose) = (shown(&target.path), &target.purpose);
    ensure!(
        target.is_installed().with_context(|| format!("cannot read {path}"))?,
        "{path} lacks, or has outdated, {purpose}; run `panewise setup`"
    );
    Ok(format!("{path} has {purpose}"))
}

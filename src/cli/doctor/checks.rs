//! `doctor`'s checks of everything but the model.
//!
//! Each gives what it found, or an error that says what is wrong and how to mend it.

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::actors::file_events::FileEvents;
use crate::cli::service;
use crate::cli::setup::targets;
use crate::client::Client;
use crate::home::{self, Home};
use crate::hosts::Host;
use crate::memory::Memory;
use crate::memory::notes;
use crate::memory::search::browse;
use crate::providers;
use crate::providers::Provider;
use crate::redact::Redactor;
use crate::settings::Settings;
use crate::setup::Target;
use crate::setup::launcher::Launcher;
use crate::sources::{self, Search, catalog, folders};
use crate::store::Store;

pub fn settings_in_use(home: &Home) -> String {
    if home.config_file.exists() { home::shown(&home.config_file) } else { "the defaults".into() }
}

pub fn sidecar(home: &Home) -> Result<String> {
    let client = Client::if_running(home)?;
    let status = client.context("not running; start it with `panewise start`")?.status()?;
    ensure!(
        !service::is_older(&status.version),
        "it is version {}, which is older; `panewise start` replaces it",
        status.version
    );
    if !status.healthy {
        let problems: Vec<&str> =
            status.problems.iter().map(|problem| problem.message.as_str()).collect();
        bail!("{}", problems.join("; "));
    }
    Ok(format!("pid {}, {} live blocks", status.pid, status.blocks))
}

/// One problem for each CLI that has sessions whose pane cannot be told.
pub fn uncertain_panes(home: &Home) -> Vec<anyhow::Error> {
    let client = Client::if_running(home).ok().flatten();
    let blocks = client.and_then(|mut client| client.blocks().ok()).unwrap_or_default();
    let mut problems = Vec::new();
    for provider in providers::ALL {
        let uncertain =
            blocks.iter().filter(|block| block.pane_uncertain && block.provider == provider.name());
        let ids: Vec<&str> = uncertain.map(|block| block.id.as_str()).collect();
        if !ids.is_empty() {
            problems.push(anyhow!(
                "the panes' titles do not say which shows the {} session {}; {}",
                provider.title(),
                ids.join(" or "),
                provider.advice_for_unknown_pane()
            ));
        }
    }
    problems
}

/// One finding for each root.
pub fn sources(home: &Home, settings: &Settings) -> Vec<Result<String>> {
    let store = match usable_store(home) {
        Ok(store) => store,
        Err(error) => return vec![Err(error)],
    };
    let roots = folders::roots(settings, &store).unwrap_or_default();
    let mut findings = Vec::new();
    for problem in catalog::missing_roots(settings, &roots) {
        findings.push(Err(anyhow!(problem)));
    }
    // The CLIs' own folders are the last source, but the first that a user looks for.
    let search = Search { settings, store: &store, since: None };
    for source in sources::ALL.iter().rev() {
        findings.extend(source.check(&search));
    }
    findings
}

/// A damaged store has a check of its own. An empty one stands in for it, so that the roots in the
/// settings are still checked.
fn usable_store(home: &Home) -> Result<Store> {
    intact_store(home).or_else(|_| Store::empty())
}

fn intact_store(home: &Home) -> Result<Store> {
    let store = Store::open_or_empty(&home.state_db())?;
    store.check_integrity()?;
    Ok(store)
}

/// One finding for each file that setup installs for the CLI.
pub fn provider(
    provider: &dyn Provider,
    settings: &Settings,
    launcher: &Launcher,
) -> Vec<Result<String>> {
    let targets = targets::of_provider(provider, settings, launcher);
    targets.iter().map(|target| provider_target(provider, target)).collect()
}

fn provider_target(provider: &dyn Provider, target: &Target) -> Result<String> {
    let found = target.check()?;
    provider.check_installed(target)?;
    Ok(found)
}

pub fn host(
    host: &dyn Host,
    home: &Home,
    settings: &Settings,
    launcher: &Launcher,
) -> Result<String> {
    if !host.is_available(settings) {
        return Ok("not in use here, or switched off".into());
    }
    host.check(home, launcher)
}

pub fn file_watching() -> Result<String> {
    if let Err(reason) = FileEvents::probe() {
        bail!("{reason}; {}", crate::platform::event_rules().advice);
    }
    Ok("works".into())
}

pub fn state(home: &Home) -> Result<String> {
    intact_store(home)
        .context("it cannot be used; moving it away starts afresh, and keeps the memory files")?;
    Ok(home::shown(&home.state_db()))
}

pub fn memory(home: &Home, redactor: &Redactor) -> Result<String> {
    let folder = home.memory();
    // Listing makes the index, and doctor should leave nothing behind where panewise never ran.
    let memory = Memory::new(home, redactor);
    let count = if folder.exists() { browse::list_everything(&memory)?.len() } else { 0 };
    let problems = notes::problems(&memory);
    ensure!(problems.is_empty(), "{}", problems.join("; "));
    Ok(format!("{count} files in {}", home::shown(&folder)))
}

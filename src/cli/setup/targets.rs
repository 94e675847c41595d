//! Finds the CLIs and hosts on this machine, and gathers what setup installs for them.

use std::path::PathBuf;

use anyhow::Result;

use crate::home::Home;
use crate::hosts::{self, Host, SidecarStart};
use crate::program;
use crate::providers::{self, Provider};
use crate::settings::Settings;
use crate::setup::launcher::Launcher;
use crate::setup::{Direction, Offer, Plan, Target, service};
use crate::sources::{self, SourceTable};

#[derive(Clone, Copy, PartialEq)]
pub enum ServiceUse {
    Always,
    /// Only if no host can start the sidecar, or the service is installed already.
    IfNeeded,
}

/// All that one run of setup deals with.
pub struct Wiring {
    pub providers: Vec<&'static dyn Provider>,
    pub hosts: Vec<&'static dyn Host>,
    pub start: SidecarStart,
    pub targets: Vec<Target>,
    /// What an earlier version may have added, and this one takes back.
    pub retired: Vec<Target>,
    pub offers: Vec<Offer>,
}

impl Wiring {
    /// A removal covers every host and the service, since any of them may have been set up before.
    pub fn find(
        home: &Home,
        settings: &Settings,
        direction: Direction,
        service_use: ServiceUse,
    ) -> Result<Self> {
        let launcher = Launcher::find()?;
        let mut found_providers = Vec::new();
        let mut targets = Vec::new();
        let mut offers = Vec::new();
        for &provider in providers::ALL {
            let own_targets = of_provider(provider, settings, &launcher);
            if !own_targets.is_empty() {
                found_providers.push(provider);
                targets.extend(own_targets);
                let roots = roots_to_set_up(provider, settings);
                offers.extend(roots.iter().flat_map(|root| provider.setup_offers(root)));
            }
        }

        let available_hosts: Vec<&dyn Host> =
            hosts::ALL.iter().copied().filter(|host| host.is_available(settings)).collect();
        let service_targets = service::targets(&launcher, &folder_variables())?;
        let uses_service = service_use == ServiceUse::Always
            || !available_hosts.iter().any(|host| host.starts_sidecar())
            || service_targets.iter().all(|target| target.path.exists());
        let start = if uses_service { SidecarStart::ByService } else { SidecarStart::WithHost };

        let hosts = match direction {
            Direction::Install => available_hosts,
            Direction::Remove => hosts::ALL.to_vec(),
        };
        let mut retired = Vec::new();
        for host in &hosts {
            retired.extend(host.retired_targets()?);
            offers.extend(host.setup_offers(home, &launcher)?);
            targets.extend(host.setup_targets(home, &launcher, start)?);
        }
        if uses_service || direction == Direction::Remove {
            targets.extend(service_targets);
        }
        Ok(Self { providers: found_providers, hosts, start, targets, retired, offers })
    }

    /// Plans the targets, and with them those of the offers that are taken.
    pub fn plan_install(&self, home: &Home, taken: Vec<Target>) -> Result<Plan> {
        Plan::to_install(home, &[self.targets.clone(), taken].concat(), &self.retired)
    }

    pub fn plan_removal(&self, home: &Home) -> Result<Plan> {
        Plan::to_remove(home, &[&self.targets[..], &self.retired].concat())
    }
}

/// The variables that tell the sidecar where the CLIs and the hosts keep their files.
fn folder_variables() -> Vec<&'static str> {
    let of_providers = providers::ALL.iter().flat_map(|provider| provider.root_variables());
    let of_hosts = hosts::ALL.iter().flat_map(|host| host.folder_variables());
    of_providers.chain(of_hosts).copied().collect()
}

/// The targets in all of a CLI's roots. There are none if it is neither installed nor ever used.
pub fn of_provider(
    provider: &dyn Provider,
    settings: &Settings,
    launcher: &Launcher,
) -> Vec<Target> {
    let roots = roots_to_set_up(provider, settings);
    roots.iter().flat_map(|root| provider.setup_targets(root, launcher)).collect()
}

/// The roots that exist. A CLI that is installed but has never run will make the first one.
fn roots_to_set_up(provider: &dyn Provider, settings: &Settings) -> Vec<PathBuf> {
    let is_installed = program::find_installed(provider.name()).is_some();
    let named = SourceTable::of_provider(provider).roots(settings);
    let mut roots = Vec::new();
    for (position, root) in named.into_iter().enumerate() {
        if root.is_dir() || (position == 0 && is_installed) {
            roots.push(root);
        }
    }
    for source in sources::ALL {
        roots.extend(source.roots_of_provider(provider.name(), settings));
    }
    roots
}

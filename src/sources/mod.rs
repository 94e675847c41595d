//! Where sessions come from: the one list of sources, and what is asked of them all.
//!
//! To add a source, give it a folder here that implements [`Source`], and a line in the list. A CLI
//! needs no source of its own: `folders` covers every provider.

pub mod backends;
pub mod catalog;
pub mod folders;
pub mod hosted;
pub mod reading;
mod source;
mod spec;
mod table;

pub use source::{ENDED_KEPT, Mirror, Mirrored, Search, Session, Source, Standing};
pub use spec::{Origin, Spec, UNKNOWN_PROVIDER};
pub use table::SourceTable;

use crate::providers;
use crate::providers::backend::Account;
use crate::settings::Settings;

pub mod agentmux;

/// Every source. Where two have the same session, the first one's block stands for it.
pub static ALL: &[&dyn Source] =
    &[&hosted::HostedStreams, &agentmux::AgentMux, &folders::ProviderFolders];

/// Every `[sources.NAME]` table: one for each CLI, and those that sources have of their own.
pub fn tables() -> Vec<SourceTable> {
    let of_providers = providers::ALL.iter().map(|provider| SourceTable::of_provider(*provider));
    of_providers.chain(ALL.iter().filter_map(|source| source.own_table())).collect()
}

/// The name of the table that governs a block of `origin`, which `provider` writes.
pub fn governing_table<'a>(origin: &Origin, provider: &'a str) -> &'a str {
    let source = ALL.iter().find(|source| source.origin() == *origin);
    source.and_then(|source| source.governing_table(provider)).unwrap_or(provider)
}

/// For each backend that a source on this machine would call, the first such table and its account.
/// With no such source, the first table stands for them all.
pub fn accounts_in_use(settings: &Settings) -> Vec<(&'static str, Account)> {
    let all = tables();
    let mut in_use: Vec<(&str, Account)> = Vec::new();
    for table in &all {
        let account = backends::account_of(table.name, settings);
        let is_used =
            table.allows_model(settings) && table.roots(settings).iter().any(|root| root.is_dir());
        if is_used && in_use.iter().all(|(_, known)| known.backend != account.backend) {
            in_use.push((table.name, account));
        }
    }
    if in_use.is_empty() {
        in_use.extend(
            all.first().map(|first| (first.name, backends::account_of(first.name, settings))),
        );
    }
    in_use
}

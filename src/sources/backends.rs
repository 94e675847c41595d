//! Which backend each source's conversations go to, by the settings.

use crate::providers::backend::{About, Account, Backend, Failure};
use crate::providers::{self, BACKENDS, DEFAULT_BACKEND};
use crate::settings::{Model, Settings};

/// The one that `model.backend` names. Settings that name an unknown one are never loaded.
pub fn main(model: &Model) -> &'static dyn Backend {
    model.backend.as_deref().and_then(providers::backend_named).unwrap_or(DEFAULT_BACKEND)
}

/// The sidecar's own account with the backend of `[sources.TABLE]`.
pub fn account_of(table: &str, settings: &Settings) -> Account {
    let source = settings.source(table);
    let own = source.backend.as_deref().and_then(providers::backend_named);
    let mut account = own_account(own.unwrap_or_else(|| main(&settings.model)), &settings.model);
    account.model = source.model_name.or(account.model);
    account
}

pub fn own_account(backend: &'static dyn Backend, model: &Model) -> Account {
    let named = setting_of(backend, model, &model.name, |about| about.default_model);
    Account { backend, model: named.map(str::to_owned), cli: None, env: None, root: None }
}

/// The name or path of a backend's program.
pub fn program_of<'a>(backend: &'static dyn Backend, model: &'a Model) -> Result<&'a str, Failure> {
    let named = setting_of(backend, model, &model.command, |about| about.name);
    backend.program(model).unwrap_or(Ok(named.unwrap_or(backend.about().name)))
}

/// `model.command` and `model.name` are those of `model.backend`. A file that lists every setting
/// still has another backend's defaults in them when the user first changes that.
fn setting_of<'a>(
    backend: &'static dyn Backend,
    model: &Model,
    setting: &'a Option<String>,
    default_of: fn(&About) -> &'static str,
) -> Option<&'a str> {
    if main(model) != backend {
        return None;
    }
    let value = setting.as_deref()?;
    let is_anothers = |other: &&dyn Backend| {
        other.about().name != backend.about().name && default_of(other.about()) == value
    };
    if BACKENDS.iter().any(is_anothers) { None } else { Some(value) }
}

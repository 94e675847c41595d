//! A real sidecar in a temporary home, inside this process, for `demo` and `doctor`.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::api::sidecar::{self, Sidecar};
use crate::disk::Durability;
use crate::home::Home;
use crate::settings::{InForce, Settings, SourceSettings};
use crate::{config, disk, sources};

/// A home that knows none of the user's sessions. It is deleted when this is dropped.
pub struct ScratchHome {
    home: Home,
    /// The only root of the only source. It starts empty.
    pub root: PathBuf,
    _folder: TempDir,
}

impl ScratchHome {
    /// `provider` names the CLI whose root it has. Of `given`, only what concerns the model is taken.
    pub fn create(provider: &str, given: &Settings) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("panewise-").tempdir()?;
        let home = Home::at(folder.path());
        let root = folder.path().join(provider);
        disk::create_private_dir(&root)?;
        let settings = settings_with_one_root(provider, &root, given);
        disk::replace_file(
            &home.config_file,
            toml::to_string(&settings)?.as_bytes(),
            Durability::Flushed,
        )?;
        Ok(Self { home, root, _folder: folder })
    }

    /// Runs a sidecar for as long as `work` takes. It serves no host, so the user's panes are left alone.
    pub fn with_sidecar<T>(&self, work: impl FnOnce(&Home) -> Result<T>) -> Result<T> {
        let home = &self.home;
        let policy = InForce::new(config::load(home)?);
        let claim = sidecar::claim(home)?;
        let stop = CancellationToken::new();
        let (ready_sender, ready_receiver) = mpsc::channel();
        let on_ready = move || {
            let _ = ready_sender.send(());
        };
        std::thread::scope(|scope| {
            let sidecar = Sidecar { claim: &claim, policy, log: None, stop: stop.clone() };
            let thread = scope.spawn(|| sidecar.run(on_ready));
            let result = {
                // The guard stops the sidecar even if `work` panics.
                let _stop_guard = stop.clone().drop_guard();
                ready_receiver.recv().context("the sidecar did not start").and_then(|()| work(home))
            };
            // If the sidecar failed, its error says more than what `work` made of that.
            if let Ok(Err(error)) = thread.join() {
                return Err(error);
            }
            result
        })
    }
}

fn settings_with_one_root(provider: &str, root: &Path, given: &Settings) -> Settings {
    let mut settings = Settings { model: given.model.clone(), ..Settings::default() };
    for table in sources::tables() {
        let mut source = SourceSettings::default();
        if table.name == provider {
            source = SourceSettings {
                roots: Some(vec![root.to_owned()]),
                enabled: true,
                ..given.source(provider)
            };
        } else {
            source.enabled = false;
        }
        settings.sources.insert(table.name.to_owned(), source);
    }
    settings
}

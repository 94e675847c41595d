//! A real sidecar in a temporary home, inside this process, for `demo` and `doctor`.

use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::api::sidecar;
use crate::disk;
use crate::home::Home;
use crate::settings::{InForce, Model, Settings, SourceSettings};

/// Its only source is an empty Claude Code root, which `work` is given with the home.
pub fn with_sidecar<T>(model: Model, work: impl FnOnce(&Home, &Path) -> Result<T>) -> Result<T> {
    let scratch = tempfile::Builder::new().prefix("panewise-").tempdir()?;
    let (home, root) = (Home::at(scratch.path()), scratch.path().join("claude"));
    ["projects/demo", "sessions"]
        .iter()
        .try_for_each(|folder| disk::create_private_dir(&root.join(folder)))?;
    let off = SourceSettings { enabled: false, ..SourceSettings::default() };
    let mut settings = Settings { model, ..Settings::default() };
    settings.sources =
        crate::sources::tables().iter().map(|table| (table.name.to_owned(), off.clone())).collect();
    settings.sources.insert(
        "claude".into(),
        SourceSettings { roots: Some(vec![root.clone()]), ..SourceSettings::default() },
    );
    disk::write_atomically(&home.config_file, toml::to_string(&settings)?.as_bytes())?;
    let settings = crate::config::load(&home)?;

    let (claim, stop) = (sidecar::claim(&home)?, CancellationToken::new());
    let (ready, is_ready) = mpsc::channel();
    std::thread::scope(|scope| {
        let sidecar = scope.spawn(|| {
            sidecar::run(&home, &claim, InForce::new(settings), &stop, move || {
                ready.send(()).unwrap_or_default()
            })
        });
        let stop_at_the_end = stop.clone().drop_guard();
        let result =
            is_ready.recv().context("the sidecar did not start").and_then(|()| work(&home, &root));
        drop(stop_at_the_end);
        sidecar.join().unwrap_or(Ok(())).and(result)
    })
}

//! For a CLI that has plugins and no hooks: the files that setup installs, and what they report.

mod registry;

use std::path::Path;

pub use registry::PluginRegistry;
use serde_json::{Map, Value, json};

use crate::providers::Provider;
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target};

const SHARED_MODULE: &str = include_str!("sidecar.js");
/// What setup replaces in the shared module.
const NOT_INSTALLED: &str = r#"{ program: "panewise", provider: "", env: {} }"#;

/// One file of a plugin.
pub struct Module {
    pub name: &'static str,
    pub source: &'static str,
}

/// The plugin's own modules in `folder`, and beside them the one through which they reach panewise.
pub fn targets(
    provider: &dyn Provider,
    folder: &Path,
    modules: &[Module],
    launcher: &Launcher,
) -> Vec<Target> {
    let env: Map<String, Value> =
        launcher.env.iter().map(|(name, value)| ((*name).to_owned(), json!(value))).collect();
    let installed = json!({"program": launcher.program, "provider": provider.name(), "env": env});
    let target = |name: &str, source: String| Target {
        path: folder.join(name),
        purpose: format!("the plugin for {}", provider.title()),
        parts: vec![Part::Whole(source)],
    };
    // It goes first, so that a CLI which watches the folder never finds an import missing.
    let shared = SHARED_MODULE.replace(NOT_INSTALLED, &installed.to_string());
    let mut targets = vec![target("sidecar.js", shared)];
    targets.extend(modules.iter().map(|module| target(module.name, module.source.to_owned())));
    targets
}

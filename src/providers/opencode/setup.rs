//! What setup installs for OpenCode. One set of files serves both versions.

use std::path::{Path, PathBuf};

use super::terminal::NAME;
use crate::home;
use crate::providers::Provider;
use crate::providers::shared::plugin::{self, Module};
use crate::setup::launcher::Launcher;
use crate::setup::list_items::{List, ListItems, Syntax};
use crate::setup::{Part, Target, mcp_server};

/// Version 2 loads `index.js` and `tui.js` from such a folder. Version 1 passes over folders.
const PLUGIN_FOLDER: &str = "plugins/panewise";
const MODULES: [Module; 4] = [
    Module { name: "watch.js", source: include_str!("plugin/watch.js") },
    Module { name: "version1.js", source: include_str!("plugin/version1.js") },
    Module { name: "tui.js", source: include_str!("plugin/tui.js") },
    Module { name: "index.js", source: include_str!("plugin/index.js") },
];

/// Its settings are not in its root, and are the same for every root.
pub fn targets(opencode: &dyn Provider, launcher: &Launcher) -> Vec<Target> {
    let Ok(settings) = home::xdg_folder("XDG_CONFIG_HOME", ".config") else { return Vec::new() };
    let folder = settings.join(NAME);
    let title = opencode.title();
    let mut targets = plugin::targets(opencode, &folder.join(PLUGIN_FOLDER), &MODULES, launcher);
    let plugins = List { syntax: Syntax::Json, table: String::new(), name: "plugin".into() };
    let ours = vec![format!("./{PLUGIN_FOLDER}/version1.js")];
    targets.push(Target {
        path: settings_file(&folder, "tui"),
        purpose: format!("the line that loads the plugin in {title} 1"),
        parts: vec![Part::Items(ListItems::at_end(plugins, ours))],
    });
    targets.push(Target {
        path: settings_file(&folder, NAME),
        purpose: format!("the MCP server for {title}"),
        parts: vec![Part::JsonCommandServer(mcp_server::command_entry(launcher))],
    });
    targets
}

/// The one with comments, if the user has only that.
fn settings_file(folder: &Path, stem: &str) -> PathBuf {
    let plain = folder.join(stem).with_extension("json");
    let commented = plain.with_extension("jsonc");
    if commented.exists() && !plain.exists() { commented } else { plain }
}

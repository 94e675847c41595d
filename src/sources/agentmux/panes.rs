//! Makes a block's spec from what AgentMux records of a pane.

use std::path::Path;

use crate::sources::spec::{Origin, Spec};
use crate::transcript::Location;
use crate::transcript::json::{self, Fields};
use crate::{home, providers, text};

/// The CLI whose stream AgentMux stores unless a pane says otherwise.
pub const NATIVE_PROVIDER: &str = "claude";
const NATIVE_FORMAT: &str = "claude-stream";
const READABLE_OUTPUTS: [&str; 3] = ["", "claude-stream-json", "qwen-stream-json"];
/// A quick-launch pane has one of these as its agent id, and shares that zone with every other.
const PROVIDER_KEYS: [&str; 10] = [
    "claude",
    "codex",
    "gemini",
    "qwen",
    "kimi",
    "copilot",
    "openclaw",
    "pi",
    "agy",
    "antigravity",
];
const LONGEST_NAME_SHOWN: usize = 40;

pub fn origin() -> Origin {
    Origin::Mirrored("agent_mux".into())
}

/// Whether an id is that of an agent defined in AgentMux. Each of those is a project here.
pub fn is_defined_agent(id: &str) -> bool {
    text::check_name("agent", id).is_ok() && !PROVIDER_KEYS.contains(&id)
}

/// The stores that may hold a pane's output.
pub struct OutputStores<'a> {
    pub global: &'a Path,
    /// The global store's zones, unless it could not be read.
    pub global_zones: Option<&'a [String]>,
    pub of_channel: &'a Path,
}

/// `None` for a pane that runs no agent.
pub fn spec_of_pane(id: &str, meta: &str, stores: &OutputStores) -> Option<Spec> {
    text::check_name("block", id).ok()?;
    let meta: Fields = json::object(meta)?;
    let agent_id = meta.get("agentId").string();
    let quick_launched = agent_id.clone().filter(|id| PROVIDER_KEYS.contains(&id.as_str()));
    let provider = meta.get("agentProvider").string().or(quick_launched);
    if agent_id.is_none() && provider.is_none() {
        return None;
    }
    let project = agent_id.filter(|id| is_defined_agent(id) && Some(id) != provider.as_ref());
    let mut spec = Spec {
        id: id.to_owned(),
        origin: origin(),
        provider: provider.map(|name| text::one_line(&name, LONGEST_NAME_SHOWN)),
        format: Some(NATIVE_FORMAT.into()),
        cwd: meta.get("cmd:cwd").string().map(|cwd| home::expand_tilde(Path::new(&cwd))),
        cli: Some(meta.get("cmd").string().unwrap_or_default()),
        env: Some(meta.get("cmd:env").parse().unwrap_or_default()),
        project,
        ..Spec::default()
    };
    let output_format = meta.get("agentOutputFormat").word();
    if READABLE_OUTPUTS.contains(&output_format) {
        spec.transcript = Some(output_of(&spec, &meta, stores));
        if let Ok(format) = providers::format_named(output_format) {
            spec.format = Some(format.name.to_owned());
        }
    } else {
        let shown = text::one_line(output_format, LONGEST_NAME_SHOWN);
        spec.unreadable = Some(format!("its output format, {shown}, is not read"));
    }
    Some(spec)
}

/// A defined agent's output is in the global store while it has a current zone there. Any other
/// pane's is in its channel's store, under the pane's id.
fn output_of(spec: &Spec, meta: &Fields, stores: &OutputStores) -> Location {
    let is_archived = meta.get("session:archived_at").parse::<f64>().is_some_and(|at| at > 0.0);
    if let Some(project) = &spec.project
        && !is_archived
    {
        let zone = format!("agent:{project}:current");
        if stores.global_zones.is_none_or(|zones| zones.contains(&zone)) {
            return Location::Database { path: stores.global.to_owned(), conversation: zone };
        }
    }
    Location::Database { path: stores.of_channel.to_owned(), conversation: spec.id.clone() }
}

/// For a defined agent's zone, which need not be in any pane.
pub fn spec_of_zone(project: &str, zone: Location) -> Spec {
    Spec {
        id: project.to_owned(),
        project: Some(project.to_owned()),
        origin: origin(),
        transcript: Some(zone),
        format: Some(NATIVE_FORMAT.into()),
        ..Spec::default()
    }
}

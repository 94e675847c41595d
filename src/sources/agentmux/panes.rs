//! Makes a block's spec from what AgentMux records of a pane.

use std::path::{Path, PathBuf};

use super::objects::PaneRow;
use crate::pane_names::PaneNames;
use crate::protocol::Place;
use crate::providers::registry::Registration;
use crate::sources::spec::{Given, Origin, Spec};
use crate::transcript::Location;
use crate::transcript::json::Fields;
use crate::{home, providers, text};

pub const PANE_VARIABLE: &str = "AGENTMUX_BLOCKID";
/// The CLI whose stream AgentMux stores unless a pane says otherwise.
pub const NATIVE_PROVIDER: &str = "claude";
pub const SESSION_KEY: &str = "agent:sessionid";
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
    pub root: &'a Path,
    pub global: &'a Path,
    /// The global store's zones, unless it could not be read.
    pub global_zones: Option<&'a [String]>,
    /// `None` for a build that stores no output.
    pub of_channel: Option<&'a Path>,
}

/// The pane that this process runs in.
pub fn own_pane() -> Option<String> {
    std::env::var(PANE_VARIABLE).ok().filter(|pane| !pane.is_empty())
}

/// The agent's id, unless it is a quick-launch pane. A template's id stands for all its instances.
pub fn project_of(meta: &Fields) -> Option<String> {
    let id = meta.first_string(&["agentInstanceId", "agentId", "agent:id"])?;
    if is_defined_agent(&id) && id != meta.get("agentProvider").word() { Some(id) } else { None }
}

/// `None` for a pane that runs no agent.
pub fn spec_of_pane(pane: &PaneRow, stores: &OutputStores, names: &PaneNames) -> Option<Spec> {
    text::check_name("block", &pane.id).ok()?;
    let meta = pane.meta();
    let agent_id = meta.first_string(&["agentId", "agent:id"]);
    let quick_launched = agent_id.clone().filter(|id| PROVIDER_KEYS.contains(&id.as_str()));
    let provider = meta.get("agentProvider").string().or(quick_launched);
    let is_viewer = meta.get("agent:historyTabFor").string().is_some();
    if (agent_id.is_none() && provider.is_none()) || is_viewer || pane.is_orphan() {
        return None;
    }
    let mut spec = Spec {
        id: pane.id.clone(),
        origin: origin(),
        provider: provider.map(|name| text::one_line(&name, LONGEST_NAME_SHOWN)),
        format: Some(NATIVE_FORMAT.into()),
        cwd: meta.get("cmd:cwd").string().map(|cwd| home::expand_tilde(Path::new(&cwd))),
        cli: Some(meta.get("cmd").string().unwrap_or_default()),
        env: Some(meta.get("cmd:env").parse().unwrap_or_default()),
        project: project_of(&meta),
        given: Given {
            project_name: meta.get("agentName").string(),
            custom_title: pane.heading().filter(|heading| !names.is_ours(&pane.id, heading)),
            title: meta.get("term:ambient_summary").string(),
            place: Some(Place { server: stores.root.to_owned(), pane: pane.id.clone() }),
        },
        ..Spec::default()
    };
    let output_format = meta.get("agentOutputFormat").word();
    if READABLE_OUTPUTS.contains(&output_format) {
        spec.transcript = match stores.of_channel {
            Some(own_store) => Some(output_of(&spec, &meta, stores, own_store)),
            None => clis_own_transcript(&spec, &meta),
        };
        if let Ok(format) = providers::format_named(output_format) {
            spec.format = Some(format.name.to_owned());
        }
    } else {
        let shown = text::one_line(output_format, LONGEST_NAME_SHOWN);
        spec.unreadable = Some(format!("its output format, {shown}, is not read"));
    }
    Some(spec)
}

/// `None` before the pane's first turn.
fn clis_own_transcript(spec: &Spec, meta: &Fields) -> Option<Location> {
    let provider = providers::named(spec.provider.as_deref().unwrap_or(NATIVE_PROVIDER))?;
    let named_root =
        provider.root_variables().iter().find_map(|name| spec.env.as_ref()?.get(*name));
    let root = named_root.map(PathBuf::from).or_else(|| provider.default_root())?;
    let session = meta.get(SESSION_KEY).string()?;
    text::check_name("session", &session).ok()?;
    let session = Registration { cwd: spec.cwd.clone(), ..Registration::of_session(session) };
    provider.registry()?.expected_transcript(&root, &session)
}

/// A defined agent's output is in the global store while it has a current zone there. Any other
/// pane's is in its channel's store, under the pane's id.
fn output_of(spec: &Spec, meta: &Fields, stores: &OutputStores, own_store: &Path) -> Location {
    let is_archived = meta.get("session:archived_at").parse::<f64>().is_some_and(|at| at > 0.0);
    if let Some(project) = &spec.project
        && !is_archived
    {
        let zone = format!("agent:{project}:current");
        if stores.global_zones.is_none_or(|zones| zones.contains(&zone)) {
            return Location::Database { path: stores.global.to_owned(), conversation: zone };
        }
    }
    Location::Database { path: own_store.to_owned(), conversation: spec.id.clone() }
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

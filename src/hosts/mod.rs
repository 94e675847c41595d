//! What shows blocks.

mod attention;
mod host;
mod list;
pub mod tmux;

pub use host::{Host, SidecarStart};
pub use list::ALL;

use crate::protocol::Place;
use crate::settings::HostTable;

pub fn settings_tables() -> Vec<HostTable> {
    vec![HostTable::of::<tmux::settings::TmuxSettings>(tmux::settings::TABLE)]
}

/// The pane that this process runs in, by its environment.
pub fn own_place() -> Option<Place> {
    Some(Place { pane: std::env::var("TMUX_PANE").ok()?, server: tmux::server::own_socket()? })
}

/// Whether some host could have such a pane.
pub fn is_valid_place(place: &Place) -> bool {
    place.server.is_absolute() && crate::protocol::params::is_pane_id(&place.pane)
}

/// Notes the server of a pane that a hook reported, so that its host serves it.
pub fn learn_server(place: &Place, store: &crate::store::Store) -> anyhow::Result<()> {
    let socket = place.server.to_string_lossy();
    if store.fact(crate::store::Topic::TmuxSocket, &socket)?.is_none() {
        store.set_fact(crate::store::Topic::TmuxSocket, &socket, Some(""))?;
    }
    Ok(())
}

/// The environment variables that tie a process to a pane.
pub fn pane_variables() -> Vec<&'static str> {
    vec!["TMUX", "TMUX_PANE"]
}

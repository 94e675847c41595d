//! Hosts: the terminal servers that show agents. A new one is a folder here and a line in `list.rs`.

mod attention;
mod connection;
mod host;
mod list;
mod live_blocks;
mod notify_command;
mod panes;
mod placement;
mod serve;
mod servers;
pub mod tmux;

pub use host::{Arrival, Host, SidecarStart};
pub use list::{ALL, settings_tables};
pub use panes::{
    go_to, is_valid_place, learn_server, own_place, pane_variables, show_message, type_into,
};
pub use serve::serve;

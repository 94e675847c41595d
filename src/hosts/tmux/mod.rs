//! tmux as a host. The sidecar sets user options, and the formats in `config/panewise.tmux` draw them.

mod config_files;
mod connection;
mod doctor;
mod host;
mod keys;
mod loading;
mod opening;
mod options;
mod panes;
pub mod server;
mod settings;
mod setup;
mod sockets;

pub use host::Tmux;

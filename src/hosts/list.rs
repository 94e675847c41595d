//! The one list of hosts.

use super::host::Host;

pub static ALL: &[&dyn Host] = &[&super::tmux::host::Tmux];

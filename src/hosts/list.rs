//! The one list of hosts.

use super::host::Host;
use crate::settings::HostTable;

/// Where several hosts could answer, as when one runs inside another, the earliest does.
pub static ALL: &[&dyn Host] = &[&super::tmux::Tmux];

pub fn settings_tables() -> Vec<HostTable> {
    ALL.iter().map(|host| host.settings_table()).collect()
}

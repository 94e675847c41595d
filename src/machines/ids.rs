//! The ids of other machines' blocks. No other id has a colon, so the two kinds never clash.

pub fn join(machine: &str, id_there: &str) -> String {
    format!("{machine}:{id_there}")
}

/// The machine, and the id that the block has there. `None` for a block of this machine.
pub fn split(id: &str) -> Option<(&str, &str)> {
    id.split_once(':')
}

pub fn without_machine(id: &str) -> &str {
    split(id).map_or(id, |(_, id_there)| id_there)
}

pub fn is_elsewhere(id: &str) -> bool {
    split(id).is_some()
}

use std::path::PathBuf;

/// Where a host shows a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The socket of the host's server.
    pub server: PathBuf,
    /// The pane's id on that server, in the host's own spelling.
    pub pane: String,
}

impl Place {
    /// The two halves as they cross the socket. Either alone is no place.
    pub fn from_parts(server: Option<PathBuf>, pane: Option<String>) -> Option<Self> {
        Some(Self { server: server?, pane: pane? })
    }
}

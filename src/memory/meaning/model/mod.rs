//! The embedding model, all-MiniLM-L6-v2: getting it, keeping it and running it.

mod download;
mod encoder;
mod folder;
mod given;
mod tokens;

pub use download::{DOWNLOAD_BYTES, download};
pub use encoder::{Encoder, NAME};
pub use folder::ModelFolder;
pub use given::install_from;

//! Files, and the locks between processes. No wait for a lock is without a deadline.

mod files;
mod holder;
mod locks;
pub mod sqlite;
pub mod waiting;

pub use files::{
    Durability, behind_links, canonical, create_private_dir, entries, folder_of, map_in_parallel,
    modified_at, name_of, open_private, open_regular, read_capped, read_stream_capped,
    remove_drafts, replace_file,
};
pub use locks::{lock, lock_folder, lock_shared, try_lock};

//! The search index. It is derived from the files, follows edits by hand, and can be deleted.
//!
//! [`MemoryIndex`] is the only way to it, and no SQL is written outside this folder.

mod describe;
mod english;
mod keys;
mod listing;
mod location;
mod memory_index;
mod recent;
mod schema;
mod scope;
mod searchable;
mod snapshot;
mod sql;
pub mod terms;
mod writing;

pub use describe::id_in_name;
pub use keys::{ConversationKey, DocumentKey};
pub use listing::files_of;
pub use memory_index::MemoryIndex;
pub use recent::recent_file;
pub use scope::Scope;
pub use searchable::{is_searchable, searchable_lines};
pub use snapshot::{ConversationSize, DocumentTerms, Snapshot, TimeRange};

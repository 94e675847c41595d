//! The search index. It is derived from the files, follows edits by hand, and can be deleted.
//!
//! [`MemoryIndex`] is the only way to it, and no SQL is written outside this folder.

mod describe;
pub mod english;
mod holding;
pub mod keeping;
mod keys;
mod knowledge_queries;
mod knowledge_rows;
mod language;
mod listing;
mod location;
mod memory_index;
pub mod overview_file;
mod schema;
mod scope;
mod searchable;
mod snapshot;
mod sql;
pub mod terms;
mod vocabulary;
mod writing;

pub use describe::{id_in_name, read_turn};
pub use holding::Holding;
pub use keys::{ConversationKey, DocumentKey};
pub use knowledge_queries::Knowledge;
pub use language::Language;
pub use listing::{Layout, ListedFile, Touched, files_of, stamp_of};
pub use memory_index::MemoryIndex;
pub use scope::Scope;
pub use searchable::{LineLanguages, is_searchable, searchable_lines};
pub use snapshot::{ConversationSize, DocumentTerms, Filter, Holders, Snapshot};
pub use vocabulary::Vocabulary;

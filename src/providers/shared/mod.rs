//! Conventions that several CLIs follow. A provider takes what fits it, and owes these nothing.

pub mod agent_files;
pub mod file_layout;
pub mod hook_json;
pub mod parts;
pub mod session_ids;
pub mod tools;

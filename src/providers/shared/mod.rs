//! Conventions that several CLIs follow. A provider takes what fits it, and owes these nothing.

pub mod agent_files;
pub mod commits;
pub mod composed;
#[cfg(test)]
pub mod decoder_cases;
pub mod file_layout;
pub mod handoff;
pub mod hook_json;
pub mod parts;
pub mod plugin;
pub mod process_files;
pub mod recent_ids;
pub mod record_history;
pub mod relayed;
pub mod session_ids;
pub mod tools;
pub mod usage;

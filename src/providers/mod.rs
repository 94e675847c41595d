//! The agent CLIs.

pub mod claude;
pub mod codex;
pub mod gemini;
pub mod provider;
pub mod qwen;

pub mod discovery;
pub mod holders;

pub mod backtrack;
pub mod decoder;

pub mod stores;
pub mod zone;

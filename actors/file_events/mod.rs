//! File events, as hints. They may be lost, so nothing depends on them alone.

mod changes;
mod held_open;
mod watches;

pub use changes::{ChangeReceiver, ChangeSender, Changes};
pub use watches::FileEvents;

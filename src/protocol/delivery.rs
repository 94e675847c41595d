use serde::{Deserialize, Serialize};

/// One note, summary or index of a delivery, and how much of it arrived.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DeliveredItem {
    pub kind: ItemKind,
    pub name: String,
    /// Its whole size.
    pub chars: usize,
    pub fate: Fate,
}

string_enum! {
    /// What an item of a delivery is.
    ItemKind {
        /// The running summary of a compacted conversation.
        Summary = "summary",
        Global = "global",
        Personal = "personal",
        /// The project's brief, which ends in a list of recent turns.
        Index = "index",
    }
}

string_enum! {
    /// How much of an item fitted.
    Fate {
        Full = "full",
        Partial = "partial",
        Omitted = "omitted",
    }
}

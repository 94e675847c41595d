//! Parameters that a client can make very long, read so that they cannot take many times their length
//! in memory. A parsed `{}` or `0` is tens of times the size of its text.

use std::collections::VecDeque;
use std::fmt;

use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

const LONGEST_COLLECTION_KIB: usize = 256;
/// A digest is made of the newest few, so this leaves room for any turn that comes before them.
const NEWEST_ENTRIES_KEPT: usize = 20_000;

/// For a list or a map that has no reason to be long.
pub fn short<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    if raw.get().len() > LONGEST_COLLECTION_KIB << 10 {
        return Err(D::Error::custom(format!(
            "a list or a map is longer than {LONGEST_COLLECTION_KIB} KiB"
        )));
    }
    serde_json::from_str(raw.get()).map_err(D::Error::custom)
}

/// A host's own translation of a conversation. Items that are not strings are dropped.
#[derive(Debug, Default, PartialEq)]
pub struct HostEntries {
    /// Oldest first.
    pub newest: VecDeque<String>,
    /// Whether the list had any item at all.
    pub has_items: bool,
    pub has_lost_older: bool,
}

impl Serialize for HostEntries {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.newest.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for HostEntries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for HostEntries {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of strings")
    }

    fn visit_seq<Items: SeqAccess<'de>>(mut self, mut items: Items) -> Result<Self, Items::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.has_items = true;
            if !item.get().starts_with('"') {
                continue;
            }
            self.newest.push_back(serde_json::from_str(item.get()).map_err(Error::custom)?);
            if self.newest.len() > NEWEST_ENTRIES_KEPT {
                self.newest.pop_front();
                self.has_lost_older = true;
            }
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_strings_are_kept() {
        let list = format!(
            r#"["oldest", {}7, {{}}, "newest"]"#,
            r#""x","#.repeat(NEWEST_ENTRIES_KEPT - 1)
        );
        let entries: HostEntries = serde_json::from_str(&list).unwrap();
        assert!(entries.has_lost_older);
        assert_eq!(entries.newest.len(), NEWEST_ENTRIES_KEPT);
        assert_eq!(entries.newest.front().unwrap(), "x");
        assert_eq!(entries.newest.back().unwrap(), "newest");

        let no_strings: HostEntries = serde_json::from_str("[1]").unwrap();
        assert_eq!(no_strings, HostEntries { has_items: true, ..HostEntries::default() });
    }
}

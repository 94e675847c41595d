//! Reads the few fields of a record that a decoder needs, without building the rest.
//!
//! Most of a transcript's bytes are of no interest, so a field stays a slice of its line until it is
//! asked for. Nothing here fails: a field that is missing, null or of another type is just absent.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

/// A JSON value that is parsed only if it is needed.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// Its JSON, as it was written.
    pub fn raw(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    /// Whether it is there and is not null.
    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.raw()?).ok()
    }

    /// An object, as a struct of `Field`s. Anything else gives the struct's default.
    pub fn object<T: Deserialize<'a> + Default>(self) -> T {
        self.raw().and_then(object).unwrap_or_default()
    }

    /// The items of an array. Anything else has none.
    pub fn items(self) -> Vec<Field<'a>> {
        self.parse().unwrap_or_default()
    }

    /// One field of an object. Each call parses the object, so use [`Self::object`] to read several.
    pub fn get(self, key: &str) -> Field<'a> {
        self.object::<Fields<'a>>().get(key)
    }

    /// A string that is not empty.
    pub fn string(self) -> Option<String> {
        let text: String = self.parse()?;
        if text.is_empty() { None } else { Some(text) }
    }

    /// A string with its escapes left as they are, which costs no copy. Anything else gives "".
    ///
    /// It suits ids and the names of types, which have no escapes.
    pub fn word(self) -> &'a str {
        let inside = self.raw().and_then(|raw| raw.strip_prefix('"')?.strip_suffix('"'));
        inside.unwrap_or_default()
    }

    pub fn is_true(self) -> bool {
        self.raw() == Some("true")
    }

    pub fn is_array(self) -> bool {
        self.raw().is_some_and(|raw| raw.starts_with('['))
    }

    /// A time in the form of RFC 3339.
    pub fn time(self) -> Option<Timestamp> {
        self.word().parse().ok()
    }
}

/// An object whose keys are not known ahead.
#[derive(Default, Deserialize)]
pub struct Fields<'a>(#[serde(borrow)] BTreeMap<Cow<'a, str>, Field<'a>>);

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Field<'a> {
        self.0.get(key).copied().unwrap_or_default()
    }

    /// Whether the key is there, even if its value is null.
    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The keys, in sorted order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(AsRef::as_ref)
    }

    /// The value of the first of `keys` that holds a string.
    pub fn first_string(&self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.get(key).string())
    }
}

/// Parses a JSON object, and nothing else. Left to itself, serde also reads a struct from an array.
pub fn object<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    if !json.starts_with('{') {
        return None;
    }
    serde_json::from_str(json).ok()
}

/// Declares a struct of the [`Field`]s that a decoder looks at.
///
/// Write `name = "key"` where the key in the JSON is not the field's name.
macro_rules! fields {
    (
        $(#[$struct_doc:meta])*
        $name:ident { $($(#[$field_doc:meta])* $field:ident $(= $key:literal)?),* $(,)? }
    ) => {
        $(#[$struct_doc])*
        #[derive(Clone, Copy, Default, serde::Deserialize)]
        #[serde(default)]
        pub struct $name<'a> {
            $(
                $(#[$field_doc])*
                #[serde(borrow $(, rename = $key)?)]
                pub $field: $crate::transcript::json::Field<'a>,
            )*
        }
    };
}
pub(crate) use fields;

#[cfg(test)]
mod tests {
    use super::*;

    fields! {
        Sample {
            kind = "type",
            body,
        }
    }

    #[test]
    fn a_field_of_another_type_is_absent_and_spoils_no_other() {
        for body in ["null", "7", "true", r#""""#, "[]", r#"{"other":1}"#] {
            let json = format!(r#"{{"body":{body},"type":"note"}}"#);
            let sample: Sample = object(&json).unwrap();
            assert_eq!(sample.kind.word(), "note", "{body}");
            assert_eq!(sample.body.string(), None, "{body}");
            assert_eq!(sample.body.word(), "", "{body}");
            assert!(sample.body.items().is_empty(), "{body}");
            assert!(!sample.body.get("text").exists(), "{body}");
        }
    }

    #[test]
    fn an_array_is_not_taken_for_an_object() {
        assert!(object::<Sample>(r#"["note","text"]"#).is_none());
    }
}

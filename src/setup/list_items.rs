//! Our items in a list of the user's, such as a CLI's allow rules, in JSON or in TOML.
//!
//! An item does not show who wrote it, so the undo record keeps only those that setup added.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstNode, CstObject};
use serde::{Deserialize, Serialize};
use toml_edit::{Array, Item};

use super::json::JsonDocument;
use super::toml_file;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListItems {
    pub list: List,
    pub items: Vec<String>,
    /// Where they go. Without one, they go at the end.
    pub position: Option<usize>,
    /// What the CLI assumes when the list is absent, and so what a new list starts with.
    pub assumed: Vec<String>,
    /// Setup fills this in. What was there stays, even if it ends up empty.
    pub found: Found,
}

/// A list in a table at the top of a file, or at the top of a JSON file if `table` is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct List {
    pub syntax: Syntax,
    pub table: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    Json,
    Toml,
}

/// How much of a list's place a file had before setup.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Nothing,
    Table,
    List,
}

impl List {
    /// Its texts, or `None` if the file has no such list.
    pub fn read(&self, text: &str) -> Result<Option<Vec<String>>> {
        match self.syntax {
            Syntax::Json => {
                let document = JsonDocument::parse(text)?;
                let table = self.json_table(&document);
                let list = table.and_then(|table| table.array_value(&self.name));
                Ok(list.map(|list| list.elements().iter().filter_map(json_text).collect()))
            }
            Syntax::Toml => {
                let document = toml_file::parse(text)?;
                let table = document.get(&self.table);
                let list = table.and_then(|table| table.get(&self.name)?.as_array());
                Ok(list.map(toml_texts))
            }
        }
    }

    fn json_table(&self, document: &JsonDocument) -> Option<CstObject> {
        if self.table.is_empty() {
            return Some(document.object.clone());
        }
        document.object.object_value(&self.table)
    }

    fn found_in(&self, text: &str) -> Result<Found> {
        if self.read(text)?.is_some() {
            return Ok(Found::List);
        }
        let has_table = match self.syntax {
            Syntax::Json => JsonDocument::parse(text)?.object.get(&self.table).is_some(),
            Syntax::Toml => toml_file::parse(text)?
                .get(&self.table)
                .is_some_and(|table| !table.as_table().is_some_and(toml_edit::Table::is_implicit)),
        };
        Ok(if has_table { Found::Table } else { Found::Nothing })
    }

    fn of_another_kind(&self) -> String {
        let path = format!("{}.{}", self.table, self.name);
        format!("`{}` is not a list", path.trim_start_matches('.'))
    }
}

impl ListItems {
    pub fn at_end(list: List, items: Vec<String>) -> Self {
        Self { list, items, position: None, assumed: Vec::new(), found: Found::Nothing }
    }

    /// What adding these to `text` would add.
    pub(super) fn missing_from(&self, text: &str) -> Result<Self> {
        let present = self.list.read(text)?.unwrap_or_default();
        let mut missing = Self { found: self.list.found_in(text)?, ..self.clone() };
        missing.items.retain(|item| !present.contains(item));
        Ok(missing)
    }

    pub(super) fn add_to(&self, text: &str) -> Result<String> {
        let missing = self.missing_from(text)?;
        if missing.items.is_empty() {
            return Ok(text.to_owned());
        }
        match self.list.syntax {
            Syntax::Json => missing.add_to_json(text),
            Syntax::Toml => missing.add_to_toml(text),
        }
    }

    pub(super) fn remove_from(&self, text: &str) -> Result<String> {
        let mut remaining = self.list.read(text)?.unwrap_or_default();
        // Even an edit that changes nothing may tidy the line ends.
        if !remaining.iter().any(|item| self.items.contains(item)) {
            return Ok(text.to_owned());
        }
        remaining.retain(|item| !self.items.contains(item));
        let keep = if remaining == self.assumed { self.found } else { Found::List };
        match self.list.syntax {
            Syntax::Json => self.remove_from_json(text, keep),
            Syntax::Toml => self.remove_from_toml(text, keep),
        }
    }

    /// Each text to insert and its index, in order, for a list of this length.
    fn insertions(&self, length: usize) -> Vec<(usize, &str)> {
        let assumed = if self.found == Found::List { &[][..] } else { &self.assumed };
        let end = length + assumed.len();
        let first = self.position.map_or(end, |position| position.min(end));
        let insertions = (0..).zip(assumed).chain((first..).zip(&self.items));
        insertions.map(|(index, item)| (index, item.as_str())).collect()
    }

    fn add_to_json(&self, text: &str) -> Result<String> {
        let document = JsonDocument::parse(text)?;
        let created = || document.object.object_value_or_create(&self.list.table);
        let table = self.list.json_table(&document).or_else(created);
        let list = table.and_then(|table| table.array_value_or_create(&self.list.name));
        let list = list.with_context(|| self.list.of_another_kind())?;
        for (index, item) in self.insertions(list.elements().len()) {
            list.insert(index, item.into());
        }
        Ok(document.text())
    }

    fn remove_from_json(&self, text: &str, keep: Found) -> Result<String> {
        let document = JsonDocument::parse(text)?;
        let table = self.list.json_table(&document);
        let property = table.and_then(|table| table.get(&self.list.name));
        let property = property.with_context(|| self.list.of_another_kind())?;
        if keep == Found::List {
            for element in property.array_value().map(|list| list.elements()).unwrap_or_default() {
                if json_text(&element).is_some_and(|item| self.items.contains(&item)) {
                    element.remove();
                }
            }
        } else {
            property.remove();
        }
        if keep == Found::Nothing {
            document.remove_if_empty(&self.list.table, &[]);
        }
        Ok(document.text())
    }

    fn add_to_toml(&self, text: &str) -> Result<String> {
        let mut document = toml_file::parse(text)?;
        let table = toml_file::table_or_create(&mut document, &self.list.table)?;
        let list = table.entry(&self.list.name).or_insert(Array::new().into()).as_array_mut();
        let list = list.with_context(|| self.list.of_another_kind())?;
        for (index, item) in self.insertions(list.len()) {
            list.insert(index, item);
        }
        Ok(document.to_string())
    }

    fn remove_from_toml(&self, text: &str, keep: Found) -> Result<String> {
        let mut document = toml_file::parse(text)?;
        let table = &mut document[&self.list.table];
        if keep == Found::List {
            if let Some(list) = table.get_mut(&self.list.name).and_then(Item::as_array_mut) {
                list.retain(|item| !self.items.iter().any(|ours| item.as_str() == Some(ours)));
            }
        } else if let Some(table) = table.as_table_like_mut() {
            table.remove(&self.list.name);
        }
        if keep == Found::Nothing
            && let Some(table) = table.as_table_mut()
        {
            // Its heading then shows only if somebody else has put a value there.
            table.set_implicit(true);
        }
        Ok(document.to_string())
    }
}

fn json_text(node: &CstNode) -> Option<String> {
    Some(node.to_serde_value()?.as_str()?.to_owned())
}

fn toml_texts(list: &Array) -> Vec<String> {
    list.iter().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ours(syntax: Syntax) -> ListItems {
        let list = List { syntax, table: "table".into(), name: "list".into() };
        let assumed = vec!["first".into(), "last".into()];
        ListItems { position: Some(1), assumed, ..ListItems::at_end(list, vec!["ours".into()]) }
    }

    #[test]
    fn items_join_the_users_list_or_the_assumed_one_and_only_those_added_go() {
        let new = ["first", "ours", "last"].as_slice();
        for (syntax, text, expected) in [
            (Syntax::Json, "{}\n", new),
            (Syntax::Json, r#"{"table": {}}"#, new),
            (Syntax::Json, r#"{"table": {"list": []}}"#, &["ours"]),
            (Syntax::Json, r#"{"table": {"list": ["a", "b"]}}"#, &["a", "ours", "b"]),
            (Syntax::Json, r#"{"table": {"list": ["ours"]}}"#, &["ours"]),
            (Syntax::Toml, "", new),
            (Syntax::Toml, "[table]\n", new),
            (Syntax::Toml, "table.other = 1\n", new),
            (Syntax::Toml, "[table.inner]\nother = 1\n", new),
            (Syntax::Toml, "[table]\nlist = ['a', 'b'] # mine\n", &["a", "ours", "b"]),
            (Syntax::Toml, "table = { list = ['ours'] }\n", &["ours"]),
        ] {
            let added = ours(syntax).missing_from(text).unwrap();
            let installed = ours(syntax).add_to(text).unwrap();
            assert_eq!(added.list.read(&installed).unwrap().unwrap(), expected, "{text}");
            let removed = added.remove_from(&installed).unwrap();
            assert!(
                removed.split_whitespace().collect::<String>() == text.replace([' ', '\n'], ""),
                "{removed}"
            );
        }
    }

    #[test]
    fn a_list_that_setup_made_stays_once_the_user_has_changed_it() {
        let changed = "[table]\nlist = ['first', 'ours', 'mine']\n";
        let removed = ours(Syntax::Toml).remove_from(changed).unwrap();
        assert_eq!(removed, "[table]\nlist = ['first', 'mine']\n");
    }
}

//! `setup.json`: how to give back each file that setup has changed.
//!
//! A record may be undone by a later version than the one that wrote it, so its form may only grow.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::part::{self, Part};
use super::target::Target;
use super::{json, text_file};
use crate::disk::Durability;
use crate::home::Home;
use crate::{disk, text};

const HASH_DIGITS: usize = 32;

pub type UndoRecord = BTreeMap<PathBuf, Undo>;

pub fn load(home: &Home) -> Result<UndoRecord> {
    let path = home.setup_record();
    let Some(content) = text_file::read(&path)? else { return Ok(UndoRecord::new()) };
    serde_json::from_str(&content).with_context(|| {
        format!("{} is damaged; setup also works if you delete it", path.display())
    })
}

pub fn save(home: &Home, record: &UndoRecord) -> Result<()> {
    let path = home.setup_record();
    if record.is_empty() {
        // There may be no file, and one that stays behind only names parts that are gone.
        let _ = fs::remove_file(path);
        return Ok(());
    }
    disk::replace_file(&path, &serde_json::to_vec_pretty(record)?, Durability::Flushed)
}

/// How to give back one file.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    pub purpose: String,
    pub parts: Vec<Part>,
    was_absent: bool,
    /// The JSON containers that were there before, which stay even if they end up empty.
    #[serde(rename = "kept")]
    kept_containers: Vec<String>,
    /// Saved only where taking the parts out would not bring back the file's layout.
    #[serde(rename = "layout")]
    original: Option<Original>,
    /// The folders that were made for the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_folders: Vec<PathBuf>,
}

/// A file as it was, which can be put back for as long as nobody has changed what setup wrote.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
struct Original {
    installed_hash: String,
    content: String,
}

impl From<(String, String)> for Original {
    fn from((installed_hash, content): (String, String)) -> Self {
        Self { installed_hash, content }
    }
}

impl From<Original> for (String, String) {
    fn from(original: Original) -> Self {
        (original.installed_hash, original.content)
    }
}

impl Undo {
    /// For a target of which there is no record. It knows nothing of what the file was like.
    pub fn assumed(target: &Target) -> Self {
        Self { purpose: target.purpose.clone(), parts: target.parts.clone(), ..Self::default() }
    }

    /// For a file that goes from `old` to `new`. If setup has changed it before, `earlier` says how
    /// it was at first.
    pub fn of_install(
        target: &Target,
        earlier: Option<&Self>,
        old: Option<&str>,
        new: &str,
    ) -> Result<Self> {
        let mut undo = match earlier {
            Some(earlier) => earlier.clone(),
            None => Self::of_untouched_file(&target.path, old),
        };
        undo.purpose.clone_from(&target.purpose);
        undo.parts = part::to_record(old.unwrap_or_default(), &target.parts, &undo.parts)?;
        undo.original = match old {
            Some(old) if !undo.was_absent => undo.original_if_needed(old, new)?,
            _ => None,
        };
        Ok(undo)
    }

    fn of_untouched_file(path: &Path, content: Option<&str>) -> Self {
        let Some(content) = content else {
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            let new_folders = missing.map(Path::to_owned).collect();
            return Self { was_absent: true, new_folders, ..Self::default() };
        };
        let kept_containers = json::containers(text_file::without_byte_order_mark(content));
        Self { kept_containers, ..Self::default() }
    }

    fn original_if_needed(&self, old: &str, new: &str) -> Result<Option<Original>> {
        let content = self.restore(old)?;
        match self.remove_parts(new) {
            Ok(without_parts) if without_parts != content => {
                Ok(Some(Original { installed_hash: text::hash(new, HASH_DIGITS), content }))
            }
            _ => Ok(None),
        }
    }

    /// What is left of a file once this is undone. `None` if the file itself is to go.
    pub fn remainder(&self, content: &str) -> Result<Option<String>> {
        let restored = self.restore(content)?;
        if part::fill_the_file(&self.parts) || (self.was_absent && holds_nothing(&restored)) {
            return Ok(None);
        }
        Ok(Some(restored))
    }

    fn restore(&self, content: &str) -> Result<String> {
        if let Some(original) = &self.original
            && original.installed_hash == text::hash(content, HASH_DIGITS)
        {
            return Ok(original.content.clone());
        }
        self.remove_parts(content)
    }

    fn remove_parts(&self, content: &str) -> Result<String> {
        part::remove_all(content, &self.parts, &self.kept_containers)
    }
}

fn holds_nothing(content: &str) -> bool {
    let without_spaces: String = content.split_whitespace().collect();
    without_spaces.is_empty() || without_spaces == "{}"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_released_record_keeps_its_form_and_still_undoes() {
        let handler = json!({"type": "command", "command": "/bin/panewise hook event"});
        let server = json!({"command": "/bin/panewise", "args": ["mcp"]});
        let mut settings =
            json!({"hooks": {"Stop": [{"hooks": [handler]}]}, "mcpServers": {"panewise": server}});
        let released = json!({
            "purpose": "hooks",
            "parts": [{"hooks": [["Stop", [handler]]]}, {"json_server": server}],
            "was_absent": false,
            "kept": ["hooks"],
            "layout": [text::hash(settings.to_string(), 32), "{ \"hooks\": {  } }"],
        });
        let undo: Undo = serde_json::from_value(released.clone()).unwrap();
        assert_eq!(serde_json::to_value(&undo).unwrap(), released);

        let remainder = |content: String| undo.remainder(&content).unwrap().unwrap();
        assert_eq!(remainder(settings.to_string()), "{ \"hooks\": {  } }");
        settings["theme"] = "dark".into();
        let edited: serde_json::Value =
            serde_json::from_str(&remainder(settings.to_string())).unwrap();
        assert_eq!(edited, json!({"hooks": {}, "theme": "dark"}));
    }
}

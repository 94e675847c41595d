//! What a block is: which transcript, whose, and under which account.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::Place;
use crate::providers::{self, DEFAULT_BACKEND};
use crate::redact::Redactor;
use crate::transcript::{Format, Head, Location};

/// Stands for the CLI of a transcript that has not shown which one wrote it.
pub const UNKNOWN_PROVIDER: &str = "unknown";

const LONGEST_NAME: usize = 80;

/// Which source a block came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Found in a provider's folders or registry, or reported by a hook.
    #[default]
    Discovered,
    /// Opened through the API.
    Host,
    /// Another program keeps it, and the source with this key copies that program's list.
    #[serde(untagged)]
    Mirrored(String),
}

/// It is stored in `state.db`, so its JSON only ever gains fields.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub id: String,
    pub origin: Origin,
    /// `None` leaves it to the transcript's content.
    pub provider: Option<String>,
    pub transcript: Option<Location>,
    /// The name of the format to assume, if the content does not show one.
    pub format: Option<String>,
    /// The provider's root in which the transcript lies, which decides whose login pays.
    pub root: Option<PathBuf>,
    /// `None` leaves it to the session's folder.
    #[serde(rename = "agent")]
    pub project: Option<String>,
    pub cwd: Option<PathBuf>,
    /// The program for its model calls. An empty one means that none are made.
    pub cli: Option<String>,
    /// The host's environment for model calls. It is never stored; only that there was one.
    #[serde(skip)]
    pub env: Option<BTreeMap<String, String>>,
    pub needs_env: bool,
    /// Why the transcript is not read at all.
    pub unreadable: Option<String>,
    #[serde(skip)]
    pub given: Given,
}

/// What the program that keeps a block says of it. It is not redacted, and never stored.
#[derive(Clone, Default, PartialEq)]
pub struct Given {
    pub project_name: Option<String>,
    /// The one that the user gave, and the one that the program made.
    pub custom_title: Option<String>,
    pub title: Option<String>,
    pub place: Option<Place>,
}

impl Given {
    /// Fit to be shown.
    pub fn project_name(&self, redactor: &Redactor) -> Option<String> {
        Some(redactor.preview(self.project_name.as_ref()?, LONGEST_NAME).into())
    }
}

impl Spec {
    pub fn is_discovered(&self) -> bool {
        self.origin == Origin::Discovered
    }

    pub fn assumed_format(&self) -> Option<&'static Format> {
        providers::format_named(self.format.as_deref()?).ok()
    }

    /// The CLI that wrote the transcript which begins with `head`, or else [`UNKNOWN_PROVIDER`].
    ///
    /// What the host declared, or the root that holds the file, goes first. But a claim that would let
    /// the text go to the model's vendor does not stand against a record that shows another CLI.
    pub fn provider_of(&self, head: &Head) -> &str {
        let shown = head.shown_provider();
        match self.declared_provider() {
            Some(declared) if declared != DEFAULT_BACKEND.about().name => declared,
            declared => shown.or(declared).unwrap_or(UNKNOWN_PROVIDER),
        }
    }

    pub fn declared_provider(&self) -> Option<&str> {
        self.provider.as_deref().or_else(|| Some(self.assumed_format()?.provider))
    }

    pub fn has_lost_env(&self) -> bool {
        self.needs_env && self.env.is_none()
    }

    /// A host that opens a block again need give only what changed.
    pub fn over(mut self, earlier: Self) -> Self {
        // The root and the format describe the transcript, so a new transcript inherits neither.
        if self.transcript.is_none() {
            self.transcript = earlier.transcript;
            self.root = earlier.root;
            self.format = self.format.or(earlier.format);
        }
        Self {
            provider: self.provider.or(earlier.provider),
            project: self.project.or(earlier.project),
            cwd: self.cwd.or(earlier.cwd),
            cli: self.cli.or(earlier.cli),
            needs_env: self.needs_env || (self.env.is_none() && earlier.needs_env),
            env: self.env.or(earlier.env),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_reads_and_writes_back_unchanged() {
        for (origin, transcript) in [
            ("discovered", json!("/a.jsonl")),
            ("host", json!(null)),
            ("some_mux", json!({"store": "/a.db", "zone": "agent:a:current"})),
        ] {
            let stored = json!({
                "id": "b", "origin": origin, "provider": "p", "transcript": transcript,
                "format": "p-stream", "root": null, "agent": "ledger", "cwd": "/app", "cli": null,
                "needs_env": true, "unreadable": null,
            });
            let spec: Spec = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(matches!(spec.origin, Origin::Mirrored(_)), origin == "some_mux");
            assert_eq!(json!(spec), stored);
        }
    }
}

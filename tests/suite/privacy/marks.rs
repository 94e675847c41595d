//! The marks, and everything in which they are looked for.

use std::collections::BTreeMap;

use super::routes;
use super::scene::Scene;
use crate::support::{files_under, read};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Public,
    Excluded,
    Hidden,
    Private,
    Forgotten,
    Scrubbed,
    ScrubbedWithSpaces,
}

impl Kind {
    pub const SECRET: [Self; 6] = [
        Self::Excluded,
        Self::Hidden,
        Self::Private,
        Self::Forgotten,
        Self::Scrubbed,
        Self::ScrubbedWithSpaces,
    ];

    /// One short word, which neither stemming, a slug nor a cut at a word's end can disguise.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Public => "zqpub",
            Self::Excluded => "zqexc",
            Self::Hidden => "zqhid",
            Self::Private => "zqprv",
            Self::Forgotten => "zqfrg",
            Self::Scrubbed => "zqscr",
            Self::ScrubbedWithSpaces => "zxspc",
        }
    }
}

/// All that came out, by the route that it came by.
#[derive(Default)]
pub struct Seen(BTreeMap<String, String>);

impl Seen {
    pub fn of_files(scene: &Scene) -> Self {
        let mut seen = Self::default();
        seen.add_files(scene);
        seen
    }

    pub fn add(&mut self, route: &str, text: impl ToString) {
        *self.0.entry(route.to_owned()).or_default() += &format!("{}\n", text.to_string());
    }

    /// Every file in the home but the transcripts, with its name: memory, databases, logs and model calls.
    pub fn add_files(&mut self, scene: &Scene) {
        let sandbox = &scene.sandbox;
        for file in files_under(&sandbox.home) {
            if !file.is_file() || scene.is_transcript(&file) {
                continue;
            }
            let group =
                if file.starts_with(sandbox.path("fake/calls")) { "calls" } else { "files" };
            self.add(
                &format!("{group}: {}", file.display()),
                format!("{}\n{}", file.display(), read(&file)),
            );
        }
    }

    #[track_caller]
    pub fn assert_lacks(&self, kinds: &[Kind], when: &str) {
        let mut leaks = Vec::new();
        for (route, text) in &self.0 {
            for kind in kinds {
                let bytes = text.to_ascii_lowercase().into_bytes();
                if let Some(offset) = memchr::memmem::find(&bytes, kind.mark().as_bytes()) {
                    let around = &bytes[offset.saturating_sub(80)..bytes.len().min(offset + 40)];
                    leaks.push(format!("{kind:?} by {route}: {}", around.escape_ascii()));
                }
            }
        }
        assert!(leaks.is_empty(), "{when}, private text got out:\n{}", leaks.join("\n"));
    }

    #[track_caller]
    pub fn assert_arrives(&self, kind: Kind, routes: &[&str]) {
        for wanted in routes {
            let by_route =
                self.0.iter().filter(|(route, _)| route.split(':').next() == Some(wanted));
            let text: String = by_route.map(|(_, text)| text.as_str()).collect();
            assert!(text.contains(kind.mark()), "no {kind:?} text came by {wanted}:\n{text:.1500}");
        }
    }

    #[track_caller]
    pub fn assert_has_every_event(&self) {
        // `lagged` holds only a number, and comes only to a subscriber that does not read.
        for event in routes::events().iter().filter(|event| *event != "lagged") {
            assert!(
                self.0["events"].contains(&format!(r#""type":"{event}""#)),
                "nothing makes the event {event}"
            );
        }
    }
}

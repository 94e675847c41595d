//! The settings file. `config/panewise.toml` explains every key.

mod values;

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
pub use values::{AgentName, Dollars, FolderGlob, Interval, Pattern};

use crate::home::Home;
use crate::{files, redact, text};

const LARGEST_FILE: u64 = 1 << 20;

/// Declares a table whose keys all have defaults, and which refuses keys that it does not know.
macro_rules! table {
    ($name:ident { $($key:ident: $kind:ty = $default:expr),* $(,)? }) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub struct $name { $(pub $key: $kind,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

const TWO: NonZeroU8 = NonZeroU8::new(2).unwrap();

table!(Settings {
    model: Model = Model::default(),
    sources: Sources = Sources::default(),
    sweep: Sweep = Sweep::default(),
    tasks: Tasks = Tasks::default(),
    memory: Memory = Memory::default(),
    agents: BTreeMap<AgentName, Vec<PathBuf>> = BTreeMap::new(),
    notify: Notify = Notify::default(),
    privacy: Privacy = Privacy::default(),
    tmux: Tmux = Tmux::default(),
    log: Log = Log::default(),
});

table!(Model {
    enabled: bool = true,
    command: String = "claude".into(),
    name: String = "haiku".into(),
    api_key: ApiKey = ApiKey::Fallback,
    interactive_slots: NonZeroU8 = TWO,
    background_slots: NonZeroU8 = TWO,
    interactive_timeout: Interval = Interval::seconds(30),
    background_timeout: Interval = Interval::seconds(45),
    scribe_timeout: Interval = Interval::seconds(90),
    daily_calls: u64 = 500,
    daily_tokens: u64 = 1_000_000,
    daily_usd: Dollars = Dollars(1.0),
});

table!(Sources {
    claude: Source = Source::default(),
    codex: Source = Source::default(),
    qwen: Source = Source::default(),
    gemini: Source = Source::default(),
    agentmux: Source = Source::default(),
});

// `roots` and `model` default differently for each source.
table!(Source {
    enabled: bool = true,
    roots: Option<Vec<PathBuf>> = None,
    model: Option<bool> = None,
    headless: bool = false,
});

table!(Sweep {
    interval: Interval = Interval::seconds(20),
    stale_after: Interval = Interval::seconds(30 * 60),
});

table!(Tasks {
    title: When = When::Always,
    names: When = When::Always,
    scribe: When = When::Always,
    suggestion: When = When::OnDemand,
    narration: When = When::OnDemand,
    continued_note: When = When::OnDemand,
});

table!(Memory { capture: bool = true, deliver: bool = true, max_chars: usize = 72_000 });

table!(Notify {
    bell: bool = true,
    command: Vec<String> = Vec::new(),
});

table!(Privacy {
    exclude: Vec<FolderGlob> = Vec::new(),
    redact: Vec<Pattern> = Vec::new(),
});

table!(Tmux {
    enabled: bool = true,
    sockets: Vec<PathBuf> = Vec::new(),
});

table!(Log { level: Level = Level::Info, format: LogFormat = LogFormat::Text });

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApiKey {
    Fallback,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    Always,
    OnDemand,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Off,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogFormat {
    Text,
    Json,
}

impl Settings {
    /// Reads the home's settings file, if there is one, and tells the redactor what else to mask.
    pub fn of(home: &Home) -> Result<Self> {
        redact::scrubbed::load(&home.scrub_list());
        let path = &home.config_file;
        let settings = match files::read_capped(path, LARGEST_FILE) {
            Ok(bytes) => Self::parse(&text::decode(&bytes), path)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::default(),
            Err(error) => {
                return Err(error).with_context(|| format!("cannot read {}", path.display()));
            }
        };
        redact::set_extra_patterns(
            settings.privacy.redact.iter().map(|pattern| pattern.0.clone()).collect(),
        );
        Ok(settings)
    }

    fn parse(content: &str, path: &Path) -> Result<Self> {
        toml::from_str(content).map_err(|error| {
            let before =
                error.span().and_then(|span| content.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            anyhow!("{}, line {line}: {}", path.display(), error.message().trim())
        })
    }

    pub fn excludes(&self, folder: &Path) -> bool {
        let globs = &self.privacy.exclude;
        let covered = |folder: &Path| globs.iter().any(|glob| glob.covers(folder));
        !globs.is_empty() && (covered(folder) || covered(&files::canonical(folder)))
    }
}

/// The settings of a running sidecar, which a reload replaces for all of its threads.
#[derive(Clone)]
pub struct InForce(Arc<RwLock<Arc<Settings>>>);

impl InForce {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(RwLock::new(Arc::new(settings))))
    }

    pub fn get(&self) -> Arc<Settings> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn replace(&self, settings: Settings) -> Arc<Settings> {
        std::mem::replace(
            &mut self.0.write().unwrap_or_else(PoisonError::into_inner),
            Arc::new(settings),
        )
    }
}

impl Sources {
    pub const NAMES: [&str; 5] = ["claude", "codex", "qwen", "gemini", "agentmux"];

    pub fn named(&self, name: &str) -> &Source {
        match name {
            "codex" => &self.codex,
            "qwen" => &self.qwen,
            "gemini" => &self.gemini,
            "agentmux" => &self.agentmux,
            _ => &self.claude,
        }
    }

    /// Unless the user says so, another vendor's conversations are not sent to Claude.
    pub fn allows_model(&self, name: &str) -> bool {
        self.named(name).model.unwrap_or(matches!(name, "claude" | "agentmux"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_file_lists_every_key_with_its_default() {
        let shipped = include_str!("../../config/panewise.toml");
        let mut expected = toml::Table::try_from(Settings::default()).unwrap();
        for name in Sources::NAMES {
            let source = expected["sources"][name].as_table_mut().unwrap();
            source.insert("model".into(), Sources::default().allows_model(name).into());
        }
        assert_eq!(shipped.parse::<toml::Table>().unwrap(), expected);
        assert_eq!(shipped.matches("# roots = ").count(), Sources::NAMES.len());
    }

    #[test]
    fn errors_name_the_file_the_line_and_what_was_expected() {
        for (content, expected) in [
            (
                "[model]\n\nenabld = true",
                "line 3: unknown field `enabld`, expected one of `enabled`",
            ),
            ("[sweep]\ninterval = \"soon\"", "line 2: expected a duration such as"),
            ("[sweep]\ninterval = \"0s\"", "line 2: expected a duration such as"),
            ("[model]\ndaily_usd = -1.0", "line 2: expected an amount"),
            ("[model]\nbackground_slots = 0", "line 2: invalid value"),
            (
                "[tasks]\ntitle = \"often\"",
                "line 2: unknown variant `often`, expected one of `always`",
            ),
            ("[privacy]\nredact = [\"(\"]", "line 2: expected a regular expression"),
            ("[agents]\n\"../x\" = []", "line 2: agent `../x` is not valid"),
        ] {
            let error = Settings::parse(content, Path::new("c.toml")).unwrap_err().to_string();
            assert!(error.starts_with(&format!("c.toml, {expected}")), "{error}");
        }
    }
}

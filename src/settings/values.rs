//! Values that are checked as they are read, so that an error can name their line.

use std::path::Path;
use std::time::Duration;

use globset::{GlobBuilder, GlobMatcher};
use jiff::{Span, SpanRelativeTo};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::{home, text};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Interval(pub Duration);

impl Interval {
    const SHORTEST: Duration = Duration::from_millis(10);
    const LONGEST: Duration = Duration::from_secs(366 * 86_400);

    pub const fn seconds(count: u64) -> Self {
        Self(Duration::from_secs(count))
    }
}

impl TryFrom<String> for Interval {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let span = written.trim().parse::<Span>().ok();
        span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .and_then(|signed| Duration::try_from(signed).ok())
            .filter(|duration| (Self::SHORTEST..=Self::LONGEST).contains(duration))
            .map(Self)
            .ok_or("expected a duration such as \"30s\" or \"5m\", from 10ms to a year")
    }
}

impl From<Interval> for String {
    fn from(interval: Interval) -> Self {
        match interval.0.as_millis() {
            millis if millis % 60_000 == 0 => format!("{}m", millis / 60_000),
            millis if millis % 1000 == 0 => format!("{}s", millis / 1000),
            millis => format!("{millis}ms"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if !amount.is_finite() || amount < 0.0 {
            return Err("expected an amount of 0 or more");
        }
        Ok(Self(amount))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ProjectId(pub String);

impl TryFrom<String> for ProjectId {
    type Error = anyhow::Error;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        text::check_name("agent", &name).map(|()| Self(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MachineName(pub String);

impl TryFrom<String> for MachineName {
    type Error = anyhow::Error;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        text::check_name("machine", &name).map(|()| Self(name))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
}

impl TryFrom<Vec<String>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        match words.split_first() {
            Some((program, arguments)) if !program.is_empty() => {
                Ok(Self { program: program.clone(), arguments: arguments.to_vec() })
            }
            _ => Err("expected a program and its arguments, such as [\"ssh\", \"devbox\"]"),
        }
    }
}

impl From<CommandLine> for Vec<String> {
    fn from(line: CommandLine) -> Self {
        [vec![line.program], line.arguments].concat()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        Regex::new(&written).map(Self).map_err(|error| {
            let reason = error.to_string();
            format!("expected a regular expression ({})", reason.lines().last().unwrap_or_default())
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// Matches folders, and so everything below them. A relative glob matches at any depth.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FolderGlob {
    written: String,
    matcher: GlobMatcher,
}

impl FolderGlob {
    pub fn covers(&self, folder: &Path) -> bool {
        folder.ancestors().any(|ancestor| self.matcher.is_match(ancestor))
    }
}

impl TryFrom<String> for FolderGlob {
    type Error = String;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        // Joining an absolute path replaces the `**`.
        let glob =
            Path::new("**").join(home::expand_tilde(Path::new(written.trim_end_matches("/**"))));
        let built = GlobBuilder::new(&glob.to_string_lossy()).literal_separator(true).build();
        let matcher =
            built.map_err(|error| format!("expected a glob ({})", error.kind()))?.compile_matcher();
        Ok(Self { written, matcher })
    }
}

impl From<FolderGlob> for String {
    fn from(glob: FolderGlob) -> Self {
        glob.written
    }
}

impl PartialEq for FolderGlob {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

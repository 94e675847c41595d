//! What a repository has in common with its clones. It is all hashes, since machines share it.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::policy::project;
use crate::{disk, program, text};

const HASH_DIGITS: usize = 16;
const LARGEST_CONFIG: u64 = 1 << 20;
/// Stands in a file's name for what is not known.
const UNKNOWN: &str = "none";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// The owner and the name of what it was cloned from. The host is left out, since one
    /// repository is reached by https, by ssh, by an alias and by a path.
    origin: Option<String>,
    /// Its first commit. A shallow clone has none that is known.
    pub root: Option<String>,
    /// What a clone of this very checkout has as its `origin`.
    address: String,
    /// That of its origin, or else of its folder.
    name: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kinship {
    Certain,
    /// They have one history and one name, but one of them does not say where it came from.
    Likely,
    Unknown,
    Unrelated,
}

impl Lineage {
    /// `root` is what [`root_of`] found.
    pub fn of(git_directory: &Path, root: Option<String>) -> Self {
        let config = disk::read_capped(&git_directory.join("config"), LARGEST_CONFIG);
        let config = text::decode(&config.unwrap_or_default());
        Self::new(&project::known_as(git_directory).to_string_lossy(), origin_in(&config), root)
    }

    pub(super) fn new(folder: &str, origin: Option<&str>, root: Option<String>) -> Self {
        Self {
            origin: origin.map(|url| hash_of_end(url, 2)),
            root,
            address: hash_of_end(folder, 2),
            name: hash_of_end(origin.unwrap_or(folder), 1),
        }
    }

    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    /// A first commit alone proves nothing: all that began as one template have the same.
    pub fn kinship(&self, other: &Self) -> Kinship {
        let agree = |ours: &Option<String>, theirs: &Option<String>| {
            Some(ours.as_ref()? == theirs.as_ref()?)
        };
        let is_clone_of = |clone: &Self, source: &Self| clone.origin() == Some(&source.address);
        match (agree(&self.root, &other.root), agree(&self.origin, &other.origin)) {
            (Some(false), _) => Kinship::Unrelated,
            (_, Some(true)) => Kinship::Certain,
            (Some(true), _) if is_clone_of(self, other) || is_clone_of(other, self) => {
                Kinship::Certain
            }
            (_, Some(false)) => Kinship::Unrelated,
            (Some(true), None) if self.name == other.name => Kinship::Likely,
            (_, None) => Kinship::Unknown,
        }
    }

    pub fn to_file_name(&self) -> String {
        let [origin, root] = [&self.origin, &self.root].map(|it| it.as_deref().unwrap_or(UNKNOWN));
        format!("{origin}-{root}-{}-{}", self.address, self.name)
    }

    pub fn from_file_name(name: &str) -> Option<Self> {
        let [origin, root, address, name] = name.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let if_known = |part: &str| Some(part.to_owned()).filter(|part| part != UNKNOWN);
        Some(Self {
            origin: if_known(origin),
            root: if_known(root),
            address: address.to_owned(),
            name: name.to_owned(),
        })
    }
}

/// `None` also if git takes longer than `patience` to walk the history.
pub fn root_of(git_directory: &Path, patience: Duration) -> Option<String> {
    if git_directory.join("shallow").exists() {
        return None;
    }
    let mut git = program::git(git_directory).ok()?;
    git.args(["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"]);
    git.env("GIT_NO_LAZY_FETCH", "1");
    let output = program::run_briefly(git, patience).ok()??;
    let commit = output.stdout.trim_ascii();
    if commit.is_empty() { None } else { Some(text::hash(commit, HASH_DIGITS)) }
}

/// The URL of the remote `origin`, or else of the first. A hook cannot afford to ask git.
fn origin_in(config: &str) -> Option<&str> {
    let mut section = "";
    let mut first = None;
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line;
        } else if let Some((key, url)) = line.split_once('=')
            && key.trim() == "url"
            && section.starts_with("[remote ")
        {
            let url = url.trim().trim_matches('"');
            if section == "[remote \"origin\"]" {
                return Some(url);
            }
            first.get_or_insert(url);
        }
    }
    first
}

/// Of the last `count` parts of a URL or a path.
fn hash_of_end(address: &str, count: usize) -> String {
    let address = address.to_lowercase();
    let parts = address.rsplit(['/', ':']).map(|part| part.trim_end_matches(".git"));
    let parts: Vec<&str> = parts.filter(|part| !["", "."].contains(part)).take(count).collect();
    text::hash(parts.join("/"), HASH_DIGITS)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Reads `FOLDER ORIGIN ROOT`, where `-` is none.
    pub fn lineage(words: &str) -> Lineage {
        let words: Vec<_> = words.split(' ').map(|it| Some(it).filter(|it| *it != "-")).collect();
        Lineage::new(words[0].unwrap(), words[1], words[2].map(str::to_owned))
    }

    #[test]
    fn clones_are_kin_and_what_began_as_one_template_is_not() {
        for (one, other, expected) in [
            ("/a/x https://hub/Org/app.git/ r", "/b/y git@alias:org/app r", Kinship::Certain),
            ("/a/x https://hub/org/app r", "/b/y https://hub/org/app -", Kinship::Certain),
            ("/a/x /srv/app.git r", "/b/y box:/srv/app.git r", Kinship::Certain),
            ("/me/code/app hub:org/shop r", "/b/y laptop:code/app/.git r", Kinship::Certain),
            ("/a/app - r", "/b/y hub:org/app r", Kinship::Likely),
            ("/a/app - r", "/b/app - r", Kinship::Likely),
            ("/a/shop - r", "/a/blog - r", Kinship::Unknown),
            ("/a/app - -", "/b/app - -", Kinship::Unknown),
            ("/a/site hub:one/site r", "/b/site hub:two/site r", Kinship::Unrelated),
            ("/a/app one:git/app r", "/b/app two:git/app s", Kinship::Unrelated),
            ("/workspace - r", "/workspace - s", Kinship::Unrelated),
        ] {
            let [ours, theirs] = [one, other].map(lineage);
            assert_eq!(
                [ours.kinship(&theirs), theirs.kinship(&ours)],
                [expected; 2],
                "{one}, {other}"
            );
            assert_eq!(Lineage::from_file_name(&theirs.to_file_name()), Some(theirs));
        }
    }

    #[test]
    fn the_origin_is_preferred_and_a_submodule_is_no_remote() {
        let others = "[submodule \"s\"]\n\turl = sub\n[remote \"up\"]\n\turl = up\n";
        assert_eq!(origin_in(others), Some("up"));
        assert_eq!(origin_in(&format!("{others}[remote \"origin\"]\r\n url=\"o\"\r\n")), Some("o"));
    }
}

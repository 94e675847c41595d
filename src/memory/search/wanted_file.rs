//! Matches a file or a folder that somebody names with the paths that turns have recorded.

use std::path::{Component, Path, PathBuf};

use crate::{disk, policy};

pub struct WantedFile {
    /// Those under which turns may have recorded it, the best first.
    names: Vec<PathBuf>,
    given: PathBuf,
    /// What recorded paths are relative to, if that is known.
    top: Option<PathBuf>,
}

impl WantedFile {
    /// `folder` is the one that `file` is given from, if that is known.
    pub fn new(file: &Path, folder: Option<&Path>) -> Self {
        let given = without_dots(file);
        let Some(folder) = folder else {
            return Self { names: vec![given.clone()], given, top: None };
        };
        let full = without_dots(&folder.join(file));
        let top = policy::checkout_of(folder).unwrap_or_else(|| folder.to_owned());
        let mut names = Vec::new();
        for (path, top) in [(&full, &top), (&disk::canonical(&full), &disk::canonical(&top))] {
            names.extend(path.strip_prefix(top).ok().map(Path::to_owned));
        }
        names.push(full);
        if !given.as_os_str().is_empty() {
            names.push(given.clone());
        }
        Self { names, given, top: Some(top) }
    }

    /// Every path that fits has this part. It is empty for the top of the project.
    pub fn last_part(&self) -> &str {
        self.names.first().map_or("", |name| disk::name_of(name))
    }

    /// Whether a recorded path may be the file, or be in the folder.
    pub fn may_be(&self, recorded: &Path) -> bool {
        self.names.iter().any(|name| recorded.starts_with(name)) || self.ends_like(recorded)
    }

    /// The file itself or what is in that folder. Only if there is none, files whose paths end alike.
    pub fn best_among<'a>(&self, recorded: &'a [String]) -> Vec<&'a str> {
        let those = |fits: &dyn Fn(&Path) -> bool| -> Vec<&str> {
            recorded.iter().map(String::as_str).filter(|file| fits(Path::new(file))).collect()
        };
        for name in &self.names {
            let found = those(&|file| file.starts_with(name));
            if !found.is_empty() {
                return found;
            }
        }
        // A file that is there and was never changed must not get the history of its namesakes.
        if self.names.iter().any(|name| name.is_absolute() && name.exists()) {
            return Vec::new();
        }
        those(&|file| self.ends_like(file))
    }

    /// The recorded path is the shorter if its turn ran in a subfolder, unless the top has such a file too.
    fn ends_like(&self, recorded: &Path) -> bool {
        let is_another_file = || self.top.as_ref().is_some_and(|top| top.join(recorded).exists());
        let is_given_end = !self.given.as_os_str().is_empty() && recorded.ends_with(&self.given);
        is_given_end || (self.given.ends_with(recorded) && !is_another_file())
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => plain.push(part),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_or_a_folder_may_be_given_from_anywhere() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path();
        fs::create_dir_all(top.join(".git")).unwrap();
        fs::write(top.join(".git/HEAD"), "ref: refs/heads/main").unwrap();
        fs::write(top.join("README.md"), "").unwrap();
        let absolute = top.join("src/billing");
        for (given, folder, recorded, expected) in [
            (absolute.to_str().unwrap(), "", "src/billing/tax.rs", true),
            (".", "", "src/billing/tax.rs", true),
            (".", "src", "src/billing/tax.rs", true),
            (".", "docs", "src/billing/tax.rs", false),
            ("../src", "docs", "src/billing/tax.rs", true),
            ("tax.rs", "", "src/billing/tax.rs", true),
            ("src/billing/tax.rs", "", "tax.rs", true),
            ("docs/README.md", "", "README.md", false),
            ("/etc/README.md", "", "README.md", false),
        ] {
            let wanted = WantedFile::new(Path::new(given), Some(&top.join(folder)));
            assert_eq!(wanted.may_be(Path::new(recorded)), expected, "{given} from {folder}");
        }
    }
}

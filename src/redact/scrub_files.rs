//! Where the fingerprints of scrubbed texts are kept.
//!
//! Each `memory scrub` adds one file, which is named by the hash of its content and never changes.
//! So two machines that share the memory folder never conflict, and damage shows. Each file is kept
//! in the memory folder and again beside `state.db`, so that losing either unmasks nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use super::scrubbed::{Fingerprint, OldFingerprint, ScrubList};
use crate::disk::{self, Durability};
use crate::home::Home;
use crate::text;

const NAME_DIGITS: usize = 16;
/// Far more than one `memory scrub` can write.
const LARGEST_FILE: u64 = 256 << 20;

pub struct Loaded {
    /// All that could be read.
    pub list: ScrubList,
    /// Why something could not be, if so. Then the list masks less than it should.
    pub completeness: Result<()>,
}

pub fn load(home: &Home) -> Loaded {
    let mut fingerprints = Vec::new();
    let mut old = Vec::new();
    let completeness = each_content(home, |content| {
        for line in content.lines() {
            match Fingerprint::parse(line) {
                Some(fingerprint) => fingerprints.push(fingerprint),
                None => old.extend(OldFingerprint::parse(line)),
            }
        }
        Ok(())
    });
    let completeness = completeness.context("cannot tell what was scrubbed");
    Loaded { list: ScrubList::new(fingerprints, old), completeness }
}

/// Makes each redactor that is loaded after this mask these texts.
pub fn add(home: &Home, texts: &[&str]) -> Result<()> {
    let sorted: BTreeSet<_> = texts.iter().filter_map(|text| Fingerprint::of(text)).collect();
    let lines: Vec<String> = sorted.iter().map(|fingerprint| format!("{fingerprint}\n")).collect();
    save(home, &lines.concat())
}

/// Puts each file where it is missing or damaged, and carries over the list of version 0.1.
pub fn restore_copies(home: &Home) -> Result<()> {
    each_content(home, |content| save(home, content))
}

fn folders(home: &Home) -> [PathBuf; 2] {
    [home.scrubbed_folder(), home.scrubbed_copies()]
}

fn save(home: &Home, content: &str) -> Result<()> {
    let name = text::hash(content, NAME_DIGITS);
    for path in folders(home).map(|folder| folder.join(&name)) {
        if read_whole(&path, &name).is_err() {
            disk::replace_file(&path, content.as_bytes(), Durability::Flushed)?;
        }
    }
    Ok(())
}

/// Visits one whole copy of each file. A failure does not stop the rest, and the first is returned.
fn each_content(home: &Home, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    let mut copies = BTreeMap::new();
    for folder in folders(home) {
        let listed = list_copies(&folder, &mut copies);
        outcome = outcome.and(listed.with_context(|| format!("cannot read {}", folder.display())));
    }
    for (name, paths) in &copies {
        let readings = paths.iter().map(|path| read_whole(path, name));
        outcome = outcome.and(first_whole(readings).and_then(|content| visit(&content)));
    }
    let old_list = home.scrub_list();
    if old_list.exists() {
        let content = read(&old_list);
        outcome = outcome.and(content.and_then(|content| visit(&content)));
    }
    outcome
}

fn first_whole(readings: impl Iterator<Item = Result<String>>) -> Result<String> {
    let mut best = Ok(String::new());
    for reading in readings {
        best = reading;
        if best.is_ok() {
            break;
        }
    }
    best
}

/// A tool that syncs folders may add to a name, so only its start counts.
fn list_copies(folder: &Path, copies: &mut BTreeMap<String, Vec<PathBuf>>) -> io::Result<()> {
    let entries = match fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(_) if !folder.is_dir() => return Ok(()),
        Err(error) => return Err(error),
    };
    for entry in entries {
        let path = entry?.path();
        if let Some(name) = disk::name_of(&path).get(..NAME_DIGITS)
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            copies.entry(name.to_owned()).or_default().push(path);
        }
    }
    Ok(())
}

fn read_whole(path: &Path, name: &str) -> Result<String> {
    let content = read(path)?;
    ensure!(
        text::hash(&content, NAME_DIGITS) == name,
        "{} is damaged; put it back from a backup, or delete it and scrub its texts again",
        path.display()
    );
    Ok(content)
}

fn read(path: &Path) -> Result<String> {
    let bytes = disk::read_capped(path, LARGEST_FILE);
    Ok(text::decode(&bytes.with_context(|| format!("cannot read {}", path.display()))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_masked(home: &Home, text: &str) -> bool {
        let loaded = load(home);
        loaded.completeness.unwrap();
        !loaded.list.find(text).is_empty()
    }

    fn only_file(folder: &Path) -> PathBuf {
        disk::entries(folder).next().unwrap().path()
    }

    #[test]
    fn either_copy_is_enough_and_brings_back_the_other() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        add(&home, &["zanzibar"]).unwrap();
        for lost in folders(&home) {
            fs::remove_dir_all(&lost).unwrap();
            assert!(is_masked(&home, "to zanzibar"));
            restore_copies(&home).unwrap();
            assert!(!fs::read_to_string(only_file(&lost)).unwrap().contains("zanzibar"));
        }
    }

    #[test]
    fn damage_is_an_error_unless_a_copy_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        add(&home, &["zanzibar"]).unwrap();
        let [shared, own] = folders(&home).map(|folder| only_file(&folder));
        fs::write(home.scrubbed_folder().join("README"), "Not a list.").unwrap();
        fs::write(&shared, "").unwrap();
        assert!(is_masked(&home, "zanzibar"));
        fs::write(&own, "8 12").unwrap();
        let error = format!("{:#}", load(&home).completeness.unwrap_err());
        assert!(error.contains("is damaged"), "{error}");
    }

    #[test]
    fn the_list_of_version_0_1_is_honoured_and_carried_over() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let line = format!("4 19338 {}\n", text::hash("abcd", 32));
        // Past 1 MiB, version 0.1 itself ignored the list.
        fs::write(home.scrub_list(), line.repeat(30_000)).unwrap();
        assert!(is_masked(&home, "xabcdx") && !is_masked(&home, "xabcex"));
        restore_copies(&home).unwrap();
        fs::remove_file(home.scrub_list()).unwrap();
        fs::remove_dir_all(home.scrubbed_copies()).unwrap();
        assert!(is_masked(&home, "xabcdx"));
    }
}

//! Makes one file of two versions of it, and loses nothing that a person wrote in either.

use std::fs;

use anyhow::{Result, bail};

use super::files::document::Document;
use super::files::record;
use super::{Memory, Owner, note_text};
use crate::{program, text};

/// git counts conflicts in its exit status, up to this.
const MOST_CONFLICTS_COUNTED: i32 = 127;

pub struct Versions<'a> {
    /// What both came from. It is empty if they were written apart.
    pub base: &'a [u8],
    pub ours: &'a [u8],
    pub theirs: &'a [u8],
    /// What the marks of a conflict call the two sides.
    pub labels: [&'a str; 2],
}

/// A conflict in a note leaves both sides, between git's marks.
pub fn combine(memory: &Memory, path: &str, versions: &Versions) -> Result<Vec<u8>> {
    let Versions { base, ours, theirs, .. } = *versions;
    let whole = |content: &[u8]| Ok(content.to_vec());
    if ours == theirs || !path.ends_with(".md") {
        return whole(theirs);
    }
    if Owner::is_path_of_note(path) {
        // The frontmatter that panewise writes would always conflict.
        let texts = [ours, base, theirs].map(|bytes| note_text::text_of(&text::decode(bytes)));
        return if texts[0] == texts[2] {
            whole(theirs)
        } else {
            merge(memory, &texts, versions, "--no-diff3")
        };
    }
    match [ours, theirs].map(Document::unedited) {
        [Some(our_turn), Some(their_turn)] if worth(&our_turn) > worth(&their_turn) => whole(ours),
        [Some(_), _] => whole(theirs),
        [None, Some(_)] => whole(ours),
        [None, None] => merge(memory, &[ours, base, theirs].map(text::decode), versions, "--union"),
    }
}

/// Of two records of one turn, the one that is worth more holds all that the other does.
fn worth(turn: &Document) -> (bool, usize, bool) {
    let plain_bytes = record::plain_part(turn).map_or(0, str::len);
    (record::is_rewound(turn), plain_bytes, !record::lacks_summary(turn))
}

/// `texts` are ours, the base and theirs.
fn merge(
    memory: &Memory,
    texts: &[String; 3],
    versions: &Versions,
    style: &str,
) -> Result<Vec<u8>> {
    let scratch = tempfile::Builder::new().prefix(".merge-").tempdir_in(memory.path(""))?;
    let names = ["ours", "base", "theirs"];
    for (name, text) in names.iter().zip(texts) {
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        fs::write(scratch.path().join(name), format!("{text}{line_end}"))?;
    }
    let [our_label, their_label] = versions.labels;
    let mut git = program::git(scratch.path())?;
    git.args(["merge-file", "-p", style, "-L", our_label, "-L", "before", "-L", their_label]);
    let output = git.args(names).current_dir(scratch.path()).output()?;
    match output.status.code() {
        Some(0..=MOST_CONFLICTS_COUNTED) => Ok(output.stdout),
        _ => bail!("git cannot merge the two: {}", program::complaint_in(&output)),
    }
}

//! Our lines inside a top-level node of a KDL file, where a second node of that name would be ignored.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::marked_lines;

const COMMENT: &str = "//";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KdlLines {
    pub node: String,
    pub lines: String,
}

impl KdlLines {
    /// They go first in the node, so that what the user has there overrides them.
    pub(super) fn add_to(&self, text: &str) -> Result<String> {
        let Self { node, lines } = self;
        let marked = marked_lines::find_marked(text, COMMENT)?;
        let users = remove(text)?;
        let whole_node = format!("{node} {{\n{lines}}}\n");
        Ok(match (start_of_children(&users, node)?, marked) {
            (Some(start), _) => marked_lines::put(&users, start..start, lines, COMMENT),
            (None, Some(marked)) => marked_lines::put(text, marked, &whole_node, COMMENT),
            (None, None) => marked_lines::put(text, text.len()..text.len(), &whole_node, COMMENT),
        })
    }
}

pub fn remove(text: &str) -> Result<String> {
    marked_lines::remove_marked(text, COMMENT)
}

/// Each line that is not commented out, with the offset of its end.
pub fn lines_in_force(text: &str) -> Vec<(&str, usize)> {
    let mut lines = Vec::new();
    let mut end = 0;
    let mut is_in_comment = false;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let code = line.split(COMMENT).next().unwrap_or_default().trim();
        is_in_comment |= code.starts_with("/*");
        if !is_in_comment && !code.starts_with("/-") {
            lines.push((code, end));
        }
        is_in_comment &= !line.contains("*/");
    }
    lines
}

fn start_of_children(text: &str, node: &str) -> Result<Option<usize>> {
    let opens_node = |(code, _): &(&str, usize)| code.split([' ', '\t', '{']).next() == Some(node);
    match lines_in_force(text).into_iter().find(opens_node) {
        Some((code, end)) if code.ends_with('{') && code.matches('{').count() == 1 => Ok(Some(end)),
        Some(_) => bail!("`{node} {{` is not on a line of its own"),
        None => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(text: &str) -> Result<String> {
        KdlLines { node: "keys".into(), lines: "ours\n".into() }.add_to(text)
    }

    #[test]
    fn they_go_into_the_node_that_counts_or_bring_one_and_come_out_again() {
        for (text, expected) in [
            ("a 1\nkeys clear=true { // mine\n  b\n}\n", "a 1 keys clear=true { ours b }"),
            ("/*\nkeys {\n}\n*/\n// keys {\nkeyset {\n}\n", "keyset { } keys { ours }"),
            ("", "keys { ours }"),
        ] {
            let added = add(text).unwrap();
            let code = lines_in_force(&added).into_iter().map(|(code, _)| code);
            assert_eq!(Vec::from_iter(code.filter(|code| !code.is_empty())).join(" "), expected);
            assert_eq!(add(&added).unwrap(), added);
            assert_eq!(remove(&added).unwrap(), text);
        }
        assert!(add("keys { a; }\n").is_err());
    }
}

//! Source files as plain data, so that a rule can be given a real tree or a made-up one.

use std::path::Path;

use crate::support::files_under;

pub struct SourceFile {
    /// Relative to the package's root.
    pub path: String,
    pub text: String,
}

impl SourceFile {
    pub fn is_rust(&self) -> bool {
        self.path.ends_with(".rs")
    }

    pub fn syntax(&self) -> syn::File {
        match syn::parse_file(&self.text) {
            Ok(syntax) => syntax,
            Err(error) => panic!("{} does not parse: {error}", self.path),
        }
    }
}

/// The files of the library and the program.
pub fn product() -> Vec<SourceFile> {
    read_folders(&["src", "actors"])
}

/// Reads from the working directory, which cargo sets to the package's root.
pub fn read_folders(folders: &[&str]) -> Vec<SourceFile> {
    let mut files = Vec::new();
    for folder in folders {
        let paths = files_under(Path::new(folder));
        assert!(!paths.is_empty(), "the working directory has no files in {folder}/");
        for path in paths {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            files.push(SourceFile { path: path.to_str().unwrap().to_owned(), text });
        }
    }
    files.sort_by(|left, right| left.path.cmp(&right.path));
    files
}

/// A tree from pairs of path and text.
pub fn made_up(files: &[(&str, &str)]) -> Vec<SourceFile> {
    files
        .iter()
        .map(|&(path, text)| SourceFile { path: path.to_owned(), text: text.to_owned() })
        .collect()
}

#[track_caller]
pub fn assert_none(violations: &[String]) {
    assert!(violations.is_empty(), "{} violations:\n{}", violations.len(), violations.join("\n"));
}

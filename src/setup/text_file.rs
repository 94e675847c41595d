//! Reads a file of the user's, and keeps its byte order mark and line ends through an edit.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::disk;

const BYTE_ORDER_MARK: &str = "\u{FEFF}";
/// Some CLIs keep their history in the same file as their settings, which can make it very large.
const LARGEST_FILE: u64 = 256 << 20;

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let bytes = match disk::read_capped(path, LARGEST_FILE) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let content = String::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8"))?;
    Ok(Some(content))
}

/// For reading only: the text with no byte order mark, which is empty if there is no such file.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(without_byte_order_mark(&read(path)?.unwrap_or_default()).to_owned())
}

pub fn without_byte_order_mark(content: &str) -> &str {
    content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content)
}

/// Hands `change` the content with no byte order mark and with plain line ends, and then puts the
/// file's own back. A file whose line ends are mixed is handed over as it is.
pub fn edit(content: &str, change: impl FnOnce(String) -> Result<String>) -> Result<String> {
    let mark = if content.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let body = without_byte_order_mark(content);
    let edited = if has_only_crlf(body) {
        change(body.replace("\r\n", "\n"))?.replace('\n', "\r\n")
    } else {
        change(body.to_owned())?
    };
    Ok(format!("{mark}{edited}"))
}

fn has_only_crlf(text: &str) -> bool {
    text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_mark_and_the_line_ends() {
        for (content, expected) in [
            ("a\n", "new\na\n"),
            ("a\r\n", "new\r\na\r\n"),
            ("a\r\nb\n", "new\na\r\nb\n"),
            ("\u{FEFF}a\r\n", "\u{FEFF}new\r\na\r\n"),
        ] {
            assert_eq!(edit(content, |body| Ok(format!("new\n{body}"))).unwrap(), expected);
        }
    }
}

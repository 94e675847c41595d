//! Our lines in a text file of the user's, between two comments that mark them.

use std::ops::Range;

use anyhow::{Result, bail};

const BEGIN: &str = ">>> panewise (`panewise setup --remove` takes this out)";
const END: &str = "<<< panewise";
const SHELL_COMMENT: &str = "#";
/// A file that starts so is also a shell script, once its comment signs are cut off. The shell
/// skips the settings up to [`SCRIPT_START`], and would run any of ours that came later.
const SCRIPT_HEADER: &str = "# : <<";
const SCRIPT_START: &str = "# EOF";

pub fn is_also_a_script(text: &str) -> bool {
    text.starts_with(SCRIPT_HEADER)
}

/// Puts `lines` in place of the marked ones, or after the file's settings if there are none.
pub fn add(text: &str, lines: &str) -> Result<String> {
    let place = find_marked(text, SHELL_COMMENT)?;
    let place = place.unwrap_or_else(|| end_of_settings(text)..end_of_settings(text));
    Ok(put(text, place, lines, SHELL_COMMENT))
}

pub fn remove(text: &str) -> Result<String> {
    remove_marked(text, SHELL_COMMENT)
}

/// `comment` is what starts a comment in this kind of file.
pub(super) fn put(text: &str, place: Range<usize>, lines: &str, comment: &str) -> String {
    let before = &text[..place.start];
    let after = &text[place.end..];
    let line_end = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    format!("{before}{line_end}{comment} {BEGIN}\n{lines}{comment} {END}\n{after}")
}

pub(super) fn remove_marked(text: &str, comment: &str) -> Result<String> {
    let mut text = text.to_owned();
    while let Some(marked) = find_marked(&text, comment)? {
        text.replace_range(marked, "");
    }
    Ok(text)
}

fn end_of_settings(text: &str) -> usize {
    match find_line(text, 0, SCRIPT_START) {
        Some(line) if is_also_a_script(text) => line.start,
        _ => text.len(),
    }
}

/// The marks and what is between them. With a mark missing, ours cannot be told from the user's.
pub(super) fn find_marked(text: &str, comment: &str) -> Result<Option<Range<usize>>> {
    let [begin_mark, end_mark] = [BEGIN, END].map(|mark| format!("{comment} {mark}"));
    let Some(begin) = find_line(text, 0, &begin_mark) else { return Ok(None) };
    let next_begin = find_line(text, begin.end, &begin_mark).map_or(text.len(), |line| line.start);
    match find_line(&text[..next_begin], begin.end, &end_mark) {
        Some(end) => Ok(Some(begin.start..end.end)),
        None => bail!("the line `{end_mark}` that ends panewise's lines is missing"),
    }
}

/// The first such line from an offset on, with its line end. An editor may have changed the spaces.
fn find_line(text: &str, from: usize, wanted: &str) -> Option<Range<usize>> {
    let mut start = from;
    for line in text[from..].split_inclusive('\n') {
        if line.trim() == wanted {
            return Some(start..start + line.len());
        }
        start += line.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marked_lines_are_replaced_and_removed_where_they_stand() {
        let text = add("before", "old\n").unwrap() + "after\n";
        let expected = format!("before\n# {BEGIN}\nnew\n# {END}\nafter\n");
        assert_eq!(add(&text, "new\n").unwrap(), expected);
        assert_eq!(remove(&text).unwrap(), "before\nafter\n");
    }

    #[test]
    fn marks_are_found_however_their_lines_end() {
        let text = format!("mine\n# {BEGIN} \r\nold\r\n# {END}");
        assert_eq!(remove(&text).unwrap(), "mine\n");
    }

    #[test]
    fn nothing_is_cut_when_the_end_mark_is_missing() {
        for text in [format!("# {BEGIN}\nmine\n"), format!("# {BEGIN}\nmine\n# {BEGIN}\n# {END}\n")]
        {
            assert!(add(&text, "new\n").is_err() && remove(&text).is_err(), "{text}");
        }
    }

    #[test]
    fn in_a_file_that_is_also_a_script_they_go_before_the_script() {
        let added = add("# : << 'EOF'\nmine\n# EOF\n# \"$@\"\n", "new\n").unwrap();
        assert_eq!(
            added,
            format!("# : << 'EOF'\nmine\n# {BEGIN}\nnew\n# {END}\n# EOF\n# \"$@\"\n")
        );
    }
}

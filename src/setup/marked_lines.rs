//! Our lines in a text file of the user's, between two comments that mark them.

const BEGIN: &str = "# >>> panewise (`panewise setup --remove` takes this out)\n";
const END: &str = "# <<< panewise\n";

/// Puts `lines` in place of the marked ones, or at the end if there are none.
pub fn add(text: &str, lines: &str) -> String {
    let marked = format!("{BEGIN}{lines}{END}");
    if let Some(replaced) = replace_marked(text, &marked) {
        return replaced;
    }
    if text.is_empty() || text.ends_with('\n') {
        format!("{text}{marked}")
    } else {
        format!("{text}\n{marked}")
    }
}

pub fn remove(text: &str) -> String {
    replace_marked(text, "").unwrap_or_else(|| text.to_owned())
}

/// Replaces the marks and what is between them. `None` if the text lacks either mark.
fn replace_marked(text: &str, replacement: &str) -> Option<String> {
    let (before, rest) = text.split_once(BEGIN)?;
    let (_marked, after) = rest.split_once(END)?;
    Some(format!("{before}{replacement}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marked_lines_are_replaced_and_removed_where_they_stand() {
        let text = add("before", "old\n") + "after\n";
        assert_eq!(add(&text, "new\n"), format!("before\n{BEGIN}new\n{END}after\n"));
        assert_eq!(remove(&text), "before\nafter\n");
    }
}

//! Which part of a note's file is the note.

use super::files::document::Document;

/// Frontmatter that panewise wrote is left out. The user's own is part of the note.
pub fn text_of(content: &str) -> String {
    let document = Document::parse(content);
    if document.get("checksum").is_some() { document.body } else { content.to_owned() }
}

/// The same for an agent, which must not take either side of a conflict for fact.
pub fn settled_text_of(content: &str) -> String {
    let text = text_of(content);
    without_conflicts(&text).unwrap_or(text)
}

const IN_PLACE_OF_CONFLICT: &str =
    "(A passage is left out here, since it has a git conflict that nobody has resolved.)\n";

/// `None` if the text has no git conflict. Neither side of one is known to hold.
pub fn without_conflicts(text: &str) -> Option<String> {
    let mut kept = String::new();
    let mut undecided = String::new();
    // A third machine's conflict has an earlier one inside it.
    let mut depth = 0_usize;
    let mut has_conflict = false;
    for line in text.split_inclusive('\n') {
        depth += usize::from(is_conflict_marker(line, '<'));
        if depth == 0 {
            kept.push_str(line);
        } else if is_conflict_marker(line, '>') {
            depth -= 1;
            undecided.clear();
            has_conflict = true;
            if !kept.ends_with(IN_PLACE_OF_CONFLICT) {
                kept.push_str(IN_PLACE_OF_CONFLICT);
            }
        } else {
            undecided.push_str(line);
        }
    }
    // An opening marker that is never closed is ordinary text.
    kept.push_str(&undecided);
    if has_conflict { Some(kept) } else { None }
}

fn is_conflict_marker(line: &str, sign: char) -> bool {
    let marker = line.split_whitespace().next().unwrap_or_default();
    line.starts_with(sign)
        && marker.len() == "<<<<<<<".len()
        && marker.chars().all(|each| each == sign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conflict_inside_another_is_left_out_with_all_of_that() {
        let text = "top\n<<<<<<< c\nC\n=======\n<<<<<<< b\nB\n=======\nA\n>>>>>>> a\nA too\n>>>>>>> b\nend\n";
        assert_eq!(without_conflicts(text).unwrap(), format!("top\n{IN_PLACE_OF_CONFLICT}end\n"));
    }
}

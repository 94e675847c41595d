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
    let mut conflict: Option<String> = None;
    let mut has_conflict = false;
    for line in text.split_inclusive('\n') {
        match &mut conflict {
            None if is_conflict_marker(line, '<') => conflict = Some(line.to_owned()),
            None => kept.push_str(line),
            Some(_) if is_conflict_marker(line, '>') => {
                kept.push_str(IN_PLACE_OF_CONFLICT);
                has_conflict = true;
                conflict = None;
            }
            Some(so_far) => so_far.push_str(line),
        }
    }
    // An opening marker that is never closed is ordinary text.
    kept.extend(conflict);
    if has_conflict { Some(kept) } else { None }
}

fn is_conflict_marker(line: &str, sign: char) -> bool {
    let marker = line.split_whitespace().next().unwrap_or_default();
    line.starts_with(sign)
        && marker.len() == "<<<<<<<".len()
        && marker.chars().all(|each| each == sign)
}

//! Fits lists into the few characters that a delivery has for them.

/// Whole lines, from the first on, in at most `room` characters.
pub fn fitting(lines: impl IntoIterator<Item = String>, room: usize) -> Vec<String> {
    let mut kept = Vec::new();
    let mut chars = 0;
    for line in lines {
        chars += line.chars().count() + "\n".len();
        if chars > room {
            break;
        }
        kept.push(line);
    }
    kept
}

/// A section with no lines has no heading either.
pub fn section(heading: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        String::new()
    } else {
        format!("\n\n## {heading}\n\n{}", lines.join("\n"))
    }
}

/// As many of the names as fit, and a mark if there are more.
pub fn name_list(names: &[String], room: usize) -> String {
    let kept = fitting(names.iter().map(|name| format!("{name},")), room);
    let list = kept.join(" ");
    if kept.len() < names.len() {
        format!("{list} …")
    } else {
        list.trim_end_matches(',').to_owned()
    }
}

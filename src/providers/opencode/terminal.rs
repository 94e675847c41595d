//! What OpenCode's command line and screen say.

use crate::providers::terminal::{self, Role};

pub const NAME: &str = "opencode";

const BOX_SIDE: char = '┃';
const BOX_CORNER: char = '╹';
const BOX_BOTTOM: char = '▀';

pub fn role_of(command_line: &[String]) -> Option<Role> {
    let arguments = terminal::arguments_of(NAME, command_line)?;
    let serves = matches!(arguments.first(), Some(&("serve" | "web")));
    Some(if serves { Role::Daemon } else { Role::Terminal })
}

/// The last line in its input box names the agent and the model. A sidebar may be beside the box.
pub fn has_empty_input(screen: &str) -> bool {
    let lines: Vec<&str> = screen.lines().map(str::trim_start).collect();
    let Some(bottom) = lines.iter().rposition(|line| line.starts_with(BOX_CORNER)) else {
        return false;
    };
    let width = lines[bottom].chars().filter(|each| *each == BOX_BOTTOM).count();
    let inside = lines[..bottom].iter().rev().map_while(|line| line.strip_prefix(BOX_SIDE));
    let mut typed = inside.skip(1).peekable();
    typed.peek().is_some() && typed.all(|line| line.chars().take(width).all(char::is_whitespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_inside_its_box_is_a_draft() {
        let screen = |line: &str| format!(" ┃ Earlier\n\n ┃\n ┃{line}\n ┃\n ┃ Build\n ╹▀▀▀▀▀▀▀▀");
        assert!(has_empty_input(&screen("")));
        assert!(has_empty_input(&screen("          Sidebar")));
        assert!(!has_empty_input(&screen(" draft")));
        assert!(!has_empty_input(" ┃ Permission required\n ┃\n ┃ Allow once"));
    }
}

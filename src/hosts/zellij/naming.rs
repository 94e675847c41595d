//! What a pane is to be called, and which names the user gave.
//!
//! A name hides the title that the pane's program sets, from the user and from panewise alike.

use anyhow::{Context, Result};

use crate::block::wording;
use crate::hosts::connection::Overview;
use crate::protocol::{Block, State};
use crate::providers::{self, Provider};
use crate::text;

/// For a pane that is kept after its agent has ended.
pub const ENDED: &str = "[ended]";
const LONGEST_NAME: usize = 100;
const NAME_PROPERTY: &str = " name=";

/// `None` for a pane that is to show its program's own title.
pub fn wanted(pane: &str, overview: &Overview<'_>) -> Option<String> {
    let in_pane = overview.blocks.iter().filter(|shown| shown.pane == Some(pane));
    // A script that an agent runs is in the same pane, and must not take the agent's place.
    let block = in_pane.map(|shown| shown.block).min_by_key(|block| block.headless)?;
    if is_title_needed(block, overview) { None } else { Some(name_of(block)) }
}

/// Such a CLI's title shows its state while it is busy, and which session it has after a switch.
fn is_title_needed(block: &Block, overview: &Overview<'_>) -> bool {
    let is_sought = |other: &Block| other.pane_uncertain && other.provider == block.provider;
    providers::named(&block.provider).is_some_and(Provider::needs_title)
        && (matches!(block.state, State::Working | State::Waiting)
            || overview.blocks.iter().any(|shown| is_sought(shown.block)))
}

/// As in `[waiting] Refund rounding: Bash make test`.
fn name_of(block: &Block) -> String {
    let title = block.title.as_deref().unwrap_or(&block.provider);
    let asking = block.asking.as_ref().map(|asking| format!(": {asking}")).unwrap_or_default();
    text::one_line(&format!("[{}] {title}{asking}", wording::state_label(block)), LONGEST_NAME)
}

/// The panes' names in a dump of the layout. Nothing else tells a name from a program's title.
pub fn names_in(layout: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for line in layout.lines().filter(|line| line.trim_start().starts_with("pane ")) {
        if let Some((_, rest)) = line.split_once(NAME_PROPERTY) {
            // KDL quotes a string as JSON does.
            let name = serde_json::Deserializer::from_str(rest).into_iter().next();
            names.push(name.and_then(Result::ok).context("a pane's name cannot be read")?);
        }
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_panes_are_read_and_those_of_tabs_are_not() {
        let layout = r#"layout {
            tab name="Tab #1" {
                pane cwd="tmp" size="50%"
                pane command="sh" name="my \"q\" \\ \/ ü" cwd="usr" {
                pane name="logs"
        "#;
        assert_eq!(names_in(layout).unwrap(), [r#"my "q" \ / ü"#, "logs"]);
        assert!(names_in("pane name=bare").is_err());
    }
}

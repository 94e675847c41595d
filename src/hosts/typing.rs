//! Whether it is safe to type into a pane. In a dialog, the same letters would be answers.

use anyhow::{Result, ensure};

use super::host::Screen;
use crate::platform::Process;
use crate::protocol::Block;
use crate::providers::registry::Activity;
use crate::providers::terminal::{self, Shows};

/// Checks by the pane itself, and not by what was known of it, that it shows this block.
pub fn check_shows(screen: &Screen, block: &Block) -> Result<()> {
    if let Some(pid) = block.pid {
        let lineage = Process::lineage_on_terminals(pid);
        let is_there = screen.pid.is_none_or(|pane| lineage.contains(&pane));
        let is_running = Process::find(pid).is_some_and(|process| !process.is_stopped());
        ensure!(is_there && is_running, "its agent is no longer in that pane");
    }
    let shows_another = match reading(screen, block).shows {
        Some(Shows::Id(start)) => !block.id.starts_with(&start),
        Some(Shows::List) => true,
        _ => false,
    };
    ensure!(!shows_another, "its pane shows something else now");
    ensure!(!screen.diverts_keys, "its pane is scrolled back, or shares its keys with others");
    Ok(())
}

pub fn check_takes_text(screen: &Screen, block: &Block) -> Result<()> {
    check_shows(screen, block)?;
    let is_waiting = matches!(reading(screen, block).activity, Some(Activity::Waiting(_)));
    ensure!(!is_waiting && !terminal::shows_dialog(&screen.text), "its pane shows a dialog");
    Ok(())
}

fn reading(screen: &Screen, block: &Block) -> terminal::TitleReading {
    let provider = crate::providers::named(&block.provider);
    provider.map(|provider| provider.read_title(&screen.title)).unwrap_or_default()
}

//! Commands that outlive their call. Only a paginated rollout records their ends.

use super::outputs::BEFORE_SESSION;
use crate::protocol::RunState;
use crate::providers::shared::recent_ids::RecentIds;
use crate::providers::shared::tools;
use crate::transcript::format::Output;
use crate::transcript::json::Field;
use crate::transcript::{BackgroundShell, Kind, SubagentNews};

/// A command's number follows the first in a tool's own output, and the second in what JavaScript prints.
const BEFORE_NUMBER: [&str; 2] = [BEFORE_SESSION, r#"\"session_id\":"#];

#[derive(Default)]
pub struct Shells {
    /// Those that have been reported, as running or as ended. An end may be written first.
    known: RecentIds,
}

impl Shells {
    pub fn note_output(&mut self, output: Field<'_>, out: &mut Output) {
        let output = output.raw().unwrap_or_default();
        // Any program may print the second, but not with the tool's other fields.
        let is_tools = output.contains(BEFORE_NUMBER[0]) || output.contains("wall_time_seconds");
        if is_tools
            && let Some(number) =
                BEFORE_NUMBER.iter().find_map(|words| tools::number_after(output, words))
            && self.known.insert(&number.to_string())
        {
            let shell = BackgroundShell { id: number.to_string(), pid: None, wakes_agent: false };
            out.push(Kind::BackgroundShell(shell));
        }
    }

    pub fn note_end(&mut self, number: &str, out: &mut Output) {
        if !number.is_empty() && !self.known.insert(number) {
            let state = Some(RunState::Completed);
            let id = Some(number.to_owned());
            out.push(Kind::Subagent(SubagentNews { id, state, ..SubagentNews::default() }));
        }
    }
}

//! Runs a decoder over lines, and counts those that it could make nothing of.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::event::{Context, Event, Kind};
use super::format::{Decoder, Format, Output};
use super::json;
use super::lines::Line;
use super::rewinds::PromptOffsets;

pub struct Decoding {
    decoder: Box<dyn Decoder>,
    prompts: PromptOffsets,
    /// Lines that were not read whole, being too long or not JSON.
    pub skipped_lines: u64,
    /// Lines of JSON that may hold conversation in an unknown form.
    pub unrecognised_lines: u64,
    pub has_found_conversation: bool,
}

impl Decoding {
    pub fn new(format: &Format, head: &Context) -> Self {
        Self {
            decoder: (format.decoder)(head),
            prompts: PromptOffsets::default(),
            skipped_lines: 0,
            unrecognised_lines: 0,
            has_found_conversation: false,
        }
    }

    pub fn events(&mut self, line: Line<'_>) -> Vec<Event> {
        let Some(bytes) = line.bytes else {
            self.skipped_lines += 1;
            return Vec::new();
        };
        let mut out = Output { offset: line.offset, ..Output::default() };
        // A line that panics a decoder would otherwise stop its block for good.
        let decode = || json::records(bytes, |record| self.decoder.decode(record, &mut out));
        let is_whole = catch_unwind(AssertUnwindSafe(decode)).unwrap_or(false);
        if !is_whole || line.is_too_long {
            self.skipped_lines += 1;
        }
        if out.is_unrecognised {
            self.unrecognised_lines += 1;
        }
        if out.events.iter().any(is_conversation) {
            self.has_found_conversation = true;
        }
        for event in &mut out.events {
            self.prompts.resolve(event);
        }
        out.events
    }
}

fn is_conversation(event: &Event) -> bool {
    matches!(event.kind, Kind::Input(_) | Kind::Text { .. } | Kind::ToolCall(_))
}

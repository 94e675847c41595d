//! Finds rewinds, of which Claude Code writes no record.
//!
//! Each record names the one that it follows. After a rewind, the next input follows an earlier turn.

use std::collections::VecDeque;

use crate::text;

/// An input follows either one of the latest records, or what an earlier input followed.
const MOST_RECORDS: usize = 256;
const MOST_INPUTS: usize = 2048;

/// How a record's parent is to be taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The conversation goes on from its parent, so whatever came after that was taken back.
    Input,
    /// An input that names no parent, and so takes nothing back.
    Unlinked,
    /// It may lie between an input and the turn that this follows.
    Filler,
    /// It belongs to the newest turn, whichever parent it names.
    Work,
}

struct Input {
    offset: u64,
    parent_hash: u64,
}

struct PastRecord {
    id_hash: u64,
    /// The offset of the input that it belongs to, if that has been read.
    input_offset: Option<u64>,
}

#[derive(Default)]
pub struct Lineage {
    /// Those that still stand, oldest first.
    inputs: VecDeque<Input>,
    records: VecDeque<PastRecord>,
    /// Reading began in the middle of the file, so a parent that is not known may lie before that.
    is_partial: bool,
}

impl Lineage {
    pub fn starting_at(offset: u64) -> Self {
        Self { is_partial: offset > 0, ..Self::default() }
    }

    /// Returns the offset from which the record takes the conversation back, if it does. A record
    /// that begins the conversation has an empty `parent`.
    pub fn add(&mut self, id: &str, parent: &str, role: Role, offset: u64) -> Option<u64> {
        let parent_hash = text::quick_hash(parent);
        let mut input_offset = match role {
            Role::Input | Role::Filler => self.input_of(parent_hash),
            Role::Unlinked | Role::Work => self.newest_input(),
        };
        let mut taken_back = None;
        if matches!(role, Role::Input | Role::Unlinked) {
            taken_back = self.drop_after(input_offset);
            push_bounded(&mut self.inputs, Input { offset, parent_hash }, MOST_INPUTS);
            input_offset = Some(offset);
        }
        let record = PastRecord { id_hash: text::quick_hash(id), input_offset };
        push_bounded(&mut self.records, record, MOST_RECORDS);
        taken_back
    }

    fn newest_input(&self) -> Option<u64> {
        self.inputs.back().map(|input| input.offset)
    }

    /// The input that a record belongs to. `None` for one from before them all.
    fn input_of(&self, id_hash: u64) -> Option<u64> {
        if let Some(record) = self.records.iter().rev().find(|record| record.id_hash == id_hash) {
            return record.input_offset;
        }
        match self.inputs.iter().rposition(|input| input.parent_hash == id_hash) {
            Some(next) => Some(self.inputs[next.checked_sub(1)?].offset),
            None if self.is_partial => None,
            // The CLI does not write every record that it names.
            None => self.newest_input(),
        }
    }

    fn drop_after(&mut self, input_offset: Option<u64>) -> Option<u64> {
        let kept = self.inputs.partition_point(|input| Some(input.offset) <= input_offset);
        let first_dropped = self.inputs.drain(kept..).next()?;
        Some(if input_offset.is_none() && self.is_partial { 0 } else { first_dropped.offset })
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T, most: usize) {
    if items.len() == most {
        items.pop_front();
    }
    items.push_back(item);
}

//! What a watcher tells the other actors about its block, each thing once.

use std::rc::Rc;
use std::sync::Arc;

use actix::Recipient;

use crate::actors::messages::{
    BlockChanged, BlockHandle, BlockReport, OfferForNaming, RecordTurns,
};
use crate::actors::services::Services;
use crate::actors::tasks::Tasks;
use crate::block::Tracker;
use crate::conversation::effort::Weight;
use crate::protocol::{Block, Purpose, State};
use crate::sources::Origin;

/// All watchers share one of these.
pub struct Links {
    pub services: Rc<Services>,
    pub tasks: Rc<Tasks>,
    pub reports: Recipient<BlockChanged>,
    pub scribe: Recipient<RecordTurns>,
    pub naming: Recipient<OfferForNaming>,
}

/// What the Scribe was last asked for, and during which turn.
#[derive(PartialEq)]
struct AskedToRecord {
    request: RecordTurns,
    turn_offset: Option<u64>,
}

pub struct Teller {
    links: Rc<Links>,
    handle: Arc<BlockHandle>,
    last_report: Option<BlockReport>,
    last_asked_to_record: Option<AskedToRecord>,
    /// How much of the transcript was there when it was taken up.
    pub found_offset: Option<u64>,
}

impl Teller {
    pub fn new(links: Rc<Links>, handle: Arc<BlockHandle>) -> Self {
        Self { links, handle, last_report: None, last_asked_to_record: None, found_offset: None }
    }

    pub fn has_reported(&self) -> bool {
        self.last_report.is_some()
    }

    pub fn forget_what_was_told(&mut self) {
        self.last_report = None;
        self.last_asked_to_record = None;
    }

    /// A transcript that was written over may have new turns at the very same offsets.
    pub fn forget_what_was_asked_to_record(&mut self) {
        self.last_asked_to_record = None;
    }

    /// The subagents that were there before this watched are left to `task.name_backlog`.
    pub fn offer_for_naming(&self, tracker: &Tracker) {
        let started_at = self.links.services.started_at;
        let watched_since =
            tracker.saved().life.opened_at.map_or(started_at, |at| at.max(started_at));
        let new = tracker
            .unnamed()
            .filter(|member| !member.was_found || member.first_heard_at > watched_since);
        let keys: Vec<String> = new.map(|member| member.handle.clone()).collect();
        if !keys.is_empty() && self.links.tasks.is_automatic(Purpose::SubagentName) {
            self.links.naming.do_send(OfferForNaming { block: Arc::clone(&self.handle), keys });
        }
    }

    pub fn start_due_tasks(&self, tracker: &mut Tracker, block: &Block) {
        if tracker.take_finished_turn() && tracker.conversation().effort.weight() > Weight::Trivial
        {
            self.links.tasks.start_suggestion(&self.handle);
        }
        let was_continued = self.last_report.as_ref().is_some_and(|report| report.block.continued);
        let was_resumed_since_start = tracker.began_at() > Some(self.links.services.started_at);
        if block.continued && !was_continued && was_resumed_since_start {
            self.links.tasks.start_continued_note(&self.handle);
        }
    }

    /// Whenever a turn may have finished: a new one has begun, or none is open.
    pub fn ask_to_record(&mut self, tracker: &Tracker) {
        if tracker.reading().head.is_none() {
            return;
        }
        let offsets = tracker.conversation().offsets;
        let settled_offset = match offsets.moved {
            Some(last_offset) if !tracker.is_turn_open() => last_offset + 1,
            _ => 0,
        };
        // A fork's file starts empty and is then filled with old history, which is not new.
        let is_hosts = tracker.spec().origin == Origin::Host;
        let new_from_offset = self.found_offset.filter(|offset| *offset > 0 || is_hosts);
        let request = RecordTurns { spec: tracker.spec().clone(), new_from_offset, settled_offset };
        let asked = AskedToRecord { request, turn_offset: offsets.turn };
        if self.last_asked_to_record.as_ref() != Some(&asked) {
            self.links.scribe.do_send(asked.request.clone());
            self.last_asked_to_record = Some(asked);
        }
    }

    pub fn report(&mut self, tracker: &Tracker, block: Block) {
        let may_be_dropped = tracker.spec().is_discovered() || tracker.saved().life.is_closed;
        let report = BlockReport {
            is_over: block.state == State::Ended && may_be_dropped,
            session: tracker.session().map(str::to_owned),
            process: tracker.process(),
            block,
        };
        if self.last_report.as_ref() != Some(&report) {
            let transcript_stat = tracker.reading().stat;
            self.links.reports.do_send(BlockChanged { report: report.clone(), transcript_stat });
            self.last_report = Some(report);
        }
    }
}

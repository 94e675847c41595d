//! Starts the tasks that nobody asked for, where their setting is "always".

use std::rc::Rc;
use std::sync::Arc;

use super::context::{Asked, Tasks};
use crate::actors::messages::BlockHandle;
use crate::block::Tracker;
use crate::conversation::TaskTrigger;
use crate::model::purposes;
use crate::protocol::Purpose;

impl Tasks {
    pub fn start_for_trigger(
        self: &Rc<Self>,
        block: &Arc<BlockHandle>,
        tracker: &Tracker,
        trigger: TaskTrigger,
    ) {
        match trigger {
            TaskTrigger::TitleDue { .. }
                if tracker.is_titled_by_summaries(&self.services.policy()) => {}
            TaskTrigger::TitleDue { prompt } => {
                self.start(Purpose::Title, block, async |tasks, block| {
                    tasks.propose_title(block, prompt).await;
                });
            }
            TaskTrigger::BackgroundCommand { call, command } => {
                self.start(Purpose::Narration, block, async |tasks, block| {
                    tasks.narrate(block, call, Some(command.into()), Asked::BY_NOBODY).await;
                });
            }
        }
    }

    pub fn start_suggestion(self: &Rc<Self>, block: &Arc<BlockHandle>) {
        self.start(Purpose::Suggestion, block, async |tasks, block| {
            tasks.suggest(block, None, Asked::BY_NOBODY).await;
        });
    }

    pub fn start_continued_note(self: &Rc<Self>, block: &Arc<BlockHandle>) {
        self.start(Purpose::ContinuedNote, block, async |tasks, block| {
            tasks.continued_note(block, None, Asked::BY_NOBODY).await;
        });
    }

    pub fn start_title_recovery(self: &Rc<Self>, block: &Arc<BlockHandle>, tracker: &mut Tracker) {
        if self.is_automatic(Purpose::RecoveredTitle)
            && let Some(offset) = tracker.begin_title_recovery(&self.services.policy())
        {
            self.start(Purpose::RecoveredTitle, block, async move |tasks, block| {
                tasks.recover_title(block, offset).await;
            });
        }
    }

    pub fn is_automatic(&self, purpose: Purpose) -> bool {
        purposes::rules(purpose).is_automatic(&self.services.policy().settings)
    }

    fn start(
        self: &Rc<Self>,
        purpose: Purpose,
        block: &Arc<BlockHandle>,
        task: impl AsyncFnOnce(&Self, &BlockHandle) + 'static,
    ) {
        if self.is_automatic(purpose) {
            let tasks = Rc::clone(self);
            let block = Arc::clone(block);
            actix::spawn(async move { task(&tasks, &block).await });
        }
    }
}

//! Each task from end to end: gather its material, rule it out if code can, ask Admission, keep the result.

mod agent_summary;
mod ambient;
mod request;
mod summary;

use std::rc::Rc;

pub use agent_summary::agent_summary;
pub use ambient::{activity, continued_note, name, narrate, suggest, title};
pub use summary::{announce_memory, summarise};

use crate::actors::Hub;
use crate::actors::block_watcher::Watcher;
use crate::conversation::Happening;
use crate::model::{self, Lane};
use crate::protocol::Purpose;
use crate::protocol::params::Task;
use crate::settings::When;

/// Starts a task that nobody asked for, if its setting is "always".
fn unasked<F: Future + 'static>(
    hub: &Rc<Hub>,
    watcher: &Watcher,
    purpose: Purpose,
    task: impl FnOnce(Rc<Hub>, Watcher) -> F,
) {
    let settings = hub.settings();
    if settings.model.enabled && model::when(purpose, &settings.tasks) == When::Always {
        actix::spawn(task(Rc::clone(hub), watcher.clone()));
    }
}

pub fn react_soon(hub: &Rc<Hub>, watcher: &Watcher, happening: Happening) {
    match happening {
        Happening::TitleDue { message } => {
            let params = Task { user_message: Some(message), ..Task::default() };
            unasked(hub, watcher, Purpose::Title, |hub, watcher| {
                title(hub, watcher, params, Lane::Background)
            });
        }
        Happening::BackgroundCommand { call, command } => {
            unasked(hub, watcher, Purpose::Narration, |hub, watcher| {
                narrate(hub, watcher, call, Some(command), Lane::Background)
            });
        }
    }
}

pub fn suggest_soon(hub: &Rc<Hub>, watcher: &Watcher) {
    unasked(hub, watcher, Purpose::Suggestion, |hub, watcher| {
        suggest(hub, watcher, Task::default(), Lane::Background)
    });
}

pub fn note_soon(hub: &Rc<Hub>, watcher: &Watcher) {
    unasked(hub, watcher, Purpose::ContinuedNote, |hub, watcher| {
        continued_note(hub, watcher, Task::default(), Lane::Background)
    });
}

pub fn recover_title_soon(hub: &Rc<Hub>, watcher: &Watcher) {
    unasked(hub, watcher, Purpose::RecoveredTitle, ambient::recover_title);
}

//! Answering the selected wait by keys, so that no key lands on a wait that the user has not seen.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::protocol::methods::AnswerWait;
use crate::protocol::{Block, Question, Wait, WaitKind};

/// A key that comes sooner was meant for whatever was there before.
const TIME_TO_SEE: Duration = Duration::from_millis(400);

/// The wait that is on the screen, and how far the user has got with it.
#[derive(Default)]
pub struct Answering {
    wait_id: Option<String>,
    shown_at: Option<Instant>,
    /// How many lines of it are above the screen.
    pub scroll: usize,
    /// Drawing sets this, since only drawing knows the room.
    pub page: Cell<Page>,
    /// The answers to its first questions.
    choices: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Page {
    pub lines_shown: usize,
    pub lines_below: usize,
}

pub enum Reply {
    Allow,
    Deny(Option<String>),
    Choice(String),
}

impl Answering {
    /// Call it before each frame.
    pub fn follow(&mut self, selected: Option<&Block>, now: Instant) {
        let wait_id = selected.and_then(|block| Some(block.wait.as_ref()?.id.clone()));
        if wait_id != self.wait_id {
            *self = Self { wait_id, shown_at: Some(now), ..Self::default() };
        }
    }

    /// The question that the next choice answers.
    pub fn question<'a>(&self, wait: &'a Wait) -> Option<&'a Question> {
        wait.questions.get(self.choices.len())
    }

    pub fn choices_made(&self) -> usize {
        self.choices.len()
    }

    /// At the end, it goes back to the start.
    pub fn turn_page(&mut self) {
        let page = self.page.get();
        self.scroll = if page.lines_below == 0 {
            0
        } else {
            self.scroll + page.lines_shown.min(page.lines_below)
        };
    }

    /// `None` while more questions follow. An error is for the footer.
    pub fn reply(
        &mut self,
        block: &Block,
        reply: Reply,
        now: Instant,
    ) -> Result<Option<AnswerWait>, &'static str> {
        let wait = block.wait.as_ref().ok_or("It is not waiting")?;
        let has_been_seen = self.wait_id.as_ref() == Some(&wait.id)
            && self.shown_at.is_some_and(|at| now >= at + TIME_TO_SEE);
        if !has_been_seen {
            return Err("This has only just appeared, so nothing was answered");
        }
        if block.stale {
            return Err("Its machine cannot be reached, so nothing was answered");
        }
        if !wait.answerable {
            return Err("This can be answered only in its pane. Enter goes there");
        }
        let mut answer = AnswerWait {
            block: block.id.clone(),
            wait: Some(wait.id.clone()),
            ..AnswerWait::default()
        };
        match reply {
            Reply::Allow if wait.kind == WaitKind::Question => {
                return Err("Choose by number, or c to write");
            }
            Reply::Allow if self.page.get().lines_below > 0 => {
                self.turn_page();
                return Err("There is more to read before you allow it");
            }
            Reply::Allow => answer.allow = true,
            Reply::Deny(message) => {
                answer.deny = true;
                answer.message = message;
            }
            Reply::Choice(_) if self.question(wait).is_none() => {
                return Err("y allows it, and n denies it");
            }
            Reply::Choice(choice) => {
                self.choices.push(choice);
                self.scroll = 0;
                if self.question(wait).is_some() {
                    return Ok(None);
                }
                answer.choices = std::mem::take(&mut self.choices);
            }
        }
        Ok(Some(answer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting(id: &str) -> Block {
        let wait =
            Wait { id: id.into(), kind: WaitKind::Permission, answerable: true, ..Wait::default() };
        Block { wait: Some(wait), ..Block::default() }
    }

    #[test]
    fn a_key_reaches_only_a_wait_that_has_been_on_the_screen_whole() {
        let start = Instant::now();
        let later = start + TIME_TO_SEE;
        let mut answering = Answering::default();
        answering.follow(Some(&waiting("first")), start);
        assert!(answering.reply(&waiting("first"), Reply::Allow, start).is_err());
        assert!(answering.reply(&waiting("first"), Reply::Allow, later).is_ok());
        // Another takes its place: before it is drawn, and just after.
        assert!(answering.reply(&waiting("second"), Reply::Allow, later).is_err());
        answering.follow(Some(&waiting("second")), later);
        assert!(answering.reply(&waiting("second"), Reply::Allow, later).is_err());

        answering.page.set(Page { lines_shown: 10, lines_below: 3 });
        assert!(answering.reply(&waiting("second"), Reply::Allow, later + TIME_TO_SEE).is_err());
        assert_eq!(answering.scroll, 3);
    }
}

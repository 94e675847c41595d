//! Types into a pane, but only after looking at it. In a dialog, the same letters would be answers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::host::{Host, Key, Screen};
use crate::platform::Process;
use crate::protocol::{Block, Decision, Place, Request};
use crate::providers::registry::Activity;
use crate::providers::terminal::{self, Shows};
use crate::providers::{self, Provider, screens};
use crate::redact::Redactor;
use crate::text;

/// Far more than a suggestion has, and little enough for any host's command line.
const MAX_TYPED_CHARS: usize = 1000;
/// A CLI takes an Enter that comes sooner for part of the paste.
const PAUSE_BEFORE_ENTER: Duration = Duration::from_millis(200);
/// A CLI may ignore a key that comes just after its dialog has appeared.
const PAUSE_BEFORE_ANSWER: Duration = Duration::from_millis(600);
const TIME_TO_DRAW: Duration = Duration::from_secs(3);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// A block, and the pane that it is in.
pub struct HostedPane<'a> {
    pub host: &'static dyn Host,
    pub place: Place,
    pub block: &'a Block,
}

impl HostedPane<'_> {
    /// A line break would send the text, so none is typed.
    pub fn type_unsent(&self, words: &str) -> Result<()> {
        self.check_takes_prompt().context("nothing was typed")?;
        self.host.type_line(&self.place, &text::one_line(words, MAX_TYPED_CHARS))
    }

    /// A menu may look like anything, so only an empty input box on the screen will do.
    pub fn check_takes_prompt(&self) -> Result<()> {
        let screen = self.look()?;
        check_takes_text(&screen, self.block)?;
        ensure!(
            self.has_empty_input(&screen),
            "its input box holds a draft, or is not on the screen"
        );
        Ok(())
    }

    pub fn send(&self, prompt: &str) -> Result<()> {
        self.check_takes_prompt()?;
        self.host.paste(&self.place, &text::printable(prompt))?;
        let has_draft = |screen: &Screen| !self.has_empty_input(screen);
        ensure!(self.comes_to_show(has_draft)?, "the agent has not taken the text");
        std::thread::sleep(PAUSE_BEFORE_ENTER);
        check_takes_text(&self.look()?, self.block)
            .context("the text is in its input box, unsent")?;
        self.host.press(&self.place, Key::Enter)?;
        let is_sent = |screen: &Screen| !has_draft(screen) || screens::shows_dialog(&screen.text);
        // A command to quit may close the pane, which then cannot be looked at.
        ensure!(
            self.comes_to_show(is_sent).unwrap_or(true),
            "the text is in its input box, but Enter has not sent it"
        );
        Ok(())
    }

    /// `request` is redacted, so the screen is too before the two are compared.
    pub fn answer(
        &self,
        request: &Request,
        decision: &Decision,
        redactor: &Redactor,
    ) -> Result<()> {
        let keys = providers::named(&self.block.provider).and_then(Provider::approval_keys);
        let keys = keys.context("its CLI has no key for this")?;
        let key = match decision {
            Decision::Allow => Key::Plain(keys.yes),
            Decision::Deny { message: None } => Key::Escape,
            _ => bail!(
                "only one key can reach this dialog, so deny it with no message, and then use `panewise send`"
            ),
        };
        let subject = request.subject.as_ref().context("its dialog cannot be told from another")?;
        let shows_it = |screen: &Screen| {
            screens::shows_approval(&redactor.redact(&screen.text), keys, subject, &request.detail)
        };
        let check = || -> Result<Screen> {
            let screen = self.look()?;
            check_shows(&screen, self.block)?;
            ensure!(
                shows_it(&screen),
                "its pane does not show this very dialog, whole and ready for a key; answer it there"
            );
            Ok(screen)
        };
        check()?;
        std::thread::sleep(PAUSE_BEFORE_ANSWER);
        let before = check()?;
        self.host.press(&self.place, key)?;
        let has_moved_on = |screen: &Screen| !shows_it(screen) || screen.text != before.text;
        ensure!(self.comes_to_show(has_moved_on)?, "its dialog has not taken the key");
        Ok(())
    }

    fn has_empty_input(&self, screen: &Screen) -> bool {
        match providers::named(&self.block.provider) {
            Some(provider) => provider.has_empty_input(&screen.plain_text),
            None => screens::has_empty_input(&screen.plain_text),
        }
    }

    fn look(&self) -> Result<Screen> {
        self.host.look_at(&self.place)
    }

    fn comes_to_show(&self, is_awaited: impl Fn(&Screen) -> bool) -> Result<bool> {
        let deadline = Instant::now() + TIME_TO_DRAW;
        while Instant::now() < deadline {
            if is_awaited(&self.look()?) {
                return Ok(true);
            }
            std::thread::sleep(LOOK_INTERVAL);
        }
        Ok(false)
    }
}

/// Checks by the pane itself, and not by what was known of it, that it shows this block.
fn check_shows(screen: &Screen, block: &Block) -> Result<()> {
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

fn check_takes_text(screen: &Screen, block: &Block) -> Result<()> {
    check_shows(screen, block)?;
    let is_waiting = matches!(reading(screen, block).activity, Some(Activity::Waiting(_)));
    ensure!(!is_waiting && !screens::shows_dialog(&screen.text), "its pane shows a dialog");
    Ok(())
}

fn reading(screen: &Screen, block: &Block) -> terminal::TitleReading {
    let provider = providers::named(&block.provider);
    provider.map(|provider| provider.read_title(&screen.title)).unwrap_or_default()
}

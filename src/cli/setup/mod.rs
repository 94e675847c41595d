//! `setup`: shows what would change, asks, makes the changes, and starts the sidecar.

mod choices;
mod meaning;
mod offers;
pub mod prompt;
mod sidecar;
pub mod targets;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::Args;

use self::choices::Choices;
use self::offers::OpenOffers;
use self::prompt::{Answer, Prompt};
use self::targets::{ServiceUse, Wiring};
use super::output;
use crate::config;
use crate::home::{self, Home};
use crate::policy::Policy;
use crate::redact::Redactor;
use crate::settings::Settings;
use crate::setup::refusal::Cause;
use crate::setup::{Change, Direction, Plan, Refusal, offer};

/// A file that is all on one line would otherwise fill the screen.
const LONGEST_DIFF_LINE: usize = 300;

#[derive(Args)]
pub struct Setup {
    /// Show every line that would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back what setup added, and stop the sidecar; memory and panewise's own settings stay
    #[arg(long)]
    remove: bool,
    /// Ask nothing, and take the defaults
    #[arg(short, long)]
    yes: bool,
    /// Start the sidecar from a systemd or launchd user service even though a terminal server could start it
    #[arg(long)]
    service: bool,
}

impl Setup {
    fn prompt(&self) -> Prompt {
        if self.yes { Prompt::TakeDefaults } else { Prompt::AskUser }
    }

    fn service_use(&self) -> ServiceUse {
        if self.service { ServiceUse::Always } else { ServiceUse::IfNeeded }
    }
}

pub fn setup(home: &Home, arguments: &Setup) -> Result<()> {
    let direction = if arguments.remove { Direction::Remove } else { Direction::Install };
    let policy = load_policy(home, direction)?;
    let wiring = Wiring::find(home, &policy.settings, direction, arguments.service_use())?;
    if wiring.providers.is_empty() && direction == Direction::Install {
        output::hint("No agent CLI was found. Run setup again when you have installed one.");
    }

    let proposed = match direction {
        Direction::Install => {
            wiring.plan_install(home, OpenOffers::among(home, &wiring.offers)?.suggested())?
        }
        Direction::Remove => wiring.plan_removal(home)?,
    };
    if proposed.changes.is_empty() && proposed.refusals.is_empty() {
        output::line("There is nothing to change.")?;
    }
    if arguments.dry_run {
        print_diffs(&proposed, &policy.redactor)?;
        return report(&proposed.refusals);
    }
    if !is_agreed(&proposed, arguments.prompt())? {
        return output::line("Nothing was changed.");
    }
    // Both plan afresh, since an agent may save its settings while a question is open.
    let refusals = match direction {
        Direction::Install => install(home, &policy.settings, &wiring, &proposed, arguments)?,
        Direction::Remove => remove(home, &wiring)?,
    };
    report(&refusals)
}

fn is_agreed(plan: &Plan, prompt: Prompt) -> Result<bool> {
    for change in &plan.changes {
        print_heading(change)?;
    }
    Ok(plan.changes.is_empty() || prompt.ask("Make these changes?", Answer::Yes)? == Answer::Yes)
}

fn load_policy(home: &Home, direction: Direction) -> Result<Policy> {
    match config::load(home) {
        // Broken settings must not keep anyone from removing panewise.
        Err(_) if direction == Direction::Remove => Ok(config::defaults(home)),
        loaded => loaded,
    }
}

fn print_heading(change: &Change) -> Result<()> {
    output::line(&format!("{} {}: {}", change.verb(), home::shown(&change.path), change.purpose))
}

fn print_diffs(plan: &Plan, redactor: &Redactor) -> Result<()> {
    for change in &plan.changes {
        print_heading(change)?;
        for line in change.diff(redactor) {
            output::line(&format!("  {}", line.clip(LONGEST_DIFF_LINE)))?;
        }
    }
    Ok(())
}

fn install(
    home: &Home,
    settings: &Settings,
    wiring: &Wiring,
    proposed: &Plan,
    arguments: &Setup,
) -> Result<Vec<Refusal>> {
    let prompt = arguments.prompt();
    let choices = if proposed.changes.is_empty() {
        None
    } else {
        Some(Choices::ask(prompt, settings, &wiring.providers)?)
    };
    let taken = OpenOffers::among(home, &wiring.offers)?.ask(home, prompt)?;
    if let Some(choices) = &choices {
        choices.save(home)?;
    }
    let plan = wiring.plan_install(home, taken)?;
    let changed: Vec<_> = plan.changes.iter().map(|change| change.path.clone()).collect();
    let refusals = plan.apply(home)?;
    if let Some(choices) = &choices {
        choices.import(home);
    }

    if !changed.is_empty() {
        let extent = if refusals.is_empty() {
            "Set up. Agents that start from now on get their memory."
        } else {
            "Set up, but for the files that are named below."
        };
        output::line(&format!("\n{extent}"))?;
        for host in &wiring.hosts {
            for line in host.finish_setup(home)? {
                output::line(&line)?;
            }
        }
        for advice in wiring.providers.iter().filter_map(|provider| provider.advice_after_setup()) {
            output::line(advice)?;
        }
    }
    sidecar::start(home, wiring, arguments.service_use(), &changed)?;
    // It comes last, since it may take minutes.
    if choices.is_some() {
        meaning::offer(home, prompt)?;
    }
    Ok(refusals)
}

fn remove(home: &Home, wiring: &Wiring) -> Result<Vec<Refusal>> {
    let refusals = sidecar::stop_around(home, || wiring.plan_removal(home)?.apply(home))?;
    offer::save_declined(home, &BTreeSet::new())?;
    for host in &wiring.hosts {
        if let Err(error) = host.finish_removal() {
            output::hint(&format!("{error:#}"));
        }
    }
    let extent = if refusals.is_empty() { "" } else { ", but for the files that are named below" };
    output::line(&format!("Removed{extent}. These are kept, and are yours to delete:"))?;
    let settings_file =
        if home.config_file.exists() { Some(home::shown(&home.config_file)) } else { None };
    output::fields([
        ("  Memory", Some(home::shown(&home.memory()))),
        ("  State", Some(home::shown(&home.state_db()))),
        ("  Index and logs", Some(home::shown(&home.derived("")))),
        ("  Settings", settings_file),
    ])?;
    Ok(refusals)
}

/// Says what was left, and how to do it by hand. Only a file that is broken is a failure.
fn report(refusals: &[Refusal]) -> Result<()> {
    let mut failures = Vec::new();
    for refusal in refusals {
        output::line(&format!("\n{}. {}", refusal.reason(), refusal.by_hand()))?;
        if matches!(refusal.cause, Cause::Failed(_)) {
            failures.push(refusal.reason());
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

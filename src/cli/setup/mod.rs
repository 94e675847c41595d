//! `setup`: shows what would change, asks, and then makes the changes.

mod choices;
mod prompt;
pub mod targets;

use anyhow::{Result, bail};
use clap::Args;

use self::choices::Choices;
use self::prompt::{Answer, Prompt};
use self::targets::{ServiceUse, Wiring};
use super::output;
use crate::config;
use crate::home::{self, Home};
use crate::policy::Policy;
use crate::redact::Redactor;
use crate::settings::Settings;
use crate::setup::{Change, Direction, Plan};

/// A file that is all on one line would otherwise fill the screen.
const LONGEST_DIFF_LINE: usize = 300;

#[derive(Args)]
pub struct Setup {
    /// Show every line that would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back what setup added; memory and panewise's own settings stay
    #[arg(long)]
    remove: bool,
    /// Ask nothing, and take the defaults
    #[arg(short, long)]
    yes: bool,
    /// Start the sidecar from a systemd or launchd user service even though a terminal server could start it
    #[arg(long)]
    service: bool,
}

pub fn setup(home: &Home, arguments: &Setup) -> Result<()> {
    let direction = if arguments.remove { Direction::Remove } else { Direction::Install };
    let prompt = if arguments.yes { Prompt::TakeDefaults } else { Prompt::AskUser };
    let service_use = if arguments.service { ServiceUse::Always } else { ServiceUse::IfNeeded };
    let policy = load_policy(home, direction)?;

    let wiring = Wiring::find(home, &policy.settings, direction, service_use)?;
    if wiring.providers.is_empty() && direction == Direction::Install {
        output::hint("No agent CLI was found. Run setup again when you have installed one.");
    }

    let proposed = Plan::new(home, direction, &wiring.targets)?;
    if proposed.changes.is_empty() {
        output::line("There is nothing to change.")?;
    } else if arguments.dry_run {
        print_diffs(&proposed, &policy.redactor)?;
    } else {
        for change in &proposed.changes {
            print_heading(change)?;
        }
        if prompt.ask("Make these changes?", Answer::Yes)? == Answer::No {
            return output::line("Nothing was changed.");
        }
        // Both plan afresh, since an agent may save its settings while a question is open.
        match direction {
            Direction::Install => install(home, &policy.settings, &wiring, prompt)?,
            Direction::Remove => remove(home, &wiring)?,
        }
    }
    if !proposed.refusals.is_empty() {
        bail!("{}", proposed.refusals.join("\n"));
    }
    Ok(())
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

fn install(home: &Home, settings: &Settings, wiring: &Wiring, prompt: Prompt) -> Result<()> {
    let choices = Choices::ask(prompt, settings, &wiring.providers)?;
    Plan::new(home, Direction::Install, &wiring.targets)?.apply(home)?;
    choices.carry_out(home)?;

    output::line("\nSet up. Agents that start from now on get their memory. To finish:")?;
    output::line("  panewise start")?;
    for advice in wiring.hosts.iter().filter_map(|host| host.advice_after_setup(home)) {
        output::line(&format!("  {advice}"))?;
    }
    for advice in wiring.providers.iter().filter_map(|provider| provider.advice_after_setup()) {
        output::line(&format!("  {advice}"))?;
    }
    Ok(())
}

fn remove(home: &Home, wiring: &Wiring) -> Result<()> {
    Plan::new(home, Direction::Remove, &wiring.targets)?.apply(home)?;

    let mut message =
        String::from("Removed. Your memory is kept; `panewise stop` ends the sidecar");
    for advice in wiring.hosts.iter().filter_map(|host| host.advice_after_removal()) {
        message += &format!(", and {advice}");
    }
    output::line(&format!("{message}."))
}

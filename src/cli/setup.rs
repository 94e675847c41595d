//! `setup`.

use std::io;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::{import, output};
use crate::home::Home;
use crate::hosts::{self, Host, SidecarStart};
use crate::model::Budget;
use crate::providers::Provider;
use crate::settings::Settings;
use crate::setup::launcher::{Launcher, shown};
use crate::setup::{Plan, Target, agents, start};
use crate::{disk, redact, text};

/// For the estimate: a busy day's turns, and the characters of material in each.
const BUSY_DAY: (usize, usize) = (200, 6000);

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

impl Setup {
    fn ask(&self, question: &str, default: bool) -> Result<bool> {
        if self.yes {
            return Ok(default);
        }
        loop {
            output::print(&format!("{question} {} ", if default { "[Y/n]" } else { "[y/N]" }))?;
            let mut answer = String::new();
            ensure!(
                io::stdin().read_line(&mut answer)? > 0,
                "there was no answer, so nothing was changed; --yes takes the defaults"
            );
            match answer.trim().to_lowercase().as_str() {
                "" => return Ok(default),
                "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => {}
            }
        }
    }
}

pub fn setup(home: &Home, arguments: &Setup) -> Result<()> {
    // Broken settings must not keep anyone from removing panewise.
    let settings = Settings::of(home).or_else(|error| {
        if arguments.remove { Ok(crate::config::defaults(home)) } else { Err(error) }
    })?;
    let launcher = Launcher::find()?;
    let (mut providers, mut targets): (Vec<&dyn Provider>, Vec<Target>) =
        agents::targets(&settings, &launcher).into_iter().unzip();
    providers.dedup_by_key(|provider| provider.name());
    let available_hosts: Vec<&dyn Host> =
        hosts::ALL.iter().copied().filter(|host| host.is_available(&settings)).collect();
    let service = start::service(&launcher)?;
    let uses_service = arguments.service
        || available_hosts.is_empty()
        || service.iter().all(|target| target.path.exists());
    let sidecar_start = if uses_service { SidecarStart::ByService } else { SidecarStart::WithHost };
    let wired_hosts = if arguments.remove { hosts::ALL } else { &available_hosts };
    for host in wired_hosts {
        targets.extend(host.setup_targets(home, &launcher, sidecar_start)?);
    }
    targets.extend(service.into_iter().filter(|_| uses_service || arguments.remove));
    if providers.is_empty() && !arguments.remove {
        output::hint("No agent CLI was found. Run setup again when you have installed one.");
    }
    let plan = || {
        if arguments.remove { Plan::removal(home, &targets) } else { Plan::install(home, &targets) }
    };
    let proposed = plan()?;
    describe(&proposed, arguments.dry_run)?;
    if !arguments.dry_run && !proposed.changes.is_empty() {
        if !arguments.ask("Make these changes?", true)? {
            return output::line("Nothing was changed.");
        }
        let choices =
            if arguments.remove { None } else { Some(choose(arguments, &settings, &providers)?) };
        // Planned again, since an agent may have saved its settings while the questions were open.
        plan()?.apply(home, arguments.remove)?;
        match choices {
            Some(choices) => finish(home, &choices, &providers, &available_hosts)?,
            None => output::line(&removal_message())?,
        }
    }
    if !proposed.refusals.is_empty() {
        bail!("{}", proposed.refusals.join("\n"));
    }
    Ok(())
}

fn removal_message() -> String {
    let mut message =
        String::from("Removed. Your memory is kept; `panewise stop` ends the sidecar");
    for advice in hosts::ALL.iter().filter_map(|host| host.advice_after_removal()) {
        message += &format!(", and {advice}");
    }
    message + "."
}

fn describe(plan: &Plan, in_full: bool) -> Result<()> {
    if plan.changes.is_empty() {
        return output::line("There is nothing to change.");
    }
    for change in &plan.changes {
        output::line(&format!("{} {}: {}", change.verb(), shown(&change.path), change.purpose))?;
        change.differences().iter().filter(|_| in_full).try_for_each(|line| {
            output::line(&format!("  {}", text::clip(&redact::redact(line), 300)))
        })?;
    }
    Ok(())
}

struct Choices {
    /// Dotted keys whose value the user chose differently from the settings.
    switches: Vec<(String, bool)>,
    import: bool,
}

fn choose(arguments: &Setup, settings: &Settings, providers: &[&dyn Provider]) -> Result<Choices> {
    let cost = Budget::estimate_summaries(BUSY_DAY.0, BUSY_DAY.0 * BUSY_DAY.1);
    output::line(&format!(
        "\nTitles and summaries come from Haiku, through your own `claude` login. A day of {} turns takes about {} tokens,\n\
         or ${:.2} at list price, and calls stop at {} a day. Everything else works without them.",
        cost.calls, cost.tokens, cost.usd, settings.model.daily_calls
    ))?;
    let enabled = arguments.ask("Allow model calls?", settings.model.enabled)?;
    let mut switches = Vec::from_iter(
        (enabled != settings.model.enabled).then(|| ("model.enabled".to_owned(), enabled)),
    );
    for provider in providers
        .iter()
        .filter(|provider| enabled && !Settings::default().allows_model(provider.name()))
    {
        let was = settings.allows_model(provider.name());
        if arguments.ask(
            &format!("Send {} conversations to Claude for them, too?", provider.title()),
            was,
        )? != was
        {
            switches.push((format!("sources.{}.model", provider.name()), !was));
        }
    }
    Ok(Choices {
        switches,
        import: arguments.ask(
            "Record your earlier sessions in memory? It makes no model calls.",
            settings.memory.capture,
        )?,
    })
}

fn finish(
    home: &Home,
    choices: &Choices,
    providers: &[&dyn Provider],
    hosts: &[&dyn Host],
) -> Result<()> {
    if !choices.switches.is_empty() {
        let mut document: toml_edit::DocumentMut =
            text::decode(&std::fs::read(&home.config_file).unwrap_or_default())
                .parse()
                .context("cannot edit the settings")?;
        for (key, value) in &choices.switches {
            *key.split('.').fold(document.as_item_mut(), |item, name| &mut item[name]) =
                toml_edit::value(*value);
        }
        disk::write_atomically(&home.config_file, document.to_string().as_bytes())?;
    }
    if choices.import {
        import::import(home, &import::Import::default())
            .unwrap_or_else(|error| output::hint(&format!("{error:#}")));
    }
    output::line(
        "\nSet up. Agents that start from now on get their memory. To finish:\n  panewise start",
    )?;
    for advice in hosts.iter().filter_map(|host| host.advice_after_setup(home)) {
        output::line(&format!("  {advice}"))?;
    }
    providers
        .iter()
        .filter_map(|provider| provider.advice_after_setup())
        .try_for_each(|advice| output::line(&format!("  {advice}")))
}

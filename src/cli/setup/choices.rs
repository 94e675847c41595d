//! Setup's questions about model calls and earlier sessions, and what follows from the answers.

use anyhow::{Context, Result, ensure};
use toml_edit::DocumentMut;

use super::prompt::{Answer, Prompt};
use crate::cli::{import, output};
use crate::disk::Durability;
use crate::home::{self, Home};
use crate::model::{self, Budget};
use crate::providers::{self, Provider};
use crate::settings::Settings;
use crate::setup::{refusal, text_file};
use crate::sources::{SourceTable, backends};
use crate::{disk, program, text};

// The cost is estimated for a busy day.
const TURNS_IN_A_DAY: usize = 200;
const CHARS_IN_A_TURN: usize = 6000;

pub struct Choices {
    switches: Vec<Switch>,
    import_earlier_sessions: Answer,
}

/// A setting that the user chose to change.
struct Switch {
    /// The names of its tables, and then its own.
    key: Vec<&'static str>,
    value: toml_edit::Value,
}

impl Switch {
    fn of_answer(key: &[&'static str], answer: Answer) -> Self {
        Self { key: key.to_vec(), value: (answer == Answer::Yes).into() }
    }
}

impl Choices {
    /// Each question's default is what the settings say.
    pub fn ask(prompt: Prompt, settings: &Settings, providers: &[&dyn Provider]) -> Result<Self> {
        explain_model_calls(settings)?;
        let mut switches = Vec::new();
        let current = Answer::from(settings.model.enabled);
        let answer = prompt.ask("Allow model calls?", current)?;
        if answer != current {
            switches.push(Switch::of_answer(&["model", "enabled"], answer));
        }
        if answer == Answer::Yes {
            switches.extend(ask_about_other_vendors(prompt, settings, providers)?);
        } else {
            output::line("Model calls are off.")?;
        }
        let import_earlier_sessions = prompt.ask(
            "Record your earlier sessions in memory? It makes no model calls.",
            Answer::from(settings.memory.capture),
        )?;
        Ok(Self { switches, import_earlier_sessions })
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        if self.switches.is_empty() { Ok(()) } else { save_switches(home, &self.switches) }
    }

    /// The files are set up by now, so a failed import does not fail setup.
    pub fn import(&self, home: &Home) {
        if self.import_earlier_sessions == Answer::Yes
            && let Err(error) = import::import(home, &import::Import::default())
        {
            output::hint(&format!("{error:#}"));
        }
    }
}

fn explain_model_calls(settings: &Settings) -> Result<()> {
    let account = backends::own_account(backends::main(&settings.model), &settings.model);
    let backend = account.backend.about();
    let cost =
        Budget::estimate_summaries(TURNS_IN_A_DAY, TURNS_IN_A_DAY * CHARS_IN_A_TURN, backend);
    let login = match providers::named(backend.name) {
        Some(_) => format!(", through your own `{}` login", backend.name),
        None => String::new(),
    };
    output::line(&format!(
        "\nTitles and summaries come from {model}{login}.\n\
         A day of {turns} turns takes about {tokens} tokens{price}, and calls stop at {limit} a day.\n\
         Everything else works without them.",
        model = backend.default_model_title,
        turns = cost.calls,
        tokens = cost.tokens,
        price = backend.describe_price(cost.usd),
        limit = settings.model.daily_calls,
    ))
}

/// A CLI's conversations go to another vendor's model only if the user says so.
fn ask_about_other_vendors(
    prompt: Prompt,
    settings: &Settings,
    providers: &[&dyn Provider],
) -> Result<Vec<Switch>> {
    let mut switches = Vec::new();
    for &provider in providers {
        let name = provider.name();
        let account = backends::account_of(name, settings);
        let backend = account.backend.about();
        if provider.allows_model_by_default() || backend.name == name {
            continue;
        }
        let title = provider.title();
        let current = Answer::from(SourceTable::of_provider(provider).allows_model(settings));
        if current == Answer::No && providers::backend_named(name).is_some() {
            let question =
                format!("Make them for {title} conversations with your own `{name}` login?");
            // Without the other CLI, this is the only way to have any.
            let is_only_way = model::find_program(&account, &settings.model).is_err()
                && program::find_installed(name).is_some()
                && settings.source(name).model.is_none();
            if prompt.ask(&question, Answer::from(is_only_way))? == Answer::Yes {
                switches.push(Switch { key: vec!["sources", name, "backend"], value: name.into() });
                switches.push(Switch::of_answer(&["sources", name, "model"], Answer::Yes));
                continue;
            }
        }
        let question =
            format!("Send {title} conversations to {} for them, too?", backend.model_family);
        let answer = prompt.ask(&question, current)?;
        if answer != current {
            switches.push(Switch::of_answer(&["sources", name, "model"], answer));
        }
    }
    Ok(switches)
}

/// Edits the settings file, and keeps its comments and layout.
fn save_switches(home: &Home, switches: &[Switch]) -> Result<()> {
    let path = &home.config_file;
    let content = text::decode(&std::fs::read(path).unwrap_or_default());
    let edited = text_file::edit(&content, |text| with_switches(&text, switches))?;
    // Going on without the answers could start calls that the user has just refused.
    ensure!(
        !refusal::is_read_only(path),
        "{} is read-only; add this to it by hand, and run setup again:\n{}",
        home::shown(path),
        with_switches("", switches)?
    );
    disk::replace_file(path, edited.as_bytes(), Durability::Flushed)
}

fn with_switches(text: &str, switches: &[Switch]) -> Result<String> {
    let mut document: DocumentMut = text.parse().context("cannot edit the settings")?;
    for switch in switches {
        let mut item = document.as_item_mut();
        for &name in &switch.key {
            // By itself, toml_edit would make inline tables, to which no `[table]` can add.
            if item.is_none() {
                let mut table = toml_edit::Table::new();
                table.set_implicit(true);
                *item = table.into();
            }
            item = &mut item[name];
        }
        *item = toml_edit::value(switch.value.clone());
    }
    Ok(document.to_string())
}

//! The rules of privacy and identity.

use std::path::Path;
use std::sync::Arc;

use super::forgotten::ForgottenTurns;
use super::identity::{Projects, Trace};
use super::project;
use super::provenance::{Provenance, project_folder};
use crate::conversation::turn::Turn;
use crate::protocol::Block;
use crate::providers::backend::Account;
use crate::providers::{DEFAULT_BACKEND, Provider};
use crate::redact::Redactor;
use crate::redact::scrubbed::ScrubList;
use crate::settings::{Settings, When};
use crate::sources::{self, Origin, Spec, backends};
use crate::store::Store;
use crate::{disk, home};

/// The user's settings and scrub list, and the answers that follow from them. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Policy {
    pub settings: Arc<Settings>,
    pub redactor: Redactor,
    pub forgotten: ForgottenTurns,
    pub projects: Projects,
}

/// Why not, in words for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("its folder is in privacy.exclude")]
    Excluded,
    #[error("it is one of panewise's own model calls")]
    OwnCall,
    #[error("a script runs this session, and sources.{table}.headless is false")]
    Headless { table: String },
    #[error("sources.{table}.model is false")]
    ModelNotAllowed { table: String },
    #[error("it is not known which CLI wrote it; its host can say so with `format`")]
    ProviderUnknown,
    #[error("its host names no CLI")]
    NoCli,
    /// Unlike the others, this passes once the host has opened the block again.
    #[error("the host's env was lost in a restart; it must call block.open again")]
    EnvLost,
}

impl Policy {
    pub fn new(settings: Settings, scrubbed: ScrubList) -> Self {
        let patterns = settings.privacy.redact.iter().map(|pattern| pattern.0.clone()).collect();
        Self {
            settings: Arc::new(settings),
            redactor: Redactor::new(patterns, scrubbed),
            forgotten: ForgottenTurns::default(),
            projects: Projects::default(),
        }
    }

    /// The project that a command, a hook or an MCP server serves: the one it was given, else its folder's.
    pub fn project_of_caller(&self, named: Option<&str>, folder: &Path) -> String {
        named.map_or_else(|| self.project_of_folder(folder), |id| self.projects.current_id(id))
    }

    fn project_of_folder(&self, folder: &Path) -> String {
        let folder = disk::canonical(folder);
        let identity = project::identity_of(&folder);
        if let Some(name) = project::name_in_settings(&folder, &identity, &self.settings) {
            return self.projects.current_id(name);
        }
        let trace = if self.may_remember_in(&folder).is_ok() { Trace::Kept } else { Trace::None };
        self.projects.id_at(&identity, trace)
    }

    /// The same for this very process, which a source's program may be running for one of its agents.
    pub fn project_of_this_process(
        &self,
        named: Option<&str>,
        session: Option<&str>,
        folder: &Path,
    ) -> String {
        let of_source = || {
            sources::ALL
                .iter()
                .find_map(|source| source.project_of_this_process(&self.settings, session))
        };
        self.project_of_caller(named.map(str::to_owned).or_else(of_source).as_deref(), folder)
    }

    /// The project that a session belongs to. `first_recorded` is the first folder that its transcript names.
    pub fn project_of_session(&self, spec: &Spec, first_recorded: Option<&Path>) -> Option<String> {
        if let Some(named) = &spec.project {
            return Some(self.projects.current_id(named));
        }
        Some(self.project_of_folder(project_folder(spec, first_recorded)?))
    }

    /// The same for recording. A worktree may be gone by the time its last turn is recorded, and then
    /// the project that was `remembered` from before stands.
    pub fn project_to_record_in(
        &self,
        spec: &Spec,
        first_recorded: Option<&Path>,
        remembered: Option<&str>,
    ) -> Option<String> {
        let has_folder = project_folder(spec, first_recorded).is_some_and(Path::exists);
        match remembered {
            Some(remembered) if spec.project.is_none() && !has_folder => {
                Some(self.projects.current_id(remembered))
            }
            _ => self.project_of_session(spec, first_recorded),
        }
    }

    /// Whether a CLI's session in `folder` is followed at all.
    pub fn may_follow(&self, provider: &str, folder: Option<&Path>) -> bool {
        self.settings.source(provider).enabled && !folder.is_some_and(home::is_calls_folder)
    }

    /// Whether a CLI's sessions are given memory when they start.
    pub fn may_deliver_to(&self, provider: Option<&dyn Provider>) -> bool {
        let is_followed = provider.is_none_or(|provider| self.may_follow(provider.name(), None));
        self.settings.memory.deliver && is_followed
    }

    /// Whether work in `folder` may leave any trace, or be told to any agent.
    pub fn may_remember_in(&self, folder: &Path) -> Result<(), Refusal> {
        if home::is_calls_folder(folder) {
            return Err(Refusal::OwnCall);
        }
        let globs = &self.settings.privacy.exclude;
        let is_covered = |folder: &Path| globs.iter().any(|glob| glob.covers(folder));
        // With no globs there is no need to resolve symlinks.
        if !globs.is_empty() && (is_covered(folder) || is_covered(&disk::canonical(folder))) {
            return Err(Refusal::Excluded);
        }
        Ok(())
    }

    pub fn is_excluded(&self, folder: &Path) -> bool {
        self.may_remember_in(folder) == Err(Refusal::Excluded)
    }

    /// To read or change a file in an excluded folder is to work there.
    pub fn touches_excluded(&self, turn: &Turn) -> bool {
        turn.touched_paths.iter().any(|path| self.is_excluded(path))
    }

    /// Whether the turn with this id was forgotten. The store knows too, in case the memory folder
    /// is lost, and only the store knows what release 0.1 forgot. A store that fails means yes.
    pub fn has_forgotten(&self, id: &str, first_alias: Option<&str>, store: &Store) -> bool {
        if self.forgotten.contains(id) {
            return !self.forgotten.began_otherwise(id, first_alias);
        }
        store.is_forgotten(id).unwrap_or(true)
    }

    /// Whether a turn that has been read from a transcript may be given back to anybody.
    pub fn may_retell(&self, turn: &Turn, store: &Store) -> bool {
        let aliases = turn.aliases.all();
        turn.folders.iter().all(|folder| self.may_remember_in(folder).is_ok())
            && !self.touches_excluded(turn)
            && !self.has_forgotten(&turn.id, aliases.first().map(String::as_str), store)
            && !aliases.iter().any(|alias| self.forgotten.contains(alias))
    }

    /// Whether any of a session's turns could have to be withheld.
    pub fn may_withhold_from(&self, session: Option<&str>) -> bool {
        !self.settings.privacy.exclude.is_empty()
            || session.is_some_and(|session| self.forgotten.has_any_of_session(session))
    }

    /// Whether another agent may be told of this block. The user is always shown its state.
    pub fn may_show_to_agents(&self, block: &Block) -> bool {
        block.cwd.as_deref().is_none_or(|folder| self.may_remember_in(folder).is_ok())
    }

    /// Whether a turn that is recorded as it ends is queued for a summary.
    pub fn summarises_unasked(&self) -> bool {
        self.settings.model.enabled && self.settings.tasks.scribe == When::Always
    }

    /// Whether text may be kept, in memory or in `state.db`.
    pub fn may_record(&self, text: &Provenance) -> Result<(), Refusal> {
        if text.is_headless() && !self.settings.source(text.table).headless {
            return Err(Refusal::Headless { table: text.table.to_owned() });
        }
        for folder in text.folders.iter().copied().chain(text.spec.cwd.as_deref()) {
            self.may_remember_in(folder)?;
        }
        Ok(())
    }

    /// Whether text may ever go to a model, leaving aside whether its account is at hand.
    pub fn may_send(&self, text: &Provenance) -> Result<(), Refusal> {
        if text.table == sources::UNKNOWN_PROVIDER {
            return Err(Refusal::ProviderUnknown);
        }
        if !self.allows_model(text.table) {
            return Err(Refusal::ModelNotAllowed { table: text.table.to_owned() });
        }
        self.may_record(text)?;
        if text.spec.cli.as_deref() == Some("") {
            return Err(Refusal::NoCli);
        }
        Ok(())
    }

    /// Whether a fact from a turn of this CLI may be shown to the model that summarises a turn of
    /// `table`. With delivery off, no session's account is told of another's.
    pub fn may_remind_model_of(&self, provider: Option<&str>, table: &str) -> bool {
        let backend_of = |table| backends::account_of(table, &self.settings).backend;
        let goes_there =
            |provider| self.allows_model(provider) && backend_of(provider) == backend_of(table);
        self.settings.memory.deliver && provider.is_some_and(goes_there)
    }

    /// The account that text is sent with, if it may be sent. That is the account it came from.
    pub fn account_for(&self, text: &Provenance) -> Result<Account, Refusal> {
        self.may_send(text)?;
        let spec = text.spec;
        if spec.has_lost_env() {
            return Err(Refusal::EnvLost);
        }
        let mut account = backends::account_of(text.table, &self.settings);
        let provider = spec.provider.as_deref().unwrap_or(DEFAULT_BACKEND.about().name);
        let is_own_cli = provider == account.backend.about().name;
        if is_own_cli {
            account.root.clone_from(&spec.root);
        }
        // A host names the default backend's program. A mirrored pane names the one that it runs
        // itself, and another CLI could not make the calls.
        let is_hosted = spec.origin == Origin::Host;
        let names_program = if is_hosted { account.backend == DEFAULT_BACKEND } else { is_own_cli };
        if names_program {
            account.cli.clone_from(&spec.cli);
        }
        if names_program || is_own_cli {
            account.env = spec.env.clone().filter(|env| !env.is_empty());
        }
        Ok(account)
    }

    /// A CLI that panewise does not know has no table, and its conversations go nowhere.
    fn allows_model(&self, table_name: &str) -> bool {
        let tables = sources::tables();
        let table = tables.iter().find(|table| table.name == table_name);
        table.is_some_and(|table| table.allows_model(&self.settings))
    }
}

//! Which user options a tmux server should have, and the commands that get it there.

use std::collections::{BTreeMap, BTreeSet};

use strum::IntoEnumIterator;

use super::panes::PaneList;
use super::server::{escape_argument, escape_format};
use crate::block::wording;
use crate::hosts::connection::{Overview, ShownBlock};
use crate::protocol::{Block, State};
use crate::text;

/// More than this does not fit in a pane's border.
const MAX_VALUE_CHARS: usize = 100;

pub type Options = BTreeMap<OptionKey, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OptionKey {
    scope: Scope,
    /// It is without its `@panewise_`.
    name: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Global,
    Window(String),
    Pane(String),
}

#[derive(Clone, Copy, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum GlobalOption {
    Waiting,
    Alert,
}

#[derive(Clone, Copy, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "window_")]
enum WindowOption {
    State,
    Unseen,
    Trouble,
}

#[derive(Clone, Copy, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum PaneOption {
    Title,
    State,
    Asking,
    Suggestion,
    Subagents,
    Background,
    Context,
    Trouble,
    Unseen,
}

impl GlobalOption {
    fn value(self, overview: &Overview<'_>) -> Option<String> {
        match self {
            Self::Waiting => Some(overview.waiting.to_string()),
            Self::Alert => overview.alert.map(str::to_owned),
        }
    }
}

impl WindowOption {
    fn value(self, block: &Block) -> Option<String> {
        match self {
            Self::State => PaneOption::State.value(block),
            Self::Unseen => PaneOption::Unseen.value(block),
            Self::Trouble => PaneOption::Trouble.value(block),
        }
    }
}

impl PaneOption {
    fn value(self, block: &Block) -> Option<String> {
        match self {
            Self::Title => block.title.clone(),
            Self::State => Some(block.state.to_string()),
            Self::Asking => block.asking.clone(),
            Self::Suggestion => block.suggestion.clone(),
            Self::Subagents => match block.running_subagents() {
                0 => None,
                count => Some(count.to_string()),
            },
            Self::Context => wording::context(&block.vitals),
            Self::Trouble => block.vitals.trouble.map(|trouble| trouble.to_string()),
            // The border has room for one count, and a working agent's subagents say more.
            Self::Background if block.state == State::Working => None,
            Self::Background => match block.vitals.background {
                0 => None,
                count => Some(count.to_string()),
            },
            Self::Unseen if block.unseen => Some("1".into()),
            Self::Unseen => None,
        }
    }
}

/// A pane or a window that has several blocks shows the one that needs the user most.
pub fn wanted(overview: &Overview<'_>, list: &PaneList) -> Options {
    let mut options = Options::new();
    set_all(&mut options, &Scope::Global, |option: GlobalOption| option.value(overview));

    // A script that an agent runs is in the same pane, and must not take the agent's place.
    let mut blocks: Vec<&ShownBlock<'_>> = overview.blocks.iter().collect();
    blocks.sort_by_key(|shown| shown.block.headless);

    let mut taken = BTreeSet::new();
    for shown in blocks {
        let Some(pane) = shown.pane.and_then(|id| list.find(id)) else { continue };
        let pane_scope = Scope::Pane(pane.id.clone());
        if taken.insert(pane_scope.clone()) {
            set_all(&mut options, &pane_scope, |option: PaneOption| option.value(shown.block));
        }
        let window_scope = Scope::Window(pane.window.clone());
        if taken.insert(window_scope.clone()) {
            set_all(&mut options, &window_scope, |option: WindowOption| option.value(shown.block));
        }
    }
    options
}

/// What a killed sidecar may have left on a server that is new to this one. The values are empty,
/// which no wanted value is, so each option gets set or unset.
pub fn possibly_left_behind(list: &PaneList) -> Options {
    let mut options = Options::new();
    set_all(&mut options, &Scope::Global, |_: GlobalOption| Some(String::new()));
    for pane in list.panes.iter().filter(|pane| pane.has_options) {
        let pane_scope = Scope::Pane(pane.id.clone());
        set_all(&mut options, &pane_scope, |_: PaneOption| Some(String::new()));
        let window_scope = Scope::Window(pane.window.clone());
        set_all(&mut options, &window_scope, |_: WindowOption| Some(String::new()));
    }
    options
}

/// Sets each option of one kind that has a value.
fn set_all<Kind>(options: &mut Options, scope: &Scope, value_of: impl Fn(Kind) -> Option<String>)
where
    Kind: Copy + IntoEnumIterator + Into<&'static str>,
{
    for option in Kind::iter() {
        if let Some(value) = value_of(option) {
            options.insert(OptionKey { scope: scope.clone(), name: option.into() }, value);
        }
    }
}

/// The commands for only what differs.
pub fn commands(current: &Options, wanted: &Options) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for key in current.keys() {
        if !wanted.contains_key(key) {
            commands.push(set_option(key, None));
        }
    }
    for (key, value) in wanted {
        if current.get(key) != Some(value) {
            commands.push(set_option(key, Some(value)));
        }
    }
    commands
}

/// With no value, the command unsets the option.
fn set_option(key: &OptionKey, value: Option<&str>) -> Vec<String> {
    // `-q` keeps a pane that has just closed from aborting the commands after this one.
    let mut flags = String::from(match key.scope {
        Scope::Global => "-qg",
        Scope::Window(_) => "-qw",
        Scope::Pane(_) => "-qp",
    });
    if value.is_none() {
        flags.push('u');
    }
    let mut command = vec!["set-option".to_owned(), flags];
    if let Scope::Window(target) | Scope::Pane(target) = &key.scope {
        command.push(format!("-t{target}"));
    }
    command.push(format!("@panewise_{}", key.name));
    if let Some(value) = value {
        command.push(escape_argument(&escape_format(&text::one_line(value, MAX_VALUE_CHARS))));
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::tmux::panes::TmuxPane;

    fn pane(id: &str) -> TmuxPane {
        TmuxPane {
            id: id.into(),
            pid: 0,
            window: "@1".into(),
            tty: "/dev/null".into(),
            has_options: false,
            in_view: false,
            title: String::new(),
        }
    }

    fn lines(commands: &[Vec<String>]) -> Vec<String> {
        commands.iter().map(|command| command.join(" ")).collect()
    }

    #[test]
    fn a_pane_shows_its_agent_and_not_a_script_and_only_changes_are_sent() {
        let list = PaneList { server_pid: Some(1), panes: vec![pane("%1"), pane("%2")] };
        let script = Block { state: State::Waiting, headless: true, ..Block::default() };
        let failed = Block { state: State::Failed, title: Some("#1;".into()), ..Block::default() };
        let done = Block { state: State::Idle, unseen: true, ..Block::default() };
        let blocks = vec![
            ShownBlock { block: &script, pane: Some("%1") },
            ShownBlock { block: &failed, pane: Some("%1") },
            ShownBlock { block: &done, pane: Some("%2") },
        ];
        let mut overview = Overview { blocks, waiting: 0, alert: None };
        let before = wanted(&overview, &list);
        assert_eq!(
            lines(&commands(&Options::new(), &before)),
            [
                "set-option -qg @panewise_waiting 0",
                "set-option -qw -t@1 @panewise_window_state failed",
                "set-option -qp -t%1 @panewise_state failed",
                r"set-option -qp -t%1 @panewise_title ##1\;",
                "set-option -qp -t%2 @panewise_state idle",
                "set-option -qp -t%2 @panewise_unseen 1",
            ]
        );

        overview.blocks.pop();
        assert_eq!(
            lines(&commands(&before, &wanted(&overview, &list))),
            ["set-option -qpu -t%2 @panewise_state", "set-option -qpu -t%2 @panewise_unseen"]
        );
    }
}

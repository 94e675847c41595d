//! Which user options a server should have, and the commands that get it there.

use std::collections::BTreeMap;

use super::server::{self, Pane};
use crate::protocol::Block;
use crate::text;

const LONGEST_VALUE: usize = 100;
const OF_PANE: [&str; 6] = ["title", "state", "asking", "suggestion", "subagents", "unseen"];
const OF_WINDOW: [&str; 2] = ["window_state", "window_unseen"];
const GLOBAL: [&str; 2] = ["waiting", "alert"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Global,
    Window(String),
    Pane(String),
}

/// Names are without their `@panewise_`.
pub type Options = BTreeMap<(Scope, &'static str), String>;

/// `blocks` are this server's, in rank order.
pub fn wanted(blocks: &[(&Block, &Pane)], waiting: usize, alert: Option<&str>) -> Options {
    let mut options = Options::new();
    let mut set = |scope: Scope, names: &[&'static str], values: &[Option<String>]| {
        let is_taken = options.keys().any(|(taken, _)| *taken == scope);
        let pairs = names
            .iter()
            .zip(values)
            .filter_map(|(name, value)| Some(((scope.clone(), *name), value.clone()?)));
        options.extend(pairs.filter(|_| !is_taken));
    };
    set(Scope::Global, &GLOBAL, &[Some(waiting.to_string()), alert.map(str::to_owned)]);
    // A script that an agent runs is in the same pane, and must not take its place.
    for (block, pane) in [false, true]
        .into_iter()
        .flat_map(|headless| blocks.iter().filter(move |(block, _)| block.headless == headless))
    {
        let (state, unseen) = (Some(block.state.to_string()), block.unseen.then(|| "1".to_owned()));
        let subagents = Some(block.running_subagents())
            .filter(|count| *count > 0)
            .map(|count| count.to_string());
        set(
            Scope::Pane(pane.id.clone()),
            &OF_PANE,
            &[
                block.title.clone(),
                state.clone(),
                block.asking.clone(),
                block.suggestion.clone(),
                subagents,
                unseen.clone(),
            ],
        );
        set(Scope::Window(pane.window.clone()), &OF_WINDOW, &[state, unseen]);
    }
    options
}

/// What a server that is new to us may have, from a sidecar that was killed. No wanted value is empty.
pub fn left_behind(panes: &[Pane]) -> Options {
    let all = |scope: Scope, names: &'static [&'static str]| {
        names.iter().map(move |name| ((scope.clone(), *name), String::new()))
    };
    let of_pane = |pane: &Pane| {
        all(Scope::Pane(pane.id.clone()), &OF_PANE)
            .chain(all(Scope::Window(pane.window.clone()), &OF_WINDOW))
    };
    panes
        .iter()
        .filter(|pane| pane.has_options)
        .flat_map(of_pane)
        .chain(all(Scope::Global, &GLOBAL))
        .collect()
}

/// Only what differs. `-q` keeps a pane that has just gone from aborting the rest.
pub fn commands(current: &Options, wanted: &Options) -> Vec<Vec<String>> {
    let unset = current.keys().filter(|key| !wanted.contains_key(key)).map(|key| (key, None));
    let set = wanted
        .iter()
        .filter(|(key, value)| current.get(key) != Some(value))
        .map(|(key, value)| (key, Some(literal(value))));
    let command = |((scope, name), value): (&(Scope, &str), Option<String>)| {
        let (flag, target) = match scope {
            Scope::Global => ('g', None),
            Scope::Window(window) => ('w', Some(window)),
            Scope::Pane(pane) => ('p', Some(pane)),
        };
        let start = [
            "set-option".to_owned(),
            format!("-q{flag}{}", if value.is_none() { "u" } else { "" }),
        ];
        start
            .into_iter()
            .chain(target.map(|target| format!("-t{target}")))
            .chain([format!("@panewise_{name}")])
            .chain(value)
            .collect()
    };
    unset.chain(set).map(command).collect()
}

/// A value that `#{@option}` draws as it is.
fn literal(value: &str) -> String {
    server::argument(&text::one_line(value, LONGEST_VALUE).replace('#', "##"))
}

//! The page's list of commands and flags is what clap's help says.

use std::{env, fs};

use clap::builder::PossibleValue;
use clap::{Arg, Command, CommandFactory};
use similar::TextDiff;

use super::page;
use crate::cli::arguments::Cli;

const START_MARKER: &str = "<!-- Generated from the program's help by a test in src/cli/tests. Change the help, not this part. -->\n";
const END_MARKER: &str = "<!-- End of the generated part. -->\n";
const REWRITE_VARIABLE: &str = "PANEWISE_REWRITE_DOCS";

#[test]
fn the_page_lists_every_command_and_flag() {
    let written = page::read();
    let (before, rest) = written.split_once(START_MARKER).expect("the page has the start marker");
    let (_, after) = rest.split_once(END_MARKER).expect("the page has the end marker");

    let mut program = Cli::command();
    program.build();
    let reference = describe_subcommands(&program);
    let expected = format!("{before}{START_MARKER}\n{reference}{END_MARKER}{after}");

    if env::var_os(REWRITE_VARIABLE).is_some() {
        // The other test may be reading the page meanwhile.
        let draft = format!("{}.new", page::PATH);
        fs::write(&draft, expected).unwrap();
        fs::rename(draft, page::PATH).unwrap();
        return;
    }
    assert!(
        written == expected,
        "{} is out of date; rewrite it with `{REWRITE_VARIABLE}=1 cargo test --lib cli::tests`\n{}",
        page::PATH,
        TextDiff::from_lines(&written, &expected).unified_diff().context_radius(1)
    );
}

/// A section for each command below `parent`, in the order of the help.
fn describe_subcommands(parent: &Command) -> String {
    let mut sections = String::new();
    for command in parent.get_subcommands() {
        if command.is_hide_set() || command.get_name() == "help" {
            continue;
        }
        if command.has_subcommands() {
            sections += &describe_subcommands(command);
        } else {
            sections += &describe_command(command);
        }
    }
    sections
}

fn describe_command(command: &Command) -> String {
    let name = command.get_bin_name().unwrap();
    let about = command.get_about().unwrap_or_else(|| panic!("`{name}` has no help"));
    let mut section = format!("### {name}\n\n{about}.\n\n");

    let mut arguments: Vec<&Arg> = command.get_arguments().collect();
    arguments.retain(|argument| !argument.is_hide_set() && argument.get_id() != "help");
    if arguments.is_empty() {
        return section;
    }
    arguments.sort_by_key(|argument| !argument.is_positional());
    section += "| Argument | Meaning |\n|---|---|\n";
    for argument in arguments {
        section += &format!("| {} | {} |\n", spelling(argument), meaning(argument));
    }
    section + "\n"
}

fn spelling(argument: &Arg) -> String {
    match argument.get_short() {
        Some(short) => format!("`-{short}`, `{argument}`"),
        None => format!("`{argument}`"),
    }
}

fn meaning(argument: &Arg) -> String {
    let mut sentences = Vec::new();
    if let Some(help) = argument.get_help() {
        sentences.push(help.to_string());
    }
    // To clap, a switch has the values true and false, and false as its default.
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let names: Vec<&str> = values.iter().map(PossibleValue::get_name).collect();
        if !names.is_empty() {
            sentences.push(format!("One of `{}`", names.join("`, `")));
        }
        if let Some(default) = argument.get_default_values().first() {
            sentences.push(format!("Default: `{}`", default.display()));
        }
    }
    if let Some(variable) = argument.get_env() {
        sentences.push(format!("Default: `${}`", variable.display()));
    }
    sentences.join(". ").replace('|', "\\|")
}

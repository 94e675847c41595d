//! Runs the command that the process's arguments name, and turns its result into an exit status.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use super::acting;
use super::arguments::{Cli, Command};
use super::board::{self, AfterJump};
use super::{
    blocks, bridge, call, config, delivery, demo, doctor, history, inspect, jump, knowledge, logs,
    memory, output, recall, restore, service, setup, status,
};
use crate::home::Home;
use crate::{disk, hook, mcp};

/// Runs the `panewise` command with this process's arguments.
pub fn main() -> ExitCode {
    let command = parse_arguments();
    // A hook prints only a delivery, the board owns the screen, and the sidecar has `status`.
    if !matches!(command, Command::Hook { .. } | Command::Board { .. } | Command::Run(_)) {
        disk::waiting::announce_with(output::hint);
    }
    match dispatch(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::hint(&format!("panewise: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn parse_arguments() -> Command {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    // A hook bypasses clap, whose exit status 2 for wrong usage would block the agent's prompt.
    if let Some((first, rest)) = words.split_first()
        && first == "hook"
        && rest != ["--help"]
    {
        return Command::Hook { arguments: rest.to_vec() };
    }
    let cli = Cli::parse();
    cli.command.unwrap_or(Command::Ls(cli.ls))
}

/// A reader that has had enough, as `head` does, is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io_error = error.downcast_ref::<io::Error>();
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn dispatch(command: Command) -> Result<()> {
    // Each command asks for the home itself, since a few must work where there is none.
    let home = Home::from_env;
    match command {
        Command::Ls(arguments) => blocks::ls(&home()?, &arguments),
        Command::Show { block, format } => blocks::show(&home()?, &block, format),
        Command::Board { popup: false } => board::open(&home()?, AfterJump::Stay),
        Command::Board { popup: true } => board::open(&home()?, AfterJump::Close),
        Command::Jump { block } => jump::jump(&home()?, block.as_deref()),
        Command::History { projects, format } => history::history(&home()?, projects, format),
        Command::Answer(arguments) => acting::answer(&home()?, arguments),
        Command::Send(arguments) => acting::send(&home()?, arguments),
        Command::Recall(arguments) => recall::recall(&home()?, arguments),
        Command::Log(arguments) => knowledge::log(&home()?, &arguments),
        Command::Why(arguments) => knowledge::why(&home()?, arguments),
        Command::Memory(command) => memory::memory(&home()?, command),
        Command::Handoff { block, to: None } => delivery::handoff(&home()?, &block),
        Command::Handoff { block, to: Some(cli) } => restore::hand_over(&home()?, &block, &cli),
        Command::Restore(arguments) => restore::restore(&home()?, &arguments),
        Command::Resume { block } => restore::resume(&home()?, &block),
        Command::Setup(arguments) => setup::setup(&home()?, &arguments),
        Command::Doctor(arguments) => doctor::doctor(&home()?, &arguments),
        Command::Hook { arguments } => {
            hook::run(&arguments);
            Ok(())
        }
        Command::Mcp(flag) => mcp::serve(home()?, flag.named),
        Command::Inspect { file, format } => inspect::inspect(&home()?, &file, format),
        Command::Run(arguments) => service::run(home()?, arguments),
        Command::Start(arguments) => service::start(&home()?, &arguments),
        Command::Stop => service::stop(&home()?),
        Command::Status(format) => status::status(&home()?, format),
        Command::Logs { follow: false } => logs::print(&home()?),
        Command::Logs { follow: true } => logs::follow(&home()?),
        Command::Events => call::events(&home()?),
        Command::Call { method, params } => call::call(&home()?, &method, params.as_deref()),
        Command::Bridge => bridge::bridge(&home()?),
        Command::Demo(format) => demo::demo(format),
        Command::Config(format) => config::config(&home()?, format),
        Command::Completions { shell } => print_completions(shell),
        Command::Manpages { folder } => Ok(clap_mangen::generate_to(Cli::command(), folder)?),
    }
}

fn print_completions(shell: Shell) -> Result<()> {
    // Written straight to stdout, the script would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "panewise", &mut script);
    output::print(&String::from_utf8_lossy(&script))
}

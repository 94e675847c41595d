//! The command line. Each command, or family of them, has a file.

mod block_text;
mod blocks;
mod board;
mod call;
mod config;
mod delivery;
mod demo;
mod doctor;
mod history;
mod import;
mod inspect;
mod json_flag;
mod jump;
mod logs;
mod memory;
mod output;
mod project_flag;
mod recall;
mod resolve;
mod scratch;
mod service;
mod setup;
mod status;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::json_flag::Json;
use self::project_flag::ProjectFlag;
use crate::home::Home;
use crate::settings::Settings;
use crate::store::Store;
use crate::{hook, mcp};

/// What each coding agent in your terminal is doing, and a memory of what it did.
#[derive(Parser)]
#[command(name = "panewise", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    ls: blocks::Ls,
}

#[derive(Subcommand)]
enum Command {
    /// List live blocks, those that need you first (the default)
    Ls(blocks::Ls),
    /// Show one block in full, with its subagents
    Show {
        /// A block id, a unique prefix of one, or a tmux pane id
        block: String,
        #[command(flatten)]
        format: Json,
    },
    /// Open the full-screen view of every block
    Board {
        /// Close after going to a pane
        #[arg(long)]
        popup: bool,
    },
    /// Go to the tmux pane that needs you most
    Jump,
    /// Show each agent's last prompt and activity
    History {
        /// Agent ids; by default, all
        agents: Vec<String>,
        #[command(flatten)]
        format: Json,
    },
    /// Search the memory of this folder's agent
    Recall(recall::Recall),
    /// Browse and manage memory
    #[command(subcommand)]
    Memory(memory::MemoryCommand),
    /// Print a block's running summary, to start another session or another agent from
    Handoff {
        /// A block id, a unique prefix of one, or a tmux pane id
        block: String,
    },
    /// Add the hooks, the MCP server and the tmux snippet, after showing what will change
    Setup(setup::Setup),
    /// Check every part, and say how to mend what is wrong
    Doctor(doctor::Doctor),
    /// What agents' hooks run, with the payload on stdin: `session-start --part N` or `event`
    Hook {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Serve memory to an agent over MCP, on stdio
    Mcp(ProjectFlag),
    /// Show what is read from one transcript
    Inspect {
        file: PathBuf,
        #[command(flatten)]
        format: Json,
    },
    /// Run the sidecar in the foreground
    Run(service::Run),
    /// Start the sidecar in the background
    Start(service::Start),
    /// Stop the sidecar
    Stop,
    /// Show the sidecar's health and today's model use
    Status(Json),
    /// Print the log
    Logs {
        /// Keep printing what is added
        #[arg(short, long)]
        follow: bool,
    },
    /// Print the event stream, one JSON object a line
    Events,
    /// Make one API call and print its result
    Call {
        method: String,
        /// The parameters; `-` reads them from stdin
        #[arg(value_name = "JSON")]
        params: Option<String>,
    },
    /// Replay sample sessions in a scratch home, with no model
    Demo(Json),
    /// Print the settings in force
    Config(Json),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the `panewise` command with this process's arguments.
pub fn main() -> ExitCode {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let command = match words.split_first() {
        // A usage error exits 2, which would block the agent's prompt.
        Some((first, rest)) if first == "hook" && rest != ["--help"] => {
            Command::Hook { arguments: rest.to_vec() }
        }
        _ => {
            let cli = Cli::parse();
            cli.command.unwrap_or(Command::Ls(cli.ls))
        }
    };
    match dispatch(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::hint(&format!("panewise: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn dispatch(command: Command) -> Result<()> {
    let home = Home::from_env;
    match command {
        Command::Ls(arguments) => blocks::ls(&home()?, &arguments),
        Command::Show { block, format } => blocks::show(&home()?, &block, format),
        Command::Board { popup } => board::board(&home()?, popup),
        Command::Jump => jump::jump(&home()?),
        Command::History { agents, format } => history::history(&home()?, agents, format),
        Command::Recall(arguments) => recall::recall(&home()?, arguments),
        Command::Memory(command) => memory::memory(&home()?, command),
        Command::Handoff { block } => delivery::handoff(&home()?, &block),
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
        Command::Logs { follow } => logs::logs(&home()?, follow),
        Command::Events => call::events(&home()?),
        Command::Call { method, params } => call::call(&home()?, &method, params),
        Command::Demo(format) => demo::demo(format),
        Command::Config(format) => config::config(&home()?, format),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "panewise", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
    }
}

fn sidecar(home: &Home) -> Result<Option<crate::Client>, crate::ClientError> {
    crate::Client::if_running(home)
}

/// What a command needs to read for itself.
fn read_only(home: &Home) -> Result<(crate::policy::Policy, Store)> {
    Ok((Settings::of(home)?, Store::open_or_empty(&home.state_db())?))
}

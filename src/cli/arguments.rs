//! The commands and their flags, as clap parses them. The doc comments here are the help.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::acting;
use super::json_flag::Json;
use super::project_flag::ProjectFlag;
use super::{blocks, doctor, knowledge, memory, recall, restore, service, setup};

/// What each coding agent in your terminal is doing, and a memory of what it did.
#[derive(Parser)]
#[command(name = "panewise", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub ls: blocks::Ls,
}

#[derive(Subcommand)]
pub enum Command {
    /// List live blocks, those that need you first (the default)
    Ls(blocks::Ls),
    /// Show one block in full, with its subagents
    Show {
        /// A block id, a unique prefix of one, or a pane id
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
    /// Go to the pane that needs you most, and from there to the next
    Jump {
        /// Go to this block instead: its id, a prefix of that, or its pane
        block: Option<String>,
    },
    /// Reopen the sessions that died with the terminal server or the machine
    Restore(restore::Restore),
    /// Reopen one session that has ended, in a new pane
    Resume {
        /// A block id, or a unique prefix of one
        block: String,
    },
    /// Answer what an agent is waiting for
    Answer(acting::Answer),
    /// Give an idle agent its next prompt
    Send(acting::Send),
    /// Show each project's last prompt and activity
    History {
        /// Project ids; by default, all
        projects: Vec<String>,
        #[command(flatten)]
        format: Json,
    },
    /// Search the memory of this folder's project
    Recall(recall::Recall),
    /// Say what was done and what is open, by project and branch
    Log(knowledge::Log),
    /// List the turns that changed a file, with their decisions
    Why(knowledge::Why),
    /// Browse and manage memory
    #[command(subcommand)]
    Memory(memory::MemoryCommand),
    /// Print a block's running summary, to start another session from, in any agent CLI
    Handoff {
        /// A block id, a unique prefix of one, or a pane id
        block: String,
        /// Open this agent CLI with it instead, in a new pane in the same folder
        #[arg(long, value_name = "CLI")]
        to: Option<String>,
    },
    /// Add panewise to your agent CLIs and terminal server, after showing what will change
    Setup(setup::Setup),
    /// Check every part, and say how to mend what is wrong
    Doctor(doctor::Doctor),
    /// What agents' hooks run, with the payload on stdin
    Hook {
        /// `session-start --part N` or `event`, and then `--provider NAME` as setup writes it
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Serve memory to an agent over MCP, on stdio
    Mcp(ProjectFlag),
    /// Show what is read from one transcript
    Inspect {
        /// A transcript of any agent CLI
        file: PathBuf,
        #[command(flatten)]
        format: Json,
    },
    /// Run the sidecar in the foreground
    Run(service::Run),
    /// Start the sidecar in the background, replacing one of an older version
    Start(service::Start),
    /// Stop the sidecar
    Stop,
    /// Show the sidecar's health and today's model use
    Status(Json),
    /// Print panewise's own log
    Logs {
        /// Keep printing what is added
        #[arg(short, long)]
        follow: bool,
    },
    /// Print the event stream, one JSON object a line
    Events,
    /// Make one API call and print its result
    Call {
        /// A method of the socket API, such as `block.list`
        method: String,
        /// The parameters; `-` reads them from stdin
        #[arg(value_name = "JSON")]
        params: Option<String>,
    },
    /// Relay the socket API over stdio; another machine's sidecar runs this
    Bridge,
    /// Replay sample sessions in a scratch home, with no model
    Demo(Json),
    /// Print the settings in force
    Config(Json),
    /// Print a shell's completion script
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command, for packagers
    #[command(hide = true)]
    Manpages { folder: PathBuf },
}

//! `--json`, which most commands take.

use clap::Args;

#[derive(Args, Clone, Copy)]
pub struct Json {
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
}

//! Setup's offer of recall by meaning.

use anyhow::Result;

use super::prompt::{Answer, Prompt};
use crate::cli::{embed, output};
use crate::config;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::meaning::model::{DOWNLOAD_BYTES, ModelFolder};

const MEGABYTE: u64 = 1_000_000;

/// Only a typed yes downloads anything. The files are set up by now, so a failure does not fail setup.
pub fn offer(home: &Home, prompt: Prompt) -> Result<()> {
    if ModelFolder::of(home).is_installed() {
        return Ok(());
    }
    let question = format!(
        "Let recall find things by meaning too? It downloads a {} MB model from Hugging Face, and sends no text.",
        DOWNLOAD_BYTES.div_ceil(MEGABYTE)
    );
    if prompt.ask_if_answered(&question, Answer::No)? != Some(Answer::Yes) {
        return output::line("`panewise memory embed` lets recall find things by meaning too.");
    }
    let memory = Memory::new(home, &config::load(home)?.redactor);
    if let Err(error) = embed::embed(home, &memory, &embed::Embed::default()) {
        output::hint(&format!("{error:#}"));
    }
    Ok(())
}

//! Installs the model from a folder that the user has got from Hugging Face.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::download::REPOSITORY;
use super::encoder::{Encoder, NAME};
use super::folder::{LARGEST_FILE, ModelFolder, NETWORK_FILE, TOKENIZER_FILE};
use crate::disk::{self, Durability};

/// The files are copied, so `given` may be deleted afterwards.
pub fn install_from(given: &Path, folder: &ModelFolder) -> Result<()> {
    given.read_dir().with_context(|| format!("cannot read the folder {}", given.display()))?;
    let networks = networks_in(given);
    ensure!(
        !networks.is_empty(),
        "{} has no model*.onnx, at its top or in onnx/; safetensors and PyTorch weights cannot be \
         used, so get onnx/model_quantized.onnx and {TOKENIZER_FILE} of {REPOSITORY}",
        given.display()
    );
    let tokenizer = given.join(TOKENIZER_FILE);
    ensure!(tokenizer.exists(), "{} has no {TOKENIZER_FILE}", given.display());
    let network = first_usable(&networks, &tokenizer)?;
    folder.install(|target| {
        for (source, name) in [(network, NETWORK_FILE), (&tokenizer, TOKENIZER_FILE)] {
            let content = disk::read_capped(source, LARGEST_FILE)?;
            disk::replace_file(&target.join(name), &content, Durability::Flushed)?;
        }
        Ok(())
    })
}

/// The smallest first, since that is the quickest to load.
fn networks_in(given: &Path) -> Vec<PathBuf> {
    let entries = disk::entries(given).chain(disk::entries(&given.join("onnx")));
    let mut networks: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    networks.retain(|path| {
        let name = disk::name_of(path);
        name.starts_with("model") && name.ends_with(".onnx")
    });
    networks
        .sort_by_cached_key(|path| (path.metadata().map_or(0, |file| file.len()), path.clone()));
    networks
}

/// A repository has the model in many forms, some of which are for other runtimes or processors.
fn first_usable<'a>(networks: &'a [PathBuf], tokenizer: &Path) -> Result<&'a PathBuf> {
    let mut reasons = Vec::new();
    for network in networks {
        match Encoder::load(network, tokenizer).and_then(|encoder| encoder.check_identity()) {
            Ok(()) => return Ok(network),
            Err(error) => reasons.push(format!("{}: {error:#}", disk::name_of(network))),
        }
    }
    Err(anyhow!("this is not a usable copy of {NAME}\n  {}", reasons.join("\n  ")))
}

//! The folder in which the model is installed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::encoder::Encoder;
use crate::disk::{self, Durability};
use crate::home::{self, Home};
use crate::text;

pub const NETWORK_FILE: &str = "model.onnx";
pub const TOKENIZER_FILE: &str = "tokenizer.json";
/// It is written last, so the model is installed if and only if this is there.
const RECEIPT_FILE: &str = "installed.json";
/// The model takes 90 MB in full precision.
pub const LARGEST_FILE: u64 = 128 << 20;
const SHA256_DIGITS: usize = 64;

/// What the files were when they were installed.
#[derive(Serialize, Deserialize)]
struct Receipt {
    network: Fingerprint,
    tokenizer: Fingerprint,
}

#[derive(Serialize, Deserialize)]
struct Fingerprint {
    sha256: String,
    modified_at: SystemTime,
}

impl Fingerprint {
    fn of(path: &Path) -> Result<Self> {
        Ok(Self { sha256: sha256_of(path)?, modified_at: path.metadata()?.modified()? })
    }
}

pub fn sha256_of(path: &Path) -> io::Result<String> {
    Ok(text::hash(disk::read_capped(path, LARGEST_FILE)?, SHA256_DIGITS))
}

/// Which files are read to see whether they are as they were installed.
#[derive(Clone, Copy, PartialEq)]
enum Scrutiny {
    IfModified,
    Always,
}

pub struct ModelFolder(PathBuf);

impl ModelFolder {
    pub fn of(home: &Home) -> Self {
        Self(home.derived("embedding-model"))
    }

    /// Whether the user has turned recall by meaning on. The files may have been damaged since.
    pub fn is_installed(&self) -> bool {
        self.0.join(RECEIPT_FILE).exists()
    }

    pub fn load(&self) -> Result<Encoder> {
        self.load_with(Scrutiny::IfModified)
    }

    /// The same, after reading every byte for damage.
    pub fn load_checked(&self) -> Result<Encoder> {
        self.load_with(Scrutiny::Always)
    }

    fn load_with(&self, scrutiny: Scrutiny) -> Result<Encoder> {
        self.check_files(scrutiny).and_then(|()| self.load_unchecked()).with_context(|| {
            format!(
                "the embedding model in {} is damaged, so recall goes by words alone until \
                 `panewise memory embed` replaces it",
                home::shown(&self.0)
            )
        })
    }

    fn load_unchecked(&self) -> Result<Encoder> {
        Encoder::load(&self.0.join(NETWORK_FILE), &self.0.join(TOKENIZER_FILE))
    }

    fn check_files(&self, scrutiny: Scrutiny) -> Result<()> {
        let receipt: Receipt = serde_json::from_slice(&fs::read(self.0.join(RECEIPT_FILE))?)
            .with_context(|| format!("cannot read {RECEIPT_FILE}"))?;
        for (name, installed) in
            [(NETWORK_FILE, receipt.network), (TOKENIZER_FILE, receipt.tokenizer)]
        {
            let path = self.0.join(name);
            let metadata = path.metadata().with_context(|| format!("{name} is missing"))?;
            if scrutiny == Scrutiny::Always || metadata.modified()? != installed.modified_at {
                ensure!(sha256_of(&path)? == installed.sha256, "{name} is not as it was installed");
            }
        }
        Ok(())
    }

    /// Has `put_files` put both files in the folder, while nobody else does, and then turns the model on.
    pub(super) fn install(&self, put_files: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        disk::create_private_dir(&self.0)?;
        let _lock: File = disk::lock_folder(&self.0)?;
        disk::remove_drafts(&self.0);
        put_files(&self.0)?;
        let receipt = Receipt {
            network: Fingerprint::of(&self.0.join(NETWORK_FILE))?,
            tokenizer: Fingerprint::of(&self.0.join(TOKENIZER_FILE))?,
        };
        let content = serde_json::to_vec(&receipt)?;
        disk::replace_file(&self.0.join(RECEIPT_FILE), &content, Durability::Flushed)
    }

    pub fn remove(&self) -> Result<()> {
        match fs::remove_dir_all(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.0.display())),
        }
    }
}

//! `doctor`'s check of recall by meaning.

use anyhow::{Context, Result};

use crate::home::{self, Home};
use crate::memory::Memory;
use crate::memory::meaning::model::{self, ModelFolder};
use crate::memory::meaning::{self, VectorFile};
use crate::redact::Redactor;

pub fn check(home: &Home, redactor: &Redactor) -> Result<String> {
    let folder = ModelFolder::of(home);
    if !folder.is_installed() {
        return Ok(
            "no embedding model, so recall goes by words alone; `panewise memory embed` gets it"
                .into(),
        );
    }
    folder.load_checked()?;
    let vectors = VectorFile::of(home);
    let count = vectors.check().with_context(|| {
        format!(
            "{} cannot be used, so recall goes by words alone until `panewise memory embed` makes it again",
            home::shown(vectors.path())
        )
    })?;
    let found = format!("{}, with vectors for {count} files", model::NAME);
    if meaning::is_behind(&Memory::new(home, redactor))? {
        return Ok(format!("{found}; the sidecar or `panewise memory embed` adds the rest"));
    }
    Ok(found)
}

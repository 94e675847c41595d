//! `inspect`: what panewise makes of one transcript file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::json_flag::Json;
use super::output;
use crate::block::look_back::{Goal, LookBack};
use crate::config;
use crate::home::Home;
use crate::policy::WIDEST_WINDOW_BYTES;
use crate::protocol::Ending;
use crate::redact::Redacted;
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::Location;
use crate::transcript::lines::LONGEST_LINE;

#[derive(Serialize)]
struct Inspection {
    format: &'static str,
    session: Option<String>,
    cwd: Option<PathBuf>,
    last_prompt: Option<Redacted>,
    ending: Option<Ending>,
    digest: Option<Redacted>,
    skipped_lines: u64,
}

pub fn inspect(home: &Home, file: &Path, format: Json) -> Result<()> {
    let found = read(home, file)?;
    if format.json {
        return output::json(&found);
    }
    let skipped_lines = Some(found.skipped_lines).filter(|count| *count > 0);
    let no_prompt = format!("(none in the last {} MiB)", WIDEST_WINDOW_BYTES >> 20);
    output::fields([
        ("Format", Some(found.format.to_owned())),
        ("Session", found.session),
        ("Folder", found.cwd.map(|cwd| cwd.display().to_string())),
        ("Last prompt", Some(found.last_prompt.map_or(no_prompt, String::from))),
        ("Ending", found.ending.map(|ending| ending.to_string())),
        (
            "Skipped lines",
            skipped_lines
                .map(|count| format!("{count}, damaged or longer than {} MiB", LONGEST_LINE >> 20)),
        ),
        ("Digest", found.digest.map(String::from)),
    ])
}

fn read(home: &Home, file: &Path) -> Result<Inspection> {
    let policy = config::load(home)?;
    let store = Store::open_or_empty(&home.state_db())?;
    let transcript = reading::open(&Location::File(file.to_owned()))?;
    let head = reading::head(&transcript, None)?.with_context(|| {
        format!("{} holds no whole record, so it is in no known transcript format", file.display())
    })?;
    let tail = LookBack::once(Goal::FullDigest, &store, &policy).read(&transcript, &head)?;
    let conversation = tail.conversation;
    Ok(Inspection {
        format: head.format.name,
        ending: conversation.ending(),
        digest: conversation.digest.render(),
        session: conversation.context.session,
        cwd: conversation.context.cwd,
        last_prompt: conversation.last_prompt,
        skipped_lines: tail.reader.skipped_lines(),
    })
}

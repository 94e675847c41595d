//! `inspect`.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Json, output, read_only};
use crate::block::follow::{self, Reach};
use crate::home::Home;
use crate::transcript::{Head, Location, Transcript};

pub fn inspect(home: &Home, file: &Path, format: Json) -> Result<()> {
    let (_, store) = read_only(home)?;
    let transcript = crate::sources::reading::open(&Location::File(file.to_owned()))?;
    let head = crate::sources::reading::head(&transcript, None)?.with_context(|| {
        format!("{} holds no whole record, so it is in no known transcript format", file.display())
    })?;
    let tail = follow::look_back(&transcript, &head, &store, Reach::DIGEST)?;
    let (conversation, skipped_lines) = (&tail.conversation, tail.reader.skipped_lines());
    let (context, digest) = (&conversation.context, conversation.digest.render());
    if format.json {
        return output::json(&json!({
            "format": head.format.name,
            "session": context.session,
            "cwd": context.cwd,
            "last_prompt": conversation.last_prompt,
            "ending": conversation.ending(),
            "digest": digest,
            "skipped_lines": skipped_lines,
        }));
    }
    output::fields([
        ("Format", Some(head.format.name.to_owned())),
        ("Session", context.session.clone()),
        ("Folder", context.cwd.as_ref().map(|cwd| cwd.display().to_string())),
        (
            "Last prompt",
            Some(conversation.last_prompt.clone().unwrap_or_else(|| "(none recent)".into())),
        ),
        ("Ending", conversation.ending().map(|ending| ending.to_string())),
        ("Skipped lines", (skipped_lines > 0).then(|| skipped_lines.to_string())),
        ("Digest", digest),
    ])
}

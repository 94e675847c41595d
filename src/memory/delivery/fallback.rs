//! The memory that a host sends by itself, to an agent whose hooks have delivered none.

use std::path::Path;

use super::gather::{self, StartingSession};
use super::running_summary::{self, SummaryRequest};
use super::source::Source;
use super::{compose, spool};
use crate::memory::Memory;
use crate::policy::{Policy, UNKNOWN_PROJECT};
use crate::protocol::methods::Fallback;
use crate::providers;
use crate::redact::Redacted;
use crate::sources::Spec;
use crate::store::Store;
use crate::transcript::hidden::SIGNATURE;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum FallbackReason {
    Compaction,
    FreshSession,
}

impl FallbackReason {
    /// The delivery that the fallback stands in for.
    fn source(self) -> Source {
        match self {
            Self::Compaction => Source::Compact,
            Self::FreshSession => Source::Startup,
        }
    }

    /// The deliveries that make it needless.
    fn met_by(self) -> &'static [Source] {
        match self {
            Self::Compaction => &[Source::Compact],
            Self::FreshSession => &[Source::Startup, Source::Clear],
        }
    }
}

pub struct FallbackRequest<'a> {
    pub block: &'a str,
    pub reason: FallbackReason,
    pub spec: &'a Spec,
    pub project: Option<&'a str>,
    /// The name of the CLI that the block runs.
    pub provider: Option<&'a str>,
    /// The CLI's own id of the session.
    pub session: Option<&'a str>,
    /// The folder that decides the block's project.
    pub folder: Option<&'a Path>,
}

/// What cannot be read is logged and left out.
pub fn for_block(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
    request: &FallbackRequest,
) -> Fallback {
    let project = request.project.unwrap_or(UNKNOWN_PROJECT);
    // The host asks for its own block, so it does not matter whether the CLI's sessions are followed.
    let is_wanted = policy.may_deliver_to(None) && !hooks_have_delivered(memory, request);
    let text = if is_wanted { notes_message(memory, project, request) } else { None };

    let transcript = request.spec.transcript.as_ref();
    let summary_request = SummaryRequest { project, session: request.session, transcript };
    match running_summary::of_session(memory, store, policy, &summary_request) {
        Ok(summary) => Fallback { text, summary: summary.text },
        Err(error) => {
            tracing::warn!("no running summary: {error:#}");
            Fallback { text, summary: None }
        }
    }
}

fn hooks_have_delivered(memory: &Memory, request: &FallbackRequest) -> bool {
    let is_delivered_to = |session: &str| {
        let mut sources = request.reason.met_by().iter();
        sources.any(|source| spool::has_just_delivered(&memory.home, session, *source))
    };
    request.session.is_some_and(is_delivered_to) || is_delivered_to(request.block)
}

fn notes_message(memory: &Memory, project: &str, request: &FallbackRequest) -> Option<Redacted> {
    let session = StartingSession {
        source: request.reason.source(),
        project,
        folder: request.folder,
        provider: request.provider.and_then(providers::named),
    };
    let material = gather::notes(memory, &session, &mut |problem| tracing::warn!("{problem}"));
    let message = compose::fallback_message(&material)?;
    // Readers know the message by its signature, which the user's patterns must not mask.
    let around_signature: Vec<Redacted> =
        message.splitn(2, SIGNATURE).map(|text| memory.redactor().redact(text)).collect();
    Some(Redacted::join(&around_signature, SIGNATURE))
}

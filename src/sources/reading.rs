//! Opens a transcript and starts to read it, whichever source keeps it and whichever CLI wrote it.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};

use crate::providers::{self, EarlierPart};
use crate::transcript::hidden::HostMessages;
use crate::transcript::{
    self, Format, Head, Location, Reader, Start, Stat, Transcript, Unreadable,
};

pub fn open(location: &Location) -> Result<Transcript> {
    if let Some(path) = location.file() {
        return Transcript::open_file_or_document(path, read_document);
    }
    let by_source = super::ALL.iter().find_map(|source| source.open_database(location));
    let Some(opened) = by_source else {
        bail!(Unreadable(format!("{location} is in no known kind of database")));
    };
    opened.with_context(|| format!("cannot read {location}"))
}

/// `None` for a transcript that is not there, which is how every session begins.
pub fn open_if_there(location: Option<&Location>) -> Result<Option<Transcript>> {
    match location.map(open) {
        Some(Ok(transcript)) => Ok(Some(transcript)),
        Some(Err(error)) if !transcript::is_missing(&error) => Err(error),
        _ => Ok(None),
    }
}

/// Tells whether a transcript has changed, without opening or unpacking it. `None` where only
/// opening it can tell. It is comparable with an earlier result, and not with [`Transcript::stat`].
pub fn stat(location: &Location) -> Option<Stat> {
    Stat::of_path(location.file()?)
}

/// `None` while there is no whole record yet. The content decides; `assumed` serves if it cannot.
pub fn head(transcript: &Transcript, assumed: Option<&'static Format>) -> Result<Option<Head>> {
    Head::read(transcript, providers::formats(), assumed)
}

pub fn reader(transcript: &Transcript, head: &Head, start: Start) -> Result<Reader> {
    Reader::new(transcript, head, start, host_messages())
}

/// The transcript that this one goes on from, if it does.
pub fn earlier_part(transcript: &Transcript, head: &Head) -> Option<EarlierPart> {
    providers::named(head.format.provider)?.earlier_part(transcript)
}

/// Those of every source, since a host's message is also in the CLI's own file of that session.
pub fn host_messages() -> &'static HostMessages {
    static OF_ALL: LazyLock<HostMessages> = LazyLock::new(|| {
        let mut all = HostMessages::default();
        for own in super::ALL.iter().map(|source| source.host_messages()) {
            all.prefixes.extend(own.prefixes);
            all.catch_up_prefixes.extend(own.catch_up_prefixes);
            all.amenders.extend(own.amenders);
        }
        all
    });
    &OF_ALL
}

fn read_document(document: &[u8]) -> Option<String> {
    providers::ALL.iter().find_map(|provider| provider.sessions().read_document(document))
}

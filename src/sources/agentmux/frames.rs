//! Unpacks a frame: a run of old parts that AgentMux has compressed.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

/// A frame has at most 64 parts. What is packed in it is never much larger than they are.
const LARGEST_BYTES: usize = 5 << 20;
const PLAIN_CODEC: i64 = 1;
/// It keeps the text of the stream's delta lines, and not the envelope that each repeats.
const DELTA_CODEC: i64 = 2;
const DELTA_MAGIC: &[u8] = b"AMD2";
const UUID_GROUP_BYTES: [usize; 5] = [4, 2, 2, 2, 6];

pub struct Frame {
    pub codec: i64,
    pub hash: Vec<u8>,
    pub packed: Vec<u8>,
}

impl Frame {
    /// Every byte comes back where it was, since turns are known by their offsets.
    pub fn unpack(&self) -> Result<Vec<u8>> {
        let decompress = || zstd::bulk::decompress(&self.packed, LARGEST_BYTES);
        let bytes = match self.codec {
            PLAIN_CODEC => decompress()?,
            DELTA_CODEC => rebuild(&decompress()?).context("it is damaged")?,
            codec => bail!("its codec, {codec}, is newer than this panewise knows"),
        };
        ensure!(Sha256::digest(&bytes)[..] == self.hash, "it does not match its hash");
        Ok(bytes)
    }
}

/// The deltas of one piece of a reply.
struct Content<'a> {
    session: &'a [u8],
    /// As JSON.
    parent: &'a [u8],
    index: usize,
    is_tool_input: bool,
    /// What no line has taken yet.
    text: &'a [u8],
}

fn rebuild(payload: &[u8]) -> Option<Vec<u8>> {
    let mut input = payload.strip_prefix(DELTA_MAGIC)?;
    let input = &mut input;
    let mut names = Vec::new();
    for _ in 0..take_number(input)? {
        names.push(take_text(input)?);
    }
    let mut contents = Vec::new();
    for _ in 0..take_number(input)? {
        contents.push(Content {
            session: names.get(take_number(input)?)?,
            parent: names.get(take_number(input)?)?,
            index: take_number(input)?,
            is_tool_input: *input.split_off_first()? == 1,
            text: take_text(input)?,
        });
    }
    let mut bytes = Vec::new();
    for _ in 0..take_number(input)? {
        if *input.split_off_first()? == 0 {
            bytes.extend(take_text(input)?);
        } else {
            let content = contents.get_mut(take_number(input)?)?;
            let piece = content.text.split_off(..take_number(input)?)?;
            write_delta(&mut bytes, content, piece, &take_uuid(input)?).ok()?;
        }
        if bytes.len() > LARGEST_BYTES {
            return None;
        }
    }
    Some(bytes)
}

fn write_delta(
    line: &mut Vec<u8>,
    content: &Content,
    piece: &[u8],
    uuid: &str,
) -> std::io::Result<()> {
    let opening = if content.is_tool_input {
        r#""input_json_delta","partial_json""#
    } else {
        r#""text_delta","text""#
    };
    let index = content.index;
    write!(
        line,
        r#"{{"type":"stream_event","event":{{"type":"content_block_delta","index":{index}"#
    )?;
    write!(line, r#","delta":{{"type":{opening}:""#)?;
    line.extend(piece);
    let session = String::from_utf8_lossy(content.session);
    let parent = String::from_utf8_lossy(content.parent);
    writeln!(
        line,
        r#""}}}},"session_id":"{session}","parent_tool_use_id":{parent},"uuid":"{uuid}"}}"#
    )
}

/// Unsigned LEB128.
fn take_number(input: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in (0..usize::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn take_text<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_number(input)?;
    input.split_off(..length)
}

fn take_uuid(input: &mut &[u8]) -> Option<String> {
    let mut groups: Vec<String> = Vec::new();
    for length in UUID_GROUP_BYTES {
        groups.push(input.split_off(..length)?.iter().map(|byte| format!("{byte:02x}")).collect());
    }
    Some(groups.join("-"))
}

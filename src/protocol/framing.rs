//! Cuts a connection's bytes into lines, in bounded memory.

use std::io;

use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, Decoder};

use crate::protocol::MAX_REQUEST_BYTES;

/// A longer line has made the buffer grow, and an idle connection should not keep that memory.
pub const USUAL_BUFFER_BYTES: usize = 4096;

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Bytes),
    /// It is passed over. It is no error of the stream, which would end the connection.
    TooLong,
}

pub struct Lines(AnyDelimiterCodec);

impl Lines {
    pub fn new() -> Self {
        Self(AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), MAX_REQUEST_BYTES))
    }
}

fn line_of(decoded: Result<Option<Bytes>, AnyDelimiterCodecError>) -> io::Result<Option<Line>> {
    match decoded {
        Ok(bytes) => Ok(bytes.map(Line::Whole)),
        Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => Ok(Some(Line::TooLong)),
        Err(AnyDelimiterCodecError::Io(error)) => Err(error),
    }
}

impl Decoder for Lines {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        let line = line_of(self.0.decode(buffer))?;
        let was_long =
            matches!(&line, Some(Line::Whole(bytes)) if bytes.len() > USUAL_BUFFER_BYTES);
        if was_long || (buffer.is_empty() && buffer.capacity() > USUAL_BUFFER_BYTES) {
            *buffer = BytesMut::from(&buffer[..]);
            buffer.reserve(USUAL_BUFFER_BYTES);
        }
        Ok(line)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        line_of(self.0.decode_eof(buffer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_past_the_limit_is_passed_over_and_the_next_is_read() {
        let longest = "x".repeat(MAX_REQUEST_BYTES);
        let mut buffer = BytesMut::from(format!("{longest}x\n{longest}\nlast").as_str());
        let mut lines = Lines::new();

        assert_eq!(lines.decode(&mut buffer).unwrap(), Some(Line::TooLong));
        assert!(lines.decode(&mut buffer).unwrap() == Some(Line::Whole(longest.into())));
        assert!(buffer.capacity() <= 2 * USUAL_BUFFER_BYTES);
        assert_eq!(lines.decode(&mut buffer).unwrap(), None);
        assert_eq!(lines.decode_eof(&mut buffer).unwrap(), Some(Line::Whole("last".into())));
    }
}

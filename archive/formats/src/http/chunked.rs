//! Takes the chunk framing off a body that was stored with it.

use std::io::{self, BufRead, Cursor, Read};

/// Longer than any line that states a chunk's size.
const MAX_SIZE_LINE: u64 = 256;

/// The body without its framing. Some writers keep `Transfer-Encoding: chunked` above a body that they have already
/// unchunked, so whatever does not read as framing is passed on as it is.
pub fn unchunk<R: BufRead>(source: R) -> Unchunked<R> {
    Unchunked { source, state: State::BetweenChunks { first: true } }
}

/// A body without its chunk framing.
pub struct Unchunked<R> {
    source: R,
    state: State,
}

enum State {
    BetweenChunks { first: bool },
    InChunk { left: u64 },
    Unframed(Cursor<Vec<u8>>),
    Ended,
}

impl<R: BufRead> Unchunked<R> {
    /// Once it has been read to its end: whether that came in the middle of a chunk.
    pub fn is_cut_short(&self) -> bool {
        matches!(self.state, State::InChunk { left: 1.. })
    }

    fn next_chunk(&mut self, first: bool) -> io::Result<State> {
        let mut line = Vec::new();
        if !first {
            self.source.by_ref().take(2).read_until(b'\n', &mut line)?;
        }
        self.source.by_ref().take(MAX_SIZE_LINE).read_until(b'\n', &mut line)?;
        let digits = line.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        let size = str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok());
        Ok(match size.filter(|_| line.ends_with(b"\r\n")) {
            Some(0) => State::Ended,
            Some(left) => State::InChunk { left },
            None if !first && digits.is_empty() => State::Ended,
            None => State::Unframed(Cursor::new(line)),
        })
    }
}

impl<R: BufRead> Read for Unchunked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match &mut self.state {
                &mut State::BetweenChunks { first } => self.state = self.next_chunk(first)?,
                State::InChunk { left: 0 } => self.state = State::BetweenChunks { first: false },
                State::InChunk { left } => {
                    let count = self.source.by_ref().take(*left).read(buffer)?;
                    *left -= count as u64;
                    return Ok(count);
                }
                State::Unframed(line) => return line.chain(&mut self.source).read(buffer),
                State::Ended => return Ok(0),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn framing_is_removed_only_where_it_stands() {
        for (stored, body) in [
            ("3\r\nabc\r\nA;x=1\r\n0123456789\r\n0\r\nTrailer: t\r\n\r\n", "abc0123456789"),
            ("5\r\nab", "ab"),
            ("3\r\nabc\r\n", "abc"),
            ("<html>\r\nalready plain", "<html>\r\nalready plain"),
            ("cafe", "cafe"),
        ] {
            assert_eq!(io::read_to_string(unchunk(stored.as_bytes())).unwrap(), body);
        }
    }
}

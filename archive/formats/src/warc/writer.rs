//! Writes one record as one gzip member.

use std::io::{self, Read, Write};

use flate2::{Compress, Compression, FlushCompress, Status};
use sha2::Digest;

use super::spares::Spares;

const BUFFER: usize = 64 << 10;

/// A random `urn:uuid:`, in angle brackets.
pub fn new_record_id() -> String {
    format!("<{}>", uuid::Uuid::new_v4().urn())
}

/// The same id for the same bytes.
pub fn record_id_for(bytes: &[u8]) -> String {
    let hash = sha2::Sha256::digest(bytes);
    format!("<{}>", uuid::Builder::from_custom_bytes(std::array::from_fn(|byte| hash[byte])).into_uuid().urn())
}

/// `header` is whole, with its empty line, and states the length of `block`.
///
/// The bytes must stay the same in every release, since a lost file is repaired by importing its source again.
pub fn write_member(mut out: impl Write, header: &[u8], block: impl Read) -> io::Result<()> {
    static SPARES: Spares<Gzip> = Spares::new();
    let mut gzip = SPARES.take().unwrap_or_else(|| {
        let (input, output) = (vec![0; BUFFER], Vec::with_capacity(BUFFER));
        Gzip { compressor: Compress::new_gzip(Compression::default(), 15), input, output }
    });
    gzip.copy(header.chain(block).chain(&b"\r\n\r\n"[..]), &mut out)?;
    gzip.compressor.reset();
    SPARES.keep(gzip);
    out.flush()
}

struct Gzip {
    compressor: Compress,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl Gzip {
    fn copy(&mut self, mut source: impl Read, out: &mut impl Write) -> io::Result<()> {
        let (mut start, mut end, mut flush) = (0, 0, FlushCompress::None);
        loop {
            if start == end && flush == FlushCompress::None {
                (start, end) = (0, source.read(&mut self.input)?);
                flush = if end == 0 { FlushCompress::Finish } else { flush };
            }
            let taken = self.compressor.total_in();
            let status = self.compressor.compress_vec(&self.input[start..end], &mut self.output, flush)?;
            start += (self.compressor.total_in() - taken) as usize;
            if status == Status::StreamEnd || self.output.len() == self.output.capacity() {
                out.write_all(&self.output)?;
                self.output.clear();
            }
            if status == Status::StreamEnd {
                return Ok(());
            }
        }
    }
}

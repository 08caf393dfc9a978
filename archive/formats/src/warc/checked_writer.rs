//! Writes a record whose payload may be large, and may come to be the original of revisits.

use std::io::{self, Read, Seek, SeekFrom, Write};

use flate2::{Compress, Compression, Crc, CrcWriter, FlushCompress, Status};

use super::checksum::Checksum;
use super::spares::Spares;

/// A record is compressed in pieces of this size, which is the most that a stored deflate block holds.
const PIECE_BYTES: usize = u16::MAX as usize;
/// So many bytes of a piece are counted to see whether it is compressed already. A shorter piece is always deflated.
const SAMPLE_BYTES: usize = 4096;
/// A piece is stored if 2 of its bytes are equal less than once in this many times. In random bytes it is once in 256,
/// in JPEG about once in 235, and in text once in 20.
const MIN_SPREAD: usize = 220;

/// As [`write_member`](super::write_member), but the parts of the block that are compressed already are stored as they
/// are, and [`is_intact`](super::is_intact) can check the member without inflating it.
pub fn write_checked_member(mut out: impl Write + Seek, header: &[u8], block: impl Read) -> io::Result<()> {
    static SPARES: Spares<Deflater> = Spares::new();
    let start = out.stream_position()?;
    out.write_all(&Checksum::default().gzip_header())?;
    let (body, mut summed) = (out.stream_position()?, CrcWriter::new(&mut out));
    let mut deflater = SPARES.take().unwrap_or_else(Deflater::new);
    deflater.copy(header, block.chain(&b"\r\n\r\n"[..]), &mut summed)?;
    SPARES.keep(deflater);
    let (crc, end) = (summed.crc().sum(), out.stream_position()?);
    out.seek(SeekFrom::Start(start))?;
    out.write_all(&Checksum { length: end - body, crc }.gzip_header())?;
    out.seek(SeekFrom::Start(end))?;
    out.flush()
}

struct Deflater {
    compressor: Compress,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl Deflater {
    fn new() -> Self {
        let compressor = Compress::new(Compression::default(), false);
        Self { compressor, input: Vec::with_capacity(PIECE_BYTES), output: Vec::new() }
    }

    /// Writes the deflate stream and gzip's trailer, and leaves the compressor ready for the next.
    fn copy(&mut self, header: &[u8], mut rest: impl Read, out: &mut impl Write) -> io::Result<()> {
        let Self { compressor, input, output } = self;
        let mut crc = Crc::new();
        crc.update(header);
        deflate(compressor, header, FlushCompress::None, output)?;
        loop {
            input.clear();
            let is_last = rest.by_ref().take(PIECE_BYTES as u64).read_to_end(input)? < PIECE_BYTES;
            crc.update(input);
            let is_stored = is_incompressible(input);
            if !is_stored {
                let flush = if is_last { FlushCompress::Finish } else { FlushCompress::None };
                deflate(compressor, input, flush, output)?;
            } else if compressor.total_in() > 0 {
                // A stored block starts at a whole byte, and no later match may reach back across it.
                deflate(compressor, &[], FlushCompress::Sync, output)?;
                compressor.reset();
            }
            if is_stored {
                let length = input.len() as u16;
                output
                    .extend([u8::from(is_last)].into_iter().chain(length.to_le_bytes()).chain((!length).to_le_bytes()));
                output.extend_from_slice(input);
            }
            if is_last {
                output.extend(crc.sum().to_le_bytes().into_iter().chain(crc.amount().to_le_bytes()));
            }
            out.write_all(output)?;
            output.clear();
            if is_last {
                compressor.reset();
                return Ok(());
            }
        }
    }
}

fn deflate(compressor: &mut Compress, mut input: &[u8], flush: FlushCompress, output: &mut Vec<u8>) -> io::Result<()> {
    loop {
        output.reserve(SAMPLE_BYTES);
        let taken = compressor.total_in();
        let status = compressor.compress_vec(input, output, flush)?;
        input = &input[(compressor.total_in() - taken) as usize..];
        // While it fills the output, it may have more.
        let is_done = flush != FlushCompress::Finish && input.is_empty() && output.len() < output.capacity();
        if is_done || status == Status::StreamEnd {
            return Ok(());
        }
    }
}

/// Whether all byte values are about as common, as in pictures, films and archives. Deflate is slowest on those, and
/// gains next to nothing.
fn is_incompressible(piece: &[u8]) -> bool {
    if piece.len() < SAMPLE_BYTES {
        return false;
    }
    // An odd step meets every column of a table whose rows are a power of 2 long.
    let (sample, mut counts) = (piece.iter().step_by((piece.len() / SAMPLE_BYTES) | 1), [0usize; 256]);
    let size = sample.len();
    sample.for_each(|&byte| counts[usize::from(byte)] += 1);
    let equal_pairs: usize = counts.iter().map(|count| count * count.saturating_sub(1)).sum();
    equal_pairs * MIN_SPREAD < size * (size - 1)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use flate2::read::GzDecoder;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use sha2::Digest;

    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        (0u32..).flat_map(|number| sha2::Sha256::digest(number.to_le_bytes())).take(length).collect()
    }

    fn text(length: usize) -> Vec<u8> {
        (0u32..).flat_map(|number| format!("line {number}\n").into_bytes()).take(length).collect()
    }

    fn member_of(block: &[u8]) -> Vec<u8> {
        let mut member = Cursor::new(Vec::new());
        write_checked_member(&mut member, b"header", block).unwrap();
        member.into_inner()
    }

    #[test]
    fn what_is_compressed_already_is_stored_and_the_text_round_it_is_deflated() {
        let film = noise(4 * PIECE_BYTES);
        let member = member_of(&[text(2 * PIECE_BYTES), film.clone(), text(2 * PIECE_BYTES)].concat());
        assert!(member.windows(PIECE_BYTES).any(|stored| *stored == film[..PIECE_BYTES]));
        assert!(member.len() < film.len() + PIECE_BYTES);
    }

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn any_mix_of_stored_and_deflated_pieces_reads_back(
            parts in vec((any::<bool>(), prop_oneof![0..100_000usize, PIECE_BYTES - 5..PIECE_BYTES + 2]), 0..4),
        ) {
            let part = |&(is_noise, length): &(bool, usize)| if is_noise { noise(length) } else { text(length) };
            let block: Vec<u8> = parts.iter().flat_map(part).collect();
            let mut read = Vec::new();
            GzDecoder::new(&member_of(&block)[..]).read_to_end(&mut read).unwrap();
            prop_assert!(read == [b"header", &block[..], b"\r\n\r\n"].concat());
        }
    }
}

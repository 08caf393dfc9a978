//! Writes a record whose payload may be large, and may come to be the original of revisits.

use std::io::{self, Read, Seek, SeekFrom, Write};

use flate2::{Compress, Compression, Crc, CrcWriter, FlushCompress, Status};

use super::checksum::GzipHeader;
use super::entry_points::EntryPoints;
use super::spares::Spares;

/// A record is compressed in pieces of this size, which is the most that a stored deflate block holds.
const PIECE_BYTES: usize = u16::MAX as usize;
/// So many bytes of a piece are counted to see whether it is compressed already. A shorter piece is always deflated.
const SAMPLE_BYTES: usize = 4096;
/// A piece is stored if 2 of its bytes are equal less than once in this many times. In random bytes it is once in 256,
/// in JPEG about once in 235, and in text once in 20.
const MIN_SPREAD: usize = 220;

/// As [`write_member`](super::write_member), for a block of a known length. The parts of it that are compressed already
/// are stored as they are, [`is_intact`](super::is_intact) can check the member without inflating it, and a large one
/// can be [entered](super::enter) in its middle.
pub fn write_checked_member(
    mut out: impl Write + Seek,
    header: &[u8],
    length: u64,
    block: impl Read,
) -> io::Result<()> {
    static SPARES: Spares<Deflater> = Spares::new();
    let (start, mut points) = (out.stream_position()?, EntryPoints::planned(length, PIECE_BYTES as u64));
    let gzip_header = |checksum, points: &Option<EntryPoints>| {
        GzipHeader { checksum, entry_points: points.as_ref().map(EntryPoints::to_bytes).unwrap_or_default() }.to_bytes()
    };
    out.write_all(&gzip_header((0, 0), &points))?;
    let (body, mut summed) = (out.stream_position()?, CrcWriter::new(&mut out));
    let mut deflater = SPARES.take().unwrap_or_else(Deflater::new);
    deflater.copy(header, length, block.chain(&b"\r\n\r\n"[..]), points.as_mut(), &mut summed)?;
    SPARES.keep(deflater);
    let (crc, end) = (summed.crc().sum(), out.stream_position()?);
    out.seek(SeekFrom::Start(start))?;
    out.write_all(&gzip_header((end - body, crc), &points))?;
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
    fn copy(
        &mut self,
        header: &[u8],
        block: u64,
        mut rest: impl Read,
        mut points: Option<&mut EntryPoints>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let Self { compressor, input, output } = self;
        let (mut crc, mut of_section, mut read, mut written) = (Crc::new(), Crc::new(), 0, 0);
        crc.update(header);
        deflate(compressor, header, FlushCompress::None, output)?;
        loop {
            input.clear();
            let is_last = rest.by_ref().take(PIECE_BYTES as u64).read_to_end(input)? < PIECE_BYTES;
            crc.update(input);
            let is_stored = is_incompressible(input);
            let points = points.as_mut().filter(|_| read < block);
            let starts_a_section = points.as_ref().is_some_and(|own| read % own.length == 0);
            if (is_stored || starts_a_section) && compressor.total_in() > 0 {
                // Either starts at a whole byte, and no later match may reach back across it.
                deflate(compressor, &[], FlushCompress::Sync, output)?;
                compressor.reset();
            }
            if let Some(EntryPoints { length, sections }) = points {
                let (start, sum) = &mut sections[(read / *length) as usize];
                if starts_a_section {
                    (*start, of_section) = (written + output.len() as u64, Crc::new());
                }
                of_section.update(&input[..(block - read).min(input.len() as u64) as usize]);
                *sum = of_section.sum();
            }
            if is_stored {
                let length = input.len() as u16;
                output
                    .extend([u8::from(is_last)].into_iter().chain(length.to_le_bytes()).chain((!length).to_le_bytes()));
                output.extend_from_slice(input);
            } else {
                deflate(compressor, input, if is_last { FlushCompress::Finish } else { FlushCompress::None }, output)?;
            }
            if is_last {
                output.extend(crc.sum().to_le_bytes().into_iter().chain(crc.amount().to_le_bytes()));
            }
            out.write_all(output)?;
            (read, written) = (read + input.len() as u64, written + output.len() as u64);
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
        write_checked_member(&mut member, b"header", block.len() as u64, block).unwrap();
        member.into_inner()
    }

    #[test]
    fn what_is_compressed_already_is_stored_and_the_text_round_it_is_deflated() {
        let film = noise(4 * PIECE_BYTES);
        let member = member_of(&[text(2 * PIECE_BYTES), film.clone(), text(2 * PIECE_BYTES)].concat());
        assert!(member.windows(PIECE_BYTES).any(|stored| *stored == film[..PIECE_BYTES]));
        assert!(member.len() < film.len() + PIECE_BYTES);
    }

    #[test]
    fn a_large_block_is_entered_near_any_place_and_damage_is_still_found() {
        use std::os::unix::fs::FileExt;
        let section = 32 * PIECE_BYTES;
        for tail in [0, 1, 70_000] {
            let block = [text(section + 9), noise(PIECE_BYTES).repeat(40), text(section)].concat();
            let (block, mut file) = (&block[..3 * section + tail], tempfile::tempfile().unwrap());
            let member = member_of(block);
            file.write_all(&[b"before", &member[..]].concat()).unwrap();
            let rest = |place: usize| {
                let entered = crate::warc::enter(file.try_clone().unwrap(), 6, block.len() as u64, place as u64);
                let ((start, mut reader), mut bytes) = (entered.unwrap()?, Vec::new());
                Some((start as usize, reader.read_to_end(&mut bytes).map(|_| bytes)))
            };
            assert!(rest(section - 1).is_none() && crate::warc::is_intact(&file, 6));
            for place in [section, 2 * section + 5, block.len() - 1] {
                let (start, bytes) = rest(place).unwrap();
                assert!(start == place / section * section && bytes.unwrap() == block[start..]);
            }
            let mut whole = Vec::new();
            GzDecoder::new(&member[..]).read_to_end(&mut whole).unwrap();
            assert!(whole[6..whole.len() - 4] == *block);

            file.write_all_at(&[!member[member.len() / 2]], 6 + member.len() as u64 / 2).unwrap();
            assert!(rest(section).unwrap().1.is_err());
            file.write_all_at(b"x", 6 + 50).unwrap();
            assert!(rest(section).is_none());
        }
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

//! The places at which a large member can be entered, in an extra field of its gzip header.
//!
//! The block is cut into sections of equal length, and the deflate stream starts afresh at each. So a player that seeks
//! in a film costs one section, and not all that lies before. Each section has a checksum, since gzip's covers only
//! the whole.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use flate2::Crc;
use flate2::bufread::DeflateDecoder;

use super::checksum::GzipHeader;
use crate::error::malformed;

/// They then take 6 kB, which keeps a record's header within the first buffer of any reader.
const MAX_SECTIONS: u64 = 512;
/// A section has at least so many pieces. A block with only 1 section has no table.
const MIN_PIECES: u64 = 32;
const SECTION_BYTES: usize = 12;

/// Where the sections of one block start.
pub(super) struct EntryPoints {
    /// Of each section but the last.
    pub length: u64,
    /// Where each starts, counted from the end of the gzip header, and the CRC-32 of its inflated bytes.
    pub sections: Vec<(u64, u32)>,
}

impl EntryPoints {
    /// Blank ones, for a block that is written in pieces of some size.
    pub fn planned(block: u64, piece: u64) -> Option<Self> {
        let length = piece * block.div_ceil(piece * MAX_SECTIONS).max(MIN_PIECES);
        (block > length).then(|| Self { length, sections: vec![(0, 0); block.div_ceil(length) as usize] })
    }

    /// The value of their field.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.length.to_le_bytes().to_vec();
        for (start, crc) in &self.sections {
            bytes.extend(start.to_le_bytes().into_iter().chain(crc.to_le_bytes()));
        }
        bytes.extend(crc_of(&bytes).to_le_bytes());
        bytes
    }

    /// `None` if they are damaged.
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (table, _) = bytes.split_last_chunk().filter(|(table, crc)| crc_of(table).to_le_bytes() == **crc)?;
        let (length, sections) = table.split_first_chunk()?;
        let section = |bytes: &[u8; SECTION_BYTES]| {
            let (start, crc) = bytes.split_first_chunk()?;
            Some((u64::from_le_bytes(*start), u32::from_le_bytes(crc.try_into().ok()?)))
        };
        let sections = sections.as_chunks().0.iter().map(section).collect::<Option<_>>()?;
        Some(Self { length: u64::from_le_bytes(*length), sections })
    }
}

fn crc_of(bytes: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// Enters the member at `offset`, whose block has a length, as shortly before a place in that block as it can. Returns
/// where that is, and the rest of the block. `None` if it can only be read from its start.
pub fn enter(
    mut file: File,
    offset: u64,
    block: u64,
    place: u64,
) -> io::Result<Option<(u64, impl Read + Send + use<>)>> {
    let Some(header) = GzipHeader::at(&file, offset) else { return Ok(None) };
    let Some(EntryPoints { length, mut sections }) = EntryPoints::from_bytes(&header.entry_points) else {
        return Ok(None);
    };
    let Some(first) = place.checked_div(length).filter(|&first| first > 0 && first < sections.len() as u64) else {
        return Ok(None);
    };
    let (sections, start) = (sections.split_off(first as usize), first * length);
    file.seek(SeekFrom::Start((offset + header.length()).saturating_add(sections[0].0)))?;
    let (source, left) = (DeflateDecoder::new(BufReader::with_capacity(64 << 10, file)), block.saturating_sub(start));
    Ok(Some((start, Sections { source, sections: sections.into_iter(), length, left, crc: Crc::new(), done: 0 })))
}

/// The rest of a block. Damage ends it with an error, in the place of the last bytes of a section.
struct Sections {
    source: DeflateDecoder<BufReader<File>>,
    sections: std::vec::IntoIter<(u64, u32)>,
    length: u64,
    /// Of the block.
    left: u64,
    /// Of what has been read of the current section, and its length.
    crc: Crc,
    done: u64,
}

impl Read for Sections {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(self.length - self.done).min(buffer.len() as u64);
        if wanted == 0 {
            return Ok(0);
        }
        let bytes = &mut buffer[..wanted as usize];
        self.source.read_exact(bytes)?;
        self.crc.update(bytes);
        (self.left, self.done) = (self.left - wanted, (self.done + wanted) % self.length);
        if self.left == 0 || self.done == 0 {
            let found = std::mem::take(&mut self.crc).sum();
            self.sections.next().filter(|&(_, crc)| crc == found).ok_or_else(|| malformed("its checksum is wrong"))?;
        }
        Ok(bytes.len())
    }
}

//! A checksum of a gzip member's stored bytes, in an extra field of its own header.
//!
//! gzip's own checksum is of the inflated bytes. This one shows as surely that a member is undamaged, at the speed of
//! reading it. It stays true wherever the member is copied, and other programs skip it.

use std::fs::File;
use std::os::unix::fs::FileExt;

use flate2::Crc;

/// The fixed part of the header, with the flag for extra fields.
const OPENING: [u8; 10] = [0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 0xff];
/// The name and the length of the checksum's field.
const CHECKSUM: [u8; 4] = [b'Y', b'B', 12, 0];
/// With the length of the extra fields, and the first of those.
const FIXED_BYTES: usize = OPENING.len() + 2 + CHECKSUM.len() + 12;
const ENTRY_POINTS: &[u8] = b"YE";
const BUFFER_BYTES: u64 = 128 << 10;

/// That of a member which we have written with a checksum.
#[derive(Default)]
pub(super) struct GzipHeader {
    /// The length and the CRC-32 of all that follows it, to the end of the member.
    pub checksum: (u64, u32),
    /// The value of [that field](super::entry_points), or nothing.
    pub entry_points: Vec<u8>,
}

impl GzipHeader {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { checksum: (length, crc), entry_points } = self;
        let mut extra = [&CHECKSUM[..], &length.to_le_bytes(), &crc.to_le_bytes()].concat();
        if !entry_points.is_empty() {
            extra.extend([ENTRY_POINTS, &(entry_points.len() as u16).to_le_bytes(), entry_points].concat());
        }
        [&OPENING[..], &(extra.len() as u16).to_le_bytes(), &extra].concat()
    }

    pub fn length(&self) -> u64 {
        (FIXED_BYTES + if self.entry_points.is_empty() { 0 } else { 4 + self.entry_points.len() }) as u64
    }

    pub fn at(file: &File, offset: u64) -> Option<Self> {
        let mut fixed = [0; FIXED_BYTES];
        file.read_exact_at(&mut fixed, offset).ok()?;
        let (extra, rest) = fixed.strip_prefix(&OPENING)?.split_first_chunk()?;
        let (length, crc) = rest.strip_prefix(&CHECKSUM)?.split_first_chunk()?;
        let mut more = vec![0; usize::from(u16::from_le_bytes(*extra)).checked_sub(rest.len())?];
        file.read_exact_at(&mut more, offset + FIXED_BYTES as u64).ok()?;
        let entry_points = if more.is_empty() { more } else { more.strip_prefix(ENTRY_POINTS)?.get(2..)?.into() };
        Some(Self { checksum: (u64::from_le_bytes(*length), u32::from_le_bytes(crc.try_into().ok()?)), entry_points })
    }
}

/// Whether the member at `offset` has a checksum that its bytes match. If not, only inflating it shows whether it is
/// damaged.
pub fn is_intact(file: &File, offset: u64) -> bool {
    let Some(header) = GzipHeader::at(file, offset) else { return false };
    let ((length, crc), start) = (header.checksum, offset + header.length());
    let (mut buffer, mut found) = (vec![0; length.min(BUFFER_BYTES) as usize], Crc::new());
    for done in (0..length).step_by(BUFFER_BYTES as usize) {
        let piece = &mut buffer[..(length - done).min(BUFFER_BYTES) as usize];
        if file.read_exact_at(piece, start + done).is_err() {
            return false;
        }
        found.update(piece);
    }
    // Zeros in the place of the field would describe an empty member.
    length > 0 && found.sum() == crc
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::warc::{write_checked_member, write_member};

    #[test]
    fn no_member_passes_with_a_flipped_bit_a_lost_end_or_no_checksum() {
        let mut file = tempfile::tempfile().unwrap();
        write_member(&mut file, b"header", &b"unchecked"[..]).unwrap();
        let start = file.metadata().unwrap().len();
        write_checked_member(&mut file, b"header", 7, &b"checked"[..]).unwrap();
        let end = file.metadata().unwrap().len();
        file.write_all(b"the next").unwrap();
        assert!(is_intact(&file, start) && !is_intact(&file, 0));

        for (offset, bit) in (start..end).flat_map(|offset| (0..8).map(move |bit| (offset, 1u8 << bit))) {
            let mut byte = [0];
            file.read_exact_at(&mut byte, offset).unwrap();
            file.write_all_at(&[byte[0] ^ bit], offset).unwrap();
            assert!(!is_intact(&file, start), "byte {offset}");
            file.write_all_at(&byte, offset).unwrap();
        }
        file.write_all_at(&[0; 12], start + FIXED_BYTES as u64 - 12).unwrap();
        assert!(!is_intact(&file, start));
        file.set_len(end - 1).unwrap();
        assert!(!is_intact(&file, start));
    }
}

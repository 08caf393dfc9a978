//! A checksum of a gzip member's stored bytes, in an extra field of its own header.
//!
//! gzip's own checksum is of the inflated bytes. This one shows as surely that a member is undamaged, at the speed of
//! reading it. It stays true wherever the member is copied, and other programs skip it.

use std::fs::File;
use std::os::unix::fs::FileExt;

use flate2::Crc;

/// The fixed part of the header, with the flag for extra fields, and then the start of the 12-byte field `YB`.
const OPENING: [u8; 16] = [0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 0xff, 16, 0, b'Y', b'B', 12, 0];
const HEADER_BYTES: usize = OPENING.len() + 12;
const BUFFER_BYTES: u64 = 128 << 10;

/// Of all that follows the gzip header, to the end of the member.
#[derive(Default)]
pub(super) struct Checksum {
    pub length: u64,
    pub crc: u32,
}

impl Checksum {
    pub fn gzip_header(&self) -> Vec<u8> {
        [&OPENING[..], &self.length.to_le_bytes(), &self.crc.to_le_bytes()].concat()
    }

    fn stated_at(file: &File, offset: u64) -> Option<Self> {
        let mut header = [0; HEADER_BYTES];
        file.read_exact_at(&mut header, offset).ok()?;
        let (length, crc) = header.strip_prefix(&OPENING)?.split_first_chunk()?;
        Some(Self { length: u64::from_le_bytes(*length), crc: u32::from_le_bytes(crc.try_into().ok()?) })
    }
}

/// Whether the member at `offset` has a checksum that its bytes match. If not, only inflating it shows whether it is
/// damaged.
pub fn is_intact(file: &File, offset: u64) -> bool {
    let Some(Checksum { length, crc }) = Checksum::stated_at(file, offset) else { return false };
    let (mut buffer, mut found) = (vec![0; length.min(BUFFER_BYTES) as usize], Crc::new());
    for done in (0..length).step_by(BUFFER_BYTES as usize) {
        let piece = &mut buffer[..(length - done).min(BUFFER_BYTES) as usize];
        if file.read_exact_at(piece, offset + HEADER_BYTES as u64 + done).is_err() {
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
        write_checked_member(&mut file, b"header", &b"checked"[..]).unwrap();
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
        file.write_all_at(&[0; 12], start + OPENING.len() as u64).unwrap();
        assert!(!is_intact(&file, start));
        file.set_len(end - 1).unwrap();
        assert!(!is_intact(&file, start));
    }
}

//! How a file to import is compressed. A gzip member and a Zstandard frame are both called a member here.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use yearbook_formats::error::malformed;
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::dialect::Dialect;

const GZIP: [u8; 3] = [0x1f, 0x8b, 8];
const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The skippable frame in which a `.warc.zst` carries its dictionary.
const DICTIONARY_FRAME: [u8; 4] = [0x5d, 0x2a, 0x4d, 0x18];
/// What the IIPC's specification requires of a reader.
const MAX_DICTIONARY_BYTES: usize = 8 << 20;

pub enum Compression {
    None,
    Gzip,
    /// With the file's dictionary loaded, if it has one.
    Zstd(DCtx<'static>),
}

impl Compression {
    /// Judges a file by its start, and reads past any dictionary.
    pub fn read(file: &mut impl BufRead) -> io::Result<Self> {
        let start = file.fill_buf()?;
        let is_plain = [Dialect::Warc, Dialect::Arc].iter().any(|dialect| dialect.starts(start).next().is_some());
        if start.starts_with(&DICTIONARY_FRAME) {
            let mut context = DCtx::create();
            context.load_dictionary(&read_dictionary(file)?).map_err(|_| damaged_dictionary())?;
            Ok(Self::Zstd(context))
        } else if start.starts_with(&ZSTD) || matches!(start, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]) {
            // That is a skippable frame, as `pzstd` writes first.
            Ok(Self::Zstd(DCtx::create()))
        } else if start.starts_with(&GZIP) || (!is_plain && start.contains(&0)) {
            // Damage may have taken the start of a file that is gzipped.
            Ok(Self::Gzip)
        } else {
            Ok(Self::None)
        }
    }

    /// For messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "plain",
            Self::Gzip => "gzip",
            Self::Zstd(_) => "Zstandard",
        }
    }

    /// The first two bytes of a member.
    pub fn signature(&self) -> [u8; 2] {
        if matches!(self, Self::Zstd(_)) { [ZSTD[0], ZSTD[1]] } else { [GZIP[0], GZIP[1]] }
    }

    /// The content of the member that comes next. A frame that is to be skipped has none.
    pub fn member<'a>(&'a mut self, file: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::None => Box::new(file),
            Self::Gzip => Box::new(GzDecoder::new(file)),
            Self::Zstd(context) => {
                // The last frame may have been left half read.
                context.reset(ResetDirective::SessionOnly).map_err(|_| io::Error::other("cannot reset zstd"))?;
                Box::new(zstd::Decoder::with_context(file, context).single_frame())
            }
        })
    }
}

fn read_dictionary(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let too_large = || malformed(format!("its Zstandard dictionary is larger than {} MB", MAX_DICTIONARY_BYTES >> 20));
    let explained = |cause: io::Error| if cause.raw_os_error().is_some() { cause } else { damaged_dictionary() };
    let mut header = [0; 8];
    file.read_exact(&mut header).map_err(explained)?;
    let [_, _, _, _, length @ ..] = header;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_DICTIONARY_BYTES {
        return Err(too_large());
    }
    let mut stored = vec![0; length];
    file.read_exact(&mut stored).map_err(explained)?;
    if !stored.starts_with(&ZSTD) {
        return Ok(stored);
    }
    let mut dictionary = Vec::new();
    let mut expanded = zstd::Decoder::with_buffer(&stored[..])?.take(MAX_DICTIONARY_BYTES as u64 + 1);
    expanded.read_to_end(&mut dictionary).map_err(explained)?;
    if dictionary.len() > MAX_DICTIONARY_BYTES { Err(too_large()) } else { Ok(dictionary) }
}

fn damaged_dictionary() -> io::Error {
    malformed("its Zstandard dictionary is cut short or damaged, and no record can be read without it")
}

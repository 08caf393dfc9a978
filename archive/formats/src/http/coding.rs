//! Undoes `Content-Encoding`, as a stream. Callers bound how much of the result they read.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};

use super::Head;
use crate::error::malformed;

/// No real server stacks more, and each layer multiplies what a few bytes can grow into.
const MAX_CODINGS: usize = 2;

/// How much of a payload [`codings`] looks at.
pub const SIGNATURE_BYTES: u64 = 4;

/// The codings that a payload with this start really has. The program that stored it may have undone the last.
pub fn codings(head: &Head, start: &[u8]) -> Vec<String> {
    let mut codings = head.fields.list("Content-Encoding");
    codings.pop_if(|last| match last.as_str() {
        "gzip" | "x-gzip" => !start.starts_with(&[0x1f, 0x8b]),
        "zstd" => !start.starts_with(&[0x28, 0xb5, 0x2f, 0xfd]),
        _ => false,
    });
    codings
}

/// The content of a payload. A body that says gzip or zstd and lacks that format's signature was decoded by the
/// program that stored it, and is passed on as it is; so is one whose coding has a name that browsers ignore.
pub fn decode<'a>(head: &Head, payload: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let codings = head.fields.list("Content-Encoding");
    if codings.len() > MAX_CODINGS {
        return Err(malformed(format!("the body has more than {MAX_CODINGS} content encodings")));
    }
    let mut content: Box<dyn Read + 'a> = Box::new(payload);
    for coding in codings.iter().rev() {
        let mut source = BufReader::new(content);
        content = match (coding.as_str(), source.fill_buf()?) {
            (_, []) => Box::new(source),
            ("gzip" | "x-gzip", [0x1f, 0x8b, ..]) => Box::new(GzDecoder::new(source)),
            // The standard means zlib here, and IIS has always sent raw deflate.
            ("deflate", &[a, b, ..]) if a & 0x0f == 8 && u16::from_be_bytes([a, b]) % 31 == 0 => {
                Box::new(ZlibDecoder::new(source))
            }
            ("deflate", _) => Box::new(DeflateDecoder::new(source)),
            ("br", _) => Box::new(brotli_decompressor::Decompressor::new(source, 8192)),
            ("zstd", [0x28, 0xb5, 0x2f, 0xfd, ..]) => Box::new(zstd::Decoder::with_buffer(source)?.single_frame()),
            _ => Box::new(source),
        };
    }
    Ok(content)
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::bufread::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    fn decoded(coding: &str, payload: impl Read) -> String {
        let mut head = Head::implied(None);
        head.fields.push("Content-Encoding", coding);
        io::read_to_string(decode(&head, payload).unwrap()).unwrap()
    }

    #[test]
    fn every_coding_is_undone() {
        let (text, level) = (&b"hello"[..], Compression::fast());
        assert_eq!(decoded("GZIP", GzEncoder::new(text, level)), "hello");
        assert_eq!(decoded("deflate", ZlibEncoder::new(text, level)), "hello");
        assert_eq!(decoded("deflate", DeflateEncoder::new(text, level)), "hello");
        assert_eq!(decoded("br", &b"\x0b\x02\x80hello\x03"[..]), "hello");
        assert_eq!(decoded("zstd", &b"\x28\xb5\x2f\xfd\x20\x05\x29\x00\x00hello"[..]), "hello");
        assert_eq!(
            decoded("deflate, gzip", GzEncoder::new(BufReader::new(ZlibEncoder::new(text, level)), level)),
            "hello"
        );
    }

    #[test]
    fn a_body_that_is_already_plain_is_left_alone() {
        assert_eq!(decoded("gzip", &b"hello"[..]), "hello");
        assert_eq!(decoded("UTF-8", &b"hello"[..]), "hello");
    }
}

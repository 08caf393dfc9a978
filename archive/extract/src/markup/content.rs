//! A payload as a browser takes it: decoded, and with its format and charset settled.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use yearbook_formats::http::{self, Head, charset_parameter};
use yearbook_formats::media::Format;

use super::{Token, tokenize};

/// How much of a page is parsed, after decompression. It bounds the work that a small hostile file can cause.
pub const MAX_MARKUP_BYTES: u64 = 64 << 20;
/// How much is read of what must be parsed in one piece: a style sheet or a script.
pub const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// How much is looked at to decide format and charset.
const SNIFFED_BYTES: u64 = 32 << 10;

/// A payload that is being read, without its content encoding.
pub struct Content<'a> {
    /// What it is parsed as.
    pub format: Format,
    /// Always a superset of ASCII: text in any other charset is converted to UTF-8 as it is read.
    pub charset: &'static Encoding,
    /// It was in a charset such as UTF-16, and is read as UTF-8.
    pub converted: bool,
    /// The first bytes, for telling formats by their signatures.
    pub start: Vec<u8>,
    bytes: Box<dyn Read + 'a>,
}

impl<'a> Content<'a> {
    /// By its media type or, if that says nothing, by its first bytes.
    pub fn open(head: &Head, payload: impl Read + 'a) -> io::Result<Self> {
        Self::open_as(head, payload, |start| {
            Format::named(&head.media_type()).unwrap_or_else(|| Format::sniffed(start))
        })
    }

    /// As the format that `judge` makes of its first bytes, whatever a browser would.
    pub fn open_as(head: &Head, payload: impl Read + 'a, judge: impl FnOnce(&[u8]) -> Format) -> io::Result<Self> {
        let mut rest = http::decode(head, payload)?;
        let mut start = Vec::new();
        // What came before an error is still worth having, as it is to a browser.
        if let Err(error) = rest.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start) {
            if start.is_empty() {
                return Err(error);
            }
            rest = Box::new(io::empty());
        }
        let format = judge(&start);
        let charset = charset_of(format, head, &start);
        let (start, bytes) = (start[..start.len().min(1024)].to_vec(), Cursor::new(start).chain(rest));
        Ok(if charset.is_ascii_compatible() {
            Self { format, charset, converted: false, start, bytes: Box::new(bytes) }
        } else {
            Self {
                format,
                charset: UTF_8,
                converted: true,
                start,
                bytes: Box::new(DecodeReaderBytesBuilder::new().encoding(Some(charset)).build(bytes)),
            }
        })
    }

    /// The text of the first `limit` bytes, or of those before an error.
    pub fn into_text(self, limit: u64) -> String {
        let mut bytes = Vec::new();
        if let Err(error) = self.bytes.take(limit).read_to_end(&mut bytes) {
            tracing::debug!("text ends early: {error}");
        }
        self.charset.decode(&bytes).0.into_owned()
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// The HTML standard's order: the byte order mark, the header, the document's own word, and last a guess.
fn charset_of(format: Format, head: &Head, start: &[u8]) -> &'static Encoding {
    if format == Format::Other {
        return UTF_8;
    }
    let declared = || match format {
        Format::Html => meta_charset(start),
        Format::Css => Encoding::for_label(at_charset(start)?),
        Format::Svg | Format::Xml => Some(xml_encoding(start).and_then(Encoding::for_label).unwrap_or(UTF_8)),
        Format::Json => Some(UTF_8),
        _ => None,
    };
    let guess = || {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(start, false);
        detector.guess(None, Utf8Detection::Allow)
    };
    let marked = Encoding::for_bom(start).map(|(charset, _)| charset);
    marked.or_else(|| head.charset()).or_else(|| declared().map(Encoding::output_encoding)).unwrap_or_else(guess)
}

fn at_charset(start: &[u8]) -> Option<&[u8]> {
    start.strip_prefix(b"@charset \"")?.split(|&byte| byte == b'"').next()
}

fn xml_encoding(start: &[u8]) -> Option<&[u8]> {
    let declaration = start.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let mut parts = declaration.split(|byte| matches!(byte, b'"' | b'\''));
    parts.find(|part| part.trim_ascii().starts_with(b"encoding")).and(parts.next())
}

fn meta_charset(start: &[u8]) -> Option<&'static Encoding> {
    let mut found = None;
    let look = |token: Token<'_>| {
        if let Token::Start(meta) = token
            && meta.name() == "meta"
        {
            let direct = || Encoding::for_label_no_replacement(meta.get("charset")?.as_bytes());
            let pragma = meta.get("http-equiv").filter(|name| name.eq_ignore_ascii_case("content-type"));
            found = direct().or_else(|| pragma.and(charset_parameter(&meta.get("content")?)));
        }
        // Failing is how the parser is stopped.
        found.map_or(Ok(()), |_| Err(io::ErrorKind::Other.into()))
    };
    tokenize(start, UTF_8, look).err().and(found)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{ISO_8859_7, WINDOWS_1251};
    use yearbook_formats::media::Format;

    use super::*;

    fn read(content_type: Option<&str>, bytes: &[u8]) -> (Format, String) {
        let content = Content::open(&Head::implied(content_type), bytes).unwrap();
        (content.format, content.into_text(1000))
    }

    #[test]
    fn the_charset_comes_from_the_mark_the_header_or_the_page() {
        let page = "<meta http-equiv=Content-Type content='text/html; charset=windows-1251'>Да";
        assert_eq!(read(Some("text/html"), &WINDOWS_1251.encode(page).0).1, page);
        let page = "<meta charset=utf-8>Ναι";
        assert_eq!(read(Some("text/html; charset=ISO-8859-7"), &ISO_8859_7.encode(page).0).1, page);
        let wide: Vec<u8> = "\u{feff}<p>Ναι".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(Some("text/html; charset=latin1"), &wide).1, "<p>Ναι");
        let sheet = "@charset \"iso-8859-7\"; /* Ναι */";
        assert_eq!(read(Some("text/css"), &ISO_8859_7.encode(sheet).0).1, sheet);
    }

    #[test]
    fn only_a_missing_type_is_sniffed() {
        assert_eq!(read(None, b"\n <!DOCTYPE HTML>").0, Format::Html);
        assert_eq!(read(None, b"GIF89a").0, Format::Other);
        assert_eq!(read(Some("text/plain"), b"<html>").0, Format::PlainText);
    }
}

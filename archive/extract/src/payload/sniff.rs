//! How to read a payload. Its first bytes decide, and what it is said to be only settles what they leave open.

use encoding_rs::{Encoding, UTF_8};
use infer::MatcherType;
use url::Url;
use yearbook_formats::http::Head;
use yearbook_formats::media::{FileType, Format, Purpose};

use super::documents::Container;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Page,
    Plain,
    Document,
    /// It is found by its URL and name.
    Name(FileType),
    Nothing,
}

impl Reading {
    pub fn of(url: &Url, head: &Head, claimed: FileType, start: &[u8]) -> Self {
        let media_type = head.media_type();
        let served = Format::named(&media_type);
        let extension =
            url.path().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default();
        let is_machinery = Purpose::of_extension(&extension)
            .into_iter()
            .chain(Purpose::of_media_type(&media_type))
            .any(Purpose::is_for_programs)
            || matches!(served, Some(Format::Css | Format::Script | Format::Json | Format::Xml));
        let marked = Encoding::for_bom(start).map(|(charset, _)| charset);
        let wide = marked.or(head.charset()).filter(|charset| !charset.is_ascii_compatible());
        let first = &start[..start.len().min(1024)];
        let opening = wide.unwrap_or(UTF_8).decode(first).0.trim_start().to_ascii_lowercase();
        let is_binary = opening.bytes().any(|byte| matches!(byte, 0..=6 | 0x0e..=0x19));
        let is_whole_page = ["<!doctype html", "<html"].iter().any(|tag| opening.starts_with(tag))
            || (opening.starts_with("<?xml") && opening.contains("<html"));
        let is_said_to_be_text = media_type.starts_with("text/");
        let signature = is_binary.then(|| infer::get(start)).flatten().map(|known| known.matcher_type());
        match signature {
            _ if url.path() == "/robots.txt" => Self::Nothing,
            _ if !is_whole_page && Container::of(start, claimed).is_some() => Self::Document,
            _ if served == Some(Format::Html) && signature.is_none() => Self::Page,
            _ if is_whole_page => Self::Page,
            _ if is_machinery => Self::Nothing,
            Some(MatcherType::Font) => Self::Nothing,
            Some(MatcherType::Image) => Self::Name(FileType::Image),
            // One container holds either, and its first bytes need not show which.
            Some(MatcherType::Audio | MatcherType::Video) if matches!(claimed, FileType::Audio | FileType::Video) => {
                Self::Name(claimed)
            }
            Some(MatcherType::Audio) => Self::Name(FileType::Audio),
            Some(MatcherType::Video) => Self::Name(FileType::Video),
            None if is_said_to_be_text && !opening.contains('\0') => Self::Plain,
            _ if is_binary && matches!(claimed, FileType::Html | FileType::Text) => Self::Name(FileType::Other),
            _ if is_binary || opening.is_empty() => Self::Name(claimed),
            _ if opening.starts_with('<') && opening.contains("<svg") => Self::Name(FileType::Image),
            _ if Format::sniffed(start) == Format::Html => Self::Page,
            _ if matches!(claimed, FileType::Image | FileType::Audio | FileType::Video)
                || opening.starts_with("%!") =>
            {
                Self::Name(claimed)
            }
            _ => Self::Plain,
        }
    }

    /// The format whose rules give the charset.
    pub fn format(self) -> Format {
        match self {
            Self::Page => Format::Html,
            Self::Plain => Format::PlainText,
            _ => Format::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_wins_over_the_served_type() {
        let wide: Vec<u8> = "\u{feff}notes".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (path, media_type, start, expected) in [
            ("a", "text/html", &b"\n\n%PDF-1.4"[..], Reading::Document),
            ("a", "text/plain", b"{\\rtf1 a}", Reading::Document),
            ("a.txt", "text/plain", b"A PDF starts with %PDF-1.4", Reading::Plain),
            ("a.pdf", "application/pdf", b"<!DOCTYPE html><p>Moved", Reading::Page),
            ("a.xls", "application/vnd.ms-excel", b"<table><tr>", Reading::Page),
            ("a.csv", "application/vnd.ms-excel", b"a;b", Reading::Plain),
            ("a.doc", "application/msword", b"\0\0\0", Reading::Name(FileType::Word)),
            ("a", "application/octet-stream", b"BMW hire", Reading::Plain),
            ("a", "application/octet-stream", &wide, Reading::Plain),
            ("a", "text/html", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", Reading::Name(FileType::Image)),
            ("a", "image/svg+xml", b"<?xml?><svg>", Reading::Name(FileType::Image)),
            ("a.zip", "application/zip", b"PK\x03\x04\0\0data.csv", Reading::Name(FileType::Other)),
            ("a.js", "text/plain", b"var a", Reading::Nothing),
            ("a", "text/css", b"p{}", Reading::Nothing),
            ("robots.txt", "text/html", b"<html>", Reading::Nothing),
        ] {
            let url = format!("http://campus.test/{path}").parse().unwrap();
            let reading =
                Reading::of(&url, &Head::implied(Some(media_type)), FileType::claimed(media_type, path), start);
            assert_eq!(reading, expected, "{path} as {media_type}");
        }
    }
}

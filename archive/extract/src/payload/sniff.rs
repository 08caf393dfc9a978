//! How to read a payload. Its first bytes decide, and what it is said to be only settles what they leave open.

mod machinery;

use encoding_rs::{Encoding, UTF_8};
use infer::MatcherType;
use url::Url;
use yearbook_formats::http::Head;
use yearbook_formats::media::{FileType, Format, Purpose};

use super::documents::Container;

const FIRST_LINE_BYTES: usize = 256;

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
        // Decoding a picture is slow, and binary data shows what it is in its first line.
        let text = if is_binary { &start[..start.len().min(FIRST_LINE_BYTES)] } else { start };
        let text = wide.unwrap_or(UTF_8).decode(text).0;
        let (text, root) = (text.trim_start(), machinery::root_element(text.trim_start()).unwrap_or_default());
        let is_whole_page = ["<!doctype html", "<html"].iter().any(|tag| opening.starts_with(tag))
            || (opening.starts_with("<?xml") && root == "html");
        // Word and Excel open XML of their own, and a browser shows what is served as HTML.
        let is_opened = || claimed.is_document() || (served == Some(Format::Html) && machinery::has_html(text));
        let is_other_xml = !root.is_empty() && machinery::is_other_xml(text, &root) && !is_opened();
        let is_data = !is_whole_page && (is_other_xml || machinery::is_a_protocol(&root) || machinery::is_data(text));
        let is_said_to_be_text = media_type.starts_with("text/");
        let signature = is_binary.then(|| infer::get(start)).flatten().map(|known| known.matcher_type());
        match signature {
            _ if url.path() == "/robots.txt" => Self::Nothing,
            _ if !is_whole_page && Container::of(start, claimed).is_some() => Self::Document,
            _ if is_data || media_type == "text/x-component" => Self::Nothing,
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
            None if root == "svg" => Self::Name(FileType::Image),
            None if opening.starts_with("begin:vcalendar") => Self::Name(FileType::Other),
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

    fn reading(media_type: &str, start: &str) -> Reading {
        let (url, head) = ("http://campus.test/a".parse().unwrap(), Head::implied(Some(media_type)));
        Reading::of(&url, &head, FileType::claimed(media_type, "a"), start.as_bytes())
    }

    #[test]
    fn what_only_programs_read_is_nothing_whatever_its_type() {
        for start in [
            "<?xml version=\"1.0\"?>\n<oembed><html>&lt;b&gt;</html></oembed>",
            "\u{feff}<?xml version=\"1.0\"?><?xml-stylesheet href=\"a\"?><!-- <html> --><catalogue><item/>",
            "<rss version=\"2.0\"><channel>",
            "<rdf:RDF xmlns=\"a\">",
            "{\"version\":\"1.0\",\"html\":\"<html><b>\"}",
            "[{\"cut\":\"in the mid",
            ")]}'\n{\"version\":3,\"mappings\":\"AAAA\"}",
            "/**/jQuery17_1({\"a\":1});",
            "1:\"$Sreact.fragment\"\n2:\"/a.js\"\n3:I[39756,[\"$2\"],\"default\"]\n5:X\n0:{\"b\":\"8o\"}\n",
            ":HL[\"/a.css\",\"style\"]\n2:T7,a\nb c d0:[\"$\",\"p\"]\n",
            "M1:{\"id\":\"a\"}\nJ0:[\"$\"]\n",
            "[{\"_1\":2},\"route\"]\nP3:[{\"_4\":5}]\n",
            "{\"type\":\"data\",\"nodes\":[]}\n{\"type\":\"chunk\"}\n",
            "{\"a\":1}\n\ndata:{\"b\":2}\n\n",
            "__NUXT_JSONP__(\"/\", (function(a){",
            "# Sphinx inventory version 2\n# Project: a\n\x01\x02",
            "a:2:{s:5:\"query\";",
        ] {
            for media_type in ["text/plain", "text/html", "text/xml", "application/octet-stream"] {
                assert_eq!(reading(media_type, start), Reading::Nothing, "{start} as {media_type}");
            }
        }
    }

    #[test]
    fn what_people_read_may_start_like_data() {
        for start in [
            "[1] Smith, A history",
            "[2027]\nThe year's minutes",
            "{draft} Minutes",
            "1:1 In the beginning",
            "10:30\n11:45\n",
            "1:\"To be\"\n2:\"or not\"\n",
            "\"name\",\"fee\"\n\"BA\",90\n",
            "1\n2\n3\n",
            "print({\"a\": 1})",
            "<name> stands for your name",
            "A feed starts with <?xml?><rss>",
            "{\"cells\":[{\"cell_type\":\"markdown\"}]}",
        ] {
            assert_eq!(
                [reading("text/plain", start), reading("text/html", start)],
                [Reading::Plain, Reading::Page],
                "{start}"
            );
        }
        let xhtml = format!(
            "<?xml version=\"1.0\"?><!-- {} --><!DOCTYPE html PUBLIC \"a\"><html xmlns=\"b\">",
            "c ".repeat(900)
        );
        assert_eq!(reading("application/xml", &xhtml), Reading::Page);
        assert_eq!(reading("text/html", "<?xml version=\"1.0\"?><div>Fees"), Reading::Page);
        for markup in ["<h4>Fees</h4>", "<noscript></noscript><html><body>", "<img src=a>", "<page><p>Fees"] {
            assert_eq!(reading("text/html", &format!("<?xml version=\"1.0\"?>{markup}")), Reading::Page, "{markup}");
        }
        assert_eq!(reading("text/html", "<?xml version=\"1.0\"?><reply><![CDATA[<p>Fees"), Reading::Nothing);
    }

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

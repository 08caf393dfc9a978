//! The status line and header of an HTTP response.

use std::io::{self, BufRead};
use std::ops::Range;

use encoding_rs::Encoding;
use url::Url;

use super::{Fields, read_line};

/// The status line and the header fields of a response.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// Such as `HTTP/1.1 200 OK`.
    pub status_line: Vec<u8>,
    /// The status code.
    pub status: u16,
    /// In the order in which they were sent.
    pub fields: Fields,
}

impl Head {
    /// Reads the head of a response, past any interim ones. `None`, with nothing read, if the bytes are not HTTP.
    pub fn read(source: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut head: Option<Self> = None;
        while head.as_ref().is_none_or(|head| head.status < 200) && starts_like_http(source.fill_buf()?) {
            let status_line = read_line(source)?.unwrap_or_default();
            let code = String::from_utf8_lossy(&status_line)
                .split_whitespace()
                .nth(1)
                .and_then(|code| code.get(..3)?.parse().ok());
            let status = code.filter(|code| (100..1000).contains(code)).unwrap_or(200);
            let fields = Fields::read(source)?;
            head = Some(Self {
                status_line,
                status: if status == 206 && is_the_whole(&fields) { 200 } else { status },
                fields,
            });
        }
        Ok(head)
    }

    /// Stands in for the head of a payload that was stored without one.
    pub fn implied(content_type: Option<&str>) -> Self {
        let mut fields = Fields::default();
        if let Some(content_type) = content_type {
            fields.push("Content-Type", content_type);
        }
        Self { status_line: b"HTTP/1.1 200 OK".into(), status: 200, fields }
    }

    /// As it is stored, with the blank line after it.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.fields.under(&self.status_line)
    }

    /// As bytes, made to agree with a body that is stored without chunk framing. What the server said stays under
    /// another name.
    pub fn above_a_body_of(&self, length: u64) -> Vec<u8> {
        let (mut head, length) = (self.clone(), length.to_string());
        if head.is_chunked() || head.fields.all("Content-Length").any(|stated| stated != length) {
            head.fields.rename("Transfer-Encoding", "X-Crawler-Transfer-Encoding");
            head.fields.rename("Content-Length", "X-Crawler-Content-Length");
            head.fields.push("Content-Length", length);
        }
        head.to_bytes()
    }

    /// In lower case and without parameters; empty if the server gave none that makes sense.
    pub fn media_type(&self) -> String {
        let stated = self.fields.all("Content-Type").last().unwrap_or_default();
        let essence = stated.split([';', ',', ' ']).next().unwrap_or_default();
        let sensible =
            essence.len() <= 128 && essence.contains('/') && essence.bytes().all(|byte| byte.is_ascii_graphic());
        if sensible { essence.to_ascii_lowercase() } else { String::new() }
    }

    /// The one that `Content-Type` names.
    pub fn charset(&self) -> Option<&'static Encoding> {
        self.fields.all("Content-Type").filter_map(|value| super::charset_parameter(&value)).last()
    }

    /// For a 206, the bytes that its payload has, and the length of the whole file.
    pub fn content_range(&self) -> Option<(Range<u64>, u64)> {
        content_range(&self.fields).filter(|_| self.status == 206)
    }

    /// The head of a 206 as it would have been sent with the whole file.
    pub fn for_the_whole_file(mut self, length: u64) -> Self {
        (self.status, self.status_line) = (200, b"HTTP/1.1 200 OK".into());
        // These describe the piece alone.
        ["Content-Range", "Content-MD5", "Content-Digest"].iter().for_each(|name| self.fields.remove(name));
        if !self.is_chunked() {
            self.fields.set("Content-Length", length.to_string());
        }
        self
    }

    /// Whether the body has chunk framing.
    pub fn is_chunked(&self) -> bool {
        self.fields.list("Transfer-Encoding").iter().any(|coding| coding == "chunked")
    }

    /// Where this answer to `url` redirects to, if it does. Bytes outside ASCII are escaped as a browser escapes them.
    pub fn redirect_target(&self, url: &Url) -> Option<Url> {
        let location =
            self.fields.bytes("Location").filter(|_| (300..400).contains(&self.status) && self.status != 304)?;
        let mut target =
            url.join(&percent_encoding::percent_encode(location, percent_encoding::CONTROLS).to_string()).ok()?;
        target.set_fragment(None);
        matches!(target.scheme(), "http" | "https").then_some(target)
    }
}

/// A browser asks for media by range, so crawlers that drive one record whole files under `bytes 0-9/10`.
fn is_the_whole(fields: &Fields) -> bool {
    content_range(fields).is_some_and(|(range, length)| range == (0..length))
}

fn content_range(fields: &Fields) -> Option<(Range<u64>, u64)> {
    let value = fields.get("Content-Range")?.to_ascii_lowercase();
    let (range, length) = value.strip_prefix("bytes")?.trim_start_matches([' ', '=']).split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let [first, last, length] = [first, last, length].map(|number| number.trim().parse::<u64>().ok());
    Some((first?..last?.checked_add(1)?, length?)).filter(|(range, length)| !range.is_empty() && range.end <= *length)
}

/// Decides on as much as there is to see, since a buffer may end anywhere.
fn starts_like_http(start: &[u8]) -> bool {
    !start.is_empty() && start.iter().zip(b"HTTP/").all(|(seen, expected)| seen.eq_ignore_ascii_case(expected))
}

/// The charset that a `Content-Type` value names.
pub fn charset_parameter(content_type: &str) -> Option<&'static Encoding> {
    let lower = content_type.to_ascii_lowercase();
    let value = lower.split_once("charset")?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([';', ',', ' ', '"', '\'']).next()?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_final_head_is_read_past_an_interim_one() {
        let mut source =
            &b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 404\nContent-Type: Text/HTML; Charset=\"latin1\"\n\nbody"[..];
        let head = Head::read(&mut source).unwrap().unwrap();
        assert_eq!(
            (head.status, head.media_type().as_str(), head.charset()),
            (404, "text/html", Some(encoding_rs::WINDOWS_1252))
        );
        assert_eq!(source, b"body");
    }

    #[test]
    fn a_bare_body_has_no_head() {
        let mut source = &b"<html>"[..];
        assert_eq!(Head::read(&mut source).unwrap(), None);
        assert_eq!(source, b"<html>");
    }
}

//! Formats numbers, URLs and HTTP responses for people.

use std::fmt::Display;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use yearbook_archive::query::changes::ChangeKind;
use yearbook_archive::query::history::Event;
use yearbook_archive::store::capture::{Capture, CaptureClass, Obstacle};
use yearbook_formats::media::FileType;

/// A label, and the class that colours it.
#[derive(Clone, Copy)]
pub struct Badge {
    pub label: &'static str,
    pub class: &'static str,
}

impl Badge {
    /// `class` is one of `added`, `changed`, `moved`, `removed` and `plain`.
    pub const fn new(label: &'static str, class: &'static str) -> Self {
        Self { label, class }
    }
}

impl From<Event> for Badge {
    fn from(event: Event) -> Self {
        match event {
            Event::First => Self::new("First captured", "added"),
            Event::Changed => Self::new("Changed", "changed"),
            Event::Restored => Self::new("Back again", "added"),
            Event::Redirected => Self::new("Redirected", "moved"),
            Event::Refused => Self::new("Access refused", "removed"),
            Event::Removed => Self::new("Removed", "removed"),
            Event::Unknown => Self::new("Inconclusive", "plain"),
        }
    }
}

impl From<ChangeKind> for Badge {
    fn from(alteration: ChangeKind) -> Self {
        match alteration {
            ChangeKind::Added => Self::new("Added", "added"),
            ChangeKind::Changed => Self::new("Changed", "changed"),
            ChangeKind::Removed => Self::new("Removed", "removed"),
            ChangeKind::Template => Self::new("Changed across the site", "plain"),
        }
    }
}

/// `12,345`.
pub fn number(value: impl Display) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 capture`, `2 captures`.
pub fn count(value: impl Display, noun: &str) -> String {
    let value = number(value);
    format!("{value} {noun}{}", if value == "1" { "" } else { "s" })
}

/// `1.2 MB`, in decimal units.
pub fn size(bytes: &u64) -> String {
    yearbook_formats::quantity::size(*bytes)
}

/// In its two largest units.
pub fn duration(time: &Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// Without its scheme, and with its escapes undone unless they hide something that does not show as itself.
pub fn address(url: impl Display) -> String {
    let url = url.to_string();
    let bare = url.split_once("://").map_or(&*url, |(_, rest)| rest);
    let bare = bare.strip_suffix('/').filter(|host| !host.contains('/')).unwrap_or(bare);
    let shows_as_itself = |c: char| c.is_alphanumeric() || c.is_ascii_graphic() || c == ' ';
    let decoded = percent_decode_str(bare).decode_utf8().ok().filter(|text| text.chars().all(shows_as_itself));
    decoded.map_or_else(|| bare.into(), String::from)
}

/// The last folder or file of an address, with any query; or the host.
pub fn last_part(url: impl Display) -> String {
    let address = address(url);
    let path = address.split('?').next().unwrap_or_default().trim_end_matches('/');
    address[path.rfind('/').map_or(0, |slash| slash + 1)..].into()
}

/// Empty for a page.
pub fn file_type(capture: &Capture) -> &str {
    match capture.file_type() {
        FileType::Html => "",
        FileType::Other if !capture.media_type.is_empty() => capture.media_type.rsplit('/').next().unwrap_or_default(),
        kind => kind.label(),
    }
}

/// What the server responded, as the end of a sentence that starts with "it".
pub fn describe_response(capture: &Capture) -> String {
    match (capture.class(), capture.status) {
        _ if capture.digest.is_none() => "was deduplicated against a record that is missing from the archive".into(),
        _ if capture.corrupt => "is corrupt, because it does not match its digest".into(),
        _ if capture.truncated => "was captured only in part".into(),
        (_, status) if !capture.is_conclusive() => match capture.obstacle {
            Some(Obstacle::BotChallenge) => format!("showed the crawler a bot challenge (status {status})"),
            Some(Obstacle::SignIn) => format!("sent the crawler to a sign-in page (status {status})"),
            Some(Obstacle::ProxyError) => format!("gave a proxy's error page (status {status})"),
            Some(Obstacle::Outage) => "showed a notice that a curator has marked as an outage".into(),
            Some(Obstacle::OtherMethod) | None => format!("gave an inconclusive response (status {status})"),
        },
        (CaptureClass::Content, _) => "was there".into(),
        (CaptureClass::Redirect, status) => format!("redirected (status {status})"),
        (CaptureClass::Gone, 200..300) => "only showed an error message".into(),
        (CaptureClass::Gone, status) => format!("was not found (status {status})"),
        (CaptureClass::Refused, status) => format!("was not shown to the crawler (status {status})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_as_people_write_it_unless_that_would_mislead() {
        assert_eq!(address("https://campus.test/"), "campus.test");
        assert_eq!(address("http://campus.test/%CF%83%20a/"), "campus.test/σ a/");
        assert_eq!(address("http://campus.test/a%E2%80%AEfdp.exe"), "campus.test/a%E2%80%AEfdp.exe");
        assert_eq!(
            ["http://a.test/", "http://a.test/b/c/", "http://a.test/b?u=/c"].map(last_part),
            ["a.test", "c/", "b?u=/c"]
        );
        assert_eq!([count(1, "page"), count(1_234_567, "page")], ["1 page", "1,234,567 pages"]);
    }
}

//! HLS and DASH playlists, for the browser's own player. One that is a script has its requests rewritten by the client.
//!
//! A URL only gets a prefix, and is never parsed and written again, so templates such as `$Number%05d$` survive. A
//! relative URL leads into the archive as it is.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use url::{Position, Url};
use yearbook_archive::store::capture::Capture;
use yearbook_extract::markup::MAX_SOURCE_BYTES;

/// More than any real origin has. One is kept for each open element of a DASH playlist.
const MAX_ORIGIN_BYTES: usize = 300;

/// A line that is a URL, or an attribute of a tag that holds one.
static HLS_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)(^[ \t]*|[:,][A-Z-]*URI=")([^#\s"][^\r\n"]*)"#));
/// A comment, or a tag with the text after it.
static DASH_TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?s)<!--.*?(?:-->|$)|(<(/?)(?:[\w.-]+:)?([\w.-]+))((?:[^<>"']|"[^<"]*"|'[^<']*')*>)(\s*(?:<!\[CDATA\[\s*)?)([^<]*)"#,
    )
});
static DASH_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(\s(?:media|initialization|index|bitstreamSwitching|sourceURL|xlink:href)\s*=\s*["'])([^"']*)"#)
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The syntax of a playlist.
#[derive(Clone, Copy, PartialEq)]
pub enum Playlist {
    Hls,
    Dash,
}

impl Playlist {
    /// By its media type, or else by its file extension, since many servers know neither type.
    pub fn of(capture: &Capture) -> Option<Self> {
        let path = capture.url.split('?').next().unwrap_or_default().to_ascii_lowercase();
        match (&*capture.media_type, path.rsplit('.').next()) {
            _ if !capture.is_success() || capture.is_page() => None,
            (media_type, _) if media_type.ends_with("mpegurl") => Some(Self::Hls),
            ("application/dash+xml", _) | (_, Some("mpd")) => Some(Self::Dash),
            (_, Some("m3u8" | "m3u")) => Some(Self::Hls),
            _ => None,
        }
    }

    /// The type under which browsers play it.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Hls => "application/vnd.apple.mpegurl",
            Self::Dash => "application/dash+xml",
        }
    }

    /// The text of the playlist at `url`, with `prefix` before each URL that would leave the archive.
    pub fn rewritten(self, text: &str, url: &Url, prefix: &str) -> String {
        let prefix = &mut Prefix { text: prefix, room: MAX_SOURCE_BYTES as usize };
        match self {
            Self::Hls => with_prefixes(&HLS_URL, text, url, prefix),
            Self::Dash => dash(text, url, prefix),
        }
    }
}

/// For a pattern whose two groups are what leads up to a reference, and the reference.
fn with_prefixes(places: &Regex, text: &str, base: &Url, prefix: &mut Prefix<'_>) -> String {
    places.replace_all(text, |found: &Captures<'_>| [&found[1], &prefix.before(&found[2], base)].concat()).into()
}

struct Prefix<'a> {
    text: &'a str,
    /// How many bytes may still be added. A file of nothing but short URLs would otherwise grow a hundredfold.
    room: usize,
}

impl Prefix<'_> {
    fn before(&mut self, reference: &str, base: &Url) -> String {
        let scheme = reference.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let lead = match scheme.as_deref() {
            _ if self.room == 0 => String::new(),
            Some("http" | "https") => self.text.into(),
            _ if reference.starts_with("//") => format!("{}{}:", self.text, base.scheme()),
            _ if reference.starts_with('/') => format!("{}{}", self.text, &base[..Position::BeforePath]),
            _ => String::new(),
        };
        self.room = self.room.saturating_sub(lead.len());
        lead + reference
    }
}

/// An element's first `BaseURL` applies to all that is within that element.
fn dash(text: &str, url: &Url, prefix: &mut Prefix<'_>) -> String {
    // For each open element: the origin of its base, and whether it has stated one.
    let (mut open, own): (Vec<(Rc<Url>, bool)>, _) = (Vec::new(), Rc::new(url.clone()));
    let rewrite = |tag: &Captures<'_>| {
        let Some(name) = tag.get(3).map(|name| name.as_str()) else { return tag[0].to_string() };
        if !tag[2].is_empty() {
            open.pop();
            return tag[0].to_string();
        }
        let base_within = |depth: usize| depth.checked_sub(1).map_or(&own, |parent| &open[parent].0).clone();
        let base = base_within(open.len());
        let content = match name {
            "BaseURL" => {
                let outer = base_within(open.len().saturating_sub(1));
                if let (Some(parent @ (_, false)), Ok(stated)) =
                    (open.last_mut(), outer.join(&tag[6]).and_then(|url| url.join("/")))
                    && stated.as_str().len() <= MAX_ORIGIN_BYTES
                {
                    *parent = (stated.into(), true);
                }
                prefix.before(&tag[6], &outer)
            }
            "Location" | "PatchLocation" => prefix.before(&tag[6], url),
            _ => tag[6].into(),
        };
        let attributes = with_prefixes(&DASH_ATTRIBUTE, &tag[4], &base, prefix);
        if !tag[4].ends_with("/>") {
            open.push((base, false));
        }
        [&tag[1], &attributes, &tag[5], &content].concat()
    };
    DASH_TAG.replace_all(text, rewrite).into()
}

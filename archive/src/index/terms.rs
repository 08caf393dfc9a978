//! The terms of a version that are not its words: what it can be filtered by, and what its links say.

use tantivy::Term;
use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::media::FileType;
use yearbook_formats::surt::surt;

use super::schema::FIELDS;

/// Six bytes distinguish the targets of links. The lowest bit is left for a flag.
pub const KEY_MASK: u64 = (1 << 48) - 2;

/// What the terms of [`Tag::Edge`] start with.
pub const EDGE: &str = "edge:";

/// What the terms of [`Tag::Mention`] start with.
pub const MENTION: &str = "mention:";

/// What links know a URL by. It is the same for the spellings that usually lead to one page.
pub fn link_key(url: &Url) -> u64 {
    let key = surt(url);
    let folder =
        ["index.html", "index.htm", "index.php"].iter().find_map(|name| key.strip_suffix(name)?.strip_suffix('/'));
    fingerprint(&[folder.unwrap_or(&key).trim_end_matches('/').as_bytes()]) & KEY_MASK
}

/// What the terms start with for links that have this word.
pub fn link_term_start(word: &str) -> String {
    format!("{word}>")
}

/// What follows the word.
pub fn link_term_suffix(target: u64) -> String {
    format!("{}{target:012x}", link_term_start(""))
}

pub fn link_term_target(term: &[u8], start: &str) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(term.strip_prefix(start.as_bytes())?).ok()?, 16).ok()
}

/// Something that a version is or has.
#[derive(Clone, Copy)]
pub enum Tag<'a> {
    Version,
    Unreadable,
    /// It names another URL as canonical.
    Variant,
    /// What its variants know it by: its [`link_key`] and the hash of its main content, XORed.
    Identity(u64),
    /// It is only the card of a page.
    Card,
    /// Its SURT and a space.
    Key(&'a str),
    Type(FileType),
    Host(&'a str),
    Language(&'a str),
    LinksToHost(&'a str),
    LinksTo(u64),
    /// Its own host and another that it links to, as the link graph names them.
    Edge(&'a str, &'a str),
    /// Another host that it names, with its port, and in which way.
    Mention(&'a str, Mention),
}

/// How a page names a host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mention {
    /// It links to the host, as opposed to loading from it.
    pub is_a_link: bool,
    /// It does so with https.
    pub is_secure: bool,
}

impl Mention {
    /// Reads what follows the host in a term.
    pub fn in_term(rest: &str) -> Self {
        Self { is_a_link: rest.starts_with("link"), is_secure: rest.ends_with("https") }
    }
}

impl Tag<'_> {
    pub fn links_to(url: &Url) -> Self {
        Self::LinksTo(link_key(url))
    }

    pub fn term(self) -> Term {
        Term::from_field_text(FIELDS.tags, &self.text())
    }

    pub fn text(self) -> String {
        match self {
            Self::Version => "version".into(),
            Self::Unreadable => "unreadable".into(),
            Self::Variant => "variant".into(),
            Self::Identity(own) => format!("is:{own:x}"),
            Self::Card => "card".into(),
            Self::Key(key) => format!("key:{key}"),
            Self::Type(kind) => format!("type:{}", kind.name()),
            Self::Host(host) => format!("host:{host}"),
            Self::Language(code) => format!("lang:{code}"),
            Self::LinksToHost(host) => format!("links:{host}"),
            Self::Edge(source, target) => format!("{EDGE}{source} {target}"),
            Self::Mention(host, Mention { is_a_link, is_secure }) => {
                let (way, scheme) = (if is_a_link { "link" } else { "load" }, if is_secure { "https" } else { "http" });
                format!("{MENTION}{host} {way} {scheme}")
            }
            Self::LinksTo(key) => format!("to:{key:x}"),
        }
    }
}

/// A host is one node with and without `www`.
pub fn node_name(host: &str) -> &str {
    let host = host.trim_end_matches('.');
    host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host)
}

//! A URL that a crawl has come upon, and how it got there.

use std::borrow::Cow;
use std::cmp::Ordering;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_formats::http::post;
use yearbook_formats::media::{FileType, Purpose};

/// A longer path is remembered by its end.
const MAX_HOPS_KEPT: usize = 50;

/// One step from a URL to another. Its letter is Heritrix's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Hop {
    Link,
    Embed,
    Redirect,
    /// Something that only looks like a URL.
    Guess,
    /// To a sitemap.
    Sitemap,
    /// From a URL to its `robots.txt`.
    Prerequisite,
    /// Known from an earlier crawl.
    Inferred,
}

impl Hop {
    pub fn letter(self) -> char {
        match self {
            Self::Link => 'L',
            Self::Embed => 'E',
            Self::Redirect => 'R',
            Self::Guess => 'X',
            Self::Sitemap => 'M',
            Self::Prerequisite => 'P',
            Self::Inferred => 'I',
        }
    }
}

/// What a URL is wanted as. Any but the first can be fetched from outside the scope, and outlasts a redirect.
///
/// The frontier stores each by its place in this list, so new ones come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    Page,
    /// It is named like a document, and a URL in scope redirects to it or, with `linked_documents`, links to it.
    Document,
    Sitemap,
    Embed,
    /// The page of a seed with `scope=page`, or one that a [`Hub`](Self::Hub) links to.
    Single,
    /// The page of a seed with `scope=links`.
    Hub,
}

impl Need {
    pub const ALL: [Self; 6] = [Self::Page, Self::Document, Self::Sitemap, Self::Embed, Self::Single, Self::Hub];

    /// Whether a narrow seed asks for it.
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Single | Self::Hub)
    }
}

/// How sure the crawl is that a URL is worth fetching, from the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Confidence {
    Firm,
    /// Found on a stale page that was itself firm, or marked `nofollow`.
    Doubtful,
    /// Found on a stale page that was itself doubtful.
    Remote,
    Guess,
}

impl Confidence {
    pub const ALL: [Self; 4] = [Self::Firm, Self::Doubtful, Self::Remote, Self::Guess];

    pub fn is_doubtful(self) -> bool {
        matches!(self, Self::Doubtful | Self::Remote)
    }
}

/// What a page's words and markup say of a link. Of several links to a URL on one page, the greatest counts.
///
/// The frontier stores each by its place in this list, so new ones come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LinkSign {
    /// It is named only for other programs, as an API or a short form of the page's address is.
    ForMachines,
    Neutral,
    /// Its label, such as "Subscribe", may be a command. Another link may show that it is a page.
    Invites,
    /// It is presented as content, so a verb in its path is only a word.
    Describes,
    /// Following it would change something, whatever other links say.
    Acts,
    /// A script passes it to a function, which may load it.
    Passed,
    /// Its label, such as "Publish", is a command whatever other links say, unless it is a page's title.
    Commands,
}

impl LinkSign {
    pub const ALL: [Self; 7] =
        [Self::ForMachines, Self::Neutral, Self::Invites, Self::Describes, Self::Acts, Self::Passed, Self::Commands];

    /// Whether it holds against all the pages that do not say so.
    pub fn is_binding(self) -> bool {
        self >= Self::Commands
    }

    fn weight(self) -> u8 {
        match self {
            Self::ForMachines => 0,
            Self::Neutral => 1,
            Self::Passed => 2,
            Self::Invites => 3,
            Self::Describes => 4,
            Self::Commands => 5,
            Self::Acts => 6,
        }
    }
}

impl Ord for LinkSign {
    fn cmp(&self, other: &Self) -> Ordering {
        self.weight().cmp(&other.weight())
    }
}

impl PartialOrd for LinkSign {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Why a URL is fetched without credentials and cookies, if it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anonymity {
    None,
    /// Only URLs that were fetched anonymously lead to it, so it may be the next step of an action.
    Inherited,
    /// It is an unsafe link that the settings allow. That is decided when its visit starts.
    Own,
}

impl Anonymity {
    pub const ALL: [Self; 3] = [Self::None, Self::Inherited, Self::Own];
}

/// Where in its queue a URL stands, whatever its depth. Each crawl that does not get to it takes one off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub struct Priority(pub i64);

impl Priority {
    /// It may soon expire, or a page that is open in the browser waits for it.
    pub const URGENT: Self = Self(i32::MIN as i64);
    pub const NORMAL: Self = Self(0);
    /// Its neighbours keep failing, or it waits in case an ordinary page links to it too.
    pub const LAST: Self = Self(1);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub url: Url,
    pub via: Option<Url>,
    /// A letter for each hop from the seed.
    pub hops: String,
    /// How many links lie between it and the seed. A page's embeds share its depth, and so come right after it.
    pub depth: u32,
    pub need: Need,
    /// How many of the files that led here, one after the other, lie outside the scope.
    pub foreign: u32,
    pub confidence: Confidence,
    pub priority: Priority,
    /// The frontier's id of the page that it was found on, through any redirects.
    pub parent: Option<i64>,
    /// What that page says of it.
    pub sign: LinkSign,
    pub anonymity: Anonymity,
}

impl Candidate {
    pub fn seed(url: Url) -> Self {
        Self {
            url: normalised(url),
            via: None,
            hops: String::new(),
            depth: 0,
            need: Need::Page,
            foreign: 0,
            confidence: Confidence::Firm,
            priority: Priority::NORMAL,
            parent: None,
            sign: LinkSign::Neutral,
            anonymity: Anonymity::None,
        }
    }

    pub fn carried_forward(url: Url, confidence: Confidence) -> Self {
        Self { hops: Hop::Inferred.letter().into(), confidence, ..Self::seed(url) }
    }

    pub fn child(&self, url: Url, hop: Hop) -> Self {
        let kept = &self.hops[self.hops.len().saturating_sub(MAX_HOPS_KEPT - 1)..];
        let need = match hop {
            Hop::Redirect => self.need,
            Hop::Sitemap => Need::Sitemap,
            Hop::Embed => Need::Embed,
            Hop::Link if self.need == Need::Hub => Need::Single,
            Hop::Guess if purpose(&url).is_some_and(Purpose::is_embed) => Need::Embed,
            _ => Need::Page,
        };
        // A redirect that only tidies the address leads to the same content.
        let is_tidied = || url.path().trim_end_matches('/').eq_ignore_ascii_case(self.url.path().trim_end_matches('/'));
        let is_content = hop == Hop::Redirect && self.is_vouched_for() && is_tidied();
        // Whichever URL comes first, robots.txt and its sitemaps belong to the whole origin.
        let inherits = self.is_anonymous() && hop != Hop::Prerequisite;
        Self {
            anonymity: if inherits { Anonymity::Inherited } else { Anonymity::None },
            sign: if is_content { LinkSign::Describes } else { LinkSign::Neutral },
            via: Some(self.url.clone()),
            hops: [kept, hop.letter().encode_utf8(&mut [0; 4])].concat(),
            depth: self.depth + u32::from(matches!(hop, Hop::Link | Hop::Guess | Hop::Sitemap)),
            need,
            ..Self::seed(url)
        }
    }

    /// What is requested. That differs from `url` for a POST, which is known by its lookup URL.
    pub fn target(&self) -> Cow<'_, Url> {
        post::target(&self.url).map_or(Cow::Borrowed(&self.url), Cow::Owned)
    }

    pub fn is_a_post(&self) -> bool {
        matches!(self.target(), Cow::Owned(_))
    }

    /// The key of the URL's queue and of its `robots.txt`.
    pub fn origin(&self) -> &str {
        origin_of(&self.url)
    }

    pub fn redirects(&self) -> usize {
        self.hops.len() - self.hops.trim_end_matches('R').len()
    }

    /// How many embeds in a row led to it, through any redirects. It is 1 for what a page itself names.
    pub fn embed_depth(&self) -> usize {
        self.hops.chars().rev().filter(|&hop| hop != 'R').take_while(|&hop| hop == 'E').count()
    }

    /// Whether it is a seed, or where one redirects to.
    pub fn is_seed(&self) -> bool {
        self.redirects() == self.hops.len()
    }

    /// `None` if the crawl did not come to it from a seed by links. A sitemap lists near and far pages alike.
    pub fn links_from_a_seed(&self) -> Option<u32> {
        (!self.hops.contains([Hop::Inferred.letter(), Hop::Sitemap.letter()])).then_some(self.depth)
    }

    /// Whether a link's label or a sitemap says that it is content, in this crawl or an earlier one.
    pub fn is_vouched_for(&self) -> bool {
        self.sign == LinkSign::Describes || self.hops.ends_with("ML")
    }

    /// Whether it must be fetched without credentials and cookies.
    pub fn is_anonymous(&self) -> bool {
        self.anonymity != Anonymity::None
    }

    pub fn is_sitemap(&self) -> bool {
        self.need == Need::Sitemap
    }
}

pub fn origin_of(url: &Url) -> &str {
    &url[..url::Position::BeforePath]
}

pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

/// The host of an origin or URL that is given as text. Empty if it is neither.
pub fn host_in(origin: &str) -> String {
    Url::parse(origin).map(|url| host_of(&url).to_owned()).unwrap_or_default()
}

/// Drops only what is never sent to a server. Anything more could merge two different pages.
fn normalised(mut url: Url) -> Url {
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_username("").and(url.set_password(None)).expect("an http URL can have its user removed");
    }
    url
}

/// The extension of the file that a URL names, in lower case.
pub fn extension(url: &Url) -> Option<String> {
    let name = percent_decode_str(url.path().rsplit('/').next()?).decode_utf8_lossy();
    Some(name.split(';').next()?.rsplit_once('.')?.1.to_ascii_lowercase())
}

/// What its file extension says that it is for.
pub(crate) fn purpose(url: &Url) -> Option<Purpose> {
    Purpose::of_extension(&extension(url)?)
}

/// Whether its file extension is that of a PDF or an office file.
pub(crate) fn names_a_document(url: &Url) -> bool {
    extension(url).and_then(|own| FileType::named(&own)).is_some_and(FileType::is_document)
        && purpose(url).is_some_and(Purpose::is_document)
}

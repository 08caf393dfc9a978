//! One thing that a report says, and the table of all kinds of finding.

use serde::{Deserialize, Serialize};
use yearbook_formats::digest::fingerprint;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Timestamp;

use crate::model::candidate::host_of;

/// Of each kind, only the largest findings are kept, and all that are open or accepted. That bounds the size of
/// `crawl.json`.
pub(super) const MAX_OF_A_KIND: usize = 200;

/// A group of URLs or pages with one cause and one remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The same in each crawl of the collection that has the finding, such as `vanished-3f2a9c1b`.
    #[serde(default)]
    pub id: String,
    /// Decides the heading and the unit.
    pub kind: FindingKind,
    /// A host, a family of URLs, or one URL.
    pub subject: String,
    /// Tells findings of one kind and subject apart, such as the status of a refusal. Most have none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub variant: String,
    /// How many are affected, in the [unit](FindingKind::unit) of its kind.
    pub urls: u64,
    /// A clause in lower case, about the subject.
    pub reason: String,
    /// A few URLs. For a broken link or a missing embed, the pages that refer to it.
    pub examples: Vec<String>,
    /// What to do about this cause.
    pub advice: String,
    /// It is open: something that the curator wanted is probably missing. It makes the verdict `attention`.
    pub needs_attention: bool,
    /// The previous crawl did not have it.
    #[serde(default)]
    pub is_new: bool,
    /// The start of the crawl in which it opened, or else first appeared. Every crawl since has had it.
    #[serde(default)]
    pub since: Timestamp,
    /// Set while a curator's acceptance covers it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Acceptance>,
    /// When it closes by itself, if it is a loss of pages that answer 404 or 410.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closes: Option<Timestamp>,
    /// For a host that has shrunk or vanished, what it is compared with until that is mended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// For a finding that opened by growing, how many were affected before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usual: Option<u64>,
    /// For a page that does not replay, the time of the first example's capture, which has both screenshots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshots: Option<Timestamp>,
}

/// A curator's decision that a finding needs no more attention.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acceptance {
    /// When it was made.
    pub time: Timestamp,
    /// As in the audit trail.
    pub by: String,
    /// As it was typed.
    pub reason: String,
    /// How many it covers. The finding opens again if clearly more are affected.
    pub urls: u64,
}

/// The size of a host in an earlier crawl.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// Its pages with content.
    pub pages: u64,
    /// The number of that crawl.
    pub number: u64,
    /// When that crawl started.
    pub started: Timestamp,
}

macro_rules! finding_kinds {
    ($($kind:ident = $stored:literal, counts $unit:literal, $heading:literal, $advice:literal;)*) => {
        /// What a finding is about.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum FindingKind {
            $(#[doc = $heading] #[serde(rename = $stored)] $kind,)*
            /// A kind that another version of yearbook wrote. It is kept as it is.
            #[serde(untagged)]
            Unknown(String),
        }

        impl FindingKind {
            const IN_ORDER: &[Self] = &[$(Self::$kind),*];

            fn name(&self) -> &str {
                match self {
                    $(Self::$kind => $stored,)*
                    Self::Unknown(name) => name,
                }
            }

            /// The title of its section in a report.
            pub fn heading(&self) -> &'static str {
                match self {
                    $(Self::$kind => $heading,)*
                    Self::Unknown(_) => "Other",
                }
            }

            /// What [`Finding::urls`] counts, in the singular: `page` or `URL`.
            pub fn unit(&self) -> &'static str {
                match self {
                    $(Self::$kind => $unit,)*
                    Self::Unknown(_) => "URL",
                }
            }

            fn advice(&self) -> &'static str {
                match self {
                    $(Self::$kind => $advice,)*
                    Self::Unknown(_) => "",
                }
            }
        }
    };
}

// In the order of the report: the name in JSON, which must never change, the unit, the heading and the usual advice.
finding_kinds! {
    Incomplete = "incomplete", counts "URL", "Incomplete crawl",
        "Crawl again to get the remaining pages.";
    Seed = "seed", counts "URL", "Not captured",
        "Fix the address or its server, or remove it from the list.";
    Challenge = "challenge", counts "URL", "Bot challenges",
        "Ask the owner of the site to allow this server's address. Then crawl again.";
    Vanished = "vanished", counts "page", "Hosts that have vanished",
        "Ask the administrator of the host. If the site has moved, add its new address as a seed. If it is gone permanently, accept this finding. When it is back, crawl again.";
    Shrunk = "shrunk", counts "page", "Hosts that have shrunk",
        "Look under Sites for the pages that were removed, and in this report for the reason. If the pages are still online, fix the cause and crawl again.";
    Replaced = "replaced", counts "page", "Hosts that have lost many pages and gained others",
        "Open the example. If the site was rebuilt, accept this finding. If it now shows an error or a refusal, have that fixed and crawl again.";
    Alike = "alike", counts "page", "Pages that all say the same",
        "Open the example. If it is a maintenance notice or a block, have it removed and crawl again. To keep the notice from replacing the pages in the archive, mark it as an outage: yearbook outage add FINDING --reason TEXT";
    Unreachable = "unreachable", counts "URL", "Failures",
        "Check the server, and crawl again when it is back. If it is gone permanently, accept this finding or exclude the host.";
    ProxyError = "proxy_error", counts "URL", "Proxy errors",
        "Ask the administrator of the proxy to let this server reach the host. If the proxy is the one in your settings, check its address and password. Then crawl again.";
    Refused = "refused", counts "URL", "Refusals",
        "If these pages are public, allow the crawler in the host's firewall. Then crawl again.";
    Stripped = "stripped", counts "URL", "Hosts whose pictures, styles or scripts are missing",
        "Open a page in the archive to see what is missing. Allow the crawler to fetch these files, on the host or in its robots.txt, and crawl again.";
    Browser = "browser", counts "page", "Pages that the browser could not read completely",
        "Compare the example with the live page. If the server or its robots.txt is the cause, have that fixed and crawl again. If nothing of value is missing, accept this finding.";
    Shell = "shell", counts "page", "Hosts that need a browser",
        "Install chromium-headless-shell, and yearbook-browser if it is not beside yearbook. Remove any browser = false for the host, and crawl again. If the example lacks nothing, accept this finding.";
    Replay = "replay", counts "page", "Pages that do not replay as they looked",
        "Compare the examples with the live pages. The crawl's page has screenshots of the first, at capture and in replay. If the page lacks files that a rule skips, allow them and crawl again. Otherwise its capture is whole, and a later version of yearbook may replay it: report the fault, and accept this finding.";
    Budget = "budget", counts "URL", "Budgets reached",
        "The next crawl fetches these URLs first. To get them all in one crawl, raise the host's budget.";
    Certificate = "certificate", counts "URL", "Bad certificates",
        "Fix the certificate, or add its authority to ca_file. Until then, the crawler sends no credentials to the host.";
    LegacyTls = "legacy_tls", counts "URL", "Servers with legacy TLS",
        "Ask the administrator of the server to enable TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM. Until then, the crawler sends no cookies or credentials to the host.";
    Trap = "trap", counts "URL", "Traps",
        "Open the examples on the live site. If they are real pages, overrule this finding.";
    SessionId = "session_id", counts "URL", "Session ids",
        "If these are different pages, overrule this finding.";
    SignIn = "sign_in", counts "URL", "Pages that require sign-in",
        "To archive these pages, add a login or credentials for their host to the settings.";
    UnsafeLink = "action", counts "URL", "Unsafe links",
        "The crawler skips links that could change something on the server. If some are ordinary pages, overrule this finding for those.";
    Oversize = "oversize", counts "URL", "Files over a limit",
        "To archive these files completely, raise max_size or fetch_timeout.";
    Blocked = "guarded", counts "URL", "Addresses that may not be contacted",
        "No action is needed, unless the address is one of yours.";
    Robots = "robots", counts "URL", "Forbidden by robots.txt",
        "If the host is yours, change its robots.txt or overrule this finding.";
    BrokenLink = "broken_link", counts "page", "Broken links",
        "Send this list to the editors of the pages. The links are broken on the live site too.";
    MissingEmbed = "missing_embed", counts "URL", "Missing pictures, styles and scripts",
        "If a file is online, open its page in the archive and choose \"Fetch what is missing\".";
    OutsideDocument = "outside_document", counts "URL", "Documents outside the scope",
        "To archive them all, set linked_documents = true. To archive one, add its address as a seed with scope=page.";
    NewHost = "new_host", counts "page", "New hosts",
        "No action is needed. If you do not want a host, exclude it.";
    Narrowed = "narrowed", counts "page", "Hosts that your rules have narrowed",
        "No action is needed if you meant to exclude these pages.";
    Excluded = "excluded", counts "URL", "Excluded",
        "No action is needed. Your own rules exclude these URLs.";
    Guess = "guess", counts "URL", "Guessed URLs that were not tried",
        "No action is needed. If a page lacks something, add its URL prefix to not_traps.";
}

impl FindingKind {
    /// Whether its URLs count as failed.
    pub(super) fn is_an_error(&self) -> bool {
        matches!(self, Self::Unreachable | Self::Challenge | Self::ProxyError)
    }

    /// Whether a host's content is lost or hidden as a whole, which `yearbook crawl` prints at once.
    pub fn is_a_host_loss(&self) -> bool {
        matches!(self, Self::Vanished | Self::Shrunk | Self::Alike | Self::Challenge)
    }
}

impl Finding {
    pub(super) fn new(kind: FindingKind, subject: impl Into<String>, urls: u64, reason: impl Into<String>) -> Self {
        let (subject, reason, advice) = (subject.into(), reason.into(), kind.advice().into());
        Self {
            id: String::new(),
            kind,
            subject,
            variant: String::new(),
            urls,
            reason,
            examples: Vec::new(),
            advice,
            needs_attention: false,
            is_new: false,
            since: Timestamp::default(),
            accepted: None,
            closes: None,
            baseline: None,
            usual: None,
            screenshots: None,
        }
    }

    /// Derives its id from what stays the same from crawl to crawl.
    pub(super) fn id_in(&self, collection: &str) -> String {
        let hash = fingerprint(&[collection, &self.subject, &self.variant].map(str::as_bytes));
        format!("{}-{:08x}", self.kind.name().replace('_', "-"), hash as u32)
    }

    /// The host that its subject names. It is empty if there is none.
    pub(super) fn host(&self) -> String {
        parse_typed_url(&self.subject).map(|url| host_of(&url).into()).unwrap_or_default()
    }

    /// Whether it is open, or would be if it had not been accepted or closed by time.
    pub(super) fn is_tracked(&self) -> bool {
        self.needs_attention || self.accepted.is_some() || self.closes.is_some()
    }

    /// Whether it has been accepted, or has closed by itself.
    pub(super) fn is_settled(&self, now: Timestamp) -> bool {
        self.accepted.is_some() || self.closes.is_some_and(|closes| closes <= now)
    }

    /// Why it needs no more attention, in a sentence. `None` if it is open, or never was.
    pub fn settlement(&self) -> Option<String> {
        match (&self.accepted, self.closes) {
            (Some(Acceptance { time, by, reason, .. }), _) => {
                Some(format!("Accepted by {by} on {}: {reason}", time.date()))
            }
            (None, Some(closed)) if !self.needs_attention => Some(format!("It closed by itself on {}.", closed.date())),
            _ => None,
        }
    }
}

/// The advice to show after one finding of a list. Neighbours with the same advice share it, and a settled one has none.
pub(super) fn advice_after(listed: &[Finding], place: usize) -> Option<&str> {
    let advice = |place| listed.get(place).filter(|own: &&Finding| own.settlement().is_none()).map(|own| &*own.advice);
    advice(place).filter(|own| advice(place + 1) != Some(own))
}

/// Groups by kind. Within a kind, the open ones come first, and then the largest.
pub(super) fn in_order(mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by_cached_key(|own| {
        let place = FindingKind::IN_ORDER.iter().position(|kind| *kind == own.kind).unwrap_or(usize::MAX);
        (place, !own.needs_attention, std::cmp::Reverse(own.urls), own.subject.clone())
    });
    let kinds = all.chunk_by(|a, b| a.kind == b.kind).flat_map(|alike| alike.iter().enumerate());
    kinds.filter(|(place, own)| *place < MAX_OF_A_KIND || own.is_tracked()).map(|(_, own)| own.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_keeps_its_stored_name_even_if_it_is_unknown() {
        for (json, heading) in [("\"action\"", "Unsafe links"), ("\"from_a_later_version\"", "Other")] {
            let kind: FindingKind = serde_json::from_str(json).unwrap();
            assert_eq!((kind.heading(), &*serde_json::to_string(&kind).unwrap()), (heading, json));
        }
    }
}

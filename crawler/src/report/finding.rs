//! One thing that a report says, and the table of all kinds of finding.

use serde::{Deserialize, Serialize};

/// Of each kind, only the largest findings are kept. That bounds the size of `crawl.json`.
pub(super) const MAX_OF_A_KIND: usize = 200;

/// A group of URLs or pages with one cause and one remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Decides the heading, the unit and the advice.
    pub kind: FindingKind,
    /// A host, a family of URLs, or one URL.
    pub subject: String,
    /// How many are affected, in the [unit](FindingKind::unit) of its kind.
    pub urls: u64,
    /// A clause in lower case, about the subject.
    pub reason: String,
    /// A few URLs. For a broken link or a missing embed, the pages that refer to it.
    pub examples: Vec<String>,
    /// The kind's advice at the time of the crawl.
    pub advice: String,
    /// Something that the curator wanted is probably missing. It makes the verdict `attention`.
    pub needs_attention: bool,
    /// The previous finished crawl did not have it.
    #[serde(default)]
    pub is_new: bool,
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

// In the order of the report: the name in JSON, which must never change, the unit, the heading and the advice.
finding_kinds! {
    Vanished = "vanished", counts "page", "Hosts that have vanished",
        "Ask the administrator of the host. If the site has moved, add its new address as a seed. If it is gone permanently, exclude it. When it is back, crawl again.";
    Shrunk = "shrunk", counts "page", "Hosts that have shrunk",
        "Look under Sites for the pages that were removed, and in this report for the reason. If the pages are still online, fix the cause and crawl again.";
    Replaced = "replaced", counts "page", "Hosts that have lost many pages and gained others",
        "Open the example. If the site was rebuilt, no action is needed. If it now shows an error or a refusal, have that fixed and crawl again.";
    Alike = "alike", counts "page", "Pages that all say the same",
        "Open the example. If it is a maintenance notice or a block, have it removed and crawl again.";
    Unreachable = "unreachable", counts "URL", "Failures",
        "Check the server, and crawl again when it is back. If it is gone permanently, exclude it.";
    Refused = "refused", counts "URL", "Refusals",
        "If these pages are public, allow the crawler in the host's firewall. For status 429, raise the host's min_delay. Then crawl again.";
    Stripped = "stripped", counts "URL", "Hosts whose pictures, styles or scripts are missing",
        "Open a page in the archive to see what is missing. Allow the crawler to fetch these files, on the host or in its robots.txt, and crawl again.";
    Browser = "browser", counts "page", "Pages that the browser could not read completely",
        "These pages are captured without the content that their scripts load. If a program is not installed, install chromium-headless-shell and yearbook-browser as the manual describes. Then crawl again.";
    Shell = "shell", counts "page", "Hosts with pages that look empty without scripts",
        "Open the example. If its content is missing, set browser = true under [host.\"NAME\"] in yearbook.toml, install chromium-headless-shell, and crawl again.";
    Budget = "budget", counts "URL", "Budgets reached",
        "The next crawl fetches these URLs first. To get them all in one crawl, raise the host's budget.";
    Certificate = "certificate", counts "URL", "Bad certificates",
        "Fix the certificate, or add its authority to ca_file. Until then, the crawler sends no cookies or credentials to the host.";
    Trap = "trap", counts "URL", "Traps",
        "If real pages are missing here, add their URL prefix to not_traps.";
    SessionId = "session_id", counts "URL", "Session ids",
        "If these are different pages, add their URL prefix to not_traps.";
    SignIn = "sign_in", counts "URL", "Pages that require sign-in",
        "To archive these pages, add credentials for their host to the settings.";
    UnsafeLink = "action", counts "URL", "Unsafe links",
        "The crawler skips links that could change something on the server. If these are ordinary pages, add them to not_actions.";
    Oversize = "oversize", counts "URL", "Files over a limit",
        "To archive these files completely, raise max_size or fetch_timeout.";
    Blocked = "guarded", counts "URL", "Addresses that may not be contacted",
        "No action is needed, unless the address is one of yours.";
    Robots = "robots", counts "URL", "Forbidden by robots.txt",
        "If the host is yours, change its robots.txt or set robots = \"ignore\".";
    BrokenLink = "broken_link", counts "page", "Broken links",
        "Send this list to the editors of the pages. The links are broken on the live site too.";
    MissingEmbed = "missing_embed", counts "URL", "Missing pictures, styles and scripts",
        "If a file is online, open its page in the archive and choose \"Fetch what is missing\".";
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
    /// Whether a host's content is lost or hidden as a whole, which `yearbook crawl` prints at once.
    pub fn is_a_host_loss(&self) -> bool {
        matches!(self, Self::Vanished | Self::Shrunk | Self::Alike)
    }
}

impl Finding {
    pub(super) fn new(kind: FindingKind, subject: impl Into<String>, urls: u64, reason: impl Into<String>) -> Self {
        let (subject, reason, advice) = (subject.into(), reason.into(), kind.advice().into());
        Self { kind, subject, urls, reason, examples: Vec::new(), advice, needs_attention: false, is_new: false }
    }
}

/// Groups by kind. Within a kind, those that need attention come first, and then the largest.
pub(super) fn in_order(mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by(|a, b| (b.needs_attention, b.urls, &a.subject).cmp(&(a.needs_attention, a.urls, &b.subject)));
    let of_a_kind = |kind: &'static FindingKind| all.iter().filter(move |own| own.kind == *kind).take(MAX_OF_A_KIND);
    FindingKind::IN_ORDER.iter().flat_map(of_a_kind).cloned().collect()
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

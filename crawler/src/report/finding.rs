//! One thing that a report tells, and the kinds that there are.

use serde::{Deserialize, Serialize};

/// Of each kind, the largest so many are kept.
pub const MAX_OF_A_KIND: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// One of [`KINDS`].
    pub kind: String,
    /// A host, a family of URLs, or one URL.
    pub subject: String,
    pub urls: u64,
    pub reason: String,
    pub examples: Vec<String>,
    pub advice: String,
    /// Something that the curator wanted is probably missing.
    pub needs_attention: bool,
    /// The crawl before did not have it.
    #[serde(default)]
    pub is_new: bool,
}

/// Each kind with its heading and advice, in the order in which they are told.
const KINDS: [(&str, &str, &str); 24] = [
    (
        "vanished",
        "Hosts that have vanished",
        "Ask whoever runs the host. If it has moved, add its new address as a seed. If it is gone for good, exclude it. When it is back, crawl again.",
    ),
    (
        "shrunk",
        "Hosts that have shrunk",
        "See what was removed, under Sites, and what kept the host's URLs out, in this report. If the pages are still online, mend that and crawl again.",
    ),
    (
        "replaced",
        "Hosts that have lost many pages and gained others",
        "Open the example. If the site was rebuilt, nothing. If an error or a refusal has taken its place, have that mended and crawl again.",
    ),
    (
        "alike",
        "Pages that all say the same",
        "Open the example. If it is a notice of maintenance or a block, have it lifted and crawl again.",
    ),
    (
        "unreachable",
        "Failures",
        "Check the server, and crawl again when it is back. If it is gone for good, exclude it.",
    ),
    (
        "refused",
        "Refusals",
        "If these pages are public, have the crawler let through the host's firewall, or for 429 raise its min_delay. Then crawl again.",
    ),
    (
        "stripped",
        "Hosts whose pictures, styles or scripts are missing",
        "Open a page in the archive to see what it lacks. Have the host or its robots.txt let the crawler have them, and crawl again.",
    ),
    (
        "browser",
        "Pages that the browser could not read, or not whole",
        "They are captured, without what their scripts load. If a program is not installed, install chromium-headless-shell and yearbook-browser as browser.md in the manual tells, and crawl again.",
    ),
    (
        "shell",
        "Hosts with pages that look empty without scripts",
        "Open the example. If its content is missing, set browser = true under [host.\"NAME\"] in yearbook.toml, install chromium-headless-shell, and crawl again.",
    ),
    ("budget", "Budgets reached", "The next crawl takes these first. Raise the host's budget to get them all in one."),
    (
        "certificate",
        "Bad certificates",
        "Mend the certificate, or name its authority in ca_file. Until then the host gets no cookies or credentials.",
    ),
    ("trap", "Traps", "If real pages are missing here, add their URL prefix to not_traps."),
    ("session_id", "Session ids", "If these are different pages, add their URL prefix to not_traps."),
    ("sign_in", "Sign-in walls", "To archive what lies behind one, give its host credentials in the settings."),
    ("action", "Links that act", "If these are ordinary pages, add them to not_actions."),
    ("oversize", "Files over a limit", "To archive them whole, raise max_size or fetch_timeout."),
    ("guarded", "Addresses that may not be contacted", "Nothing, unless the address is one of yours."),
    ("robots", "Forbidden by robots.txt", "For a host of your own, change its robots.txt or set robots = \"ignore\"."),
    ("broken_link", "Broken links", "Pass these on to whoever edits the pages. The archive is not at fault."),
    (
        "missing_embed",
        "Missing pictures, styles and scripts",
        "If one is online, open its page in the archive and choose \"Fetch what is missing\".",
    ),
    ("new_host", "New hosts", "Nothing, unless you do not want one: then exclude it."),
    ("narrowed", "Hosts that your rules have narrowed", "Nothing, if you meant to leave these pages out."),
    ("excluded", "Excluded", "Nothing: your own rules left these out."),
    (
        "guess",
        "Guesses that were not tried",
        "Nothing, unless a page lacks something: then add its URL prefix to not_traps.",
    ),
];

impl Finding {
    pub(super) fn new(kind: &str, subject: impl Into<String>, urls: u64, reason: impl Into<String>) -> Self {
        let advice = KINDS.iter().find(|(own, ..)| *own == kind).map_or("", |(.., advice)| advice).into();
        let (kind, subject, reason) = (kind.into(), subject.into(), reason.into());
        Self { kind, subject, urls, reason, examples: Vec::new(), advice, needs_attention: false, is_new: false }
    }

    /// What `urls` counts.
    pub fn unit(&self) -> &'static str {
        if ["vanished", "shrunk", "replaced", "alike", "new_host", "narrowed", "broken_link", "browser", "shell"]
            .contains(&&*self.kind)
        {
            "page"
        } else {
            "URL"
        }
    }

    pub fn heading(&self) -> &'static str {
        KINDS.iter().find(|(kind, ..)| *kind == self.kind).map_or("Other", |(_, heading, _)| heading)
    }
}

pub fn in_order(mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by(|a, b| (b.needs_attention, b.urls, &a.subject).cmp(&(a.needs_attention, a.urls, &b.subject)));
    let of_a_kind =
        |&(kind, ..): &(&'static str, _, _)| all.iter().filter(move |finding| finding.kind == kind).take(MAX_OF_A_KIND);
    KINDS.iter().flat_map(of_a_kind).cloned().collect()
}

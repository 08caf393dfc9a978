//! Which URLs a crawl fetches: an ordered list of small rules. The first rule that applies decides.

pub mod bounds;
pub(crate) mod interaction;
pub mod kinship;
pub(crate) mod overrules;
pub(crate) mod robots;
pub(crate) mod sign_in;
pub(crate) mod signed;
pub(crate) mod traps;
pub(crate) mod unsafe_links;

use std::collections::{HashMap, HashSet};
use std::fmt;

use url::Url;
use yearbook_extract::interception::sign_in::{is_passive_check, is_sign_in_with_return_address};
use yearbook_formats::media::Purpose;
use yearbook_formats::surt::MAX_URL_BYTES;

use crate::model::area::{Area, Areas, without_www};
use crate::model::candidate::{Candidate, Hop, LinkSign, Need, host_of, names_a_document, origin_of, purpose};
use crate::model::confinement::Confinement;
use crate::model::outcome::{Cause, Failure};
use crate::model::patterns::Patterns;
use crate::model::plan::Plan;
use crate::model::seeds::{Entry, Extent, Meaning};

/// Browsers stop here too.
const MAX_REDIRECTS: usize = 20;
/// Enough for a frame with a style sheet that imports another, which has a font.
const MAX_FOREIGN_DEPTH: u32 = 5;
/// The protocol allows one index above a sitemap. Some sites nest a little deeper, and a loop must end.
const MAX_SITEMAP_DEPTH: usize = 4;

/// The rule that decided about a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ScopeRule<'a> {
    TooLong,
    TooManyRedirects,
    /// With the line of the seed list, or the pattern in the settings.
    Excluded(&'a str),
    /// With what shows it, as "judging by …".
    UnsafeLink(String),
    SignIn,
    ForMachines,
    Analytics,
    /// It was named to `capture`.
    Asked,
    InScope(&'a str),
    Embed,
    Sitemap,
    Document,
    /// A narrow seed names it, or links to it.
    Narrow,
    /// A site has its identity provider look for a session, and shows the page when the visitor comes back.
    PassiveCheck,
    OutOfScope,
}

impl ScopeRule<'_> {
    /// `None` if the rule lets the URL in.
    pub(crate) fn refusal(&self) -> Option<Failure> {
        let cause = match self {
            Self::Asked
            | Self::InScope(_)
            | Self::Embed
            | Self::Sitemap
            | Self::Document
            | Self::Narrow
            | Self::PassiveCheck => return None,
            Self::TooLong | Self::TooManyRedirects | Self::ForMachines | Self::Analytics | Self::OutOfScope => {
                Cause::OutOfScope
            }
            Self::Excluded(_) => Cause::Excluded,
            Self::UnsafeLink(_) => Cause::UnsafeLink,
            Self::SignIn => Cause::SignIn,
        };
        Some(Failure::new(cause, self.to_string()))
    }
}

impl fmt::Display for ScopeRule<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => write!(out, "the URL is longer than {MAX_URL_BYTES} bytes"),
            Self::TooManyRedirects => write!(out, "it lies behind more than {MAX_REDIRECTS} redirects"),
            Self::Excluded(line) => write!(out, "it is excluded by {line}"),
            Self::UnsafeLink(sign) => {
                write!(out, "following it could change something on the server, {sign}")
            }
            Self::SignIn => write!(out, "it is a sign-in page"),
            Self::ForMachines => {
                write!(out, "it is an alternate for other programs, and no page links to it or loads it")
            }
            Self::Analytics => write!(out, "it only reports the visit to an analytics service"),
            Self::Asked => write!(out, "it was asked for"),
            Self::InScope(line) => write!(out, "it is in the scope of {line}"),
            Self::Embed => write!(out, "a page needs it in order to display"),
            Self::Sitemap => write!(out, "it is a sitemap of a host in scope"),
            Self::Document => write!(out, "a URL in scope leads to this document"),
            Self::Narrow => write!(out, "a seed with scope=page or scope=links asks for it"),
            Self::PassiveCheck => write!(out, "a URL in scope redirects to this check for a session"),
            Self::OutOfScope => write!(out, "it is outside the scope of every seed"),
        }
    }
}

/// A plan's seeds and exclusions, indexed so that a look-up takes the same time however many there are.
#[derive(Default)]
pub struct Scope {
    included: Areas,
    /// The addresses of the narrow seeds, each with what it is wanted as.
    pages: HashMap<Url, Need>,
    /// Their hosts, without `www`, each with whether it has a hub.
    page_hosts: HashMap<String, bool>,
    excluded: Areas,
    excluded_patterns: Patterns,
    confinement: Confinement,
    not_actions: Patterns,
    /// The hosts that the curator has named, in a seed or as that of a sign-in form.
    seed_hosts: HashSet<String>,
    /// The origins that are named there with their scheme.
    seed_origins: HashSet<String>,
    /// No link is followed.
    capturing: bool,
    takes_linked_documents: bool,
}

impl Scope {
    /// The scope does not change afterwards. A changed plan needs a new one.
    pub fn new(plan: &Plan) -> Self {
        let (excluded_patterns, not_actions) = (plan.policy.exclude.clone(), plan.policy.not_actions.clone());
        let mut scope = Self { excluded_patterns, not_actions, capturing: plan.capture.is_some(), ..Self::default() };
        scope.confinement = plan.policy.confinement.clone();
        scope.takes_linked_documents = plan.policy.linked_documents && !scope.capturing;
        for page in plan.policy.logins().filter_map(|login| Some(&login.account()?.url)) {
            scope.seed_hosts.insert(host_of(page).into());
            scope.seed_origins.insert(origin_of(page).into());
        }
        let named: Vec<Entry> = plan.capture.as_ref().map_or(Vec::new(), |wanted| match &wanted.for_page {
            Some(page) => Entry::parse(page.as_str()).into_iter().collect(),
            None => wanted.urls.entries.clone(),
        });
        for entry in plan.seeds.entries.iter().chain(&named) {
            match &entry.meaning {
                Meaning::Seed(addresses, extent) => {
                    match extent {
                        Extent::Site => scope.included.add(Area::around(&addresses[0]), &entry.line),
                        // A capture is asked for single pages, whatever the seeds make of them.
                        Extent::Links if !scope.capturing || named.contains(entry) => {
                            scope.add_page(addresses, Need::Hub)
                        }
                        Extent::Page | Extent::Links => scope.add_page(addresses, Need::Single),
                    }
                    scope.seed_hosts.insert(host_of(&addresses[0]).into());
                    scope.seed_origins.insert(origin_of(&addresses[0]).into());
                }
                Meaning::Widen(area) => scope.included.add(area.clone(), &entry.line),
                Meaning::Exclude(area) => scope.excluded.add(area.clone(), &entry.line),
                Meaning::ExcludePath(pattern) => scope.excluded_patterns.extend([pattern.clone()]),
            }
        }
        scope
    }

    fn add_page(&mut self, addresses: &[Url], need: Need) {
        *self.page_hosts.entry(without_www(host_of(&addresses[0])).into()).or_default() |= need == Need::Hub;
        for address in addresses {
            let own = self.pages.entry(Candidate::seed(address.clone()).url).or_insert(need);
            *own = need.max(*own);
        }
    }

    /// The candidate for one of a seed's addresses.
    pub(crate) fn start_at(&self, address: Url) -> Candidate {
        let seed = Candidate::seed(address);
        Candidate { need: self.pages.get(&seed.url).copied().unwrap_or(seed.need), ..seed }
    }

    pub(crate) fn decide(&self, candidate: &Candidate) -> ScopeRule<'_> {
        let (url, need) = (&*candidate.target(), candidate.need);
        let near = candidate.foreign < MAX_FOREIGN_DEPTH;
        let limits: [&dyn Fn() -> _; 5] = [
            &|| (candidate.url.as_str().len() > MAX_URL_BYTES).then_some(ScopeRule::TooLong),
            &|| (candidate.redirects() > MAX_REDIRECTS).then_some(ScopeRule::TooManyRedirects),
            &|| self.exclusion_of(url).map(ScopeRule::Excluded),
            &|| (candidate.sign == LinkSign::ForMachines).then_some(ScopeRule::ForMachines),
            &|| (need == Need::Embed && interaction::is_analytics(url)).then_some(ScopeRule::Analytics),
        ];
        let reasons: [&dyn Fn() -> _; 7] = [
            &|| (self.capturing && candidate.is_seed()).then_some(ScopeRule::Asked),
            &|| self.included.find(url).filter(|_| !self.capturing).map(ScopeRule::InScope),
            &|| (need == Need::Embed && near).then_some(ScopeRule::Embed),
            &|| {
                (need == Need::Sitemap && candidate.hops.matches('M').count() <= MAX_SITEMAP_DEPTH)
                    .then_some(ScopeRule::Sitemap)
            },
            &|| (need == Need::Document).then_some(ScopeRule::Document),
            &|| need.is_narrow().then_some(ScopeRule::Narrow),
            &|| {
                (candidate.foreign == 0 && candidate.redirects() > 0 && is_passive_check(url))
                    .then_some(ScopeRule::PassiveCheck)
            },
        ];
        let wanted = || reasons.iter().find_map(|rule| rule()).map(|reason| self.harm(candidate).unwrap_or(reason));
        limits.iter().find_map(|rule| rule()).or_else(wanted).unwrap_or(ScopeRule::OutOfScope)
    }

    /// The rule against a URL that is otherwise wanted. What the curator names is content.
    fn harm(&self, candidate: &Candidate) -> Option<ScopeRule<'_>> {
        self.sign_of_harm(candidate).filter(|_| !self.is_known_harmless(&candidate.url))
    }

    /// The same, whatever the settings exempt.
    pub(crate) fn sign_of_harm(&self, candidate: &Candidate) -> Option<ScopeRule<'_>> {
        let url = &candidate.url;
        // A POST is judged with its body, before it comes here.
        if candidate.hops.is_empty() || candidate.is_a_post() {
            return None;
        }
        let unsafe_link = unsafe_links::judge(candidate).map(|evidence| ScopeRule::UnsafeLink(evidence.to_string()));
        unsafe_link.or_else(|| is_sign_in_with_return_address(url).then_some(ScopeRule::SignIn))
    }

    pub(crate) fn is_known_harmless(&self, url: &Url) -> bool {
        self.not_actions.find(url).is_some()
    }

    /// The candidate that a hop from `parent` leads to. `None` for what only the institution's own files may suggest.
    pub(crate) fn follow(&self, parent: &Candidate, url: Url, hop: Hop) -> Option<Candidate> {
        let at_home = self.is_a_page_of_ours(parent);
        let mut child = parent.child(url, hop);
        child.foreign = if at_home { 0 } else { parent.foreign + u32::from(hop != Hop::Redirect) };
        let is_document = |url: &Url| purpose(url).is_some_and(Purpose::is_document);
        let leads_to_a_document = match hop {
            Hop::Redirect => is_document(&parent.url) || is_document(&child.url),
            // What a hub links to is the end of the way, and may be someone else's.
            Hop::Link if self.takes_linked_documents && (parent.is_seed() || self.contains(&parent.url)) => {
                names_a_document(&child.url) && !self.contains(&child.url)
            }
            _ => false,
        };
        if at_home && leads_to_a_document {
            child.need = child.need.max(Need::Document);
        }
        let allowed = match hop {
            Hop::Sitemap => !self.capturing && (parent.is_sitemap() || self.included.touch(host_of(&parent.url))),
            Hop::Guess => child.foreign <= 1,
            _ => true,
        };
        allowed.then_some(child)
    }

    /// Whether the URL lies within the seeds, as opposed to being a file that their pages need. Exclusions are not
    /// considered.
    pub fn contains(&self, url: &Url) -> bool {
        self.is_in_a_site(url) || self.pages.contains_key(url)
    }

    /// The same without the narrow seeds.
    pub fn is_in_a_site(&self, url: &Url) -> bool {
        self.included.find(url).is_some()
    }

    /// Whether a seed with `scope=links` is on the URL's host, so that the site decides whether the URL is wanted.
    pub(crate) fn is_beside_a_hub(&self, url: &Url) -> bool {
        self.page_hosts.get(without_www(host_of(url))) == Some(&true)
    }

    /// Whether the scope [contains](Self::contains) it, or a narrow seed leads to it.
    pub(crate) fn is_a_page_of_ours(&self, candidate: &Candidate) -> bool {
        candidate.need.is_narrow() || self.contains(&candidate.url)
    }

    /// Whether a line or a setting excludes the URL.
    pub fn excludes(&self, url: &Url) -> bool {
        self.exclusion_of(url).is_some()
    }

    fn exclusion_of(&self, url: &Url) -> Option<&str> {
        let barred = || self.confinement.bars(url).then_some("the limits of its department");
        self.excluded.find(url).or_else(|| self.excluded_patterns.find(url)).or_else(barred)
    }

    /// Whether some part of the host is in scope.
    pub fn has_host(&self, host: &str) -> bool {
        self.included.touch(host) || self.page_hosts.contains_key(without_www(host))
    }

    pub(crate) fn seed_names(&self, host: &str) -> bool {
        self.seed_hosts.contains(host)
    }

    /// Whether secrets may go to a URL: over https, or where the curator chose plain http in a seed.
    pub(crate) fn may_send_credentials(&self, url: &Url) -> bool {
        url.scheme() == "https" || self.seed_origins.contains(origin_of(url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(list: &str) -> Scope {
        Scope::new(&Plan::of(list))
    }

    fn at(url: &str) -> Candidate {
        Candidate::seed(url.parse().unwrap())
    }

    #[test]
    fn each_kind_of_line_reaches_as_far_as_it_should() {
        for (list, inside, outside) in [
            (
                "https://www.campus.test/",
                "http://a.b.campus.test:8443/x https://campus.test./",
                "https://notcampus.test/",
            ),
            ("https://www.campus.test/index.php", "https://news.campus.test/", "https://campus.test.other.test/"),
            ("physics.campus.test", "https://lab.physics.campus.test/", "https://campus.test/"),
            (
                "www.campus.test/physics",
                "http://campus.test/Physics/a http://www.campus.test/physics?x",
                "http://campus.test/physicsx http://a.campus.test/physics/",
            ),
            ("campus.test/a/page.html", "https://campus.test/a/other", "https://campus.test/b"),
            ("campus.test/docs/3.11", "https://campus.test/docs/3.11/x", "https://campus.test/docs/3.12/"),
            ("campus.test/~jo.doe", "https://campus.test/%7Ejo.doe/x", "https://campus.test/~al/"),
            ("http://127.0.0.1:8000/", "http://127.0.0.1:8000/x", "http://127.0.0.1:8080/"),
            ("www.gov.uk", "https://www.gov.uk/x", "https://council.gov.uk/"),
            (
                "+http://(test,campus,\n-http://(test,campus,old,)/a",
                "https://old.campus.test/b",
                "https://old.campus.test/ab",
            ),
            (
                "campus.test\n-www.campus.test/cal.php",
                "https://www.campus.test/cal.phps",
                "http://campus.test/cal.php?m=1",
            ),
            (
                "campus.test\n-www.campus.test\n-campus.test/tmp*",
                "https://news.campus.test/",
                "https://www.campus.test/a https://campus.test/tmp2",
            ),
        ] {
            for (urls, accepted) in [(inside, true), (outside, false)] {
                for url in urls.split(' ') {
                    assert_eq!(scope(list).decide(&at(url)).refusal().is_none(), accepted, "{url} under {list}");
                }
            }
        }
    }

    #[test]
    fn other_sites_give_only_embeds_and_redirected_documents() {
        let scope = scope("campus.test\n-ads.test");
        let walk = |start: &str, steps: &[(Hop, &str)]| {
            let end = steps
                .iter()
                .fold(at(start), |parent, (hop, url)| scope.follow(&parent, url.parse().unwrap(), *hop).unwrap());
            scope.decide(&end)
        };
        let (home, cdn) = ("https://campus.test/", "https://cdn.test/x");
        assert_eq!(walk(home, &[(Hop::Link, cdn)]), ScopeRule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Redirect, cdn)]), ScopeRule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Embed, cdn), (Hop::Redirect, cdn), (Hop::Embed, cdn)]), ScopeRule::Embed);
        assert_eq!(walk(home, &[(Hop::Embed, cdn), (Hop::Link, cdn)]), ScopeRule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Embed, cdn); 6]), ScopeRule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Embed, "https://ads.test/")]), ScopeRule::Excluded("-ads.test"));
        assert_eq!(walk(home, &[(Hop::Redirect, "https://cdn.test/a.PDF")]), ScopeRule::Document);
        assert_eq!(walk("https://campus.test/a.pdf", &[(Hop::Redirect, cdn); 2]), ScopeRule::Document);
        assert_eq!(walk(home, &[(Hop::Redirect, home); 21]), ScopeRule::TooManyRedirects);
    }
}

//! A part of the web that a line of a seed list stands for.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::candidate::{extension, host_of};

#[derive(Clone, Debug, PartialEq)]
pub struct Area {
    host: String,
    reach: Reach,
    /// `None` for any port.
    port: Option<u16>,
    path: Path,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reach {
    Host,
    HostAndWww,
    Subdomains,
}

/// Paths are compared unescaped and in lower case, as many servers compare them.
#[derive(Clone, Debug, PartialEq)]
enum Path {
    /// The path itself, and all below it. It has no last slash.
    Folder(String),
    Prefix(String),
}

impl Area {
    /// The site, or the folder, that a seed lies in.
    pub fn around(seed: &Url) -> Self {
        let (folder, last) = seed.path().rsplit_once('/').unwrap_or_default();
        let is_ending =
            |ending: String| (2..=5).contains(&ending.len()) && ending.starts_with(|c: char| c.is_ascii_alphabetic());
        let names_a_file = !last.starts_with('~') && extension(seed).is_some_and(is_ending);
        let folder = if names_a_file { folder } else { seed.path().trim_end_matches('/') };
        let is_front_page = !names_a_file
            || ["index.", "default.", "home."].iter().any(|name| last.to_ascii_lowercase().starts_with(name));
        let reach = if folder.is_empty() && is_front_page { Reach::Subdomains } else { Reach::HostAndWww };
        Self {
            host: without_www(host_of(seed)).into(),
            reach,
            port: seed.port(),
            path: Path::Folder(comparable(folder)),
        }
    }

    /// The URL and what lies below it, and nothing beside it. A last `*` or a query makes it a plain prefix.
    pub fn below(url: &Url) -> Self {
        let rest = comparable(&url[Position::BeforePath..]);
        let path = match rest.strip_suffix('*') {
            Some(prefix) => Path::Prefix(prefix.into()),
            None if url.query().is_some() => Path::Prefix(rest),
            None => Path::Folder(rest.trim_end_matches('/').into()),
        };
        let (host, reach) = match path == Path::Folder(String::new()) {
            true => (host_of(url), Reach::Subdomains),
            false => (without_www(host_of(url)), Reach::HostAndWww),
        };
        Self { host: host.into(), reach, port: url.port(), path }
    }

    /// Heritrix's `http://(edu,campus,` for a domain, and `http://(edu,campus,www,)/physics/` for a prefix on one host.
    pub fn from_surt_prefix(prefix: &str) -> Option<Self> {
        let inside = ["http://(", "https://(", "("].iter().find_map(|opening| prefix.strip_prefix(opening));
        let inside =
            inside.or_else(|| prefix.split(['/', ')']).next().filter(|host| host.contains(',')).map(|_| prefix))?;
        let (authority, path) =
            inside.split_once(')').map_or((inside, None), |(authority, path)| (authority, Some(path)));
        let (labels, port) = match authority.split_once(':') {
            Some((labels, port)) => (labels, Some(port.trim_end_matches(',').parse().ok()?)),
            None => (authority, None),
        };
        let host =
            url::Host::parse(&labels.trim_end_matches(',').rsplit(',').collect::<Vec<_>>().join(".")).ok()?.to_string();
        let reach = if path.is_some() { Reach::Host } else { Reach::Subdomains };
        Some(Self { host, reach, port, path: Path::Prefix(comparable(path.unwrap_or_default())) })
    }

    /// `subdomain` is what stands before the area's host in the URL's, with its dot.
    fn covers_host(&self, subdomain: &str) -> bool {
        match self.reach {
            Reach::Host => subdomain.is_empty(),
            Reach::HostAndWww => matches!(subdomain, "" | "www."),
            Reach::Subdomains => true,
        }
    }

    fn covers_rest(&self, url: &Url) -> bool {
        let rest = || comparable(&url[Position::BeforePath..]);
        self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
            && match &self.path {
                Path::Folder(folder) | Path::Prefix(folder) if folder.is_empty() => true,
                Path::Prefix(prefix) => rest().starts_with(prefix),
                Path::Folder(folder) => rest()
                    .strip_prefix(folder)
                    .is_some_and(|below| below.is_empty() || below.starts_with(['/', '?', ';'])),
            }
    }
}

fn comparable(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().to_lowercase()
}

/// `www.gov.uk` keeps its `www`: the rest is a suffix that many owners share.
fn without_www(host: &str) -> &str {
    host.strip_prefix("www.").filter(|rest| psl::domain_str(rest).is_some()).unwrap_or(host)
}

/// Areas by host, each with the line that gave it, so that a list of any length is consulted at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Areas(HashMap<String, Vec<(Area, String)>>);

impl Areas {
    pub fn add(&mut self, area: Area, line: &str) {
        self.0.entry(area.host.clone()).or_default().push((area, line.into()));
    }

    /// The line of an area that the URL lies in.
    pub fn find(&self, url: &Url) -> Option<&str> {
        self.on_host(host_of(url)).find(|(area, _)| area.covers_rest(url)).map(|(_, line)| line.as_str())
    }

    pub fn touch(&self, host: &str) -> bool {
        self.on_host(host).next().is_some()
    }

    fn on_host<'a>(&'a self, host: &str) -> impl Iterator<Item = &'a (Area, String)> {
        let host = host.trim_end_matches('.');
        std::iter::successors(Some(host), |domain| Some(domain.split_once('.')?.1)).flat_map(move |domain| {
            let subdomain = &host[..host.len() - domain.len()];
            self.0.get(domain).into_iter().flatten().filter(move |(area, _)| area.covers_host(subdomain))
        })
    }
}

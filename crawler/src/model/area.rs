//! A part of the web that a line of a seed list stands for.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::candidate::{extension, host_of};

#[derive(Clone, Debug, PartialEq)]
pub struct Area {
    host: String,
    reach: Reach,
    /// `None` for any port.
    port: Option<u16>,
    path: Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// With its query. Such an area is in no scope, and [`Areas`] take it for a prefix.
    Page(String),
}

impl Area {
    /// The site, or the folder, that a seed lies in.
    pub fn around(seed: &Url) -> Self {
        let (folder, last) = seed.path().rsplit_once('/').unwrap_or_default();
        let is_extension =
            |ext: String| (2..=5).contains(&ext.len()) && ext.starts_with(|c: char| c.is_ascii_alphabetic());
        let names_a_file = !last.starts_with('~') && extension(seed).is_some_and(is_extension);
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

    /// A host with or without `www`.
    pub(crate) fn of_one_host(url: &Url) -> Self {
        Self { reach: Reach::HostAndWww, path: Path::Folder(String::new()), ..Self::around(url) }
    }

    /// Just this address.
    pub(crate) fn of_one_page(url: &Url) -> Self {
        let path = Path::Page(comparable(&url[Position::BeforePath..Position::AfterQuery]));
        Self { host: host_of(url).into(), reach: Reach::Host, port: url.port(), path }
    }

    /// Whether its path has an escaped `..`, by which some servers would leave the folder that it seems to lie in.
    pub(crate) fn climbs(&self) -> bool {
        let (Path::Folder(own) | Path::Prefix(own) | Path::Page(own)) = &self.path;
        own.split('?').next().unwrap_or_default().split(['/', '\\', ';']).any(|segment| segment == "..")
    }

    /// Whether the other takes in every URL that this one does.
    pub(crate) fn lies_in(&self, other: &Self) -> bool {
        let subdomain = self.host.strip_suffix(&other.host).filter(|rest| rest.is_empty() || rest.ends_with('.'));
        let has_its_hosts = subdomain.is_some_and(|subdomain| match self.reach {
            Reach::Host => other.reach.covers(subdomain),
            Reach::HostAndWww => other.reach.covers(subdomain) && other.reach.covers(&format!("www.{subdomain}")),
            Reach::Subdomains => other.reach == Reach::Subdomains,
        });
        let (Path::Folder(own) | Path::Prefix(own) | Path::Page(own)) = &self.path;
        let has_its_paths = || match &other.path {
            Path::Page(_) => self.path == other.path,
            Path::Prefix(prefix) => own.starts_with(prefix),
            Path::Folder(folder) => own.strip_prefix(folder).is_some_and(|below| match below {
                "" => folder.is_empty() || !matches!(self.path, Path::Prefix(_)),
                _ => below.starts_with(['/', '?', ';']),
            }),
        };
        has_its_hosts && (other.port.is_none() || other.port == self.port) && has_its_paths()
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
}

impl Reach {
    /// `subdomain` is what stands before the area's host in the URL's, with its dot.
    fn covers(self, subdomain: &str) -> bool {
        match self {
            Self::Host => subdomain.is_empty(),
            Self::HostAndWww => matches!(subdomain, "" | "www."),
            Self::Subdomains => true,
        }
    }
}

fn comparable(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().to_lowercase()
}

/// `www.gov.uk` keeps its `www`: the rest is a suffix that many owners share.
pub(crate) fn without_www(host: &str) -> &str {
    host.strip_prefix("www.").filter(|rest| psl::domain_str(rest).is_some()).unwrap_or(host)
}

/// Areas, each with the line that gave it. Finding one takes the same time however many there are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Areas {
    hosts: HashMap<String, OnHost>,
    lines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct OnHost {
    reaches: Vec<Reach>,
    paths: HashMap<(Reach, Option<u16>), Paths>,
}

/// Paths, each with the place of the first line that gave it.
#[derive(Clone, Debug, Default, PartialEq)]
struct Paths {
    folders: HashMap<String, usize>,
    prefixes: HashMap<String, usize>,
    /// Of both. Only these starts of a URL's path need be looked up.
    lengths: BTreeSet<usize>,
}

impl Areas {
    pub fn add(&mut self, Area { host, reach, port, path }: Area, line: &str) {
        let on_host = self.hosts.entry(host).or_default();
        if !on_host.reaches.contains(&reach) {
            on_host.reaches.push(reach);
        }
        let paths = on_host.paths.entry((reach, port)).or_default();
        let (kind, path) = match path {
            Path::Folder(folder) if !folder.is_empty() => (&mut paths.folders, folder),
            Path::Folder(prefix) | Path::Prefix(prefix) | Path::Page(prefix) => (&mut paths.prefixes, prefix),
        };
        paths.lengths.insert(path.len());
        kind.entry(path).or_insert(self.lines.len());
        self.lines.push(line.into());
    }

    /// The line of an area that the URL lies in: the first, of those for its nearest domain.
    pub fn find(&self, url: &Url) -> Option<&str> {
        let (rest, ports) =
            (LazyCell::new(|| comparable(&url[Position::BeforePath..])), [None, url.port_or_known_default()]);
        let first = self.domains(host_of(url)).find_map(|(on_host, reaches)| {
            let paths = reaches.flat_map(|reach| ports.map(|port| on_host.paths.get(&(reach, port)))).flatten();
            // Most seeds are whole sites, for which no path need be decoded.
            paths
                .filter_map(|paths| paths.first_covering(if paths.lengths.last() == Some(&0) { "" } else { &rest }))
                .min()
        });
        first.map(|place| self.lines[place].as_str())
    }

    pub fn touch(&self, host: &str) -> bool {
        self.domains(host).any(|(_, mut reaches)| reaches.next().is_some())
    }

    /// What is listed for a host and for each domain above it, with the reaches there that take in the host.
    fn domains(&self, host: &str) -> impl Iterator<Item = (&OnHost, impl Iterator<Item = Reach>)> {
        let host = host.trim_end_matches('.');
        std::iter::successors(Some(host), |domain| Some(domain.split_once('.')?.1)).filter_map(move |domain| {
            let (on_host, subdomain) = (self.hosts.get(domain)?, &host[..host.len() - domain.len()]);
            Some((on_host, on_host.reaches.iter().copied().filter(move |reach| reach.covers(subdomain))))
        })
    }
}

impl Paths {
    fn first_covering(&self, path: &str) -> Option<usize> {
        let starts = self.lengths.range(..=path.len()).filter_map(|&length| path.split_at_checked(length));
        let places = starts.flat_map(|(start, below)| {
            let is_a_folder = below.is_empty() || below.starts_with(['/', '?', ';']);
            [self.prefixes.get(start), self.folders.get(start).filter(|_| is_a_folder)]
        });
        places.flatten().copied().min()
    }
}

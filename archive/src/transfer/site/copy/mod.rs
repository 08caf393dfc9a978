//! Writes a site as plain files, in a ZIP. All links are relative, so the copy works from any folder of any web server.

mod signposts;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Seek, Write};

use url::{Position, Url};
use yearbook_extract::markup::Role;
use yearbook_formats::http;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::contents::{File, Target};
use super::names::{Names, link_to, top_from};
use super::rewrite::{Rewriting, Syntax, escaped, policy_element};
use super::{CLIENT, Contents, Loss, Review, Site, address_of};
use crate::access::view::View;
use crate::store::capture::Capture;
use crate::store::payload::Message;
use crate::transfer::export::ExportError;

/// The folder for all that the site itself did not have.
const OURS: &str = "yearbook-files/";
/// client.js leads there from a query that was never captured.
const NO_PAGE: &str = "none.html";
const NOT_FOUND: &str = "<title>Not found</title><p>This page is not in the archived copy.";
/// Larger texts keep their bytes.
const MAX_CONVERTED_BYTES: u64 = 16 << 20;

/// Where everything is in a copy.
struct Layout<'a> {
    site: &'a Site,
    contents: &'a Contents,
    names: Names,
    /// By host, the folder that stands for its root.
    roots: HashMap<String, String>,
    /// The site's only host, which is at the top.
    only_host: Option<String>,
    /// Of each file.
    paths: Vec<String>,
    /// The path of each page that offers a choice, with the URLs that a server cannot tell apart there.
    forks: Vec<(String, [Url; 2])>,
    /// By address.
    links: foldhash::HashMap<&'a str, Link>,
}

/// What takes the place of a URL.
#[derive(Clone)]
struct Link {
    /// From the top of the copy, unless it is a live URL.
    to: String,
    is_live: bool,
}

fn host_of(url: &Url) -> String {
    url.authority().trim_start_matches("www.").into()
}

/// Writes what the site's reader may see. `informed` is the view of whoever gets the review. `progress` is told each URL,
/// and can stop the work. A file that cannot be read is left out, and listed.
pub fn write_copy(
    site: &Site,
    informed: &View,
    out: impl Write,
    progress: &mut dyn FnMut(&str) -> io::Result<()>,
) -> Result<Review, ExportError> {
    let contents = Contents::of(site, informed)?;
    let (mut review, mut layout) = (Review::of(site, &contents, informed)?, Layout::of(site, &contents));
    let (mut zip, mut table) = (ZipWriter::new_stream(io::BufWriter::new(out)), layout.table());
    for (position, File { capture, is_a_fragment, .. }) in contents.files.iter().enumerate() {
        progress(&capture.url)?;
        let Ok(url) = Url::parse(&capture.url) else { continue };
        let mut copies = vec![(layout.paths[position].clone(), Syntax::of(capture))];
        // A script puts it into a page in another folder, where its rewritten links would lead astray.
        if *is_a_fragment {
            let raw = layout.names.like(OURS, "fragment", "txt", url.as_str());
            table.insert(format!("GET {}", address_of(&url)), link_to(&raw));
            copies.push((raw, None));
        }
        for (path, syntax) in copies {
            // It is made apart, so that one which proves damaged leaves nothing behind.
            let spool = tempfile::SpooledTempFile::new_in(1 << 20, site.view.records().spool());
            let message = site.view.records().open(capture).map_err(io::Error::other);
            match message.and_then(|message| layout.make(&path, capture, syntax, message, spool)) {
                Ok(mut made) => {
                    made.rewind()?;
                    review.bytes += io::copy(&mut made, start(&mut zip, &path)?)?;
                    *if syntax == Some(Syntax::Html) { &mut review.pages } else { &mut review.files } += 1;
                }
                Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error.into()),
                Err(_) => review.losses.entry(Loss::Unreadable).or_default().push((url.clone(), None)),
            }
        }
    }
    let table = format!("\u{feff}self.yearbookFiles = {};\n", serde_json::to_string(&table).map_err(io::Error::other)?);
    let ours = [
        (format!("{OURS}client.js"), CLIENT.into()),
        (format!("{OURS}files.js"), table),
        (format!("{OURS}{NO_PAGE}"), format!("<!doctype html>{NOT_FOUND}\n")),
    ];
    let signposts = layout.signposts();
    review.renamed = layout.renamed();
    for (path, text) in signposts.into_iter().chain(ours) {
        start(&mut zip, &path)?.write_all(text.as_bytes())?;
    }
    zip.finish().map_err(io::Error::from)?.into_inner().flush()?;
    Ok(review)
}

fn start<'z, W: Write>(zip: &'z mut ZipWriter<StreamWriter<W>>, path: &str) -> io::Result<&'z mut impl Write> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    zip.start_file(path, options.unix_permissions(0o644))?;
    Ok(zip)
}

impl<'a> Layout<'a> {
    fn of(site: &'a Site, contents: &'a Contents) -> Self {
        let urls = Vec::from_iter(
            contents.files.iter().map(|file| Url::parse(&file.capture.url).unwrap_or_else(|_| site.urls.url.clone())),
        );
        let hosts: HashSet<String> = urls.iter().filter(|url| site.urls.contains(url)).map(host_of).collect();
        let only_host = hosts.iter().next().filter(|_| hosts.len() == 1).cloned();
        let mut layout = Self {
            site,
            contents,
            names: Names::default(),
            roots: HashMap::new(),
            only_host,
            paths: Vec::new(),
            links: Default::default(),
            forks: Vec::new(),
        };
        layout.names.folder("", &[OURS.trim_end_matches('/').into()]);
        ["client.js", "files.js", NO_PAGE].iter().for_each(|name| drop(layout.names.exactly(format!("{OURS}{name}"))));
        layout.reserve_forks();
        for (url, File { capture, .. }) in urls.iter().zip(&contents.files) {
            let root = layout.root(url);
            let path = match capture.is_post() {
                true => layout.names.like(
                    OURS,
                    "answer",
                    if capture.media_type.ends_with("json") { "json" } else { "txt" },
                    url.as_str(),
                ),
                false => layout.names.file(&root, url, capture),
            };
            layout.paths.push(path);
        }
        layout.links =
            contents.targets.iter().map(|(address, (_, own))| (&**address, layout.link_for(address, own))).collect();
        layout
    }

    fn root(&mut self, url: &Url) -> String {
        let (host, names) = (host_of(url), &mut self.names);
        let is_a_top = self.only_host.as_ref().map(|own| *own == host);
        let root = || match is_a_top {
            Some(true) => String::new(),
            None if self.site.urls.contains(url) => names.host("", url),
            _ => {
                let hosts = names.folder(OURS, &["hosts".into()]);
                names.host(&hosts, url)
            }
        };
        self.roots.entry(host).or_insert_with(root).clone()
    }

    fn link_for(&self, address: &str, target: &Target) -> Link {
        let position = match target {
            Target::Away(live) => return Link { to: live.to_string(), is_live: true },
            &Target::File(position) => position,
        };
        // A page's scripts may read its query.
        let (capture, mut to) = (&self.contents.files[position].capture, link_to(&self.paths[position]));
        let query = capture.url.split_once('?').filter(|_| Syntax::of(capture) == Some(Syntax::Html));
        to.extend(query.map(|(_, query)| format!("?{query}")));
        to.extend(self.contents.fragments.get(address).map(|own| format!("#{own}")));
        Link { to, is_live: false }
    }

    /// With the URL's own fragment. `None` if the copy has nothing for it.
    fn link(&self, url: &Url) -> Option<Link> {
        let mut link = self.links.get(&*address_of(url))?.clone();
        if let Some(fragment) = url.fragment() {
            link.to = format!("{}#{fragment}", link.to.split('#').next().unwrap_or_default());
        }
        Some(link)
    }

    /// For client.js: by address, the link to each file that is not where its URL suggests. A POST has its body too.
    fn table(&self) -> BTreeMap<String, String> {
        let mut table = BTreeMap::new();
        for (address, (url, target)) in &self.contents.targets {
            let sent = if let Target::File(own) = target {
                self.site.view.records().sent_post(&self.contents.files[*own].capture)
            } else {
                None
            };
            let key = sent.map(|own| format!("POST {} {}", address_of(&own.url), String::from_utf8_lossy(&own.body)));
            let is_as_suggested =
                |link: &String| self.only_host == Some(host_of(url)) && url[Position::BeforePath..][1..] == *link;
            table.extend(
                self.link(url)
                    .map(|link| link.to)
                    .filter(|link| !is_as_suggested(link))
                    .map(|link| (key.unwrap_or(address.clone()), link)),
            );
        }
        table
    }

    /// `top` leads from the file to the top of the copy.
    fn opening(&self, top: &str, url: &Url) -> String {
        let home = self.roots.get(&host_of(url)).map(|root| link_to(root)).unwrap_or_default();
        format!(
            "{}<meta http-equiv=\"x-dns-prefetch-control\" content=\"off\"/><script src=\"{top}{OURS}files.js\"></script>\
             <script src=\"{top}{OURS}client.js\" data-url=\"{}\" data-top=\"{top}\" data-home=\"{home}\"></script>",
            policy_element(),
            escaped(url.as_str())
        )
    }

    /// A plain web server states no charset. So a text that had one only in its header is marked as UTF-8.
    fn make<W: Write>(
        &self,
        path: &str,
        capture: &Capture,
        syntax: Option<Syntax>,
        message: Message,
        mut out: W,
    ) -> io::Result<W> {
        let url = &Url::parse(&capture.url).map_err(io::Error::other)?;
        let is_text = syntax.map_or(capture.media_type.starts_with("text/") && path.ends_with(".txt"), |own| {
            matches!(own, Syntax::Css | Syntax::Script)
        });
        let Some(charset) = message.head.charset().filter(|_| is_text && capture.size <= MAX_CONVERTED_BYTES) else {
            return self.rewrite(path, url, syntax, message, out);
        };
        let bytes = self.rewrite(path, url, syntax, message, Vec::new())?;
        match bytes.is_ascii() || !charset.is_ascii_compatible() {
            true => out.write_all(&bytes),
            false => write!(out, "\u{feff}{}", charset.decode(&bytes).0),
        }
        .map(|()| out)
    }

    fn rewrite<W: Write>(
        &self,
        path: &str,
        url: &Url,
        syntax: Option<Syntax>,
        message: Message,
        mut out: W,
    ) -> io::Result<W> {
        let Some(syntax) = syntax else {
            return io::copy(&mut http::decode(&message.head, message.payload)?, &mut out).map(|_| out);
        };
        let top = top_from(path);
        let address = |to: &Url, role| {
            let is_loaded = !matches!(role, Role::Link | Role::ForMachines | Role::Form);
            let is_own = self.site.urls.contains(to);
            match self.link(to) {
                Some(Link { to, is_live: false }) if is_loaded || is_own => format!("{top}{to}"),
                Some(Link { to, .. }) if !is_loaded && is_own => to,
                _ if is_own && let Some(root) = self.roots.get(&host_of(to)) => {
                    format!("{top}{}{}", link_to(root), to[Position::BeforePath..].trim_start_matches('/'))
                }
                _ if is_loaded => format!("{top}{OURS}missing"),
                _ => to.to_string(),
            }
        };
        let module = |to: &Url| self.link(to).filter(|link| !link.is_live).map(|link| top.clone() + &link.to);
        Rewriting { address: &address, module: &module, opening: self.opening(&top, url), has_a_policy: false }.write(
            syntax,
            url,
            message,
            |_| out,
        )
    }
}

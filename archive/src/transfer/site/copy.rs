//! Writes a site as plain files, in a ZIP. All links are relative, so the copy works from any folder of any web server.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Seek, Write};

use url::{Position, Url};
use yearbook_extract::markup::Role;
use yearbook_formats::http;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::contents::{File, Target};
use super::names::{INDEX, Names, link_to, top_from};
use super::rewrite::{POLICY, Rewriting, Syntax, escaped};
use super::{CLIENT, Contents, Loss, Review, Site, address_of};
use crate::access::view::View;
use crate::store::payload::Message;
use crate::transfer::export::ExportError;

/// The folder for all that the site itself did not have.
const OURS: &str = "yearbook-files/";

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
    let contents = Contents::of(site)?;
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
            match message.and_then(|message| layout.make(&path, &url, syntax, message, spool)) {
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
    let table = format!("var yearbookFiles = {};\n", serde_json::to_string(&table).map_err(io::Error::other)?);
    let ours = [(format!("{OURS}client.js"), CLIENT.into()), (format!("{OURS}files.js"), table)];
    for (path, text) in layout.signposts().into_iter().chain(ours) {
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
        let mut layout =
            Self { site, contents, names: Names::default(), roots: HashMap::new(), only_host, paths: Vec::new() };
        layout.names.folder("", &[OURS.trim_end_matches('/').into()]);
        ["client.js", "files.js"].iter().for_each(|name| drop(layout.names.exactly(format!("{OURS}{name}"))));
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

    /// As a link from the top of the copy, or as a live URL. `None` if the copy has nothing for it.
    fn link(&self, url: &Url) -> Option<String> {
        Some(match &self.contents.targets.get(&address_of(url))?.1 {
            Target::Away(live) => live.to_string(),
            &Target::File(position) => {
                // A page's scripts may read its query.
                let capture = &self.contents.files[position].capture;
                let query = capture.url.split_once('?').filter(|_| Syntax::of(capture) == Some(Syntax::Html));
                link_to(&self.paths[position]) + &query.map(|(_, query)| format!("?{query}")).unwrap_or_default()
            }
        })
    }

    fn is_live(&self, url: &Url) -> bool {
        matches!(self.contents.targets.get(&address_of(url)), Some((_, Target::Away(_))))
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
                self.link(url).filter(|link| !is_as_suggested(link)).map(|link| (key.unwrap_or(address.clone()), link)),
            );
        }
        table
    }

    fn opening(&self, path: &str, url: &Url) -> String {
        let (top, home) = (top_from(path), self.roots.get(&host_of(url)).map(|root| link_to(root)).unwrap_or_default());
        format!(
            "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\"/>\
             <meta http-equiv=\"x-dns-prefetch-control\" content=\"off\"/>\
             <script charset=\"utf-8\" src=\"{top}{OURS}files.js\"></script>\
             <script src=\"{top}{OURS}client.js\" data-url=\"{}\" data-top=\"{top}\" data-home=\"{home}\"></script>",
            escaped(url.as_str())
        )
    }

    fn make<W: Write>(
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
            let (is_loaded, fragment) =
                (!matches!(role, Role::Link | Role::ForMachines | Role::Form), &to[Position::AfterQuery..]);
            let is_own = self.site.urls.contains(to);
            match (self.link(to), self.roots.get(&host_of(to)).filter(|_| is_own)) {
                (Some(link), _) if !self.is_live(to) && (is_loaded || is_own) => format!("{top}{link}{fragment}"),
                (Some(link), _) if !is_loaded && is_own => link,
                (_, Some(root)) => {
                    format!("{top}{}{}", link_to(root), to[Position::BeforePath..].trim_start_matches('/'))
                }
                _ if is_loaded => format!("{top}{OURS}missing"),
                _ => to.to_string(),
            }
        };
        let module = |to: &Url| self.link(to).filter(|_| !self.is_live(to)).map(|link| format!("{top}{link}"));
        Rewriting { address: &address, module: &module, opening: self.opening(path, url) }.write(
            syntax,
            url,
            message,
            |_| out,
        )
    }

    /// Pages that stand at the site's old addresses and lead on: for redirects, for documents that have another name,
    /// and for queries, which client.js looks up. Also the copy's own home page, if the site has none.
    fn signposts(&mut self) -> Vec<(String, String)> {
        let (mut signposts, site, contents) = (Vec::new(), self.site, self.contents);
        let mut own = Vec::from_iter(contents.targets.values().filter(|(url, _)| site.urls.contains(url)));
        own.sort_by_key(|(url, _)| url.query().is_some());
        for (url, target) in own {
            let (root, mut bare) = (self.root(url), url.clone());
            bare.set_query(None);
            if let &Target::File(position) = target {
                let (capture, path) = (&contents.files[position].capture, &self.paths[position]);
                let is_in_its_place = path.strip_prefix(&root).is_some_and(|own| {
                    *own == percent_encoding::percent_decode_str(&url.path()[1..]).decode_utf8_lossy()
                });
                let is_for_readers = capture.is_page() || capture.is_for_reading();
                let is_renamed_apart = capture.is_page()
                    && address_of(url) == capture.url.parse().map(|own| address_of(&own)).unwrap_or_default()
                    && url.query().is_none();
                if is_in_its_place || is_renamed_apart || !is_for_readers || capture.is_post() {
                    continue;
                }
            }
            if url.query().is_some() && contents.targets.contains_key(&address_of(&bare)) {
                continue;
            }
            if let Some(path) = self.names.page_at(&root, url) {
                let top = if self.is_live(&bare) { String::new() } else { top_from(&path) };
                let onward = self.link(&bare).map(|link| escaped(&(top + &link)));
                let body = onward.map_or("<title>Not found</title><p>This page is not in the archived copy.".into(), |to| {
                    format!("<meta http-equiv=\"refresh\" content=\"0; url={to}\"><title>Moved</title><p><a href=\"{to}\">This has moved.</a>")
                });
                signposts.push((
                    path.clone(),
                    format!("<!doctype html><meta charset=\"utf-8\">{}{body}\n", self.opening(&path, &bare)),
                ));
            }
        }
        signposts.extend(self.names.exactly(INDEX.into()).map(|path| (path, self.list_of_homes())));
        signposts
    }

    /// For each host, a link to its page with the shortest address.
    fn list_of_homes(&self) -> String {
        let mut homes = BTreeMap::<String, &Url>::new();
        for (url, target) in self.contents.targets.values().filter(|(url, _)| self.site.urls.contains(url)) {
            if matches!(target, &Target::File(own) if self.contents.files[own].capture.is_page()) {
                let home = homes.entry(host_of(url)).or_insert(url);
                *home = std::cmp::min_by_key(*home, url, |own| address_of(own).len());
            }
        }
        let item = |url: &&Url| {
            Some(format!("<li><a href=\"./{}\">{}</a>", escaped(&self.link(url)?), escaped(&address_of(url))))
        };
        let items: String = homes.values().filter_map(item).collect();
        format!(
            "<!doctype html><meta charset=\"utf-8\"><title>Archived copy</title><h1>Archived copy</h1><ul>{items}</ul>\n"
        )
    }
}

//! The pages that a copy adds, so that the site's old addresses lead to its files.

use std::collections::BTreeMap;

use url::Url;

use super::{Layout, NOT_FOUND, host_of};
use crate::transfer::site::address_of;
use crate::transfer::site::contents::Target;
use crate::transfer::site::names::{INDEX, top_from};
use crate::transfer::site::rewrite::escaped;

/// client.js knows it too.
const SEVERAL_HOSTS: &str = "several.invalid";
const ERROR_PAGE: &str = "404.html";

impl Layout<'_> {
    /// A server sends `/a` on to `/a/`. Where those had different words, neither page gets that place.
    pub(super) fn reserve_forks(&mut self) {
        let (site, contents) = (self.site, self.contents);
        let words = |address: &str| {
            let &(ref url, Target::File(position)) = contents.targets.get(address)? else { return None };
            let page = Some(&contents.files[position].capture).filter(|own| own.is_page() && url.query().is_none())?;
            Some((url.clone(), site.view.records().text_hash(page).ok()?)).filter(|_| site.urls.contains(url))
        };
        for (folder, bare) in contents.targets.keys().filter_map(|own| Some((own, own.strip_suffix('/')?))) {
            if let Some((file, one)) = words(bare)
                && let Some((folder, _)) = words(folder).filter(|(_, other)| *other != one)
            {
                let root = self.root(&folder);
                self.forks.extend(self.names.page_at(&root, &folder).map(|path| (path, [file, folder])));
            }
        }
    }

    fn item(&self, top: &str, url: &Url) -> Option<String> {
        Some(format!("<li><a href=\"{top}{}\">{}</a>", escaped(&self.link(url)?.to), escaped(&address_of(url))))
    }

    /// Pages that stand at the site's old addresses and lead on: for redirects, for documents that have another name,
    /// and for queries, which client.js looks up. Also the copy's own home page, if the site has none.
    pub(super) fn signposts(&mut self) -> Vec<(String, String)> {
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
                let is_for_readers = capture.is_page()
                    || capture.is_for_reading()
                    || capture.media_type.ends_with("xml") && url.path().ends_with('/');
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
                let onward = self
                    .link(&bare)
                    .map(|link| escaped(&if link.is_live { link.to } else { top_from(&path) + &link.to }));
                let body = onward.map_or(NOT_FOUND.into(), |to| {
                    format!("<meta http-equiv=\"refresh\" content=\"0; url={to}\"><title>Moved</title><p><a href=\"{to}\">This has moved.</a>")
                });
                signposts.push((
                    path.clone(),
                    format!("<!doctype html><meta charset=\"utf-8\">{}{body}\n", self.opening(&top_from(&path), &bare)),
                ));
            }
        }
        for (path, urls) in &self.forks {
            let items: String = urls.iter().filter_map(|url| self.item(&top_from(path), url)).collect();
            let page = "<!doctype html><meta charset=\"utf-8\"><title>Two pages</title><p>The site had two pages here:";
            signposts.push((path.clone(), format!("{page}<ul>{items}</ul>\n")));
        }
        // It is shown at any address, and only a copy at the root of its server gets the site's old links.
        let root = Url::parse(&format!("http://{}/", self.only_host.as_deref().unwrap_or(SEVERAL_HOSTS)));
        let opening = root.map(|root| self.opening("/", &root)).unwrap_or_default();
        signposts.extend(self.names.exactly(INDEX.into()).map(|path| (path, self.list_of_homes(&opening))));
        let page = format!("<!doctype html><meta charset=\"utf-8\">{opening}{NOT_FOUND}\n");
        signposts.extend(self.names.exactly(ERROR_PAGE.into()).map(|path| (path, page)));
        signposts
    }

    /// The addresses of pages and documents that have neither their file nor a signpost.
    pub(super) fn renamed(&self) -> Vec<Url> {
        let is_for_readers = |target: &Target| match target {
            &Target::File(own) => Some(&self.contents.files[own].capture)
                .is_some_and(|own| !own.is_post() && (own.is_page() || own.is_for_reading())),
            Target::Away(_) => true,
        };
        let own = self
            .contents
            .targets
            .values()
            .filter(|(url, target)| self.site.urls.contains(url) && is_for_readers(target));
        let is_served = |url: &Url| self.only_host.is_some() && self.names.is_served(url);
        own.map(|(url, _)| url.clone()).filter(|url| !is_served(url)).collect()
    }

    /// For each host, a link to its page with the shortest address.
    fn list_of_homes(&self, opening: &str) -> String {
        let mut homes = BTreeMap::<String, &Url>::new();
        for (url, target) in self.contents.targets.values().filter(|(url, _)| self.site.urls.contains(url)) {
            if matches!(target, &Target::File(own) if self.contents.files[own].capture.is_page()) {
                let home = homes.entry(host_of(url)).or_insert(url);
                *home = std::cmp::min_by_key(*home, url, |own| address_of(own).len());
            }
        }
        let items: String = homes.values().filter_map(|url| self.item("./", url)).collect();
        format!(
            "<!doctype html><meta charset=\"utf-8\">{opening}<title>Archived copy</title><h1>Archived copy</h1><ul>{items}</ul>\n"
        )
    }
}

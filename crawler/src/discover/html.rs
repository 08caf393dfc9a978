//! What a page leads to beyond the standard attributes: lazy loading, menus, handlers and scripts.

use std::borrow::Cow;

use url::Url;
use yearbook_extract::markup::{self, Base, Element, Role, Visitor};
use yearbook_formats::media::Purpose;

use super::alternates::Alternates;
use super::anchor::{Anchor, markup_of};
use super::{Discovery, guess, script};
use crate::model::candidate::{Hop, purpose};
use crate::scope::unsafe_links::Markup;

/// What a page's markup shows about its purpose.
#[derive(Debug, Default)]
pub struct PageSigns {
    pub asks_for_password: bool,
    /// The title and the main headings.
    pub headings: Vec<String>,
    pub names_an_icon: bool,
}

pub struct PageReader<'a> {
    found: &'a mut Discovery,
    /// What the start tag under way says of its link.
    nofollow: bool,
    anchor: Anchor,
    alternates: Alternates,
    in_heading: bool,
    script_type: String,
    /// The menu that is open goes to its chosen value.
    in_jump_menu: bool,
    own_path: String,
}

impl<'a> PageReader<'a> {
    pub fn new(found: &'a mut Discovery) -> Self {
        let (anchor, alternates, script_type, own_path) = Default::default();
        Self {
            found,
            nofollow: false,
            anchor,
            alternates,
            in_heading: false,
            script_type,
            in_jump_menu: false,
            own_path,
        }
    }

    /// A page can end within a link.
    pub fn finish(mut self) {
        self.anchor.finish(self.found);
        self.alternates.finish(self.found);
    }

    /// Reads the attributes that only scripts use.
    fn scripted_attributes(&mut self, element: &Element<'_>, base: &Base) {
        let tag = element.name();
        for (name, value) in element.attributes() {
            let is_the_authors = name.starts_with("data-") || (tag.contains('-') && !is_standard(name));
            if is_the_authors || name.starts_with("on") || name.ends_with("-src") {
                self.other_attribute(tag, name, value().trim(), base);
            } else if name == "href"
                && matches!(tag, "a" | "area")
                && let Some((scheme, code)) = value().split_once(':')
                && scheme.trim().eq_ignore_ascii_case("javascript")
            {
                script::read(&percent_encoding::percent_decode_str(code).decode_utf8_lossy(), base, base, self.found);
            }
        }
    }

    fn other_attribute(&mut self, tag: &str, name: &str, value: &str, base: &Base) {
        let is_media = matches!(tag, "img" | "source" | "video" | "audio" | "iframe" | "script" | "picture" | "embed")
            || tag.contains('-');
        let says = |words: &[&str]| name.split(['-', '_', ':']).any(|word| words.contains(&word));
        let lazy = says(&[
            "src",
            "original",
            "lazy",
            "lazyload",
            "bg",
            "background",
            "poster",
            "image",
            "img",
            "thumb",
            "full",
        ]);
        let names_an_embed = || base.resolve(value).and_then(|url| purpose(&url)).is_some_and(Purpose::is_embed);
        if name.starts_with("on") {
            script::read(value, base, base, self.found);
        } else if says(&["srcset", "bgset"]) {
            markup::walk_srcset(value, base, self.found);
        } else if value.contains("url(") {
            markup::walk_css(value, base, self.found);
        } else if value.starts_with(['{', '[']) {
            script::read_json(value, base, base, self.found);
        } else if lazy && guess::is_whole(value) && ((is_media && name.ends_with("-src")) || names_an_embed()) {
            self.found.resolve(base, value, Hop::Embed);
        } else if !says(&["action", "post", "submit", "endpoint", "delete"]) {
            guess::consider(value, base, self.found);
        }
    }

    fn special_element<'v>(&mut self, tag: &str, value: impl Fn(&str) -> Cow<'v, str>, base: &Base) {
        match tag {
            "script" => self.script_type = value("type").trim().to_ascii_lowercase(),
            "title" | "h1" => self.in_heading = true,
            "input" => self.found.signs.asks_for_password |= value("type").eq_ignore_ascii_case("password"),
            "link" => self.found.signs.names_an_icon |= value("rel").to_ascii_lowercase().contains("icon"),
            "select" => {
                self.in_jump_menu = ["location", "open(", "jump"]
                    .iter()
                    .any(|sign| value("onchange").to_ascii_lowercase().contains(sign))
            }
            "option" => {
                let choice = value("value");
                if self.in_jump_menu && guess::is_whole(&choice) && choice.contains(['/', '.', '?']) {
                    self.found.resolve(base, &choice, Hop::Link);
                } else {
                    guess::consider(&choice, base, self.found);
                }
            }
            "meta" => {
                let name = ["property", "name", "itemprop"].map(&value).concat().to_ascii_lowercase();
                let kind = name.trim_end_matches(":url").trim_end_matches(":secure_url").trim_end_matches(":src");
                if ["image", "thumbnail", "thumbnailurl", "logo", ":audio"].iter().any(|ext| kind.ends_with(ext)) {
                    guess::likely_url(&value("content"), base).and_then(|url| self.found.add(&url, Hop::Embed));
                } else if name.ends_with("url") || kind.ends_with(":video") {
                    guess::consider(&value("content"), base, self.found);
                }
            }
            "param" if ["movie", "src", "url", "filename"].contains(&value("name").to_ascii_lowercase().as_str()) => {
                self.found.resolve(base, &value("value"), Hop::Embed);
            }
            "applet" => {
                let folder = base
                    .resolve(&format!("{}/", value("codebase").trim_end_matches('/')))
                    .filter(|_| !value("codebase").is_empty());
                let (base, archives) = (folder.map_or_else(|| base.clone(), |url| Base::new(&url)), value("archive"));
                let class = format!("{}.class", value("code").trim_end_matches(".class").replace('.', "/"));
                for file in if archives.is_empty() { class.as_str() } else { &archives }.split(',') {
                    self.found.resolve(&base, file, Hop::Embed);
                }
            }
            _ => {}
        }
    }
}

/// Whether the walk itself reads that attribute of a custom element, or it never holds a URL.
fn is_standard(name: &str) -> bool {
    matches!(name, "src" | "srcset" | "poster" | "href" | "style" | "class" | "id" | "name" | "title" | "alt" | "type")
        || name.starts_with([':', '[', '(', '@', '*'])
        || name.starts_with("aria-")
}

impl Visitor for PageReader<'_> {
    fn element(&mut self, element: &mut Element<'_>, base: &Base) {
        let (tag, value) = (element.name(), |name: &str| element.get(name).unwrap_or_default());
        self.found.prose.enter(tag, value);
        let is_custom = tag.contains('-');
        if tag == "a" {
            self.own_path.replace_range(.., base.url.path());
        }
        self.nofollow = element.get("rel").is_some_and(|relations| relations.to_ascii_lowercase().contains("nofollow"));
        for (name, value) in element.attributes() {
            if name.starts_with("data-") || (tag, name) == ("input", "value") {
                self.found.prose.add_hidden(&value());
            }
        }
        self.alternates.element(element);
        self.found.scripting.element(element);
        let markup = markup_of(element);
        self.found.watched = Some(Vec::new());
        if markup != Markup::Sends {
            self.scripted_attributes(element, base);
        }
        let scripted = self.found.watched.take().unwrap_or_default();
        self.anchor.element(element, markup, scripted, self.found);
        if is_custom && guess::is_whole(&value("src")) && !value("src").contains(['/', '.', '?']) {
            self.found.resolve(base, &value("src"), Hop::Guess);
        }
        self.special_element(tag, value, base);
    }

    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        if role == Role::ForMachines {
            self.alternates.link(url);
        }
        if role != Role::Link {
            return self.found.url(url, role);
        }
        let place = self.anchor.link(url, Hop::Link, self.found)?;
        self.found.links[place].nofollow |= self.nofollow;
        None
    }

    fn end(&mut self, name: &str) {
        self.anchor.end(name, self.found);
        self.found.scripting.end(name);
    }

    fn script(&mut self, text: &str, base: &Base) -> Option<String> {
        self.alternates.script(text);
        self.found.prose.add_hidden(text);
        self.found.scripting.script(text, &self.script_type);
        match self.script_type.as_str() {
            // Bot protections hide a link there, and block whoever follows it.
            "ignore" => {}
            "importmap" => script::read_import_map(text, base, self.found),
            "module" => script::read_module(text, base, base, self.found),
            kind if kind.contains("template") || kind.contains("html") => guess::consider(text, base, self.found),
            _ => script::read(text, base, base, self.found),
        }
        None
    }

    fn reads_text(&self) -> bool {
        true
    }

    fn text(&mut self, text: &str) {
        if std::mem::take(&mut self.in_heading) && self.found.signs.headings.len() < 3 {
            self.found.signs.headings.push(text.chars().take(200).collect());
        }
        if self.anchor.text(text)
            && let Some(url) = self.anchor.place.map(|place| &self.found.links[place].url)
            && url.query().is_some()
            && url.path() == self.own_path
        {
            self.found.prose.add_label(text);
        }
        self.found.scripting.text(text);
        self.found.prose.add(text);
    }
}

//! What one capture names: links, what it loads, what its scripts may load, and its forms.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::Regex;
use url::Url;
use yearbook_extract::markup::{self, Base, Content, Element, MAX_SOURCE_BYTES, Role, Visitor};
use yearbook_formats::http;

use super::rewrite::Syntax;
use crate::access::view::View;
use crate::store::capture::Capture;
use crate::store::payload::{Message, Stored};

/// A string in a script or in JSON that could be a URL: it starts like a path, or ends like a file.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"["'`]((?:https?:)?\.{0,2}\\?/[^"'`\s<>{}]+|[\w~%@\\/.-]+\.[A-Za-z]\w{1,4}(?:\?[^"'`\s<>{}]*)?)["'`]"#)
        .expect("the pattern is valid")
});

/// How a capture uses a URL.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    Link,
    Load,
    /// It stands in a script or in data, and counts only if it was captured.
    Guess,
    /// It is another address of this very page.
    Alias,
}

/// A form that needs the site's server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    /// It looks like a search box.
    pub is_search: bool,
    /// Where it is sent, without a query. `None` for the page itself.
    pub action: Option<Url>,
}

#[derive(Default)]
pub struct References {
    pub urls: Vec<(Url, Use)>,
    pub forms: Vec<Form>,
    /// It is a whole page, and not a part that a script puts into one.
    pub is_a_document: bool,
}

impl References {
    /// What cannot be read names nothing, and is reported where it is written. `home` is the site's root, against which
    /// a script's paths may be meant.
    pub fn of(view: &View, capture: &Capture, home: &Url) -> Self {
        let (mut found, syntax) = (Self::default(), Syntax::of(capture));
        let is_data = ["json", "mpegurl", "dash+xml"].iter().any(|end| capture.media_type.ends_with(end));
        let opened = (syntax.is_some() || is_data).then(|| view.records().open(capture).ok()).flatten();
        let (Some(Message { head, payload }), Ok(url)) = (opened, Url::parse(&capture.url)) else { return found };
        match syntax {
            Some(Syntax::Html | Syntax::Svg) => {
                drop(
                    Content::open(&head, payload)
                        .and_then(|page| markup::walk_html(page, &url, &mut found, &mut io::sink())),
                );
            }
            Some(Syntax::Css) => {
                let text = Content::open(&head, payload).map(|own| own.into_text(MAX_SOURCE_BYTES));
                markup::walk_css(&text.unwrap_or_default(), &Base::new(&url), &mut found);
            }
            _ => {
                let mut bytes = Vec::new();
                drop(http::decode(&head, payload).and_then(|own| own.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)));
                let text = String::from_utf8_lossy(&bytes);
                [&url, home].into_iter().for_each(|base| found.guess_in(&text, &Base::new(base)));
                let segments = text.lines().filter(|_| capture.media_type.ends_with("mpegurl"));
                found.urls.extend(segments.filter_map(|line| Some((Base::new(&url).resolve(line)?, Use::Guess))));
            }
        }
        // A rendering has what the page's scripts added, and lists what they loaded.
        if let Ok(Some(Stored { head: Some(head), payload, .. })) = view.records().rendering(capture) {
            let mut note = |url: &Url, role| {
                found.urls.extend((use_of(role) == Some(Use::Load)).then(|| (url.clone(), Use::Guess)));
                None
            };
            drop(
                Content::open(&head, payload)
                    .and_then(|page| markup::walk_html(page, &url, &mut note, &mut io::sink())),
            );
        }
        found.urls.iter_mut().for_each(|(url, _)| url.set_fragment(None));
        found
    }

    fn guess_in(&mut self, text: &str, base: &Base) {
        let literals = LITERAL.captures_iter(text).filter_map(|literal| base.resolve(&literal[1].replace("\\/", "/")));
        self.urls.extend(literals.map(|url| (url, Use::Guess)));
    }
}

fn use_of(role: Role) -> Option<Use> {
    match role {
        Role::Link => Some(Use::Link),
        Role::ForMachines | Role::Form | Role::Base => None,
        Role::Frame | Role::Image | Role::Script | Role::Style | Role::Resource => Some(Use::Load),
    }
}

impl Visitor for References {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        self.urls.extend(use_of(role).map(|own| (url.clone(), own)));
        None
    }

    fn element(&mut self, element: &mut Element<'_>, base: &Base) {
        let says = |name: &str, word: &str| element.get(name).is_some_and(|own| own.to_lowercase().contains(word));
        match element.name() {
            "html" | "head" | "title" | "body" | "frameset" => self.is_a_document = true,
            "link" if says("rel", "shortlink") => {
                self.urls.extend(element.get("href").and_then(|own| Some((base.resolve(&own)?, Use::Alias))));
            }
            "form" if !says("method", "dialog") => {
                let mut action = element.get("action").and_then(|own| base.resolve(&own));
                action.iter_mut().for_each(|url| (url.set_query(None), url.set_fragment(None)).0);
                // Only scripts can read the query of a static page. client.js lets such a form through.
                let is_static =
                    action.as_ref().is_some_and(|url| url.path().ends_with(".html") || url.path().ends_with(".htm"));
                let is_search = ["role", "class", "id", "action"].iter().any(|name| says(name, "search"));
                self.forms.extend((says("method", "post") || !is_static).then_some(Form { is_search, action }));
            }
            _ => {}
        }
        // Scripts that load pictures late, and players, keep their URLs in these.
        for value in element.attributes().filter(|(name, _)| name.starts_with("data-")).map(|(_, value)| value()) {
            self.guess_in(&value, base);
            value.split([' ', ',']).for_each(|word| self.guess_in(&format!("'{word}'"), base));
        }
    }

    fn script(&mut self, text: &str, base: &Base) -> Option<String> {
        self.guess_in(text, base);
        None
    }
}

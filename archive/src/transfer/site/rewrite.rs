//! Puts other addresses into a page, a style sheet or a script's imports, and takes out what would contact a live server.

use std::io::{self, Read, Write};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;
use url::Url;
use yearbook_extract::markup::{self, Base, Content, Element, MAX_SOURCE_BYTES, Role, Visitor};
use yearbook_formats::http;
use yearbook_formats::media::Format;

use crate::store::capture::Capture;
use crate::store::payload::Message;

/// Whatever rewriting misses, the browser loads nothing from another origin.
pub const POLICY: &str =
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; base-uri 'self'";

/// A module's specifier, between what leads up to it and its closing quote.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(\b(?:from|import)\s*\(?\s*["'])((?:https?:|\.{0,2})/[^"'\s]+)(["'])"#)
        .expect("the pattern is valid")
});

static ROOT_TEMPLATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)<\w+:template\s[^>]*match=["']/[^>]*[^/>]>"#).expect("the pattern is valid"));
static MAKES_HTML: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)method=["']html["']"#).expect("the pattern is valid"));
static HTML_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)<html(?:\s[^>]*)?>").expect("the pattern is valid"));

/// What a payload is rewritten as.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// It also gets the client script.
    Html,
    /// As markup. It can state no policy, so its scripts run only where the server sends one.
    Svg,
    /// A style sheet.
    Css,
    /// Only its imports change.
    Script,
    /// A style sheet that turns XML into a page. That page gets the policy.
    Xslt,
}

impl Syntax {
    /// `None` if the capture stays as it is.
    pub fn of(capture: &Capture) -> Option<Self> {
        let path = capture.url.split('?').next().unwrap_or_default();
        let is_vague = ["", "text/plain", "application/octet-stream"].contains(&&*capture.media_type);
        match Format::named(&capture.media_type) {
            _ if capture.is_post() => None,
            _ if capture.media_type.contains("xsl") || path.ends_with(".xsl") || path.ends_with(".xslt") => {
                Some(Self::Xslt)
            }
            _ if capture.is_page() => Some(Self::Html),
            Some(Format::Html) => Some(Self::Html),
            Some(Format::Svg) => Some(Self::Svg),
            Some(Format::Css) => Some(Self::Css),
            Some(Format::Script) => Some(Self::Script),
            _ if is_vague && path.ends_with(".css") => Some(Self::Css),
            _ if is_vague && path.ends_with(".js") => Some(Self::Script),
            _ => None,
        }
    }
}

/// How one capture is changed.
pub struct Rewriting<'a> {
    /// The address that takes the place of a URL.
    pub address: &'a dyn Fn(&Url, Role) -> String,
    /// The address of a module that a script imports. `None` leaves the import as it is.
    pub module: &'a dyn Fn(&Url) -> Option<String>,
    /// Markup that goes before a page's first element, or an SVG's first script.
    pub opening: String,
    /// The server sends [`POLICY`] as a header.
    pub has_a_policy: bool,
}

struct Rewriter<'a> {
    how: Rewriting<'a>,
    syntax: Syntax,
    is_an_import_map: bool,
}

/// For a web server that sends no such header.
pub fn policy_element() -> String {
    format!("<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\"/>")
}

/// Puts the policy at the start of the page that an XSLT makes, which need not have an `html` element.
fn with_policy(xslt: &[u8]) -> Vec<u8> {
    let start = if MAKES_HTML.is_match(xslt) && !HTML_START.is_match(xslt) { &ROOT_TEMPLATE } else { &HTML_START };
    start.replace_all(xslt, format!("$0{}", policy_element()).as_bytes()).into()
}

/// Escapes text for an attribute's value or an element's content.
pub fn escaped(text: &str) -> String {
    quick_xml::escape::escape(text).into()
}

impl Rewriting<'_> {
    /// Writes a payload without its content encoding. `begin` is first told the charset, if that is known.
    pub fn write<W: Write>(
        mut self,
        syntax: Syntax,
        url: &Url,
        Message { head, payload }: Message,
        begin: impl FnOnce(Option<&str>) -> W,
    ) -> io::Result<W> {
        if matches!(syntax, Syntax::Script | Syntax::Xslt) {
            let (mut script, mut bytes) = (http::decode(&head, payload)?, Vec::new());
            script.by_ref().take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)?;
            let mut out = begin(head.charset().map(|own| own.name()));
            out.write_all(&match syntax {
                Syntax::Xslt => with_policy(&bytes),
                _ => self.with_imports(&bytes, &Base::new(url)),
            })?;
            return io::copy(&mut script, &mut out).map(|_| out);
        }
        let mut content = Content::open(&head, payload)?;
        let charset = content.charset;
        let is_stated = syntax != Syntax::Css || content.converted || head.charset().is_some();
        let mut out = begin(is_stated.then(|| charset.name()));
        self.opening = match syntax {
            Syntax::Html if !self.opening.is_empty() => {
                format!("<meta charset=\"{}\"/>{}", charset.name(), self.opening)
            }
            Syntax::Svg if self.has_a_policy => self.opening,
            _ => String::new(),
        };
        let mut rewriter = Rewriter { how: self, syntax, is_an_import_map: false };
        if syntax == Syntax::Css {
            let mut bytes = Vec::new();
            content.by_ref().take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)?;
            let new = markup::walk_css(&charset.decode_without_bom_handling(&bytes).0, &Base::new(url), &mut rewriter);
            out.write_all(&new.map_or(bytes, |new| charset.encode(&new).0.into()))?;
            io::copy(&mut content, &mut out)?;
        } else {
            markup::walk_html(content, url, &mut rewriter, &mut out)?;
            out.write_all(if syntax == Syntax::Html { rewriter.how.opening.as_bytes() } else { b"" })?;
        }
        Ok(out)
    }

    fn with_imports(&self, script: &[u8], base: &Base) -> Vec<u8> {
        let replace = |found: &Captures<'_>| {
            let new = base.resolve(&String::from_utf8_lossy(&found[2])).and_then(|url| (self.module)(&url));
            let new = new.map(|own| own.replace('\'', "%27").replace('\\', "%5C"));
            [&found[1], new.as_ref().map_or(&found[2], |own| own.as_bytes()), &found[3]].concat()
        };
        IMPORT.replace_all(script, replace).into()
    }

    /// Both the addresses in an import map and the keys that are addresses.
    fn import_map(&self, map: Value, base: &Base) -> Value {
        let changed = |text: String| {
            let is_url = ["/", "./", "../", "http:", "https:"].iter().any(|start| text.starts_with(start));
            base.resolve(&text).filter(|_| is_url).map_or(text, |url| (self.address)(&url, Role::Script))
        };
        match map {
            Value::String(text) => changed(text).into(),
            Value::Object(entries) => {
                let entries = entries.into_iter().filter(|(key, _)| key != "integrity");
                entries.map(|(key, value)| (changed(key), self.import_map(value, base))).collect()
            }
            other => other,
        }
    }
}

impl Visitor for Rewriter<'_> {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        Some((self.how.address)(url, role))
    }

    fn element(&mut self, element: &mut Element<'_>, base: &Base) {
        let has = |element: &Element<'_>, name: &str, words: &[&str]| {
            element
                .get(name)
                .is_some_and(|own| own.to_ascii_lowercase().split_whitespace().any(|word| words.contains(&word)))
        };
        if element.name() == "script" || (self.syntax == Syntax::Html && !matches!(element.name(), "html" | "head")) {
            element.put_before(&std::mem::take(&mut self.how.opening));
        }
        if self.syntax == Syntax::Svg && !self.how.has_a_policy {
            let handlers = element.attributes().map(|(name, _)| name.to_string()).filter(|name| name.starts_with("on"));
            Vec::from_iter(handlers).iter().for_each(|name| element.unset(name));
            if element.name().rsplit(':').next() == Some("script") {
                element.set("type", "text/plain".into());
            }
        }
        self.is_an_import_map = element.name() == "script" && has(element, "type", &["importmap"]);
        match element.name() {
            // Every URL has been resolved against it. The client resolves those of scripts.
            "base" if element.get("href").is_some() => {
                let stated = element.get("href").and_then(|own| base.resolve(&own)).unwrap_or_else(|| base.url.clone());
                let target = element.get("target").map(|own| format!(" target=\"{}\"", escaped(&own)));
                element.put_before(&format!(
                    "<base data-href=\"{}\"{}/>",
                    escaped(stated.as_str()),
                    target.unwrap_or_default()
                ));
                element.remove();
            }
            "meta" if has(element, "http-equiv", &["content-security-policy", "x-dns-prefetch-control"]) => {
                element.remove()
            }
            // No Content-Security-Policy stops these from contacting a live server.
            "link"
                if has(element, "rel", &["preconnect", "dns-prefetch", "prefetch", "prerender"])
                    && !has(element, "rel", &["stylesheet"]) =>
            {
                element.remove()
            }
            "script" if has(element, "type", &["speculationrules"]) => element.set("type", "text/plain".into()),
            // What is rewritten no longer has its hash.
            "link" | "script" => {
                element.unset("integrity");
                // For client.js.
                if let Some(source) = element.get("src").map(String::from) {
                    element.set("data-yearbook-src", source);
                }
            }
            "a" | "area" => element.unset("ping"),
            _ => {}
        }
    }

    fn script(&mut self, text: &str, base: &Base) -> Option<String> {
        match self.is_an_import_map {
            true => {
                Some(self.how.import_map(serde_json::from_str(text).ok()?, base).to_string().replace('<', "\\u003c"))
            }
            false => String::from_utf8(self.how.with_imports(text.as_bytes(), base)).ok().filter(|new| new != text),
        }
    }
}

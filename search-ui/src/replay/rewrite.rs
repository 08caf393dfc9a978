//! What replay changes in a page: each URL, each script, and whatever would keep the page from showing in the archive.

use serde_json::Value;
use url::Url;
use yearbook_extract::markup::{Base, Element, Role, Visitor};

use crate::http::error::HttpError;
use crate::http::wayback::{CaptureRequest, Modifier};
use crate::layout::assets::CLIENT_PATH;
use crate::replay::script::{Script, ScriptKind};

/// The markup visitor that rewrites one response.
pub struct Rewriter {
    date: String,
    /// The tag of the client script, until it has been inserted.
    client: Option<String>,
    /// Rewritten scripts call the client, so without it they are not rewritten.
    has_client: bool,
    /// Of the `<script>` whose text comes next.
    script_type: String,
    /// Why a script could not be rewritten at the moment. It was omitted, so the page must not look complete.
    pub error: Option<HttpError>,
}

impl Rewriter {
    /// With a client, its tag is inserted and scripts are rewritten.
    pub fn new(target: &CaptureRequest, client: Option<String>) -> Self {
        Self {
            date: target.stamp.to_string(),
            has_client: client.is_some(),
            client,
            script_type: String::new(),
            error: None,
        }
    }

    /// The tag of the client script, if the page had no element to put it before.
    pub fn unplaced_client(&mut self) -> Option<String> {
        self.client.take()
    }

    fn code(&mut self, source: &str, base: &Base) -> Option<String> {
        let script = || Script {
            url: base.url.clone(),
            date: self.date.clone(),
            kind: ScriptKind::Plain,
            source: source.into(),
        };
        match self.has_client.then(script)?.rewritten() {
            Ok(text) => text.as_deref().map(String::from),
            Err(error) => {
                self.error = Some(error);
                Some(String::new())
            }
        }
    }

    fn code_in_attributes(&mut self, element: &mut Element<'_>, base: &Base) {
        for (name, value) in element.attributes().filter(|(name, _)| name.starts_with("on") || *name == "href") {
            let value = value();
            let new = match value.split_once(':') {
                _ if name != "href" => self.code(&value, base),
                Some((scheme, code)) if scheme.trim().eq_ignore_ascii_case("javascript") => self
                    .code(&percent_encoding::percent_decode_str(code).decode_utf8_lossy(), base)
                    .map(|code| format!("javascript:{}", code.replace('%', "%25"))),
                _ => None,
            };
            if let Some(new) = new {
                self.change(element, name, &value, new);
            }
        }
    }

    /// Both the addresses in an import map and the keys that are addresses.
    fn import_map(&self, map: Value, base: &Base) -> Value {
        let archived = |text: String| {
            let is_url = ["/", "./", "../", "http:", "https:"].iter().any(|start| text.starts_with(start));
            base.resolve(&text).filter(|_| is_url).map_or(text, |url| Modifier::Script.path(&self.date, url))
        };
        match map {
            Value::String(text) => archived(text).into(),
            Value::Object(entries) => entries
                .into_iter()
                .filter(|(key, _)| key != "integrity")
                .map(|(key, value)| (archived(key), self.import_map(value, base)))
                .collect(),
            other => other,
        }
    }
}

/// The name of the attribute in which the client finds the original value.
fn original_attribute(name: &str) -> String {
    ["data-yb-", &name.replace(':', "-")].concat()
}

impl Visitor for Rewriter {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        Some(Modifier::for_role(role).path(&self.date, url))
    }

    fn element(&mut self, element: &mut Element<'_>, base: &Base) {
        let tag = element.name();
        if let Some(client) = self.client.take_if(|_| !matches!(tag, "html" | "head")) {
            element.put_before(&client);
        }
        let has = |element: &Element<'_>, name: &str, words: &[&str]| {
            element
                .get(name)
                .is_some_and(|value| value.to_ascii_lowercase().split_whitespace().any(|word| words.contains(&word)))
        };
        match tag {
            // The page's own policies name live hosts, and could suppress the `Referer` that the archive needs.
            "meta" if has(element, "http-equiv", &["content-security-policy", "x-dns-prefetch-control"]) => {
                element.remove()
            }
            "meta" if has(element, "name", &["referrer"]) => element.remove(),
            // No Content-Security-Policy stops these from contacting a live server.
            "link" if has(element, "rel", &["preconnect", "dns-prefetch"]) && !has(element, "rel", &["stylesheet"]) => {
                element.remove()
            }
            "script" if has(element, "type", &["speculationrules"]) => element.set("type", "text/plain".into()),
            // What is rewritten no longer has its hash.
            "link" | "script" => element.unset("integrity"),
            "a" | "area" => element.unset("ping"),
            "iframe" => {
                element.unset("csp");
                // A frame with no origin could load nothing from the archive. It is as confined as the page is.
                if let Some(sandbox) = element.get("sandbox") {
                    element.set("sandbox", format!("{sandbox} allow-same-origin"));
                }
            }
            _ => {}
        }
        if tag == "script" {
            self.script_type = element.get("type").unwrap_or_default().trim().to_ascii_lowercase();
        }
        self.code_in_attributes(element, base);
    }

    fn change(&mut self, element: &mut Element<'_>, name: &str, live: &str, new: String) {
        let is_a_document = name == "srcdoc" && self.has_client;
        element.set(name, if is_a_document { format!("<script src=\"{CLIENT_PATH}\"></script>{new}") } else { new });
        element.set(&original_attribute(name), live.into());
    }

    fn attribute_test(&mut self, name: &str, test: &str) -> Option<String> {
        let original = ["href", "src", "action"].contains(&name).then(|| original_attribute(name))?;
        Some(format!(":is([{original}{test}],[{name}{test}]:where(:not([{original}])))"))
    }

    fn script(&mut self, text: &str, base: &Base) -> Option<String> {
        match self.script_type.as_str() {
            "importmap" => {
                Some(self.import_map(serde_json::from_str(text).ok()?, base).to_string().replace('<', "\\u003c"))
            }
            kind if kind.is_empty() || kind == "module" || kind.contains("script") => self.code(text, base),
            _ => None,
        }
    }
}

//! What a page's markup shows about its scripts: which pages are like it, and whether it needs a browser.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use yearbook_extract::markup::Element;

use super::lexer::{Lexer, Token};
use crate::scope::traps::hash;

/// A minifier's names are no longer, and differ from page to page.
const MAX_MINIFIED_BYTES: usize = 2;
const MAX_FORMS: usize = 50;
/// Seconds since 1970 have this many.
const TIME_DIGITS: usize = 10;
/// Enough for "Loading, please wait".
const MAX_PLACEHOLDER_WORDS: usize = 3;
const LOADERS: [&str; 7] = ["fetch", "ajax", "getJSON", "axios", "XMLHttpRequest", "EventSource", "import"];
const WRITERS: &str = "innerHTML outerHTML innerText textContent insertAdjacentHTML insertAdjacentText append appendChild \
    prepend replaceChildren replaceWith insertRow html appendTo after";
const ROUTERS: [&str; 5] = ["pushState", "hashchange", "onhashchange", "popstate", "onpopstate"];
/// The ids of empty elements that hold something other than the page's content.
const WIDGETS: [&str; 10] =
    ["modal", "overlay", "cookie", "consent", "mode", "fb-root", "popup", "toast", "tooltip", "top"];

/// What the sampling needs to know of a page.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ScriptProfile {
    pub has_scripts: bool,
    /// The same for pages with the same code, styles and kinds of widget.
    pub code: u64,
    /// The same for those of them that pass it the same names.
    pub arguments: u64,
    /// It loads data by a script of its own, so its arguments may well choose that.
    pub loads_data: bool,
    /// Without a browser its content is probably missing.
    pub needs_a_browser: bool,
}

#[derive(Debug, Default)]
pub struct Scripting {
    has_scripts: bool,
    /// It has a script that is a file of its own, as an application is.
    loads_a_program: bool,
    /// Its last element with an id has next to no words after it, as the one that an application is drawn in.
    ends_in_a_mount: bool,
    /// A footer or a script has come after such an element, so later words do not count against it.
    is_past_the_mount: bool,
    words_in_the_mount: usize,
    has_had_a_footer: bool,
    has_an_empty_element: bool,
    says_it_is_loading: bool,
    /// A picture, a film, a frame or a form.
    has_more_than_text: bool,
    /// These 3 are what its inline scripts do.
    loads: bool,
    writes: bool,
    navigates: bool,
    /// They load by POST, or from an address that they compute.
    loads_unseen: bool,
    /// It has a router's links or outlet, a table that the server pages, or a part that htmx loads.
    has_an_application: bool,
    code: HashSet<u64>,
    arguments: HashSet<u64>,
    /// The hash of the names of the last start tag, while nothing has followed it.
    empty: Option<u64>,
    forms: Vec<Form>,
    is_in_a_form: bool,
}

#[derive(Debug)]
struct Form {
    /// The names of those that a person fills in.
    fields: Vec<String>,
    /// It is sent by POST, or asks for an address or a message.
    is_no_search: bool,
}

fn has_a_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

impl Scripting {
    /// `words` and `links` are how many the page has.
    pub fn profile(&self, words: impl Fn() -> usize, links: impl Fn() -> usize) -> ScriptProfile {
        /// Enough for a title, and for a notice that scripts are needed.
        const MAX_SHELL_WORDS: usize = 30;
        /// The same where no element is left empty for the scripts.
        const MAX_TITLE_WORDS: usize = 10;
        /// Enough for a menu and a footer.
        const MAX_FRAME_WORDS: usize = 80;
        /// Enough for links such as "enable JavaScript" and "home".
        const MAX_SHELL_LINKS: usize = 2;

        let most_words = if self.has_an_empty_element { MAX_SHELL_WORDS } else { MAX_TITLE_WORDS };
        let is_bare = || !self.has_more_than_text && words() <= most_words && links() <= MAX_SHELL_LINKS;
        let is_a_shell =
            || (self.ends_in_a_mount && words() <= MAX_FRAME_WORDS) || is_bare() || self.says_it_is_loading;
        let draws = self.loads_a_program || (self.writes && (self.loads || self.navigates));
        let needs_a_browser = self.has_scripts
            && (self.has_an_application || (self.writes && self.loads_unseen) || (draws && is_a_shell()));
        let sum = |hashes: &HashSet<u64>| hashes.iter().fold(0, |sum: u64, own| sum.wrapping_add(*own));
        ScriptProfile {
            has_scripts: self.has_scripts,
            code: if self.has_scripts { sum(&self.code) ^ u64::from(needs_a_browser) } else { 0 },
            arguments: sum(&self.arguments),
            loads_data: self.loads,
            needs_a_browser,
        }
    }

    /// Those that are no searches, each as the names of the fields that a person fills in.
    pub fn forms(&self) -> Vec<Vec<String>> {
        self.forms
            .iter()
            .filter(|form| form.is_no_search && !form.fields.is_empty())
            .map(|form| form.fields.clone())
            .collect()
    }

    pub fn element(&mut self, element: &Element<'_>) {
        let (tag, value) = (element.name(), |name: &str| element.get(name).unwrap_or_default());
        self.has_more_than_text |=
            matches!(tag, "img" | "video" | "audio" | "iframe" | "frame" | "object" | "embed" | "form");
        self.note_mount(tag, &value);
        self.note_form(tag, &value);
        self.note_widget(element);
        if tag == "script" || (tag == "link" && value("rel").eq_ignore_ascii_case("stylesheet")) {
            let address = [value("src"), value("href")].concat();
            let (path, query) = address
                .trim_start_matches(['.', '/'])
                .split_once('?')
                .unwrap_or((address.trim_start_matches(['.', '/']), ""));
            // What has many digits may be a time or a token. A file's name has a few, in its hash or its date.
            let path = path
                .split(['/', '.', '-', '_'])
                .filter(|part| part.len() < TIME_DIGITS || part.parse::<u64>().is_err());
            let query = query.split('&').filter(|part| part.matches(char::is_numeric).count() < 4);
            self.code.insert(hash(Vec::from_iter(path.chain(query))));
        }
        if tag == "script" && runs(&value("type")) {
            self.has_scripts = true;
            self.loads_a_program |= !value("src").is_empty() || value("type").trim().eq_ignore_ascii_case("module");
        }
    }

    pub fn end(&mut self, tag: &str) {
        self.has_an_empty_element |= self.empty.is_some();
        self.code.extend(self.empty.take());
        self.is_in_a_form &= tag != "form";
    }

    pub fn text(&mut self, text: &str) {
        let words = || text.split_whitespace().take(MAX_PLACEHOLDER_WORDS + 1).count();
        let is_loading = || text.trim_start().get(..7).is_some_and(|start| start.eq_ignore_ascii_case("loading"));
        self.says_it_is_loading |= self.empty.is_some() && is_loading();
        self.empty.take_if(|_| words() >= MAX_PLACEHOLDER_WORDS);
        if self.ends_in_a_mount && !self.is_past_the_mount {
            self.words_in_the_mount += words();
            self.ends_in_a_mount = self.words_in_the_mount <= MAX_PLACEHOLDER_WORDS;
        }
    }

    /// For the text of a `script` element of this type, or of an event handler.
    pub fn script(&mut self, source: &str, kind: &str) {
        let is_code = runs(kind);
        if !is_code && kind != "application/json" {
            return;
        }
        use Token::{Mark, Text, Word};
        let (mut strings, mut loads, mut last) = (Vec::new(), false, [Mark(';'), Mark(';'), Mark(';')]);
        let loaded_unseen = self.loads_unseen;
        for token in Lexer::new(source) {
            match (&last, &token) {
                ([.., Text(key)], Mark(':')) | ([_, Mark('('), Text(key)], _) if !has_a_digit(key) => {
                    self.arguments.insert(hash(key));
                }
                // A name that is assigned may choose what another script does. A sentence does not.
                ([_, Word(_), Mark('=' | ':')], Text(name)) if !has_a_digit(name) && !name.contains(' ') => {
                    self.arguments.insert(hash(name));
                }
                _ => {}
            }
            if is_code {
                loads |= self.note_token(&last, &token);
                strings.extend(match &token {
                    Text(text) if text.matches(char::is_numeric).count() < 4 => Some(hash(text)),
                    Word(number) if number.len() < 6 && has_a_digit(number) => Some(hash(number)),
                    _ => None,
                });
            }
            last.rotate_left(1);
            last[2] = token;
        }
        // What a form's handler sends and shows is no content.
        if ["submit", "FormData(this", "serialize("].iter().any(|sign| source.contains(sign)) {
            self.loads_unseen = loaded_unseen;
        }
        if loads {
            self.loads = true;
            self.arguments.extend(strings);
        }
    }

    /// Returns whether it shows that the script loads something.
    fn note_token(&mut self, last: &[Token<'_>; 3], token: &Token<'_>) -> bool {
        use Token::{Mark, Text, Word};
        let is_a_loader = |name: &str| LOADERS.contains(&name);
        match (last, token) {
            // `fetch(url)`, and `fetch('/a/' + name)`.
            ([_, Word(name), Mark('(')], Word(_) | Mark('[')) | ([Word(name), Mark('('), Text(_)], Mark('+')) => {
                self.loads_unseen |= is_a_loader(name)
            }
            ([_, Word(name), Mark('(')], Text(address)) => {
                self.loads_unseen |= is_a_loader(name) && address.contains("${")
            }
            ([_, Text(method), Mark(',')], Word(_) | Mark('[')) | ([Text(method), Mark(','), Text(_)], Mark('+')) => {
                self.loads_unseen |= method.eq_ignore_ascii_case("GET")
            }
            ([_, Mark('{' | ','), Word("data")], Mark(':' | ',' | '}')) => {
                self.loads_unseen |= self.code.contains(&hash("ajax"))
            }
            ([_, Word("serverSide"), Mark(':')], Word("true")) => self.has_an_application = true,
            _ => {}
        }
        match (last, token) {
            ([_, Word("$" | "jQuery" | "axios"), Mark('.')], Word(method @ ("get" | "post"))) => {
                self.loads_unseen |= *method == "post";
                return true;
            }
            (_, Word(name)) if name.len() > MAX_MINIFIED_BYTES && !has_a_digit(name) => {
                self.code.insert(hash(name));
                self.writes |= last[2] == Mark('.') && WRITERS.split_whitespace().any(|own| own == *name);
                self.navigates |= ROUTERS.contains(name);
                return is_a_loader(name);
            }
            (_, Text(text)) => {
                self.navigates |= ROUTERS.contains(&&**text);
                self.loads_unseen |= text.eq_ignore_ascii_case("POST");
            }
            _ => {}
        }
        false
    }

    fn note_mount<'v>(&mut self, tag: &str, value: &impl Fn(&str) -> Cow<'v, str>) {
        let is_a_widget = || WIDGETS.iter().any(|name| value("id").to_ascii_lowercase().contains(name));
        match tag {
            _ if self.is_past_the_mount => {}
            "script" | "footer" | "noscript" => self.is_past_the_mount = self.ends_in_a_mount,
            "img" if ["spin", "load"].iter().any(|sign| value("src").contains(sign)) => {}
            "a" | "img" | "video" | "iframe" | "form" | "canvas" => self.ends_in_a_mount = false,
            _ if self.has_had_a_footer => {}
            _ if tag.contains('-') || (matches!(tag, "div" | "main") && !value("id").is_empty() && !is_a_widget()) => {
                (self.ends_in_a_mount, self.words_in_the_mount) = (true, 0)
            }
            _ => {}
        }
        self.has_had_a_footer |= tag == "footer";
    }

    fn note_form<'v>(&mut self, tag: &str, value: &impl Fn(&str) -> Cow<'v, str>) {
        if tag == "form" {
            self.is_in_a_form = self.forms.len() < MAX_FORMS;
            let form = Form { fields: Vec::new(), is_no_search: value("method").eq_ignore_ascii_case("post") };
            self.forms.extend(self.is_in_a_form.then_some(form));
        }
        let form = self.forms.last_mut().filter(|_| self.is_in_a_form && matches!(tag, "input" | "textarea"));
        let Some(form) = form else { return };
        let (kind, name) = (value("type").to_ascii_lowercase(), value("name"));
        if !name.is_empty() && matches!(&*kind, "" | "text" | "email" | "tel" | "password") {
            form.is_no_search |=
                tag == "textarea" || !matches!(&*kind, "" | "text") || name.to_lowercase().contains("mail");
            form.fields.push(name.into());
        }
    }

    /// A site's one bundle of scripts acts only on the pages that have the markup for it.
    fn note_widget(&mut self, element: &Element<'_>) {
        let tag = element.name();
        self.empty = None;
        if tag.contains('-') {
            self.code.insert(hash(tag));
            self.has_an_application |= matches!(tag, "router-outlet" | "router-view" | "ng-view" | "ui-view");
        }
        let can_be_filled = matches!(tag, "div" | "section" | "main" | "ul" | "ol" | "table" | "tbody");
        for (name, value) in element.attributes() {
            match name {
                "id" if can_be_filled && !has_a_digit(&value()) => self.empty = Some(hash(value())),
                "role" if value() == "tab" => _ = self.code.insert(hash(name)),
                "id" | "class" if matches!(tag, "a" | "button") && value().to_ascii_lowercase().contains("more") => {
                    self.code.insert(hash("more"));
                }
                "href" if tag == "a" => {
                    let href = value();
                    let route = href.strip_prefix("#/").or(href.strip_prefix("#!/")).unwrap_or_default();
                    self.has_an_application |= route.contains(char::is_alphabetic);
                }
                "ng-view" | "ui-view" => self.has_an_application = true,
                "hx-trigger" => self.has_an_application |= ["load", "revealed"].iter().any(|own| value().contains(own)),
                _ if name.starts_with("on") => self.script(&value(), ""),
                _ if (name.starts_with("data-") || name.starts_with("hx-")) && !matches!(tag, "img" | "source") => {
                    let own = value();
                    if own.starts_with(['/', '{']) || name.starts_with("hx-") {
                        self.code.insert(hash(name));
                        self.arguments.extend((!has_a_digit(&own)).then(|| hash(&own)));
                    } else if can_be_filled {
                        self.empty.get_or_insert(hash(name));
                    }
                }
                _ => {}
            }
        }
    }
}

/// Whether a browser runs a `script` element of this type.
fn runs(kind: &str) -> bool {
    let kind = kind.trim().to_ascii_lowercase();
    matches!(&*kind, "" | "module") || kind.ends_with("script")
}

//! What a URL shows. A word counts only where programs put their verbs.

use percent_encoding::percent_decode_str;
use url::Url;
use yearbook_formats::media::Purpose;

use super::vocabulary::{Force, OBJECTS, Term, squeezed, term};
use crate::model::candidate::{extension, purpose};

/// A segment of a path that reads as a command.
pub struct PathVerb<'a> {
    pub segment: &'a str,
    pub word: String,
    pub force: Force,
    /// The rest of the address is that of a program too: a cart, a choice in a poll, or an account to log out of.
    pub is_in_a_program: bool,
    /// It stands where a record's commands do, as in `/loans/31/renew`.
    pub follows_an_id: bool,
}

impl PathVerb<'_> {
    /// Whether the path is that of a real log-out link or a cart, whatever its label says.
    pub fn is_unmistakable(&self) -> bool {
        is_plain_action(&self.word) && self.is_in_a_program
    }
}

/// Commands that are no ordinary words, and so are unsafe wherever they appear.
fn is_plain_action(name: &str) -> bool {
    let is_listed = || matches!(name, "unsubscribe" | "removeitem" | "removefromcart" | "emptycart" | "replytocom");
    match term(name).and_then(Term::force) {
        Some(force) => force == Force::SignOut || name.starts_with("addto") || is_listed(),
        None => is_listed(),
    }
}

/// For `delete`, `deleteitem` or `postedit`: the verb and its force.
fn verb_in(name: &str) -> Option<(&str, Force)> {
    let joined = OBJECTS.split_whitespace().flat_map(|object| [name.strip_suffix(object), name.strip_prefix(object)]);
    let known = [name].into_iter().chain(joined.flatten()).find_map(|word| Some((word, term(word)?.force()?)));
    known.or_else(|| is_plain_action(name).then_some((name, Force::Strong)))
}

fn is_command(text: &str, least: Force) -> bool {
    verb_in(&squeezed(text)).is_some_and(|(_, force)| force >= least)
}

/// Whether the value of a parameter with this [`squeezed`] name says what a program is to do.
pub fn is_command_key(key: &str) -> bool {
    let keys = "action veaction fuseaction do act op cmd command task mode method func fn wcajax \
        aktion accion acao azione actie akcja akce islem";
    keys.split_whitespace().any(|own| own == key)
}

/// Whether a query calls a function of a program, and so does not name a page: it has a command key or a way back.
pub fn calls_a_function(url: &Url) -> bool {
    let is_a_way_back = |key: &str| ["return", "redirect", "destination"].iter().any(|start| key.starts_with(start));
    parameters(url).map(|(key, _)| squeezed(&key)).any(|key| is_command_key(&key) || is_a_way_back(&key))
}

/// Keys whose value is a path within the program, as in `?q=user/logout`.
fn is_route_key(key: &str) -> bool {
    matches!(key, "q" | "r" | "route" | "page" | "p" | "path" | "module" | "controller" | "view" | "go")
}

/// A link needs a CSRF token only if it changes something.
fn is_csrf_token(key: &str) -> bool {
    ["csrf", "xsrf"].iter().any(|part| key.contains(part))
        || matches!(
            key,
            "wpnonce" | "sectok" | "sesskey" | "authenticitytoken" | "formkey" | "requestverificationtoken"
        )
}

/// A file on disk does nothing, whatever its name.
pub fn is_a_file(url: &Url) -> bool {
    extension(url).is_some_and(|ext| {
        Purpose::of_extension(&ext)
            .is_some_and(|own| !own.is_server_program() && (own.is_page() || own.is_embed() || own.is_document()))
    })
}

/// Whether it is named as a file of HTML is. Some frameworks name their actions so.
pub fn is_a_static_page(url: &Url) -> bool {
    is_a_file(url) && extension(url).and_then(|ext| Purpose::of_extension(&ext)).is_some_and(Purpose::is_page)
}

pub fn parameters(url: &Url) -> impl Iterator<Item = (String, String)> {
    url.query()
        .unwrap_or_default()
        .split(';')
        .flat_map(|part| url::form_urlencoded::parse(part.as_bytes()).into_owned())
}

/// The name of a parameter that is a command or a CSRF token, if the URL has one.
pub fn unsafe_parameter(url: &Url) -> Option<String> {
    parameters(url).find(|(key, value)| is_unsafe_parameter(key, value)).map(|(key, _)| key)
}

fn is_unsafe_parameter(key: &str, value: &str) -> bool {
    let (name, inner) = key.split_once('[').map_or((squeezed(key), ""), |(name, inner)| (squeezed(name), inner));
    let flags = is_command(&name, Force::Weak)
        && !matches!(value, "0" | "false")
        && !["update", "like", "reset", "clear"].contains(&name.as_str());
    let has_a_verb = || {
        let words = || value.split(['.', '_', '-', ':', '/']);
        // A way to show something can be named `block` or `hide`.
        let least = if name == "mode" { Force::Weak } else { Force::Faint };
        let is_verb = |word| word == "watch" || is_command(word, least);
        [value, inner].into_iter().any(is_verb)
            || words().next().into_iter().chain(words().next_back()).any(|word| is_command(word, Force::Weak))
    };
    let commands = is_command_key(&name) || is_command_key(&squeezed(inner)) || key.to_lowercase().ends_with("_action");
    let routes = is_route_key(&name) || (name == "title" && value.contains(':'));
    flags
        || is_csrf_token(&name)
        || (commands && has_a_verb())
        || (name == "a" && is_command(value, Force::Weak))
        || (routes && !verbs_in_route(value, false, None).is_empty())
}

pub fn path_verbs(url: &Url) -> Vec<PathVerb<'_>> {
    if is_a_file(url) {
        return Vec::new();
    }
    let has_an_id = || parameters(url).any(|(key, value)| key.to_lowercase().ends_with("id") || is_an_id(&value));
    verbs_in_route(url.path(), purpose(url).is_some_and(Purpose::is_server_program), url.query().map(|_| has_an_id()))
}

fn is_a_year(text: &str) -> bool {
    text.parse::<u64>().is_ok_and(|number| (1900..2100).contains(&number))
}

/// A number that is not a year, or a long hexadecimal key such as a UUID.
pub fn is_an_id(text: &str) -> bool {
    (text.parse::<u64>().is_ok() && !is_a_year(text))
        || (text.len() >= 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'))
}

/// Whether a segment is an id, and not the month or the day of a date.
fn is_an_id_at(segments: &[&str], at: usize) -> bool {
    let is_in_a_date = || {
        let before = segments[..=at].iter().rev().take(3).find(|own| own.len() > 2 || !is_an_id(own));
        before.is_some_and(|segment| is_a_year(segment))
    };
    segments.get(at).is_some_and(|segment| is_an_id(segment) && !is_in_a_date())
}

/// Without the empty ones.
pub fn segments_of(route: &str) -> Vec<&str> {
    route.split('/').filter(|segment| !segment.is_empty()).collect()
}

/// Whether a URL names something that a command could be applied to.
pub fn has_an_object(url: &Url) -> bool {
    let segments = segments_of(url.path());
    url.query().is_some()
        || url.path().ends_with(|c: char| c.is_ascii_digit())
        || (segments.len().saturating_sub(2)..segments.len()).any(|at| is_an_id_at(&segments, at))
        || segments.len().checked_sub(3).is_some_and(|at| is_a_collection(segments[at]))
}

/// Where the path of a file begins in a repository browser's URL, as after `tree` in `/course/tree/src/edit`, or else
/// the end. A number straight after such a word is a record's id, unlike a commit's.
fn file_path_start(segments: &[&str]) -> usize {
    let is_a_view = |at: &usize| {
        matches!(segments[*at], "tree" | "blob" | "blame" | "plain" | "raw")
            && segments.get(at + 1).is_none_or(|next| next.parse::<u64>().is_err())
    };
    (1..segments.len()).find(is_a_view).unwrap_or(segments.len())
}

/// Whether it lies in a repository, a manual or a dated archive, where a page's name can be any word.
pub fn is_freely_named(url: &Url) -> bool {
    let segments = segments_of(url.path());
    let is_a_manual = |folder: &str| matches!(folder, "docs" | "documentation" | "man" | "manual" | "reference");
    let is_dated = segments.windows(2).any(|pair| is_a_year(pair[0]) && pair[1].len() == 2 && is_an_id(pair[1]));
    file_path_start(&segments) < segments.len() || is_dated || segments.iter().any(|own| is_a_manual(own))
}

/// `users` in `/users/jo/ban`
pub fn is_a_collection(segment: &str) -> bool {
    OBJECTS.split_whitespace().any(|object| object == segment.trim_end_matches('s'))
}

/// `query` is `None` without a query, and otherwise says whether that has an id.
fn verbs_in_route(route: &str, ends_in_a_program: bool, query: Option<bool>) -> Vec<PathVerb<'_>> {
    let segments = segments_of(route);
    let verb_at = |at: usize| {
        let (segment, is_last) = (segments[at], at + 1 == segments.len());
        let is_program = is_last && ends_in_a_program;
        let name = segment.rsplit_once('.').filter(|_| is_program).map_or(segment, |(name, _)| name);
        let name = name.rsplit(':').next().unwrap_or(name);
        let whole = squeezed(&percent_decode_str(name).decode_utf8_lossy());
        let (word, force) = verb_in(&whole).filter(|(_, force)| *force > Force::Faint)?;

        let parent = at.checked_sub(1).map(|before| segments[before].to_ascii_lowercase()).unwrap_or_default();
        let is_in = |folders: &str| folders.split(' ').any(|folder| folder == parent);
        let ids =
            [at > 0 && is_an_id_at(&segments, at - 1), is_an_id_at(&segments, at + 1), is_last && query == Some(true)];
        let in_a_program = is_in("cart basket wishlist node comment flag bin");
        let has_an_object = in_a_program || ids.contains(&true);
        // With nothing to act on, such a program shows its form.
        let is_a_form = query.is_none()
            && matches!(word, "submit" | "upload" | "subscribe" | "renew" | "reserve" | "enrol" | "enroll" | "vote");
        let ends_a_route = is_last
            && at > 0
            && !route.ends_with('/')
            && matches!(name.trim_start_matches('@'), "edit" | "delete" | "destroy" | "remove");
        let is_plain = is_plain_action(&whole) || force == Force::SignOut;
        let is_unsafe = match word {
            // It is also the name of a help page.
            "unsubscribe" => has_an_object || !is_last || is_program,
            _ => is_plain || ends_a_route || has_an_object || (is_program && !is_a_form),
        };
        let is_in_a_program = match is_plain {
            true => {
                let accounts = "user users account accounts auth oauth oauth2 sso cas saml saml2 idp shibboleth.sso \
                    session sessions login admin profile api openid-connect";
                let is_at_the_top = at == 0 || (at == 1 && parent.len() == 2 && !is_in("kb it"));
                force != Force::SignOut || is_at_the_top || is_in(accounts) || name != segment || query.is_some()
            }
            false => in_a_program || ids[2] || (ids[0] && ids[1]),
        };
        is_unsafe.then(|| PathVerb { segment, word: word.into(), force, is_in_a_program, follows_an_id: ids[0] })
    };
    (0..file_path_start(&segments)).filter_map(verb_at).collect()
}

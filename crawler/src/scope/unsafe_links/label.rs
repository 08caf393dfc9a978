//! What a link's label shows. "Delete this comment" is a command, "Why we delete old accounts" describes a page, and
//! "Read more" says nothing. "Delete a file" could be either, and so the address decides.

use url::Url;
use yearbook_formats::media::Purpose;

use super::address::{
    calls_a_function, has_an_object, is_a_collection, is_a_file, is_a_static_page, is_freely_named, parameters,
    path_verbs, segments_of,
};
use super::vocabulary::{Force, Term, squeezed, terms};
use crate::model::candidate::{LinkSign, purpose};

/// A command is short, and the start of a description is enough.
const MAX_LABEL_BYTES: usize = 200;
/// Fewer words are often a name or a gesture, such as "Thumbs up".
const DESCRIPTION_WORDS: usize = 3;
/// A command may name what it applies to, as "Ban Jane Smith" does.
const NAME_WORDS: usize = 2;
/// The parts of an icon's name that are its library or its style.
const ICON_WORDS: &str =
    "fa bi mdi oi ti ui icon icons ico glyphicon dashicons octicon btn button alt can circle fill outline small";

/// What a text says of the link to a URL that it labels.
pub fn sign_of_label(text: &str, url: &Url) -> LinkSign {
    if text.is_empty() || (is_a_file(url) && !is_a_static_page(url)) {
        return LinkSign::Neutral;
    }
    // A remark in brackets is no part of a command: "Log out (jsmith)".
    let text = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    let text =
        text.split_once(" (").filter(|(_, rest)| rest.trim_end().ends_with(')')).map_or(text, |(start, _)| start);
    let label = Label(terms(text));
    match label.imperative() {
        Some((_, force @ Force::SignOut)) if is_a_file(url) && label.is_bare(force) => LinkSign::Commands,
        _ if is_a_file(url) => LinkSign::Neutral,
        Some(_) if is_its_name(url, text) => LinkSign::Neutral,
        Some((verb, force)) => label.sign_of_command(verb, force, url),
        None if label.describes(url) => LinkSign::Describes,
        None => LinkSign::Neutral,
    }
}

/// What the class or the file name of an icon says, such as `fa-trash-alt` or `delete_16`. A padlock or a plus can mark
/// any link, so only the surest verbs count.
pub fn sign_of_icon(name: &str, url: &Url) -> LinkSign {
    let is_styling = |word: &&str| ICON_WORDS.split_whitespace().any(|own| own.eq_ignore_ascii_case(word));
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !is_styling(word)).collect();
    let text = words.join(" ");
    let label = Label(terms(&text));
    match label.imperative() {
        Some((_, force)) if force >= Force::Strong && label.others() == 0 => {
            sign_of_label(&text, url).min(LinkSign::Commands)
        }
        _ => LinkSign::Neutral,
    }
}

struct Label(Vec<(Term, String)>);

impl Label {
    fn has(&self, wanted: Term) -> bool {
        self.0.iter().any(|(term, _)| *term == wanted)
    }

    /// The words that carry its meaning.
    fn content(&self) -> impl DoubleEndedIterator<Item = (Term, &str)> {
        let all = self.0.iter().map(|(term, word)| (*term, word.as_str()));
        all.filter(|(term, _)| !matches!(term, Term::Filler | Term::Pointer | Term::General))
    }

    /// The verb, if it stands where that of a command does.
    fn imperative(&self) -> Option<(&str, Force)> {
        match (self.content().next()?, self.content().next_back()?) {
            ((Term::Verb(force), verb), _) => Some((verb, force)),
            _ if self.has(Term::Topic) => None,
            ((Term::FinalVerb(force), verb), _) | (_, (Term::FinalVerb(force), verb)) => Some((verb, force)),
            (_, (Term::Verb(Force::SignOut), verb)) => Some((verb, Force::SignOut)),
            _ => None,
        }
    }

    /// All its words, [`squeezed`].
    fn whole(&self) -> String {
        self.0.iter().map(|(_, word)| word.as_str()).collect()
    }

    /// How many words are neither verbs nor what programs act on.
    fn others(&self) -> usize {
        self.content().filter(|(term, _)| *term != Term::Object && term.force().is_none()).count()
    }

    /// Whether its verb applies to the thing at hand, and has no subject of its own as a title's does.
    fn is_bare(&self, force: Force) -> bool {
        let points_at_an_object = self.0.windows(2).any(|pair| (pair[0].0, pair[1].0) == (Term::Pointer, Term::Object));
        match self.others() {
            0 => force == Force::SignOut || !self.has(Term::General),
            1 => self.has(Term::Pointer),
            _ => points_at_an_object,
        }
    }

    /// Whether the rest may be the name of what its verb applies to: "Ban jsmith", "Delete page Exam results".
    fn has_a_name(&self) -> bool {
        let says_its_kind = self.0.get(1).is_some_and(|(term, _)| *term == Term::Object);
        let has_spaces = !self.has(Term::Character);
        has_spaces
            && !self.has(Term::General)
            && !self.has(Term::Topic)
            && (says_its_kind || self.others() <= NAME_WORDS)
    }

    fn sign_of_command(&self, verb: &str, force: Force, url: &Url) -> LinkSign {
        let by_force = if force >= Force::Strong { LinkSign::Commands } else { LinkSign::Invites };
        let (is_bare, in_path) = (self.is_bare(force), path_verbs(url));
        let is_confirmed =
            in_path.iter().any(|own| is_bare || (own.word == verb && (force >= Force::Strong || own.is_in_a_program)));
        match force {
            Force::SignOut => self.sign_of_leaving(is_bare, url),
            _ if is_confirmed => by_force,
            _ if self.is_spelt_out(verb, force, url) || (is_bare && self.is_in_the_query(verb, url)) => LinkSign::Acts,
            // A page of that name would have the same link.
            Force::Strong if is_bare && ends_deep_in(url, verb) => LinkSign::Commands,
            _ if !has_an_object(url) => LinkSign::Neutral,
            Force::Strong if is_bare => LinkSign::Commands,
            _ if is_a_plain_page(url) => LinkSign::Neutral,
            Force::Strong if url.query().is_some() && self.has_a_name() => LinkSign::Commands,
            Force::Weak | Force::Faint if is_bare => LinkSign::Invites,
            _ => LinkSign::Neutral,
        }
    }

    /// A name in a log-out label is the user's or the site's, unless the address is that of a help page.
    fn sign_of_leaving(&self, is_bare: bool, url: &Url) -> LinkSign {
        let is_a_program = url.query().is_some()
            || segments_of(url.path()).len() == 1
            || purpose(url).is_some_and(Purpose::is_server_program);
        let starts_with_it = self.0.first().is_some_and(|(term, _)| term.force().is_some());
        match self.others() {
            // A script does the work of a link to the home page.
            _ if url.path() == "/" && url.query().is_none() => LinkSign::Neutral,
            _ if is_bare => LinkSign::Acts,
            _ if !starts_with_it || !self.has_a_name() => LinkSign::Neutral,
            1 if is_a_program && !is_a_plain_page(url) => LinkSign::Acts,
            2.. if is_a_plain_page(url) => LinkSign::Neutral,
            _ => LinkSign::Commands,
        }
    }

    /// Whether the path has its verb in a place where no page has its title: before an object, as in `/delete/about-us`,
    /// after one, as in `/subscriptions/abc/cancel`, or among an administrator's tools, as in `/admin/clear-cache`.
    fn is_spelt_out(&self, verb: &str, force: Force, url: &Url) -> bool {
        let segments: Vec<String> = segments_of(url.path()).into_iter().map(squeezed).collect();
        let is_named =
            |folder: &str| self.content().any(|(_, word)| word.trim_end_matches('s') == folder.trim_end_matches('s'));
        let is_sure_verb = force >= Force::Strong && self.is_bare(force);
        self.has_a_name()
            && match segments.as_slice() {
                [.., folder, _, last] if last == verb && is_named(folder) => true,
                [.., folder, id, last] if last == verb && is_a_collection(folder) && self.is_bare(force) => {
                    is_sure_verb || (force == Force::Faint && id.parse::<u64>().is_ok())
                }
                [.., folder, last] if folder == "admin" => *last == self.whole() && !url.path().ends_with('/'),
                [.., own, _] => own == verb && is_sure_verb,
                _ => false,
            }
    }

    /// Whether the query says the same, as `hideminor=1` does for "Hide", and `do=media&tab=upload` for "Upload".
    fn is_in_the_query(&self, verb: &str, url: &Url) -> bool {
        let is_the_label = |value: &str| value.rsplit(':').next().is_some_and(|name| squeezed(name) == self.whole());
        parameters(url).any(|(key, value)| {
            (squeezed(&key).starts_with(verb) && matches!(&*value, "1" | "true"))
                || (is_the_label(&value) && calls_a_function(url))
        })
    }

    /// The more that the URL looks like a command, the more the label must show that it is about that word.
    fn describes(&self, url: &Url) -> bool {
        let words = self.content().map(|(term, _)| if term == Term::Character { 1 } else { 2 }).sum::<usize>() / 2;
        let explains = self.has(Term::Topic);
        let points = self.has(Term::Pointer);
        if words < 2 || (points && !explains) {
            return false;
        }
        path_verbs(url).iter().all(|verb| {
            let stem = verb.word.trim_end_matches('e');
            let mention = self.content().map(|(_, word)| word).find(|word| word.starts_with(stem));
            let is_inflected = mention.is_some_and(|word| word != verb.word);
            match verb.force {
                Force::SignOut => explains,
                _ if points && mention.is_none() => false,
                _ if verb.is_in_a_program => mention.is_some() && (explains || words > DESCRIPTION_WORDS),
                Force::Strong => mention.is_some() && (explains || words >= DESCRIPTION_WORDS),
                _ if verb.follows_an_id && mention.is_none() && !explains => false,
                Force::Weak | Force::Faint => is_inflected || words >= DESCRIPTION_WORDS,
            }
        })
    }
}

/// Whether a verb ends a path that has room for its object before it: `/wiki/hello/purge`.
fn ends_deep_in(url: &Url, verb: &str) -> bool {
    matches!(segments_of(url.path()).as_slice(), [_, _, .., last] if squeezed(last) == verb)
}

/// Whether it has the form in which content management systems address any page: `/node/55` or `/index.php?id=55`.
fn is_a_plain_page(url: &Url) -> bool {
    let last_segment = segments_of(url.path()).pop().unwrap_or_default();
    let program = last_segment.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let shows = url.path().ends_with('/') || ["index", "default", "view", "show", "page"].contains(&program.as_str());
    match parameters(url).filter(|(key, _)| !key.starts_with("utm_") && key != "lang").count() {
        0 => url.query().is_some() || last_segment.ends_with(|c: char| c.is_ascii_digit()),
        1 => shows,
        _ => false,
    }
}

/// Whether the label is the name of what the URL shows, as "Delete" is for `?title=Delete`.
fn is_its_name(url: &Url, label: &str) -> bool {
    // Manuals add a section or the arguments: "rename(2)".
    let name = squeezed(label.split('(').next().unwrap_or(label));
    let ends_its_path = || segments_of(url.path()).pop().is_some_and(|last| squeezed(last) == name);
    let keys = "id code title name term word topic search q s query keyword tag category author";
    // A wiki's page can lie in a namespace or under another page: `?title=Help:Commands/Delete`.
    let is_named = |value: &str| {
        squeezed(value) == name
            || (parameters(url).count() == 1
                && value.rsplit([':', '/']).next().is_some_and(|last| squeezed(last) == name))
    };
    (is_freely_named(url) && ends_its_path())
        || parameters(url).any(|(key, value)| keys.split(' ').any(|own| own == key) && is_named(&value))
}

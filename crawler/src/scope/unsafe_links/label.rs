//! What a link's label shows. "Delete this comment" is a command, "Why we delete old accounts" describes a page, and
//! "Read more" says nothing. "Delete a file" could be either, and so the address decides.

use url::Url;

use super::address::{has_an_object, is_a_file, is_in_a_repository, parameters, path_verbs};
use super::vocabulary::{Force, Term, squeezed, terms};
use crate::model::candidate::LinkSign;

/// A command is short, and the start of a description is enough.
const MAX_LABEL_BYTES: usize = 200;
/// Fewer words are often a name or a gesture, such as "Thumbs up".
const DESCRIPTION_WORDS: usize = 3;

/// What a text says of the link to a URL that it labels.
pub fn sign_of_label(text: &str, url: &Url) -> LinkSign {
    if text.is_empty() || is_a_file(url) {
        return LinkSign::Neutral;
    }
    // A remark in brackets is no part of a command: "Log out (jsmith)".
    let text = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    let text =
        text.split_once(" (").filter(|(_, rest)| rest.trim_end().ends_with(')')).map_or(text, |(start, _)| start);
    let label = Label(terms(text));
    match label.imperative() {
        Some((verb, force)) if label.is_bare(force) && !names_its_subject(url, text) => {
            sign_of_command(verb, force, url)
        }
        None if label.describes(url) => LinkSign::Describes,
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
        all.filter(|(term, _)| !matches!(term, Term::Filler | Term::Pointer | Term::Yours))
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

    /// Whether its verb applies to the thing at hand, and has no subject of its own as a title's does.
    fn is_bare(&self, force: Force) -> bool {
        let others = self.content().filter(|(term, _)| *term != Term::Object && term.force().is_none()).count();
        let points_at_an_object = self.0.windows(2).any(|pair| (pair[0].0, pair[1].0) == (Term::Pointer, Term::Object));
        match others {
            0 => force == Force::SignOut || !self.has(Term::Yours),
            1 => self.has(Term::Pointer),
            _ => points_at_an_object,
        }
    }

    /// The more that the URL looks like a command, the more the label must show that it is about that word.
    fn describes(&self, url: &Url) -> bool {
        let words = self.content().map(|(term, _)| if term == Term::Character { 1 } else { 2 }).sum::<usize>() / 2;
        let explains = self.has(Term::Topic);
        if words < 2 || (self.has(Term::Pointer) && !explains) {
            return false;
        }
        path_verbs(url).iter().all(|verb| {
            let stem = verb.word.trim_end_matches('e');
            let mention = self.content().map(|(_, word)| word).find(|word| word.starts_with(stem));
            let is_inflected = mention.is_some_and(|word| word != verb.word);
            match verb.force {
                Force::SignOut => explains,
                _ if verb.is_in_a_program => mention.is_some() && (explains || words > DESCRIPTION_WORDS),
                Force::Strong => explains || (mention.is_some() && words >= DESCRIPTION_WORDS),
                Force::Weak | Force::Faint => is_inflected || words >= DESCRIPTION_WORDS,
            }
        })
    }
}

fn sign_of_command(verb: &str, force: Force, url: &Url) -> LinkSign {
    let last_segment = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    match force {
        // A script does the work of a link to the home page.
        Force::SignOut if url.path() == "/" && url.query().is_none() => LinkSign::Neutral,
        Force::SignOut => LinkSign::Acts,
        _ if !has_an_object(url) => LinkSign::Neutral,
        Force::Strong => LinkSign::Acts,
        Force::Faint if squeezed(last_segment) == verb => LinkSign::Acts,
        _ if is_a_plain_page(url, last_segment) => LinkSign::Neutral,
        Force::Weak | Force::Faint => LinkSign::Invites,
    }
}

/// Whether it has the form in which content management systems address any page: `/node/55` or `/index.php?id=55`.
fn is_a_plain_page(url: &Url, last_segment: &str) -> bool {
    let program = last_segment.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let shows = url.path().ends_with('/') || ["index", "default", "view", "show", "page"].contains(&program.as_str());
    match parameters(url).filter(|(key, _)| !key.starts_with("utm_") && key != "lang").count() {
        0 => url.query().is_some() || last_segment.ends_with(|c: char| c.is_ascii_digit()),
        1 => shows,
        _ => false,
    }
}

/// Whether the label is the name of what the URL shows, as "Delete" is for `?title=Delete`.
fn names_its_subject(url: &Url, label: &str) -> bool {
    let is_its_name = || url.path().split('/').rfind(|own| !own.is_empty()) == Some(label.trim());
    let keys = "id title name term word topic search q s query keyword tag category author";
    (is_its_name() && is_in_a_repository(url))
        || parameters(url)
            .any(|(key, value)| keys.split(' ').any(|own| own == key) && squeezed(&value) == squeezed(label))
}

//! What the name of an endpoint or a command shows, such as `loadMorePosts` or `save_answer`.

use url::Url;

use crate::scope::unsafe_links::address::{is_an_id, is_command_key, segments_of};
use crate::scope::unsafe_links::vocabulary::{Force, Term, squeezed, terms};

const READING: &str = "get list search find query queries load loadmore fetch filter filters facet facets browse lookup \
    show retrieve suggest autocomplete results render paginate msearch";
/// Beyond the verbs of links. A POST is far more often a command than a link is.
const CHANGING: &str = "apply register registration signup sign login signin book booking send pay payment order \
    checkout join donate rsvp rate set put insert store write mark record consent feedback enquire enquiry contact \
    increment increase change modify attend read seen claim invite start finish complete";
/// As the last word of a name, each is a counter or else data, such as `enrolment_statistics`.
const COUNTING: &str = "view views visit visits count stats statistics metrics";
const REPORTING: &str = "pageview pageviews postviews counter hit hits impression impressions track tracker tracking \
    analytics telemetry beacon collect ping heartbeat log logs rum vitals pvc envelope";
/// Beyond those that name a link's command.
const COMMAND_KEYS: &str = "operation operationname methodname function intent handler";

/// What a name says that its request does, from the least harmful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    Reads,
    MayCount,
    Reports,
    Changes,
    /// It has a verb such as `delete`, which is never anything else.
    SurelyChanges,
}

/// The worst that the commands in a query show, such as `action=load_more`.
pub fn intent_of_commands(url: &Url) -> Option<Intent> {
    let is_a_command = |key: &str| is_command_key(key) || is_in(COMMAND_KEYS, key);
    url.query_pairs().filter(|(key, _)| is_a_command(&squeezed(key))).filter_map(|(_, value)| intent_of(&value)).max()
}

/// What the end of a path shows. A folder is often a section, such as `/registration/`, so only a link's verbs count there.
pub fn intent_of_path(url: &Url) -> Option<Intent> {
    let mut names = segments_of(url.path());
    names.retain(|segment| !is_an_id(segment));
    let last = names.pop()?;
    let last = last.rsplit_once('.').filter(|(_, ext)| ext.len() <= 4).map_or(last, |(name, _)| name);
    let has_a_verb = |name: &str| terms(&spaced(name)).iter().any(|(term, _)| term.force() >= Some(Force::Weak));
    let by_folder = names.last().and_then(|folder| match intent_of(folder)? {
        Intent::MayCount => None,
        Intent::Changes if !has_a_verb(folder) => None,
        intent => Some(intent),
    });
    names.iter().any(|name| has_a_strong_verb(name)).then_some(Intent::SurelyChanges).or(intent_of(last)).or(by_folder)
}

pub fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|own| own.eq_ignore_ascii_case(word))
}

/// The first word that shows anything decides, as `get` does in `getUpdates`. A verb such as `delete` decides anywhere.
fn intent_of(name: &str) -> Option<Intent> {
    let terms = terms(&spaced(name));
    let of = |(at, (term, word)): (usize, &(Term, String))| match word {
        _ if is_in(READING, word) => Some(Intent::Reads),
        _ if is_in(REPORTING, word) => Some(Intent::Reports),
        _ if (is_in(COUNTING, word) && at + 1 == terms.len()) || word == "popular" => Some(Intent::MayCount),
        _ if word == "block" => None,
        _ => (term.force().is_some() || is_in(CHANGING, word) || word == "mutation").then_some(Intent::Changes),
    };
    let ends_in = |list: &str| terms.last().is_some_and(|(_, word)| is_in(list, word));
    match terms.iter().enumerate().find_map(of) {
        _ if has_a_strong_verb(name) => Some(Intent::SurelyChanges),
        _ if ends_in("save submit create add update mutation") => Some(Intent::Changes),
        // `apply_filters`, but not `save_filters`.
        _ if ends_in("filter filters") && terms[0].1 == "apply" => Some(Intent::Reads),
        intent => intent,
    }
}

fn has_a_strong_verb(name: &str) -> bool {
    terms(&spaced(name)).iter().any(|(term, _)| term.force() >= Some(Force::Strong))
}

/// With a space between the words of a name in camel case or snake case.
fn spaced(name: &str) -> String {
    let (mut text, mut follows_a_small_letter) = (String::new(), false);
    for letter in name.chars() {
        text.extend((follows_a_small_letter && letter.is_uppercase()).then_some(' '));
        text.push(if letter.is_alphanumeric() { letter } else { ' ' });
        follows_a_small_letter = letter.is_lowercase();
    }
    text
}

//! What the name of an endpoint or a command shows, such as `loadMorePosts` or `save_answer`.

use crate::scope::unsafe_links::vocabulary::{Force, Term, terms};

const READING: &str = "get list search find query queries load loadmore fetch filter filters facet facets browse lookup \
    show retrieve suggest autocomplete results render paginate msearch";
/// Beyond the verbs of links. A POST is far more often a command than a link is.
pub const CHANGING: &str = "apply register registration signup sign login signin book booking send pay payment order \
    checkout join donate rsvp rate set put insert store write mark record consent feedback enquire enquiry contact \
    increment increase change modify attend read seen claim invite start finish complete";
/// These count a visit only as the last word of a name, as in `post_views`.
const COUNTING: &str = "view views count stats statistics";
const REPORTING: &str = "pageview pageviews postviews counter hit hits visit visits impression impressions track tracker \
    tracking analytics telemetry beacon collect ping heartbeat log logs metric metrics rum vitals pvc envelope";

/// What a name says that its request does, from the least harmful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    Reads,
    Reports,
    Changes,
}

pub fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|own| own == word)
}

/// The first word that shows anything decides, as `get` does in `getUpdates`. A verb such as `delete` decides anywhere.
pub fn intent_of(name: &str) -> Option<Intent> {
    let terms = terms(&spaced(name));
    let of = |(at, (term, word)): (usize, &(Term, String))| match word {
        _ if is_in(READING, word) => Some(Intent::Reads),
        _ if is_in(REPORTING, word) || (is_in(COUNTING, word) && at + 1 == terms.len()) => Some(Intent::Reports),
        _ if word == "block" => None,
        _ => (term.force().is_some() || is_in(CHANGING, word) || word == "mutation").then_some(Intent::Changes),
    };
    let ends_in = |list: &str| terms.last().is_some_and(|(_, word)| is_in(list, word));
    match terms.iter().enumerate().find_map(of) {
        _ if has_a_strong_verb(name) || ends_in("save submit create add update mutation") => Some(Intent::Changes),
        // `apply_filters`, but not `save_filters`.
        _ if ends_in("filter filters") && terms[0].1 == "apply" => Some(Intent::Reads),
        intent => intent,
    }
}

pub fn has_a_strong_verb(name: &str) -> bool {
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

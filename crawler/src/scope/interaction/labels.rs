//! Whether a control's label looks like an action.

use super::names::is_in;
use crate::scope::unsafe_links::vocabulary::{Force, Term, terms};

/// Beyond the verbs of links. Each also begins the names of tabs.
const INVITATIONS: &str = "apply register enrol enroll join donate contact rsvp subscribe enquire";
const COMMANDS: &str = "send checkout finish agree proceed login signin signup remind favourite favorite bookmark";
/// These are verbs only alone, or before a word such as "now" or "my": "Book reviews" is no action.
const NOUNS_TOO: &str = "book order pay request sign log start complete block update like flag reply move";

/// `is_a_view` says that the control is declared to be a tab, an accordion or a route.
pub fn may_click(labels: &[String], is_a_view: bool) -> bool {
    labels.iter().all(|label| !is_an_action(label, is_a_view))
}

fn is_an_action(label: &str, is_a_view: bool) -> bool {
    let terms = terms(label);
    // A question or a guide is about its verb.
    if label.trim_end().ends_with('?') || terms.iter().any(|(term, _)| *term == Term::Topic) {
        return false;
    }
    let is_a_verb = |at: usize| match (&terms[at], terms.get(at + 1)) {
        ((_, word), next) if is_a_view && at == 0 && (is_in(INVITATIONS, word) || word == "add") => {
            next.is_some_and(|(term, word)| matches!(term, Term::Pointer | Term::Object) || word == "now")
        }
        ((_, word), next) if is_in(NOUNS_TOO, word) => next
            .map_or(at == 0 || terms[at - 1].1 == "and", |(term, word)| {
                matches!(term, Term::Pointer | Term::General | Term::Object) || is_in("now up in", word)
            }),
        ((_, word), _) if word == "contact" || word == "hide" => false,
        ((term, word), _) => term.force().is_some() || is_in(INVITATIONS, word) || is_in(COMMANDS, word),
    };
    // A command comes first, after "and" or "Next:", or last in some languages.
    let is_in_place = |at: &usize| match terms[*at].0 {
        Term::FinalVerb(_) | Term::Verb(Force::SignOut) => true,
        _ => {
            *at == 0
                || is_in("and then next yes please i", &terms[at - 1].1)
                || terms[..*at].iter().all(|(term, _)| *term == Term::Filler)
        }
    };
    (0..terms.len()).filter(is_in_place).any(is_a_verb)
}

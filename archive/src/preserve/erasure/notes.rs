//! The texts and screenshots that show what a rule erases, though they are named after another URL.

use std::collections::BTreeSet;

use url::Url;
use yearbook_formats::surt::surt;

use crate::access::coverage::renderings::is_named_like_a_script;
use crate::access::rules::{InForce, Relation, Rule};
use crate::error::Result;
use crate::index::capture_key;
use crate::index::needs::is_decoration;
use crate::index::unfiltered::Unfiltered;
use crate::index::visits::{SAME_CRAWL_SECONDS, Visit};
use crate::store::capture::Location;
use crate::store::notes::NoteKind;

/// What is erased of all that a visit saw. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Nothing,
    /// A picture, a style sheet or the like, which only screenshots show.
    Decoration,
    /// A script, which may have had some of the text.
    Script,
    /// Data, so that the rendering which an import made of the text goes too. The list stays, since a text that is
    /// imported later is judged by it.
    Data,
    /// The page that it was redirected to.
    Page,
}

/// The records that go because of a rule: notes, and the renderings that imports have made of them. Those of a page
/// under a legal hold stay until that is lifted.
pub fn erased_with(view: &Unfiltered, rules: &InForce, rule: &Rule) -> Result<Vec<Location>> {
    let (mut urls, mut erased) = (BTreeSet::new(), Vec::new());
    for prefix in rule.urls.prefixes() {
        urls.extend(view.snapshot.urls_that_led_to(&prefix, usize::MAX)?);
        urls.extend(match rule.relation {
            Relation::Rendering => view.snapshot.urls_with_notes(&prefix, None)?,
            _ => view.snapshot.urls_that_loaded(&prefix)?,
        });
    }
    for url in urls {
        for visit in Visit::all(view, &url)? {
            if visit.route.iter().any(|url| rules.holds(url)) {
                continue;
            }
            let loss = loss(view, rules, rule, &visit)?;
            let goes = |kind: NoteKind| match kind {
                NoteKind::PageInfo => loss == Loss::Page,
                NoteKind::Text => loss >= Loss::Script,
                _ => loss >= Loss::Decoration,
            };
            erased.extend(visit.notes.iter().filter(|note| goes(note.kind)).map(|note| note.location.clone()));
            if loss == Loss::Data
                && visit.notes.iter().any(|note| note.kind == NoteKind::Text)
                && let Some((page, url)) = visit.page.as_ref().zip(visit.route.last())
            {
                let rows = view.snapshot.postings(&capture_key(url))?.rows().into_iter();
                erased.extend(rows.filter(|row| row.is_a_rendering() && row.time == page.time).map(|row| row.location));
            }
        }
    }
    Ok(erased)
}

fn loss(view: &Unfiltered, rules: &InForce, rule: &Rule, visit: &Visit) -> Result<Loss> {
    if rule.relation == Relation::Rendering {
        let is_its_page = visit.route.last().is_some_and(|url| surt(url) == surt(&rule.urls.url));
        let is_listed = is_its_page && visit.page.as_ref().is_some_and(|page| rule.listed.contains(&page.time));
        return Ok(if is_listed { Loss::Data } else { Loss::Nothing });
    }
    for url in &visit.route[1..] {
        if was_given_erased(view, rules, visit, url)? {
            return Ok(Loss::Page);
        }
    }
    if visit.notes.iter().all(|note| note.kind == NoteKind::PageInfo) {
        return Ok(Loss::Nothing);
    }
    // The list cannot say that this visit was not the one that loaded it.
    let Ok(loaded) = visit.loaded(view) else { return Ok(Loss::Script) };
    let mut loss = Loss::Nothing;
    for loaded in loaded {
        if was_given_erased(view, rules, visit, &loaded.url)? {
            loss = loss.max(match loaded.url.path() {
                path if is_decoration(&loaded.media_type, path) => Loss::Decoration,
                path if is_named_like_a_script(path) => Loss::Script,
                _ => Loss::Data,
            });
        }
    }
    Ok(loss)
}

/// Once the erased captures are gone, an erased time that is nearer than any capture stands for them.
fn was_given_erased(view: &Unfiltered, rules: &InForce, visit: &Visit, url: &Url) -> Result<bool> {
    let distances = rules.about(url).into_iter().filter_map(|rule| rule.distance_from_erased(visit.time));
    let Some(distance) = distances.min() else { return Ok(false) };
    let given = visit.given(view, url)?.map(|given| given.time);
    let is_nearest = distance == 0 || given.is_none_or(|time| distance < time.0.abs_diff(visit.time.0));
    Ok(given.is_some_and(|time| rules.erases(url, time)) || (is_nearest && distance <= SAME_CRAWL_SECONDS))
}

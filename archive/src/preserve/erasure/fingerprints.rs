//! What a rule hides elsewhere is derived from the captures that it names. So before an erasure destroys those, that
//! is written into the rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use yearbook_formats::time::Period;

use crate::access::audit::AuditEntry;
use crate::access::coverage::content::{ContentKeys, bound_by};
use crate::access::coverage::implied::{key_of, up_to_its_space};
use crate::access::coverage::renderings::{Scrutiny, data_of};
use crate::access::rules::{Effect, Rule, RuleBook, UrlPattern};
use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::Capture;

/// Adds the fingerprints of the `to_erase` to each rule that names them, and hides the data that only they were built
/// from, if no rule names that.
pub(super) fn remember(book: &RuleBook, view: &Unfiltered, to_erase: &[Capture]) -> Result<()> {
    let (rules, mut named) = (book.in_force()?, BTreeMap::<_, (&Rule, Vec<&Capture>)>::new());
    let (mut keys, mut gone) = (BTreeSet::new(), HashSet::new());
    for capture in to_erase {
        let key = key_of(&capture.url);
        for rule in rules.about_key(&key).into_iter().filter(|own| own.is_named() && own.period.contains(capture.time))
        {
            named.entry(&rule.id).or_insert((rule, Vec::new())).1.push(capture);
        }
        gone.insert((key.clone(), capture.time));
        keys.insert(key);
    }
    let mut fingerprints = BTreeMap::new();
    for (id, (rule, captures)) in named {
        let mut content = ContentKeys::default();
        bound_by(view, rule, captures, &mut content)?;
        let new = &content.fingerprints() - &rule.content;
        fingerprints.extend((!new.is_empty()).then_some((id, new)));
    }

    let mut needs = Vec::new();
    for key in &keys {
        let own = view.snapshot.needs_of(key)?.into_iter();
        needs.extend(own.filter(|need| gone.contains(&(up_to_its_space(&need.page), need.time))));
    }
    let is_down = |key: &str, time| rules.names(key, time);
    let hiding = |capture: &Capture| {
        let (urls, period) =
            (UrlPattern::exact(capture.url.parse().ok()?), Period { from: capture.time, to: capture.time });
        Some(Rule::new(urls, period, Effect::Hidden, "yearbook", "an erased page was built from it"))
    };
    let data: Vec<Rule> =
        data_of(view, needs, None, &is_down, Scrutiny::Types)?.own.iter().filter_map(hiding).collect();

    let detail = format!("rules with new fingerprints: {}, data hidden: {}", fingerprints.len(), data.len());
    let changed = book.change(|now| {
        let entry = AuditEntry::new("yearbook", "bind", "what is being erased").with_detail(detail);
        let is_changed = !fingerprints.is_empty() || !data.is_empty();
        for rule in now.takedowns.iter_mut().filter(|rule| rule.is_named()) {
            rule.content.extend(fingerprints.remove(&rule.id).into_iter().flatten());
        }
        now.add(data);
        is_changed.then_some(entry)
    });
    changed.map(drop)
}

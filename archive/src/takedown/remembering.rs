//! What a rule hides elsewhere is derived from the captures that it names. So before an erasure destroys those, that
//! is written into the rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::content::{Content, bound_by};
use super::implied::{key_of, up_to_its_space};
use super::renderings::{Scrutiny, data_of};
use crate::custody::{Act, Effect, Rule, UrlPattern};
use crate::{Archive, Capture, Period, Result, View};

impl Archive {
    /// Gives each rule that names some of the `doomed` their fingerprints, and hides the data that only they were built
    /// from, if no rule names that. `view` is one of everything.
    pub(crate) fn remember_before_erasing(&self, view: &View, doomed: &[Capture]) -> Result<()> {
        let (rules, mut named) = (self.rules()?, BTreeMap::<_, (&Rule, Vec<&Capture>)>::new());
        let (mut keys, mut gone) = (BTreeSet::new(), HashSet::new());
        for capture in doomed {
            let key = key_of(&capture.url);
            for rule in
                rules.about_key(&key).into_iter().filter(|own| own.is_named() && own.period.contains(capture.time))
            {
                named.entry(&rule.id).or_insert((rule, Vec::new())).1.push(capture);
            }
            gone.insert((key.clone(), capture.time));
            keys.insert(key);
        }
        let mut fingerprints = BTreeMap::new();
        for (id, (rule, captures)) in named {
            let mut content = Content::default();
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
        let changed = self.custody.change(|now| {
            let act = Act::new("yearbook", "bind", "what is being erased").with_detail(detail);
            let is_changed = !fingerprints.is_empty() || !data.is_empty();
            for rule in now.takedowns.iter_mut().filter(|rule| rule.is_named()) {
                rule.content.extend(fingerprints.remove(&rule.id).into_iter().flatten());
            }
            now.add(data);
            is_changed.then_some(act)
        });
        changed.map(drop)
    }
}

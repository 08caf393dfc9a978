//! What the pages say about one address: whether it would be crawled, and why it is not in the archive.

use url::Url;
use yearbook_archive::access::view::View;
use yearbook_crawler::report::explain::{self, Forecast};
use yearbook_crawler::report::obstacle::Obstacle;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Timestamp;
use yearbook_search_ui::crawl_control::{Absence, Remedy, ScopeTest};

use super::Controller;
use crate::config::collection::{self, Name};

/// What precedes a line of a seed list or a pattern of the settings in a reason, and what a reader is shown for that.
const QUOTED_RULES: [(&str, &str); 2] = [("excluded by ", "a curator"), ("in the scope of ", "a seed")];

impl Controller {
    pub(super) fn test_address(&self, name: &Name, url: &Url) -> anyhow::Result<ScopeTest> {
        if self.0.archive.rules.in_force()?.erases(url, Timestamp::now()) {
            let rule = "it has been erased, so every crawl skips it".into();
            return Ok(ScopeTest {
                is_in_scope: false,
                rule,
                last_status: None,
                overrulable_in: None,
                remedy: Remedy::None,
            });
        }
        let Forecast { is_fetched, reason, last_time, overrulable_in, obstacle } =
            explain::forecast(self.0.folder(), &self.0.view()?, &self.plan(name)?, url)?;
        let remedy = remedy(url, obstacle, overrulable_in.is_some());
        Ok(ScopeTest { is_in_scope: is_fetched, rule: reason, last_status: last_time, overrulable_in, remedy })
    }

    pub(super) fn absences(&self, view: &View, url: &Url) -> anyhow::Result<Vec<Absence>> {
        // A curator knows of the takedown. To other readers the URL must look like any that was never found.
        let is_closed = view.closed_intranets().any(|host| url.host_str() == Some(host));
        if view.is_public() || (self.1.is_none() && view.hides(url, Timestamp::now())) {
            return Ok(Vec::new());
        }
        let mut all = Vec::new();
        let mut names = collection::names(self.0.folder())?;
        names.retain(|name| self.controls(name.as_str()) || !(is_closed || view.is_closed(name.as_str())));
        for plan in names.iter().filter_map(|name| self.plan(name).ok()) {
            all.push(explain::explain(self.0.folder(), view, &plan, url)?);
        }
        explain::retain_relevant(&mut all);
        let absence = |own: explain::Explanation| match self.controls(&own.collection) {
            true => Absence {
                reason: without_hidden_urls(view, &own.reason),
                can_be_overruled: own.finding.is_some(),
                remedy: remedy(url, own.obstacle, own.finding.is_some()),
                crawl: own.crawl.filter(|_| !own.is_foreign),
            },
            false => Absence {
                reason: without_rules(&own.reason),
                can_be_overruled: false,
                remedy: Remedy::None,
                crawl: None,
            },
        };
        let mut absences: Vec<Absence> = all.into_iter().map(absence).collect();
        absences.dedup();
        Ok(absences)
    }
}

fn remedy(url: &Url, obstacle: Option<Obstacle>, can_be_overruled: bool) -> Remedy {
    match obstacle {
        None => Remedy::Capture,
        Some(_) if can_be_overruled => Remedy::None,
        Some(obstacle) => Remedy::Advice(obstacle.advice(url)),
    }
}

/// Seed lists and settings are for curators, and a pattern can name other pages than the one that was asked for.
fn without_rules(reason: &str) -> String {
    QUOTED_RULES.iter().fold(reason.into(), |reason, (lead, replacement)| {
        let Some((start, rule)) = reason.split_once(lead) else { return reason };
        // A seed has no space in it. A pattern can have some, and ends the reason.
        let rest = rule.split_once(", ").filter(|_| !lead.starts_with("excluded")).map(|(_, rest)| format!(", {rest}"));
        format!("{start}{lead}{replacement}{}", rest.unwrap_or_default())
    })
}

fn without_hidden_urls(view: &View, reason: &str) -> String {
    let is_hidden = |word: &str| {
        let url = parse_typed_url(word.trim_start_matches(['+', '-']).trim_end_matches([',', ';']));
        word.contains('/') && url.is_some_and(|url| view.hides(&url, Timestamp::now()))
    };
    reason.split(' ').map(|word| if is_hidden(word) { "(taken down)" } else { word }).collect::<Vec<_>>().join(" ")
}

//! Every capture that a query matches, for an export. It has no limit of time, and folds nothing.

use std::collections::BTreeMap;

use yearbook_formats::surt::surt;
use yearbook_formats::time::Period;

use super::budget::Budget;
use super::query::Query;
use super::{Search, context, matches};
use crate::access::view::View;
use crate::error::Error;
use crate::index::cluster::Engine;
use crate::index::put_in_order;
use crate::store::capture::Capture;

/// By key, and then by time. Where the period falls between two captures, the earlier one is given.
pub fn each_matching<E: From<Error>>(
    view: &View,
    query: &Query,
    period: Period,
    take: &mut dyn FnMut(Capture) -> Result<(), E>,
) -> Result<(), E> {
    let budget = Budget::unlimited();
    let mut context = context(view, &Search::during(period), query, &budget);
    // The cluster may lack the latest.
    context.engine.set(Engine::Tantivy);
    let clauses = context.planner().clauses(&query.about_texts())?;
    let (matches, _) = matches(&mut context, query, &clauses, usize::MAX)?;
    let mut pages = BTreeMap::<String, Vec<_>>::new();
    for versions in matches.chunk_by(|a, b| a.page == b.page) {
        if let Ok(url) = context.segment(versions[0]).url(versions[0].document)?.parse() {
            pages.entry(surt(&url)).or_default().push((url, versions));
        }
    }
    let mut spans = Vec::new();
    for spellings in pages.into_values() {
        let mut captures = Vec::new();
        for (url, versions) in spellings {
            context.matched_spans(versions, &mut spans);
            let history = view.history(&url)?;
            for matched in spans.iter().filter(|matched| context.when.admits(matched)) {
                let (span, period) = (matched.span, context.when.period);
                let own = history.iter().filter(|capture| {
                    capture.version == Some(span.version) && (span.first..=span.last).contains(&capture.time)
                });
                let before = captures.len();
                captures.extend(
                    own.clone()
                        .filter(|capture| {
                            period.contains(capture.time) && context.when.admits_capture(span, capture.time)
                        })
                        .cloned(),
                );
                if captures.len() == before {
                    let earlier = history.iter().rfind(|capture| {
                        capture.version == Some(span.version) && capture.time <= span.last.min(period.to)
                    });
                    captures.extend(earlier.cloned());
                }
            }
        }
        put_in_order(&mut captures);
        captures.into_iter().try_for_each(&mut *take)?;
    }
    Ok(())
}

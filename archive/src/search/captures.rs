//! Every capture that a query matches, for an export. It has no limit of time, and folds nothing.

use std::collections::BTreeMap;

use super::budget::Budget;
use super::query::Query;
use super::{Search, context, matches};
use crate::cluster::Engine;
use crate::{Capture, Error, Period, View, surt};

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
    let matches = matches(&mut context, query)?;
    let mut pages = BTreeMap::<String, Vec<_>>::new();
    for versions in matches.chunk_by(|a, b| a.page == b.page) {
        if let Ok(url) = context.versions(versions[0]).url(versions[0].document)?.parse() {
            pages.entry(surt(&url)).or_default().push((url, versions));
        }
    }
    let mut stands = Vec::new();
    for spellings in pages.into_values() {
        let mut captures = Vec::new();
        for (url, versions) in spellings {
            context.stands(versions, &mut stands);
            let history = view.history(&url)?;
            for stand in stands.iter().filter(|stand| context.when.admits(stand)) {
                let (span, period) = (stand.span, context.when.period);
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
        crate::index::put_in_order(&mut captures);
        captures.into_iter().try_for_each(&mut *take)?;
    }
    Ok(())
}

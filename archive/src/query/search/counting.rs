//! Every page that matches, with no ranking and no folding of copies, for those who count. A variant is no page.

use std::collections::BTreeMap;

use tantivy::DocId;
use yearbook_formats::time::{Month, Period};

use super::budget::Budget;
use super::dates::MatchRun;
use super::matching::{Context, Match};
use super::query::Query;
use super::{Search, context};
use crate::access::text_index::FilteredSegment;
use crate::access::view::View;
use crate::error::Result;
use crate::index::Span;
use crate::index::cluster::Engine;
use crate::query::variants::{concerned, representatives};

/// The last version of a page that matched in the period.
pub struct Page<'a> {
    pub segment: FilteredSegment<'a>,
    pub document: DocId,
    pub span: Span,
    pub run: MatchRun,
}

/// Visits the pages that matched in a period.
pub fn each_page<'a>(
    view: &'a View,
    query: &Query,
    period: Period,
    budget: &Budget,
    mut take: impl FnMut(Page<'a>),
) -> Result<()> {
    let context = context(view, &Search::during(period), query, budget);
    let (segments, mut spans) = (view.texts().segments(), Vec::new());
    let (mut pages, mut identities) = (Vec::new(), Vec::new());
    let has_variants = segments.iter().any(|segment| segment.versions.has_variants());
    let matches = context.local_matches(&context.planner().all(&query.about_texts())?)?;
    for (step, versions) in context.by_page(&matches).enumerate() {
        if budget.is_spent_at(step) {
            break;
        }
        context.matched_spans(versions, &mut spans);
        let mut admitted = spans.iter().filter(|matched| context.when.admits(matched));
        let own =
            admitted.clone().take_while(|_| has_variants).filter_map(|own| context.identity(versions[own.version]));
        identities.extend(own.map(|identity| (pages.len() as u64, identity)));
        if let Some(matched) = admitted.next_back() {
            let Match { segment, document, .. } = versions[matched.version];
            pages.push(Page { segment: segments[segment as usize], document, span: matched.span, run: matched.run });
        }
    }
    let variants = representatives(identities.iter().copied());
    pages.into_iter().zip(0..).filter(|(_, number)| !variants.contains_key(number)).for_each(|(page, _)| take(page));
    Ok(())
}

/// How many pages a search of each month would match, for the months in which that is any. The period is of
/// whole months. Also returns what counted them.
pub fn count_by_month(
    view: &View,
    query: &Query,
    period: Period,
    budget: &Budget,
) -> Result<(BTreeMap<Month, u64>, Engine)> {
    let (first, last, mut counts) = (Month::of(period.from), Month::of(period.to), BTreeMap::new());
    // Within one year, `year:` says the same of every month.
    let of_year = |year| first.max(Month(year * 12)).through(last.min(Month(year * 12 + 11)));
    let parts =
        if query.mentions_captures() { (first.year()..=last.year()).map(of_year).collect() } else { vec![period] };
    let mut engine = Engine::default();
    for part in parts {
        let (mut context, conditions) = (context(view, &Search::during(part), query, budget), query.about_texts());
        context.when.is_monthly = true;
        if context.when.period.from > context.when.period.to {
            continue;
        }
        let plan = context.planner().all(&conditions)?;
        let (counted, uncounted) = match context.remotely(&plan, |remote| remote.count_by_month())? {
            Some(answer) => answer,
            None => (Vec::new(), context.local_matches(&plan)?),
        };
        engine = context.engine.get();
        counts.extend(counted);
        count(&context, &uncounted, &mut counts);
        discount_variants(&context, &conditions, &mut counts)?;
    }
    Ok((counts, engine))
}

fn count(context: &Context<'_>, matches: &[Match], counts: &mut BTreeMap<Month, u64>) {
    let (first, last) = (Month::of(context.when.period.from).0, Month::of(context.when.period.to).0);
    // By how much each month differs from the one before it.
    let (mut steps, mut spans) = (vec![0i64; (last - first + 2) as usize], Vec::new());
    for (step, versions) in context.by_page(matches).enumerate() {
        if context.budget.is_spent_at(step) {
            break;
        }
        context.matched_spans(versions, &mut spans);
        let mut uncounted = first;
        for months in spans.iter().filter(|matched| context.when.admits(matched)).map(|matched| matched.span.months()) {
            let (from, to) = (months.start().0.max(uncounted), months.end().0.min(last));
            if from <= to {
                steps[(from - first) as usize] += 1;
                steps[(to + 1 - first) as usize] -= 1;
                uncounted = to + 1;
            }
        }
    }
    let mut pages = 0;
    for (month, step) in (first..).zip(steps) {
        pages += step;
        if pages > 0 {
            *counts.entry(Month(month)).or_default() += pages as u64;
        }
    }
}

/// Takes each month's variants off its count. The shards find them, whichever engine has counted.
fn discount_variants(context: &Context<'_>, conditions: &[&Query], counts: &mut BTreeMap<Month, u64>) -> Result<()> {
    let (plan, mut candidates) = (context.planner().all(conditions)?, concerned(&context.segments)?.into_iter());
    let matches = context.gather(|scorer| {
        let within: Vec<_> = candidates.next().into_iter().flatten().map(|document| (document, 0.0)).collect();
        scorer.matches(&plan, Some(&within))
    })?;
    let (mut standing, mut spans) = (Vec::new(), Vec::new());
    for (versions, page) in context.by_page(&matches).zip(0..) {
        context.matched_spans(versions, &mut spans);
        for matched in spans.iter().filter(|matched| context.when.admits(matched)) {
            standing.extend(context.identity(versions[matched.version]).map(|own| (matched.span.months(), page, own)));
        }
    }
    let asked = Month::of(context.when.period.from)..=Month::of(context.when.period.to);
    for (month, pages) in counts.range_mut(asked).take_while(|_| !context.budget.is_spent()) {
        let then = standing.iter().filter(|(months, ..)| months.contains(month)).map(|&(_, page, own)| (page, own));
        *pages = pages.saturating_sub(representatives(then).len() as u64);
    }
    Ok(())
}

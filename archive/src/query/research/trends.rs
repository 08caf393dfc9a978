//! The share of pages that matched each of some queries, month by month.

use yearbook_formats::time::{Month, Period};

use super::{budget, pages};
use crate::access::view::View;
use crate::error::Result;
use crate::index::cluster::Engine;
use crate::query::search::{Query, count_by_month};

/// The counts of one month.
#[derive(Clone, Debug)]
pub struct Point {
    /// Which month.
    pub month: Month,
    /// The pages and documents that stood in it, whether or not they were captured then.
    pub pages: u64,
    /// How many of them matched each query.
    pub matches: Vec<u64>,
}

/// How many pages matched some queries, month by month.
#[derive(Clone, Debug, Default)]
pub struct Trends {
    /// For every month from the first in which a page stood to the last, of those that the period touches.
    pub points: Vec<Point>,
    /// What counted them.
    pub engine: Engine,
}

/// `queries` are as they were typed. A host includes its subdomains.
pub fn trends(view: &View, queries: &[String], host: Option<&str>, period: Period) -> Result<Trends> {
    let (budget, period) = (budget(), Month::of(period.from).through(Month::of(period.to)));
    let (totals, mut engine) = count_by_month(view, &pages(host, None), period, &budget)?;
    let (Some(&first), Some(&last)) = (totals.keys().next(), totals.keys().next_back()) else {
        return budget.check().map(|()| Trends::default());
    };
    let mut series = Vec::new();
    for typed in queries {
        let (counts, by) = count_by_month(view, &pages(host, Some(Query::parse(typed))), first.through(last), &budget)?;
        engine = if by == Engine::OpenSearch { by } else { engine };
        series.push(counts);
    }
    let point = |month| {
        let pages = totals.get(&month).copied().unwrap_or_default();
        // A cluster's large counts are estimates.
        let matches = series.iter().map(|counts| counts.get(&month).map_or(0, |&count| pages.min(count)));
        Point { month, pages, matches: matches.collect() }
    };
    budget.check().map(|()| Trends { points: (first.0..=last.0).map(Month).map(point).collect(), engine })
}

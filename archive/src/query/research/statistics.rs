//! What a host served, month by month.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use url::Url;
use yearbook_formats::media::FileType;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::{Month, Period};

use super::budget;
use crate::access::view::View;
use crate::error::Result;
use crate::index::Tag;
use crate::index::tallies::{Nature, Tally};
use crate::query::variants::{identities, representatives};

/// Of one month. Each URL counts once, by its last capture in it.
#[derive(Clone, Debug, Default)]
pub struct MonthStatistics {
    /// The pages and documents that had content, without their variants.
    pub pages: u64,
    /// Of all that had content: how many, and the bytes of their payloads.
    pub types: BTreeMap<FileType, (u64, u64)>,
    /// How many URLs answered with each HTTP status.
    pub statuses: BTreeMap<u16, u64>,
}

/// For a host and its subdomains, in the months in which any of it was captured.
pub fn statistics(view: &View, host: &str, period: Period) -> Result<BTreeMap<Month, MonthStatistics>> {
    let (budget, mut months) = (budget(), BTreeMap::<Month, MonthStatistics>::new());
    let Ok(root) = Url::parse(&format!("http://{host}/")) else { return Ok(months) };
    // A key has lost its `www`, so those of `www.example.edu` take in all of `example.edu`.
    let is_within = |own: &str| own.strip_suffix(host).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let (segments, mut cards) = (view.texts().segments(), HashSet::default());
    for segment in &segments {
        cards.extend(segment.with_term(&Tag::Card.term())?.into_iter().map(|document| segment.versions.id(document)));
    }
    let (identities, mut concerned) = (identities(&segments)?, BTreeMap::<Month, Vec<_>>::new());
    let mut sums = HashMap::<_, (u64, u64)>::default();
    let count = |Tally { time, status, size, nature, version }| {
        let month = Month::of(time);
        let is_a_page = matches!(nature, Nature::ForReading(_)) && !version.is_some_and(|id| cards.contains(&id));
        if let Some(&identity) = version.filter(|_| is_a_page).and_then(|id| identities.get(&id)) {
            let own = concerned.entry(month).or_default();
            own.push((own.len() as u64, identity));
        }
        let (urls, bytes) = sums.entry((month, status, nature, is_a_page)).or_default();
        (*urls, *bytes) = (*urls + 1, *bytes + size);
    };
    view.each_monthly_capture(&MatchType::Domain.prefixes(&root), is_within, period, || !budget.is_spent(), count)?;

    for ((month, status, nature, is_a_page), (urls, size)) in sums {
        let statistics = months.entry(month).or_default();
        *statistics.statuses.entry(status).or_default() += urls;
        statistics.pages += urls * u64::from(is_a_page);
        if let Nature::Resource(kind) | Nature::ForReading(kind) = nature {
            let (files, bytes) = statistics.types.entry(kind).or_default();
            (*files, *bytes) = (*files + urls, *bytes + size);
        }
    }
    for (month, versions) in concerned {
        months.entry(month).or_default().pages -= representatives(versions.iter().copied()).len() as u64;
    }
    budget.check().map(|()| months)
}

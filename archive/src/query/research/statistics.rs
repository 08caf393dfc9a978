//! What a host served, month by month.

use std::collections::BTreeMap;

use foldhash::HashSet;
use url::Url;
use yearbook_formats::media::FileType;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::{Month, Period};

use super::budget;
use crate::access::view::View;
use crate::error::Result;
use crate::index::Tag;
use crate::query::variants::{identities, is_read, representatives};
use crate::store::capture::{Capture, CaptureClass};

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

impl MonthStatistics {
    /// Returns whether it had content.
    fn add(&mut self, capture: &Capture) -> bool {
        *self.statuses.entry(capture.status).or_default() += 1;
        let has_content = capture.is_success() && capture.digest.is_some() && capture.class() == CaptureClass::Content;
        if has_content {
            let (files, bytes) = self.types.entry(capture.file_type()).or_default();
            (*files, *bytes) = (*files + 1, *bytes + capture.size);
        }
        has_content
    }
}

/// For a host and its subdomains, in the months in which any of it was captured.
pub fn statistics(view: &View, host: &str, period: Period) -> Result<BTreeMap<Month, MonthStatistics>> {
    let (budget, mut months) = (budget(), BTreeMap::<Month, MonthStatistics>::new());
    let Ok(root) = Url::parse(&format!("http://{host}/")) else { return Ok(months) };
    // A key has lost its `www`, so those of `www.example.edu` take in all of `example.edu`.
    let is_within = |url: &str| {
        let rest = Url::parse(url).ok().and_then(|url| Some(url.host_str()?.strip_suffix(host)?.to_string()));
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let (segments, mut cards) = (view.texts().segments(), HashSet::default());
    for segment in &segments {
        cards.extend(segment.with_term(&Tag::Card.term())?.into_iter().map(|document| segment.versions.id(document)));
    }
    let (identities, mut concerned) = (identities(&segments)?, BTreeMap::<Month, Vec<_>>::new());
    for row in view.index().walk_all(MatchType::Domain.prefixes(&root), period.from).take_while(|_| !budget.is_spent())
    {
        let (captures, mut counted) = (row?.1, HashSet::default());
        let mut urls: HashSet<&str> = captures.iter().map(|capture| &*capture.url).collect();
        urls.retain(|url| is_within(url));
        for capture in captures.iter().rev().filter(|own| period.contains(own.time) && urls.contains(&*own.url)) {
            let month = Month::of(capture.time);
            if !counted.insert((&capture.url, month)) {
                continue;
            }
            let statistics = months.entry(month).or_default();
            if statistics.add(capture) && is_read(capture) && !capture.version.is_some_and(|id| cards.contains(&id)) {
                statistics.pages += 1;
                let identity = capture.version.and_then(|id| identities.get(&id));
                concerned.entry(month).or_default().extend(identity.map(|&own| (statistics.pages, own)));
            }
        }
    }
    for (month, versions) in concerned {
        months.entry(month).or_default().pages -= representatives(versions.iter().copied()).len() as u64;
    }
    budget.check().map(|()| months)
}

//! How the results divide by host, type, year, language and collection. A result counts once for each value that it
//! or any of its copies has.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::dates::FIRST_YEAR;
use super::matching::{Context, Found};
use crate::access::text_index::TextIndex;
use crate::index::collection_key;

/// Of each facet but the years, the commonest so many are given.
const MAX_VALUES: usize = 20;

/// How the results divide. The commonest values come first.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Facets {
    /// A host counts its subdomains' results too.
    pub host: Vec<Count>,
    /// By the name of the file type.
    #[serde(rename = "type")]
    pub kind: Vec<Count>,
    /// Newest first.
    pub year: Vec<Count>,
    /// By ISO 639 code.
    pub language: Vec<Count>,
    /// By name.
    pub collection: Vec<Count>,
}

/// One value of a facet.
#[derive(Clone, Debug, Serialize)]
pub struct Count {
    /// As a query would name it.
    pub value: String,
    /// How many results have it.
    pub count: usize,
}

/// The first 64 collections, which are those that the facet counts.
pub struct Collections(Vec<(u32, Arc<str>)>);

impl Collections {
    pub fn of(texts: TextIndex<'_>) -> Self {
        let names = texts.collections().into_iter().filter(|name| !name.is_empty());
        Self(names.take(64).map(|name| (collection_key(&name), name)).collect())
    }

    pub fn name(&self, key: u32) -> Option<&str> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, name)| &**name)
    }

    pub fn bit(&self, key: u32) -> u64 {
        self.0.iter().position(|(own, _)| *own == key).map_or(0, |position| 1 << position)
    }
}

/// Of all the results of a broad search.
#[derive(Clone)]
pub struct Estimate {
    pub total: usize,
    pub facets: Facets,
}

/// How many results have a value, and the sum of their weights.
#[derive(Clone, Copy, Default)]
struct Tally(usize, f64);

impl Tally {
    fn add(&mut self, weight: f64) {
        *self = Self(self.0 + 1, self.1 + weight);
    }
}

impl Facets {
    pub(super) fn of(context: &Context<'_>, results: &[&[Found]]) -> Self {
        Self::weighted(context, results, |_| 1.0, |count, _| count)
    }

    /// For results that each stand for several. `count` gets the number that have a value, and the sum of their weights.
    pub(super) fn weighted(
        context: &Context<'_>,
        results: &[&[Found]],
        weight: impl Fn(&[Found]) -> f64,
        count: impl Fn(usize, f64) -> usize,
    ) -> Self {
        let (mut named, mut values) = (HashMap::<_, Tally>::default(), Vec::new());
        let (mut years, mut collections) = ([Tally::default(); 128], [Tally::default(); 64]);
        let host_of = |page: &Found| context.versions(page.version).host(page.version.row);
        let hosts: HashSet<&str> = results.iter().copied().flatten().map(host_of).collect();
        for copies in results {
            for Found { version, .. } in *copies {
                let versions = context.versions(*version);
                let own = [versions.host(version.row), version.kind.name(), versions.language(version.row)];
                // `host:` takes in subdomains, and so does the count.
                let domains = std::iter::successors(Some(own[0]), |host| Some(host.split_once('.')?.1)).skip(1);
                values.extend(
                    own.into_iter()
                        .enumerate()
                        .chain(domains.filter(|domain| hosts.contains(domain)).map(|domain| (0, domain))),
                );
            }
            values.sort_unstable();
            values.dedup();
            let weight = weight(copies);
            values.drain(..).for_each(|value| named.entry(value).or_default().add(weight));
            add_to_bits(copies.iter().fold(0, |all, page| all | page.years), weight, &mut years);
            add_to_bits(copies.iter().fold(0, |all, page| all | page.collections).into(), weight, &mut collections);
        }
        let count = |Tally(results, weights)| count(results, weights);
        let [host, kind, language] = [0, 1, 2].map(|facet| {
            let own = named.iter().filter(|((own, _), _)| *own == facet);
            commonest(own.map(|(&(_, value), &tally)| (value, count(tally))))
        });
        let year = (0..years.len()).rev().filter(|&number| years[number].0 > 0);
        Self {
            host,
            kind,
            year: year
                .map(|number| Count { value: (FIRST_YEAR + number as i32).to_string(), count: count(years[number]) })
                .collect(),
            language,
            collection: commonest(context.collections.0.iter().map(|(_, name)| &**name).zip(collections.map(count))),
        }
    }
}

fn add_to_bits(mut bits: u128, weight: f64, tallies: &mut [Tally]) {
    while bits != 0 {
        tallies[bits.trailing_zeros() as usize].add(weight);
        bits &= bits - 1;
    }
}

pub fn commonest<'a>(counts: impl Iterator<Item = (&'a str, usize)>) -> Vec<Count> {
    let mut counts: Vec<_> = counts.filter(|(value, count)| !value.is_empty() && *count > 0).collect();
    counts.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
    counts.into_iter().take(MAX_VALUES).map(|(value, count)| Count { value: value.into(), count }).collect()
}

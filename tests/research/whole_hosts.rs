//! Changes, feeds and statistics read only what the index has marked. They must agree with the histories, in whatever
//! order those arrived and whatever has been taken out of them.

use std::collections::{BTreeMap, BTreeSet};

use super::rows;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, prose, random};

const SMALL_SHARDS: &str = "[storage]\nshard_size = '60kB'";
const PAGES: u64 = 9;

/// By page and day: its edition, which is 0 for a 404, or `None` for a 503.
type Captures = BTreeMap<(u64, String), Option<u64>>;

fn campus(seed: u64) -> Captures {
    let (mut chance, mut captures) = (random(seed), Captures::new());
    for page in 0..PAGES {
        let mut edition = 1;
        for (month, day) in (1..=12).flat_map(|month| [(month, 10), (month, 20)]) {
            edition = if chance().is_multiple_of(6) { chance() % 4 } else { edition };
            if chance() % 10 < if day == 10 { 8 } else { 1 } {
                let answer = (!chance().is_multiple_of(9)).then_some(edition);
                captures.insert((page, format!("2020-{month:02}-{day}")), answer);
            }
        }
    }
    captures
}

fn url(page: u64) -> String {
    format!("http://campus.test/page{page}")
}

fn import<'a>(yearbook: &Yearbook, captures: impl Iterator<Item = (&'a (u64, String), &'a Option<u64>)>) {
    let record = |((page, day), edition): (&(u64, String), &Option<u64>)| {
        let reply = match edition {
            None => Reply::html("Busy").status(503),
            Some(0) => Reply::html("Gone").status(404),
            Some(edition) => Reply::html(format!("<title>{page}</title>{}", prose(page * 10 + edition))),
        };
        response(&url(*page), day, &reply)
    };
    yearbook.import(&Vec::from_iter(captures.map(record)));
}

fn change(before: u64, after: u64) -> Option<&'static str> {
    (before != after).then_some(if before == 0 {
        "Added"
    } else if after == 0 {
        "Removed"
    } else {
        "Changed"
    })
}

#[track_caller]
fn check(yearbook: &Yearbook, captures: &Captures) {
    let server = yearbook.serve(&[]);
    let said = |page: u64, by: &str| {
        captures
            .range((page, String::new())..(page, by.into()))
            .filter_map(|(_, edition)| *edition)
            .next_back()
            .unwrap_or(0)
    };
    for (from, to) in (1..12).flat_map(|from| [(from, from + 1), (from, 12)]) {
        let [from, to] = [from, to].map(|month| format!("2020-{month:02}-15"));
        let count = |kind| (0..PAGES).filter(|&page| change(said(page, &from), said(page, &to)) == Some(kind)).count();
        let counts = format!("{} changed {} added {} removed", count("Changed"), count("Added"), count("Removed"));
        server.get(&format!("/changes?url=campus.test&from={from}&to={to}")).says(&[&counts]);
    }

    let entry = |((page, day), edition): (&(u64, String), &Option<u64>)| {
        Some((day.clone(), format!("{}: {page}", change(said(*page, day), (*edition)?)?)))
    };
    let feed = server.get("/changes.atom?url=campus.test");
    let listed = feed.all("<updated>([\\d-]*)").into_iter().skip(1).zip(feed.all("<title>(\\w+: [^<]*)"));
    assert_eq!(BTreeSet::from_iter(listed), captures.iter().filter_map(entry).collect());

    let table = rows(&server, "/statistics.csv?host=campus.test");
    for row in &table[1..] {
        let cells: BTreeMap<&str, &str> = table[0].split(',').zip(row.split(',')).collect();
        let of_the_month = captures.iter().filter(|((_, day), _)| day.starts_with(cells["month"]));
        let last: BTreeMap<u64, Option<u64>> = of_the_month.map(|((page, _), edition)| (*page, *edition)).collect();
        let count = |test: fn(&Option<u64>) -> bool| last.values().filter(|own| test(own)).count().to_string();
        let expected = [count(|own| *own > Some(0)), count(|own| *own == Some(0)), count(Option::is_none)];
        assert_eq!(
            ["pages", "status_404", "status_503"].map(|name| *cells.get(name).unwrap_or(&"0")),
            expected,
            "{row}"
        );
    }
    assert_eq!(table.len(), 13);
}

#[test]
fn they_hold_for_crawls_in_order_and_after_takedowns_and_erasures() {
    let (yearbook, mut captures) = (Yearbook::with(SMALL_SHARDS), campus(1));
    for month in 1..=12 {
        import(&yearbook, captures.iter().filter(|((_, day), _)| day.starts_with(&format!("2020-{month:02}"))));
    }
    check(&yearbook, &captures);
    for (page, command) in (0..4).zip([&["hide"][..], &["erase", "--yes"]].into_iter().cycle()) {
        yearbook.ok(&[command, &[&url(page), "--from", "2020-01", "--to", "2020-05-15", "--reason", "asked"]].concat());
        // An edition that comes back has the same content, but at its own URL a rule goes by its dates alone.
        captures.retain(|(own, day), _| *own != page || day.as_str() > "2020-05-15");
    }
    check(&yearbook, &captures);
}

#[test]
fn they_hold_for_files_in_any_order_and_for_attached_shards() {
    let (yearbook, other, captures) = (Yearbook::with(SMALL_SHARDS), Yearbook::new(), campus(2));
    let part = |number| {
        let mut chance = random(3);
        captures.iter().filter(move |_| chance() % 5 == number)
    };
    (0..3).for_each(|number| import(&yearbook, part(number)));
    (3..5).for_each(|number| import(&other, part(number)));
    yearbook.ok(&["import", "--shards", other.data.to_str().unwrap()]);
    check(&yearbook, &captures);
}

#[test]
fn a_feed_has_the_latest_changes_of_a_host_with_many() {
    let page = |number: u64, edition: u64| Reply::html(format!("<title>{number}</title>{}", prose(number + edition)));
    let first = (0..300).map(|number| response(&url(number), "2020-01-10", &page(number, 0)));
    let second = (0..300).map(|number| response(&url(number), "2020-02-10", &page(number, 1000 * (number % 2))));
    let yearbook = Yearbook::new();
    yearbook.import(&Vec::from_iter(first.chain(second)));
    let listed = yearbook.serve(&[]).get("/changes.atom?url=campus.test").all("<title>(\\w+: [^<]*)");
    assert_eq!(listed, Vec::from_iter((101..300).rev().step_by(2).map(|number| format!("Changed: {number}"))));
}

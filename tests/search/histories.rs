//! Search against a brute-force model, over random histories that arrive in random order and fill several shards.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::at;
use crate::support::warcs::record;
use crate::support::{Reply, Yearbook, random};

const WORDS: [&str; 3] = ["amber", "basalt", "cobalt"];
const COLLECTIONS: [&str; 2] = ["main", "news"];
const MONTHS: u64 = 40;

type Test = fn([bool; 3]) -> bool;
const QUERIES: [(&str, Test); 4] = [
    ("amber", |[a, _, _]| a),
    ("amber+basalt", |[a, b, _]| a && b),
    ("basalt+OR+cobalt", |[_, b, c]| b || c),
    ("cobalt+-amber", |[a, _, c]| c && !a),
];

/// A capture that says something about its page.
#[derive(Clone, Copy)]
struct Capture {
    month: u64,
    collection: &'static str,
    /// Which words it has, or `None` if the page is gone.
    text: Option<[bool; 3]>,
}

fn month(number: u64) -> String {
    format!("{}{:02}", 2010 + number / 12, number % 12 + 1)
}

fn stamp(capture: &Capture) -> String {
    format!("{}15120000", month(capture.month))
}

/// Gives the conclusive captures, and adds all the records.
fn history(url: &str, has_copies: bool, random: &mut impl FnMut() -> u64, records: &mut Vec<Vec<u8>>) -> Vec<Capture> {
    let (mut captures, mut text, mut original) = (Vec::new(), [true; 3], None);
    for number in 0..MONTHS {
        if !random().is_multiple_of(4) {
            continue;
        }
        let collection = COLLECTIONS[usize::from(random().is_multiple_of(5))];
        let date = format!("{}-{}-15T12:00:00Z", &month(number)[..4], &month(number)[4..]);
        let mut write = |kind, fields: &str, block: &[u8]| {
            records.push(record(kind, url, &date, &format!("Yearbook-Collection: {collection}\r\n{fields}"), block));
        };
        let all_words = Reply::html(WORDS.join(" "));
        let said = match (random() % 12, &original) {
            (0, _) => {
                write("response", "", &all_words.status([429, 500, 503][random() as usize % 3]).to_bytes());
                continue;
            }
            (1, _) => {
                write("response", "WARC-Truncated: length\r\n", &all_words.to_bytes());
                continue;
            }
            (2 | 3, _) => {
                let gone = [
                    all_words.clone().status(404),
                    all_words.status(410),
                    Reply::redirect("/"),
                    Reply::html("<h1>Page not found</h1>amber"),
                ];
                write("response", "", &gone[random() as usize % 4].to_bytes());
                None
            }
            (4..=6, Some(earlier)) => {
                write(
                    "revisit",
                    &format!("WARC-Refers-To-Target-URI: {url}\r\nWARC-Refers-To-Date: {earlier}\r\n"),
                    b"",
                );
                Some(text)
            }
            (choice, _) => {
                text[random() as usize % 3] ^= choice > 7;
                let words: Vec<&str> =
                    WORDS.into_iter().zip(text).filter_map(|(word, has)| has.then_some(word)).collect();
                let (own, token, link) = (if has_copies { "" } else { url }, random(), random() % 2);
                let page = format!("<input value={token}><p>{} <a href=/{link}>more</a> {own}", words.join(" "));
                write("response", "", &Reply::html(page).to_bytes());
                original = Some(date.clone());
                Some(text)
            }
        };
        captures.push(Capture { month: number, collection, text: said });
    }
    captures
}

struct Question {
    test: Test,
    months: std::ops::RangeInclusive<u64>,
    change: &'static str,
    collection: Option<&'static str>,
}

impl Question {
    /// The indexes of the captures by which a page matches.
    fn witnesses(&self, history: &[Capture]) -> Vec<usize> {
        let has = |place: usize| history.get(place).and_then(|capture| capture.text).is_some_and(self.test);
        let is_within = |place: usize| history.get(place).is_some_and(|capture| self.months.contains(&capture.month));
        let is_before_a_gap = |place: usize| {
            history[place].month < *self.months.start()
                && history.get(place + 1).is_some_and(|next| next.month > *self.months.end())
        };
        let counts = |&place: &usize| match self.change {
            "added" => is_within(place) && (place == 0 || !has(place - 1)),
            "removed" => is_within(place + 1) && !has(place + 1),
            _ => is_within(place) || is_before_a_gap(place),
        };
        let is_collected = |&place: &usize| self.collection.is_none_or(|name| history[place].collection == name);
        (0..history.len()).filter(|&place| has(place)).filter(counts).filter(is_collected).collect()
    }

    fn check(&self, hit: &Value, history: &[Capture]) {
        let shown = history.iter().position(|capture| hit["timestamp"] == stamp(capture)).unwrap();
        assert!(self.witnesses(history).contains(&shown), "{hit}");
        let lacks = |capture: &Capture| !capture.text.is_some_and(self.test);
        let first = history[..shown].iter().rposition(lacks).map_or(0, |place| place + 1);
        assert_eq!(hit["appeared"], stamp(&history[first]), "{hit}");
        assert_eq!(
            hit["went"].as_str(),
            history[shown..].iter().find(|capture| lacks(capture)).map(stamp).as_deref(),
            "{hit}"
        );
        assert_eq!(
            hit["versions"],
            history.iter().filter_map(|capture| capture.text).collect::<BTreeSet<_>>().len(),
            "{hit}"
        );
    }
}

#[test]
fn dated_results_agree_with_a_model() {
    for seed in 1..=4 {
        let (mut random, mut records) = (random(seed), Vec::new());
        let pages: BTreeMap<String, Vec<Capture>> = (0..16)
            .map(|number| (at(&format!("p{number}")), number < 6))
            .map(|(url, has_copies)| (url.clone(), history(&url, has_copies, &mut random, &mut records)))
            .collect();
        records.sort_by_cached_key(|_| random());
        let yearbook = Yearbook::with("[storage]\nshard_size = '12kB'");
        records.chunks(records.len() / 5).for_each(|part| yearbook.import(part));
        assert!(yearbook.json(&["status"])["shards"].as_array().unwrap().len() >= 3);

        let server = yearbook.serve(&[]);
        for _ in 0..150 {
            let ((query, test), start) = (QUERIES[random() as usize % 4], random() % (MONTHS + 2));
            let question = Question {
                test,
                months: start..=start + random() % 3 * (random() % 8),
                change: ["", "", "added", "removed"][random() as usize % 4],
                collection: COLLECTIONS.get(random() as usize % 6).copied(),
            };
            let filter = question.collection.map(|name| format!("+collection:{name}")).unwrap_or_default();
            let (from, to) = (month(start), month(*question.months.end()));
            let target = format!("/api/search?q={query}{filter}&from={from}&to={to}&change={}", question.change);
            let answer: Value = serde_json::from_slice(&server.get(&target).body).unwrap();

            let (mut found, mut texts) = (Vec::new(), BTreeSet::new());
            for hit in answer["results"].as_array().unwrap() {
                question.check(hit, &pages[hit["url"].as_str().unwrap()]);
                found.extend(
                    [&hit["url"]].into_iter().chain(hit["copies"].as_array().unwrap()).map(|url| url.as_str().unwrap()),
                );
                assert!(texts.insert(hit["snippet"].as_str()), "seed {seed}, {target}: a text stands twice");
            }
            found.sort_unstable();
            let expected = pages.iter().filter(|(_, history)| !question.witnesses(history).is_empty());
            assert_eq!(found, expected.map(|(url, _)| url).collect::<Vec<_>>(), "seed {seed}, {target}");
        }
    }
}

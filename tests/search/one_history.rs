//! Search, `get`, the list of changes and the evidence sheet against one brute-force model, over random histories
//! with moves, outages and challenges that arrive in random order.

use serde_json::Value;

use super::obstacles::challenges;
use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook, random};

const WORDS: [&str; 3] = ["amber", "basalt", "cobalt"];
const PAGES: usize = 12;

/// For each month, what the page is then known to say: `Some(None)` if it is gone.
type Model = [Option<Option<&'static str>>; 12];

fn spelling(page: usize, number: u64) -> String {
    let part = |bit: u64, text: &'static str| if number & bit == 0 { "" } else { text };
    format!("http{}://{}campus.test/p{page}x{}", part(1, "s"), part(2, "www."), part(4, "/"))
}

fn history(page: usize, random: &mut impl FnMut() -> u64, records: &mut Vec<Vec<u8>>) -> Model {
    let (mut url, mut word, mut known) = (spelling(page, random() % 8), WORDS[0], None);
    std::array::from_fn(|month| {
        let day = format!("2020-{:02}-10", month + 1);
        let choice = if month == 0 { 9 } else { random() % 12 };
        if choice == 8 {
            let new = spelling(page, random() % 8);
            // Before or after its target, or not at all.
            if let Some(hour) = ["11", "13"].get(random() as usize % 3).filter(|_| new != url) {
                records.push(record(
                    "response",
                    &url,
                    &format!("{day}T{hour}:00:00Z"),
                    "",
                    &Reply::redirect(&new).to_bytes(),
                ));
            }
            url = new;
        }
        let reply = match choice {
            0 => return known,
            1 => Reply::html("Busy").status(503),
            2 => challenges()[random() as usize % 4].clone(),
            3 => {
                known = Some(None);
                Reply::html("Gone").status(404)
            }
            _ => {
                word = if random().is_multiple_of(3) { WORDS[random() as usize % 3] } else { word };
                known = Some(Some(word));
                Reply::html(format!("<input value={}><p>{word} of page{page}", random()))
            }
        };
        records.push(response(&url, &day, &reply));
        known
    })
}

fn page_of(url: &str) -> usize {
    url.split_once("/p").unwrap().1.split('x').next().unwrap().parse().unwrap()
}

#[test]
fn every_part_gives_the_history_of_the_model() {
    for seed in 1..=3 {
        let (mut random, mut records) = (random(seed), Vec::new());
        let models: Vec<Model> = (0..PAGES).map(|page| history(page, &mut random, &mut records)).collect();
        records.sort_by_cached_key(|_| random());
        let yearbook = Yearbook::with("[storage]\nshard_size = '12kB'");
        records.chunks(records.len() / 4).for_each(|part| yearbook.import(part));
        let server = yearbook.serve(&[]);
        let pages_where =
            |test: &dyn Fn(&Model) -> bool| (0..PAGES).filter(|&page| test(&models[page])).collect::<Vec<_>>();
        let found = |query: String| {
            let answer: Value = serde_json::from_slice(&server.get(&format!("/api/search?{query}")).body).unwrap();
            let mut pages: Vec<usize> = column(&answer["results"], "url").iter().map(|url| page_of(url)).collect();
            pages.sort_unstable();
            pages
        };
        for month in 1..12 {
            let (date, before) = (format!("2020-{:02}", month + 1), format!("2020-{month:02}"));
            for word in WORDS {
                let has = |model: &Model, month: usize| model[month] == Some(Some(word));
                let within = format!("q={word}&from={date}&to={date}&change=");
                assert_eq!(
                    found(format!("{within}added")),
                    pages_where(&|own| has(own, month) && !has(own, month - 1)),
                    "{seed} {within}"
                );
                assert_eq!(
                    found(format!("{within}removed")),
                    pages_where(&|own| !has(own, month) && has(own, month - 1)),
                    "{seed} {within}"
                );
                assert_eq!(
                    found(format!("q={word}&on={date}-20")),
                    pages_where(&|own| has(own, month)),
                    "{seed} {word} on {date}"
                );
            }
            let listed = server.get(&format!("/changes?url=http://campus.test/&from={before}-20&to={date}-20")).text();
            let changed: Vec<usize> = (0..PAGES).filter(|page| listed.contains(&format!("p{page}x"))).collect();
            assert_eq!(changed, pages_where(&|own| own[month] != own[month - 1]), "{seed} changes in {date}");

            let page = random() as usize % PAGES;
            let (url, said) = (spelling(page, random() % 8), models[page][month].flatten());
            let got = yearbook.run(&["get", &url, "--at", &format!("{date}-20")]).out;
            let sheet = server.get(&format!("/evidence?url={url}&on={date}-20")).text();
            for shown in [got, sheet] {
                assert_eq!(
                    WORDS.into_iter().find(|word| shown.contains(&format!("{word} of page"))),
                    said,
                    "{seed} {url} in {date}"
                );
            }
        }
    }
}

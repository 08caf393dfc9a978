//! Search, histories, replay, the list of changes, the evidence sheet and the report against one brute-force model,
//! over random histories with moves, outages, challenges and changes to the site's template.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::obstacles::challenges;
use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Site, Yearbook, links, random, until};

const WORDS: [&str; 3] = ["amber", "basalt", "cobalt"];
const PAGES: usize = 12;

/// For each month, what the page is then known to say: `Some(None)` if it is gone.
type Model = [Option<Option<&'static str>>; 12];

fn spelling(page: usize, number: u64) -> String {
    let part = |bit: u64, text: &'static str| if number & bit == 0 { "" } else { text };
    format!("http{}://{}campus.test/p{page}x{}", part(1, "s"), part(2, "www."), part(4, "/"))
}

/// For each month, the word that every page's menu has.
fn menus(random: &mut impl FnMut() -> u64) -> [&'static str; 12] {
    let mut word = WORDS[0];
    std::array::from_fn(|_| {
        word = if random().is_multiple_of(2) { WORDS[random() as usize % 3] } else { word };
        word
    })
}

fn page_with(word: &str, page: usize, menu: &str, token: u64) -> Reply {
    Reply::html(format!("<nav><a href=/>All {menu}ish news</a></nav><input value={token}><p>{word} of page{page}"))
}

fn history(page: usize, menus: [&str; 12], random: &mut impl FnMut() -> u64, records: &mut Vec<Vec<u8>>) -> Model {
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
                page_with(word, page, menus[month], random())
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
        let menus = menus(&mut random);
        let models: Vec<Model> = (0..PAGES).map(|page| history(page, menus, &mut random, &mut records)).collect();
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
            let listed = listed.split("id=\"template\"").next().unwrap();
            let changed: Vec<usize> = (0..PAGES).filter(|page| listed.contains(&format!("p{page}x"))).collect();
            assert_eq!(changed, pages_where(&|own| own[month] != own[month - 1]), "{seed} changes in {date}");

            let page = random() as usize % PAGES;
            let (url, said) = (spelling(page, random() % 8), models[page][month].flatten());
            let got = yearbook.run(&["get", &url, "--at", &format!("{date}-20")]).out;
            let sheet = server.get(&format!("/evidence?url={url}&on={date}-20")).text();
            let replayed = server.get(&format!("/web/2020{:02}20-asofmp_/{url}", month + 1)).text();
            let answer =
                server.get(&format!("/history?url={url}&on={date}-20")).all("permalink\" href=\"[^\"]*/web/(\\d+)");
            let cited = server.get(&format!("/web/{}id_/{url}", answer[0])).text();
            for shown in [got, sheet, replayed, cited] {
                assert_eq!(
                    WORDS.into_iter().find(|word| shown.contains(&format!("{word} of page"))),
                    said,
                    "{seed} {url} in {date}"
                );
            }
        }
    }
}

#[test]
fn each_report_counts_what_the_model_does() {
    const PAGES: usize = 30;
    for seed in 1..=2 {
        let (mut random, site, yearbook) = (random(seed), Site::new(), Yearbook::new());
        site.page("/", links((0..PAGES).map(|page| format!("/p{page}x"))));
        // What each page was last seen to say, in which menu, and whether it has gained a last slash.
        let (mut known, mut has_moved) = ([None::<(&str, &str)>; PAGES], [false; PAGES]);
        for (month, menu) in menus(&mut random).into_iter().take(6).enumerate() {
            let mut expected = json!({"new": 0, "changed": 0, "template_only": 0, "unchanged": 0, "removed": 0});
            let mut count = |name: &str| expected[name] = (expected[name].as_u64().unwrap() + 1).into();
            count(if month == 0 { "new" } else { "unchanged" });
            for (page, known) in known.iter_mut().enumerate() {
                let (path, choice) = (format!("/p{page}x"), if month == 0 { 9 } else { random() % 24 });
                if choice == 4 {
                    has_moved[page] = true;
                    site.put(&path, Reply::redirect(&format!("{path}/")));
                }
                let reply = match choice {
                    0 => Reply::html("Busy").status(503),
                    1 => challenges()[random() as usize % 4].clone(),
                    2 => {
                        known.take().inspect(|_| count("removed"));
                        Reply::html("Gone").status(404)
                    }
                    _ => {
                        let word = known.filter(|_| choice > 8).map_or(WORDS[random() as usize % 3], |(word, _)| word);
                        count(match known.replace((word, menu)) {
                            None => "new",
                            Some((before, _)) if before != word => "changed",
                            Some((_, before)) if before != menu => "template_only",
                            Some(_) => "unchanged",
                        });
                        page_with(word, page, menu, random())
                    }
                };
                site.put(&format!("{path}{}", if has_moved[page] { "/" } else { "" }), reply);
            }
            let second = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
            let last = second();
            until("the last crawl's second is over", || second() > last);
            yearbook.run(&["crawl", &site.url("/")]);
            assert_eq!(yearbook.json(&["report"])["pages"], expected, "{seed} in month {month}");
        }
    }
}

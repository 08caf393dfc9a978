//! Kills, signals and lost derived files.

use std::fs;
use std::io::Write;

use crate::support::{Reply, Site, Yearbook, links, prose, until};

const PAGES: u64 = 150;

fn long_site() -> Site {
    let site = Site::new();
    site.page("/", links(0..PAGES));
    for page in 0..PAGES {
        site.put(&format!("/{page}"), Reply::html(format!("shared {}", prose(page))));
    }
    site
}

#[track_caller]
fn assert_whole(yearbook: &Yearbook) {
    assert!(yearbook.warcs().iter().all(|path| path.extension().unwrap() == "gz"));
    yearbook.ok(&["verify"]);
    assert_eq!(yearbook.json(&["search", "shared"])["total"], PAGES);
    assert_eq!(fs::read_dir(yearbook.data.join("crawls")).unwrap().count(), 1);
}

#[test]
fn a_killed_crawl_goes_on_where_it_was_and_a_torn_record_is_cut_off() {
    let (site, yearbook) = (long_site(), Yearbook::with("min_delay = '30ms'"));
    for asked in [40, 80, 120] {
        let crawl = yearbook.start(&["crawl", &site.origin]);
        until("it is under way", || site.hits().len() >= asked);
        drop(crawl);
        let open = yearbook.warcs().pop().unwrap();
        assert_eq!(open.extension().unwrap(), "open");
        let start_of_a_record = &fs::read(&open).unwrap()[..100];
        fs::File::options().append(true).open(&open).unwrap().write_all(start_of_a_record).unwrap();
    }
    yearbook.ok(&["crawl"]);
    assert_whole(&yearbook);
    assert_eq!(site.times_asked("/0"), 1);
}

#[test]
fn sigterm_seals_and_repeats_at_most_the_fetch_under_way() {
    let (site, yearbook) = (long_site(), Yearbook::with("min_delay = '10ms'"));
    let crawl = yearbook.start(&["crawl", &site.origin]);
    until("it is under way", || site.hits().len() >= 20);
    let stopped = crawl.terminate();
    assert!(stopped.code == 1 && stopped.out.contains("will continue where it stopped"), "{}", stopped.out);
    assert_eq!(yearbook.warcs()[0].extension().unwrap(), "gz");

    // A server takes an interrupted crawl up by itself.
    let server = yearbook.serve(&[]);
    until("the crawl ends", || server.process.said().contains("finished"));
    assert_eq!(server.process.terminate().code, 0);
    assert_whole(&yearbook);
    assert!((0..PAGES).map(|page| site.times_asked(&format!("/{page}"))).sum::<usize>() as u64 <= PAGES + 1);
}

#[test]
fn any_part_of_the_index_that_is_lost_is_made_again() {
    let (site, yearbook) = (long_site(), Yearbook::with("[storage]\nshard_size = '60kB'"));
    yearbook.ok(&["crawl", &site.origin]);
    site.page("/7", "changed");
    yearbook.ok(&["crawl"]);
    let answers = || {
        (
            yearbook.json(&["captures", &site.url("/7")]),
            yearbook.json(&["search", "shared OR changed", "--limit", "999"]),
        )
    };
    let before = answers();
    assert!(yearbook.json(&["status"])["shards"].as_array().unwrap().len() > 1);

    for part in ["index/1/ledger", "index/1/shards/00001", "index"] {
        fs::remove_dir_all(yearbook.data.join(part)).unwrap();
        assert_eq!(answers(), before, "without {part}");
    }
    for (part, content) in [
        ("index/1/ledger/db", "rubbish"),
        ("index/1/ledger/conf", "rubbish"),
        ("index/1/layout", "0\n"),
        ("index/current", "rubbish"),
    ] {
        yearbook.write(part, content);
        assert_eq!(answers(), before, "with a wrong {part}");
    }
}

#[test]
fn data_of_a_later_format_is_left_alone() {
    let yearbook = Yearbook::new();
    yearbook.ok(&["status"]);
    assert_eq!(yearbook.read("format"), "1\n");
    yearbook.write("format", "2\n");
    yearbook.write("warcs/later.warc.gz.open", "not ours to cut");
    yearbook.fails(&["status"], 1, "run a newer yearbook");
    assert_eq!(yearbook.read("warcs/later.warc.gz.open"), "not ours to cut");
}

#[test]
fn someones_own_folder_is_not_taken_over() {
    let yearbook = Yearbook::new();
    yearbook.write("index/thesis.txt", "years of work");
    yearbook.fails(&["status"], 1, "choose another folder");
    assert_eq!(yearbook.read("index/thesis.txt"), "years of work");
}

#[test]
fn damage_to_an_earlier_crawls_folder_stops_no_later_one() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", "home");
    for part in ["frontier.sqlite", "crawl.json"] {
        yearbook.ok(&["crawl", &site.origin]);
        fs::write(yearbook.last_crawl().join(part), "rubbish").unwrap();
        yearbook.fails(&["crawl"], 0, &format!("{part} is damaged"));
    }
}

//! Lifting an erasure's ban on later crawls.

use std::fs;

use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook};

#[test]
fn an_erased_site_is_crawled_again_once_that_is_allowed_and_its_past_stays_erased() {
    let (site, yearbook) = (Site::new(), Yearbook::with("schedule = 'never'"));
    let (home, all) = (site.url("/"), site.url("/*"));
    site.page("/", "quartz");
    yearbook.ok(&["crawl", &home]);
    yearbook.fails(&["allow", &all, "--reason", "early"], 2, "no erasure of just");
    yearbook.ok(&["erase", &all, "--reason", "a mistake", "--yes"]);
    yearbook.ok(&["backup", "before"]);
    yearbook.run(&["crawl"]);
    assert_eq!(yearbook.captures_of(&home).len(), 0);
    yearbook.fails(&["allow", &home, "--reason", "too narrow"], 2, "these rules cover new captures");

    {
        let curator = yearbook.curate();
        curator.get("/takedowns").says(&["Let crawls capture it again"]);
        let allow = |reason| curator.send("/takedowns", &[("action", "allow"), ("url", &all), ("reason", reason)]);
        allow(" ").says(&["a reason is needed"]);
        assert!(!allow("it is public now").says(&["no longer bans crawls"]).text().contains("Let crawls"));
    }
    yearbook.ok(&["crawl"]);
    yearbook.import(&[response(&home, "2019-01-01", &Reply::html("feldspar"))]);
    let holds = || {
        assert_eq!((yearbook.found(&["quartz"]), yearbook.found(&["feldspar"])), (vec![home.clone()], vec![]));
        assert_eq!(yearbook.captures_of(&home).len(), 1);
    };
    holds();
    // The backup's rule is from before the ban was lifted.
    yearbook.ok(&["restore", "before"]);
    holds();
    ["custody/rules.json", "rules.spare.json"]
        .iter()
        .for_each(|name| fs::remove_file(yearbook.data.join(name)).unwrap());
    yearbook.ok(&["restore", "before"]);
    holds();
    yearbook.ok(&["backup", "before"]);

    yearbook.ok(&["erase", &all, "--reason", "private after all", "--yes"]);
    yearbook.run(&["crawl"]);
    assert_eq!(yearbook.captures_of(&home).len(), 0);
}

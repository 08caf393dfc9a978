//! Long seed lists. `tests/benchmarks/seeds.sh` measures how their cost grows.

use crate::support::{Site, Yearbook, links};

#[test]
fn among_thousands_of_lines_for_one_host_each_url_is_judged_by_its_own() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/start/", links(["/d17/in", "/d17/private/out", "/d1999", "/d2000/out", "/d170x/out"]));
    let rules = (0..2000).flat_map(|n| [format!("+{}/d{n}/", site.origin), format!("-{}/d{n}/private", site.origin)]);
    yearbook.file("seeds.txt", rules.chain([site.url("/start/")]).collect::<Vec<_>>().join("\n"));
    yearbook.ok(&["crawl", "--seeds", "seeds.txt"]);
    let mut asked = site.asked();
    asked.retain(|target| target.starts_with("/d"));
    asked.sort();
    assert_eq!(asked, ["/d17/in", "/d1999"]);
    let explained = yearbook.run(&["explain", &site.url("/d17/private/out")]).out;
    assert!(explained.contains(&format!("-{}/d17/private", site.origin)), "{explained}");
}

use std::process::Command;

use super::{campus, rows};
use crate::support::browser::Browser;

#[test]
fn the_graph_has_two_levels_round_a_host_for_any_period() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    let edges = |question: &str| {
        let all = rows(&server, &format!("/links.csv?{question}")).into_iter().skip(1);
        all.map(|row| row.split(',').take(3).collect::<Vec<_>>().join(" ").replace(".test", "")).collect::<Vec<_>>()
    };
    let near = ["campus library.campus 2", "campus video 1", "library.campus campus 1", "library.campus press 1"];
    assert_eq!(edges("host=www.campus.test"), near);
    assert_eq!(edges(""), [&near[..], &["press far 1"]].concat());
    assert_eq!(edges("host=campus.test&from=2019-06&to=2019-06"), ["campus library.campus 1", near[2], near[3]]);
    let drawn = server.get("/links?host=campus.test").all(r#"class="level-(\d" href="[^"]*" data-host="[^"]*)"#);
    assert_eq!(
        drawn.iter().map(|node| format!("{} {}", &node[..1], node.rsplit('"').next().unwrap())).collect::<Vec<_>>(),
        ["0 campus.test", "1 library.campus.test", "1 video.test", "2 press.test"]
    );

    assert_eq!(yearbook.ok(&["export", "--format", "links", "-o", "-"]), server.get("/links.csv").text());
    yearbook.ok(&["hide", "*.press.test", "--to", "2019-06", "--reason", "asked"]);
    assert!(!edges("to=2019-03").concat().contains("press") && edges("from=2020").concat().contains("press"));
    yearbook.fails(&["export", "tuition fees", "-o", "a.gexf"], 2, "is not a host");
}

#[test]
fn what_linked_to_a_url_is_listed_with_dates() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    let library = "http://library.campus.test/,Books,2019-02-10,2020-01-10,";
    assert_eq!(
        rows(&server, "/linked.csv?url=https://campus.test/fees/")[1..],
        [library, "http://www.campus.test/,Welco,2019-01-10,2019-04-10,2020-01-10"]
    );
    assert_eq!(rows(&server, "/linked.csv?url=campus.test/fees&from=2020")[1..], [library]);
    assert!(rows(&server, "/linked.csv?url=library.campus.test")[2].contains(",'=Fees,"));
    let link = &server.get("/web/*/www.campus.test/fees").all(r#"href="([^"]*)">What linked here"#)[0];
    server.get(link).says(&["2 pages linked to it", "Books"]);
}

#[test]
#[ignore = "needs networkx in target/peers, as .ci/run installs it"]
fn networkx_reads_the_gexf() {
    let yearbook = campus();
    yearbook.import(&[crate::support::warcs::response(
        "http://a&b'.test/",
        "2019-01-01",
        &crate::support::Reply::html("<a href=http://press.test>p</a>"),
    )]);
    yearbook.ok(&["export", "-o", "hosts.gexf"]);
    let script = "import networkx, sys; g = networkx.read_gexf(sys.argv[1]); e = g['campus.test']['library.campus.test']\n\
        print(g.is_directed(), len(g), g.size(), e['weight'], e['first_seen'], min(g))";
    let python = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/networkx/bin/python");
    let said = Command::new(python).args(["-c", script]).arg(yearbook.path("hosts.gexf")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&said.stdout), "True 6 6 2.0 2019-01-10 a&b'.test\n", "{said:?}");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_click_highlights_a_host_s_neighbours() {
    let yearbook = campus();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    browser.open(&format!("{}/links?host=campus.test", server.origin));
    let lit = "[...document.querySelectorAll('#graph a')].filter(a => getComputedStyle(a).opacity == 1).map(a => a.dataset.host).join()";
    browser.click("[data-host='press.test'] circle");
    browser.expect(&format!("{lit} == 'library.campus.test,press.test'"));
    browser.sees("#chosen", "press.test linked to 0 of these hosts, and 1 linked to it");
    browser.click("#chosen a");
    browser.expect(&format!("{lit} == 'press.test,far.test,library.campus.test,campus.test'"));
}

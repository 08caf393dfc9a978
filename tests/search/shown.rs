//! Search finds what a reader sees, and only what people read.

use super::at;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook};

const PROSE: &str = "The bursary pays the fees of one student from each island for three years in all";

fn obfuscated(address: &str, key: u8) -> String {
    [key].into_iter().chain(address.bytes().map(|byte| byte ^ key)).map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn obfuscated_addresses_are_found_and_a_new_key_is_no_change() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    for key in [7, 201] {
        let [dean, porter] = ["dean@campus.test", "porter@campus.test"].map(|address| obfuscated(address, key));
        let link = "/cdn-cgi/l/email-protection";
        site.page(
            "/",
            format!(
                "<p>Ask <a href={link} data-cfemail={dean}>[email&#160;protected]</a> about fees, \
                 or <a href={link}#{porter}>the lodge</a> about keys."
            ),
        );
        yearbook.ok(&["crawl", &site.url("/")]);
    }
    assert_eq!(yearbook.json(&["report"])["pages"]["unchanged"], 1);
    let found = yearbook.json(&["search", "dean@campus.test"])["results"][0].take();
    assert_eq!(found["snippet"], "Ask dean@campus.test about fees, or the lodge about keys.");
    assert_eq!(found["versions"], 1);
    assert_eq!(yearbook.found(&["porter@campus.test"]), [site.url("/")]);
    assert_eq!(site.times_asked_under("/cdn-cgi"), 0);
}

#[test]
fn shadow_roots_and_noscript_are_found_and_a_notice_is_not() {
    let card = "<x-hours><template shadowrootmode=open><p>Open on <slot>no day</slot> only</template>Friday</x-hours>";
    let shell =
        "<title>Timetable</title><noscript>Please enable JavaScript.</noscript><div id=app></div><script></script>";
    let yearbook = archive_of(&[
        ("card", "2020-01-01", Reply::html(card)),
        ("plain", "2020-01-01", Reply::html(format!("<noscript><p>{PROSE}</noscript><template>Friday</template>"))),
        ("shell", "2020-01-01", Reply::html(shell)),
    ]);
    assert_eq!(yearbook.found(&["\"on Friday only\" OR friday"]), [at("card")]);
    assert_eq!(yearbook.found(&["bursary"]), [at("plain")]);
    assert_eq!(yearbook.found(&["javascript"]), [""; 0]);
    assert_eq!(yearbook.json(&["search", "timetable"])["results"][0]["snippet"], "");
}

/// A rule that is made from the page without its `noscript` has the hashes that earlier releases kept.
#[test]
fn an_erasure_binds_a_text_that_was_read_without_what_is_now_shown() {
    let page = |more: &str| Reply::html(format!("<title>Grant</title><main><p>{PROSE}</p>{more}</main>"));
    let yearbook = archive_of(&[("grant", "2020-01-01", page(""))]);
    yearbook.ok(&["erase", &at("grant"), "--copies", "--reason", "order", "--yes"]);
    yearbook.import(&[
        response(&at("mirror"), "2019-01-01", &page("<noscript><p>Ring the office for a form</noscript>")),
        response(&at("other"), "2019-01-01", &page("<p>Ring the office for a form")),
    ]);
    assert_eq!(yearbook.found(&["bursary"]), [at("other")]);
}

#[test]
fn data_and_cards_are_no_results_and_are_still_replayed() {
    let card = |id: u8| {
        Reply::html(format!(
            "<body><div class='post wp-embed' id={id}><p>{PROSE}</p><a href=http://far.test>Far</a></div>"
        ))
    };
    let embedded = format!("<meta name=robots content=noindex><link rel=canonical href=/post><p>In short: {PROSE}");
    let unread = [
        ("oembed", Reply::new("text/xml", "<?xml version=\"1.0\"?><oembed><html>bursary</html></oembed>")),
        ("oembed.php", Reply::html("{\"html\":\"bursary\"}")),
        ("feed", Reply::new("text/plain", "<rss><channel><title>bursary</title></channel></rss>")),
        ("post?_rsc=1", Reply::new("text/x-component", "0:[\"$\",\"p\",null,{\"children\":\"bursary\"}]\n")),
        ("post.txt", Reply::new("text/plain", "1:\"$Sreact.fragment\"\n0:[\"bursary\"]\n")),
        ("post/embed/", card(1)),
        ("card", card(2)),
        ("post?embed=true", Reply::html(embedded)),
    ];
    let read = [
        ("docs/embed/", Reply::html("<meta name=robots content=noindex><p>How to embed the bursary form")),
        ("fees?embed=0", Reply::html("<meta name=robots content=noindex><link rel=canonical href=/fees>One bursary")),
        ("fees.csv", Reply::new("text/csv", "\"name\",\"sum\"\n\"bursary\",90\n")),
        ("notes.txt", Reply::new("text/plain", "[1] The bursary")),
        ("post", Reply::html(format!("<body class=wp-embed-responsive><h1>Grant</h1><p>{PROSE}"))),
        ("strict", Reply::new("application/xhtml+xml", "<?xml version=\"1.0\"?><html><p>A bursary</p></html>")),
    ];
    let all = unread.iter().chain(&read).map(|(path, reply)| (*path, "2020-01-01", reply.clone()));
    let yearbook = archive_of(&all.collect::<Vec<_>>());
    let mut found = yearbook.found(&["bursary"]);
    found.sort();
    let mut expected = read.map(|(path, _)| at(path));
    expected.sort();
    assert_eq!(found, expected);
    let server = yearbook.serve(&[]);
    server.get("/trends.csv?q=bursary").says(&["2020-01,bursary,6,6,"]);
    server.get("/statistics.csv?host=campus.test").says(&["2020-01,6,"]);
    assert!(!server.get("/links.csv").text().contains("far.test"));
    unread.iter().for_each(|(path, _)| assert!(yearbook.ok(&["get", &at(path)]).contains("bursary"), "{path}"));

    // A card still has a text, by which a takedown finds its copies.
    yearbook.ok(&["hide", &at("post/embed/"), "--copies", "--reason", "asked"]);
    assert_ne!(yearbook.run(&["get", &at("card")]).code, 0);
}

//! Main content against the menus, sidebars and footers that a site's pages share.

use serde_json::json;

use super::at;
use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Site, Yearbook, links, prose};

const PAGES: u64 = 24;
const DAYS: [&str; 2] = ["2020-01-10", "2020-02-10"];

/// From a heading, a body, a list of links and a footer.
type Theme = fn(&str, &str, &str, &str) -> String;

const THEMES: [Theme; 4] = [
    |title, body, list, end| {
        format!("<main><h1>{title}</h1>{body}</main><aside><h2>Latest</h2>{list}</aside><footer>{end}</footer>")
    },
    |title, body, list, end| {
        format!("<div id=content><h2>{title}</h2>{body}</div><div id=sidebar>{list}</div><div id=footer>{end}</div>")
    },
    |title, body, list, end| format!("<div><div><h1>{title}</h1>{body}</div><div>{list}</div></div><div>{end}</div>"),
    |title, body, list, end| format!("<table><tr><td>{list}<td><b>{title}</b>{body}<tr><td>{end}</table>"),
];

fn latest(posts: &[&str]) -> String {
    let item = |post: &&str| format!("<li><a href=/news/{post}>The {post} opens</a> 3 May</li>");
    format!("<ul>{}</ul>", posts.iter().map(item).collect::<String>())
}

fn publish(site: &Site, theme: Theme, posts: &[&str], fee: u32, end: &str) {
    let put = |path: &str, body: String| {
        site.page(path, format!("<title>{path}</title>{}", theme(path, &body, &latest(posts), end)));
    };
    (0..PAGES).for_each(|page| put(&format!("/about/{page}"), format!("<p>{}</p>", prose(page))));
    posts.iter().for_each(|post| put(&format!("/news/{post}"), format!("<p>All about the {post}.</p>")));
    put("/fees", format!("<p>The fee is {fee} pounds.</p>"));
    put("/", links((0..PAGES).map(|page| format!("/about/{page}")).chain(["/fees".into()])));
}

#[test]
fn an_edit_and_a_new_post_are_the_only_changes_in_any_theme() {
    for (number, theme) in THEMES.into_iter().enumerate() {
        let (site, yearbook) = (Site::new(), Yearbook::new());
        let crawl = || {
            yearbook.ok(&["crawl", &site.url("/")]);
            yearbook.json(&["report"])["pages"].clone()
        };
        publish(&site, theme, &["regatta", "bursary"], 9250, "Call the porter");
        crawl();
        publish(&site, theme, &["regatta", "bursary", "observatory"], 9535, "Call the switchboard");
        let counts = json!({"new": 1, "changed": 1, "template_only": PAGES + 3, "unchanged": 0, "removed": 0});
        assert_eq!(crawl(), counts, "theme {number}");
        assert_eq!(crawl()["unchanged"], PAGES + 5);

        for _ in ["as crawled", "rebuilt"] {
            assert_eq!(yearbook.found(&["observatory", "--added"]), [site.url("/news/observatory")], "theme {number}");
            assert_eq!(yearbook.found(&["switchboard"]), [site.url("/")], "theme {number}");
            let captures = yearbook.json(&["captures", &site.url("/about/0")]);
            assert_eq!(column(&captures, "change"), ["first", "template_only", "unchanged"]);
            assert_eq!(yearbook.json(&["search", "url:about/0"])["results"][0]["versions"], 1);
            yearbook.ok(&["rebuild"]);
        }
    }
}

/// Two months of a site, in which each page has the markup that `page` gives for its number and the month.
fn two_months(page: impl Fn(u64, usize) -> String) -> Yearbook {
    let (yearbook, page) = (Yearbook::new(), &page);
    let captures = |month: usize| {
        (0..PAGES)
            .map(move |number| response(&at(&format!("p{number}x")), DAYS[month], &Reply::html(page(number, month))))
    };
    yearbook.import(&[0, 1].into_iter().flat_map(captures).collect::<Vec<_>>());
    yearbook
}

/// The body of a page whose site has a new post in the second month.
fn themed(number: u64, month: usize, main: &str, side: &str) -> String {
    let list = latest(&["regatta", ["bursary", "observatory"][month]]);
    format!("<main><h1>Course {number}</h1><p>{}</p>{main}</main><aside>{side}{list}</aside>", prose(number))
}

fn changed(yearbook: &Yearbook) -> Vec<u64> {
    changed_among(yearbook, 0)
}

fn changed_among(yearbook: &Yearbook, first: u64) -> Vec<u64> {
    let has_changed = |page: &u64| yearbook.json(&["captures", &at(&format!("p{page}x"))])[1]["change"] == "changed";
    (first..PAGES).filter(has_changed).collect()
}

#[test]
fn no_edit_hides_behind_a_change_to_the_template() {
    let fee = |month: usize| format!("<div class=fee>The fee is {}</div>", 90 + month);
    let everywhere = two_months(|page, month| themed(page, month, &fee(month), ""));
    assert_eq!(changed(&everywhere), Vec::from_iter(0..PAGES), "a sentence that every page's content repeats");
    let callout = two_months(|page, month| themed(page, month, &format!("<aside>{}</aside>", fee(month)), ""));
    assert_eq!(changed(&callout), Vec::from_iter(0..PAGES), "the same in a box within the content");

    let own = two_months(|page, month| {
        themed(page, month, "", &format!("Room {}", page + (month * (page == 5) as usize) as u64 * 100))
    });
    assert_eq!(changed(&own), [5], "a sidebar of the page's own");
    assert_eq!(own.found(&["105", "--added"]), [at("p5x")]);
    let few = two_months(|page, month| themed(page, month, "", &if page < 3 { fee(month) } else { String::new() }));
    assert_eq!(changed(&few), [0, 1, 2], "a sidebar that a few pages share");

    let facts =
        |month| format!("<ul><li><a href=/fees>Tuition fees</a>: {}<li><a href=/apply>Apply</a></ul>", 90 + month);
    let linked =
        two_months(|page, month| themed(page, month, "", &if page < 6 { facts(month) } else { String::new() }));
    assert_eq!(changed(&linked), [0, 1, 2, 3, 4, 5], "the same with links");

    let status = |page, month| if page < 12 || (page == 20 && month == 1) { "Closed" } else { "Open" };
    let flipped = two_months(|page, month| themed(page, month, "", status(page, month)));
    assert_eq!(changed(&flipped), [20], "one of two values that many pages have");
    assert_eq!(flipped.found(&["closed", "--added", "--from", "2020-02"]), [at("p20x")]);
    let said = flipped.ok(&["diff", &at("p20x")]);
    let (main, template) = said.split_once("In the site's").unwrap();
    assert!(main.contains("[-Open-] {+Closed+}") && template.contains("{+observatory+}"), "{said}");
    let many =
        two_months(|page, month| themed(page, month, "", if page < 10 + 4 * month as u64 { "Closed" } else { "Open" }));
    assert_eq!(changed(&many), [10, 11, 12, 13], "the same on several pages at once");
    let dropped =
        two_months(|page, month| themed(page, month, "", if (page, month) == (7, 1) { "" } else { "Accredited" }));
    assert_eq!(changed(&dropped), [7], "a shared block that one page loses");
}

#[test]
fn a_notice_on_some_pages_and_values_that_swap_places_are_edits() {
    let notice =
        two_months(|page, month| themed(page, month, "", if page % 2 < month as u64 { "Cancelled" } else { "" }));
    assert_eq!(changed(&notice), Vec::from_iter((0..PAGES).step_by(2)));
    assert_eq!(notice.found(&["cancelled", "--limit", "50"]).len(), 12);
    let facts = [
        "Grants</aside><aside>Yes</aside><aside>Exam</aside><aside>No",
        "Grants</aside><aside>No</aside><aside>Exam</aside><aside>Yes",
    ];
    let swapped = two_months(|page, month| themed(page, month, "", facts[usize::from((page, month) == (5, 1))]));
    assert_eq!(changed(&swapped), [5]);
}

#[test]
fn a_page_that_changes_a_month_before_the_others_has_changed_by_itself() {
    let yearbook = Yearbook::new();
    let capture = |(page, month): (u64, usize)| {
        let status = if month == 2 || (page, month) == (22, 1) { "Closed" } else { "Open" };
        let (date, reply) =
            (format!("2020-0{}-10T12:00:{page:02}Z", month + 1), Reply::html(themed(page, 0, "", status)));
        record("response", &at(&format!("p{page}x")), &date, "", &reply.to_bytes())
    };
    yearbook.import(&Vec::from_iter((0..PAGES).flat_map(|page| (0..3).map(move |month| (page, month))).map(capture)));
    assert_eq!(changed(&yearbook), [22]);
}

#[test]
fn a_site_in_a_folder_has_a_template_of_its_own_whose_words_are_found_in_any_year() {
    let (yearbook, url) = (Yearbook::new(), |page| at(&if page == 11 { "en/".into() } else { format!("en/{page}") }));
    let capture = |url: String, page, day: &str, end| {
        response(&url, day, &Reply::html(THEMES[2](&format!("Page {page}"), &prose(page), "", end)))
    };
    for (day, end) in DAYS.into_iter().zip(["Call the porter", "Call the switchboard"]) {
        yearbook.import(&Vec::from_iter((0..PAGES).map(|page| capture(url(page), page, day, end))));
    }
    assert_eq!(column(&yearbook.json(&["captures", &url(3)]), "change"), ["first", "template_only"]);
    assert_eq!(yearbook.found(&["switchboard"]), [at("en/")]);
    let old = |page| capture(at(&format!("en/old{page}")), page + 50, "2015-01-10", "Call the porter");
    yearbook.import(&Vec::from_iter((0..PAGES).map(old)));
    assert_eq!(yearbook.found(&["porter", "--to", "2016"]).len(), 3);
}

#[test]
fn breadcrumbs_that_follow_the_visitor_are_no_change_and_are_still_found() {
    let trail = |page, month| format!("<div class=breadcrumbs>Trace: <a href=/a>stop{page}in{month}</a></div>");
    let yearbook = two_months(|page, month| trail(page, month) + &themed(page, 0, "", ""));
    assert_eq!(changed(&yearbook), [0; 0]);
    assert_eq!(yearbook.found(&["stop7in1"]), [at("p7x")]);
    assert_eq!(yearbook.json(&["diff", &at("p7x")])["verdict"], "template_only");
}

#[test]
fn the_variants_of_one_page_do_not_make_its_sidebar_a_template() {
    let yearbook = two_months(|_, month| themed(0, month, "", ""));
    assert_eq!(changed(&yearbook), Vec::from_iter(0..PAGES));
}

#[test]
fn the_pages_show_a_change_to_the_template_once_and_apart() {
    let yearbook = two_months(|page, month| themed(page, month, if (page, month) == (3, 1) { "Full" } else { "" }, ""));
    let server = yearbook.serve(&[]);
    let listed = server.get("/changes?url=http://campus.test/&from=2020-01&to=2020-02");
    listed.says(&["1 changed", "1 site-wide", "A menu, sidebar or footer of 23 pages"]);
    assert_eq!(server.get("/changes.atom?url=http://campus.test/").all("term=\"(template)\"").len(), 1);

    let url = at("p0x");
    server.get(&format!("/history?url={url}&on=2020-01")).says(&[
        "with 0 changes",
        "has the same main content",
        "footer changed by 10 February 2020",
    ]);
    let compared = server.get(&format!("/compare?url={url}"));
    assert_eq!(compared.says(&["The main content is the same."]).all("<ins>(\\w+)</ins>"), ["observatory"]);
    let sheet = server.get(&format!("/evidence?url={url}&on=2020-01"));
    let text = sheet.says(&["has the same main content", "as to its main content"]).text();
    let (main, template) = text.split_once("id=\"template\"").unwrap();
    assert!(main.contains("Course 0") && !main.contains("opens") && template.contains("The bursary opens"));
}

#[test]
fn a_takedown_follows_a_page_into_another_template_and_onto_another_site() {
    let yearbook = two_months(|page, month| themed(page, month, "", ""));
    yearbook.ok(&["hide", &at("p9x"), "--copies", "--reason", "Named in error"]);
    let copies = [
        (at("old/9"), themed(9, 0, "", "").replace("<aside>", "<aside class=old>")),
        ("http://bytes.test/9".into(), themed(9, 1, "", "")),
        ("http://words.test/9".into(), themed(9, 1, "<!-- a mirror -->", "")),
    ];
    yearbook.import(&copies.clone().map(|(url, page)| response(&url, "2020-03-10", &Reply::html(page))));
    for (url, _) in copies {
        assert_ne!(yearbook.run(&["get", &url]).code, 0, "{url}");
    }
    assert_eq!(yearbook.found(&["\"Course 9\""]), [""; 0]);
}

#[test]
fn an_erased_page_leaves_nothing_of_the_version_that_it_had_at_first() {
    let yearbook = two_months(|page, month| themed(page, month, if page == 0 { "Zanzibar" } else { "" }, ""));
    yearbook.ok(&["erase", &at("p0x"), "--reason", "Named in error", "--yes"]);
    assert_eq!(yearbook.found(&["zanzibar"]), [""; 0]);
    assert_eq!(changed_among(&yearbook, 1), [0; 0]);
    let holds_it = |path: &std::path::PathBuf| std::fs::read(path).unwrap().windows(7).any(|own| own == b"anzibar");
    assert!(!yearbook.files().iter().any(holds_it));
    yearbook.ok(&["verify"]);
}

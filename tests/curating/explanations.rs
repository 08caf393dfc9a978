//! "Test an address", "Not in the archive" and "Capture it now".

use super::overrules::add_chain;
use crate::support::session::sign_in;
use crate::support::{Reply, Site, Yearbook, links, until};

#[test]
fn the_pages_give_the_reason_that_explain_gives_to_those_who_may_know_it() {
    let site = Site::new();
    let marked = "<a href=/item/1 data-method=delete>x</a><a href=/2024/05/vote/>Why students should vote</a>";
    site.page("/", links(["/days/1", "/private/a", "/jane-doe", "/covert"]) + marked)
        .page("/covert", "covert")
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /private"));
    add_chain(&site, "days", 200);
    let yearbook = Yearbook::with("exclude = ['regex:jane-doe|john-roe']\n[access]\nreaders = 'anyone'");
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.ok(&["hide", &site.url("/covert"), "--reason", "asked"]);
    let curator = yearbook.add_user(&["reader"]).curate();
    let cookie = sign_in(&curator.server, "reader");
    let history = |target: &str| format!("/history?url={}", site.url(target));
    let as_staff = |target: &str| curator.server.get_with(&history(target), &[("Cookie", &cookie)]);
    let test = |target: &str| curator.get(&format!("/collections/main?test={}", site.url(target)));

    let skipped = yearbook.findings("trap")[0]["examples"][0].as_str().unwrap().replace(&site.origin, "");
    for target in [&skipped, "/days/150", "/item/1", "/private/a"] {
        let explained = yearbook.json(&["explain", &site.url(target)]);
        let reason = explained["collections"][0]["reason"].as_str().unwrap();
        test(target).says(&[&format!("No: {reason}"), "Overrule that"]);
        curator.get(&history(target)).says(&["Not in the archive", reason, "Overrule that"]);
        as_staff(target).says(&[reason, "!Overrule"]);
        curator.server.get(&history(target)).says(&["Not in the archive", "!Why:"]);
    }
    test("/2024/05/vote/").says(&["Yes,"]);
    curator.get(&history("/jane-doe")).says(&["excluded by regex:jane-doe|john-roe"]);
    as_staff("/jane-doe").says(&["it is excluded by a curator", "!john"]);
    let [hidden, unknown] = ["/covert", "/cobalt"].map(|target| as_staff(target).all("(?s)Why:(.*?)</p>"));
    assert!(hidden == unknown && hidden[0].contains("in the scope of a seed, but no page"), "{hidden:?}");

    yearbook.ok(&["overrule", yearbook.findings("trap")[0]["id"].as_str().unwrap()]);
    test("/days/150").says(&["Yes,", "answered 200"]);
}

#[test]
fn no_capture_is_proposed_that_would_be_unsafe_or_fail_and_the_advice_works() {
    let (site, yearbook) = (Site::new(), Yearbook::with("exclude = ['/drafts/']"));
    site.page("/", "<a href=/user/7/ban>Ban</a><a href=/item/1 data-method=delete>x</a>")
        .page("/private/unlinked", "minutes")
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /private"));
    yearbook.ok(&["crawl", &site.origin]);
    let (curator, setting) = (yearbook.curate(), "[host.\"127.0.0.1\"]");
    for (target, advice) in [
        ("/user/7/ban", "verrule"),
        ("/item/1", "verrule"),
        ("/node/5/delete", "only without credentials"),
        ("/drafts/a", "lift the exclusion"),
        ("/private/unlinked", "in yearbook.toml"),
    ] {
        let url = site.url(target);
        curator.get(&format!("/collections/main?test={url}")).says(&[advice, "!Capture it now"]);
        curator.get(&format!("/history?url={url}")).says(&[advice, "!Capture it now"]);
        let form = curator.get(&format!("/capture?url={url}"));
        assert_eq!(form.says(&[advice]).all("required>\n(.*)</textarea>"), [""]);
        let explained = yearbook.ok(&["explain", &url]);
        assert!(explained.contains(advice) && !explained.contains("yearbook capture"), "{explained}");
    }
    curator.get(&format!("/collections/main?test={}", site.url("/other"))).says(&["Capture it now"]);

    let url = &site.url("/private/unlinked");
    assert!(yearbook.ok(&["explain", url]).contains(&format!("set robots = \"ignore\" under {setting}")));
    yearbook.configure(&format!("{setting}\nrobots = \"ignore\""));
    assert!(yearbook.ok(&["explain", url]).contains("yearbook capture URL"));
    yearbook.ok(&["capture", url]);
}

#[test]
fn capture_it_now_reaches_a_site_that_has_only_http() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/fees", "fees").page("/dates", "dates");
    let curator = yearbook.curate();
    for (target, scheme) in [("/fees", ""), ("/dates", "http://")] {
        let absent = curator.get(&format!("/history?url={}{target}", site.address));
        let form = curator.get(&absent.all("href=\"(/capture\\?[^\"]*)")[0]);
        let proposed = &form.all("required>\n(.*)</textarea>")[0];
        assert_eq!(*proposed, format!("{scheme}{}{target}", site.address));
        let capture = curator.send("/capture", &[("urls", proposed)]).url.replace(&curator.server.origin, "");
        until("it is captured", || curator.get(&capture).words().contains("Good"));
        assert_eq!(yearbook.captures_of(&site.url(target)).len(), 1);
    }
}

#[test]
fn every_page_warns_a_curator_of_invalid_settings_and_nobody_else() {
    let yearbook = Yearbook::new();
    let (curator, valid) = (yearbook.curate(), yearbook.read("yearbook.toml"));
    yearbook.write("yearbook.toml", "[crawl]\nretries = '<b>'");
    for target in ["/collections", "/", "/crawls", "/capture", "/storage"] {
        let page = curator.get(target);
        assert_eq!(page.says(&["The settings are not valid"]).words().matches("yearbook.toml, line 2").count(), 1);
        assert!(!page.text().contains("'<b>'"));
    }
    curator.server.get("/").says(&["!yearbook.toml"]);
    yearbook.write("yearbook.toml", valid);
    curator.get("/collections").says(&["!settings are not valid"]);
}

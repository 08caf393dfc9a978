//! What the browser clicks and posts, and what it never does.

use super::{crawl, crawl_with_faults, reasons};
use crate::support::{Reply, Site, Yearbook, links, prose};

const LOAD: &str = "const at = name => ['', 'api', name].join('/');
    const get = name => fetch(at(name)).then(r => r.text());
    const post = (name, body, headers) => fetch(at(name), {method: 'POST', body, headers}).then(r => r.text());
    const add = html => out.insertAdjacentHTML('beforeend', html), show = html => out.innerHTML = html;";

fn page(markup: &str, script: &str) -> String {
    format!("<p>{}</p>{markup}<div id=out></div><script>{LOAD}{script}</script>", prose(1))
}

fn posts(site: &Site) -> Vec<String> {
    let posts = site.hits().into_iter().filter(|hit| hit.method != "GET");
    let mut posts: Vec<_> = posts.map(|hit| format!("{} {}", hit.target, String::from_utf8_lossy(&hit.body))).collect();
    posts.sort();
    posts
}

#[test]
#[ignore = "needs chromium and the helper"]
fn all_that_a_reader_can_reveal_is_found_under_its_page() {
    let (site, yearbook) = (Site::new(), Yearbook::with("min_delay = '20ms'"));
    let pages = [
        (
            "tabs",
            "<div role=tablist><button role=tab id=a>Fees</button><button role=tab id=b>Apply</button></div>",
            "for (const tab of [a, b]) tab.onclick = () => get('part/tabs' + tab.id).then(show)",
            "showntabsb",
        ),
        (
            "accordion",
            "<details id=d><summary>Can I cancel?</summary></details>",
            "d.ontoggle = () => get('part/accordion').then(text => d.append(text))",
            "shownaccordion",
        ),
        (
            "more",
            "<button id=more>Show more results</button>",
            "let n = 0; more.onclick = () => post('rows', 'page=' + ++n, {'X-CSRFToken': document.cookie.slice(5)}).then(add)",
            "row4x",
        ),
        (
            "table",
            "<ul class=pagination><li><a href=# id=next>›</a></ul>",
            "let n = 0; get('part/table').then(text => next.onclick = () => show(`<table><tr><td>${text + Math.min(++n, 9)}x`))",
            "showntable9x",
        ),
        (
            "letters",
            "<p id=az><a href=#>A</a> <a href=#>B</a> <a href=#>C</a> <a href=#>D</a>",
            "az.onclick = event => get('part/letter' + event.target.text).then(show)",
            "shownletterd",
        ),
        (
            "utility",
            "<div id=row><button class='p-2 bold'>Staff</button><button class=p-2>Fellows</button><button class=p-2>Alumni</button></div>",
            "row.onclick = event => get('part/' + event.target.innerText).then(show)",
            "shownalumni",
        ),
        (
            "shared",
            "<ul><li role=tab aria-controls=out><a href=/api/part/shared id=link>Law</a></ul>",
            "show('Choose a faculty to see all the courses that it teaches'); link.onclick = () => (get('part/shared').then(show), false)",
            "shownshared",
        ),
        (
            "phones",
            "<div class=has-slider><button id=more>Load more</button></div>",
            "let n = 0; more.onclick = () => n < 8 && add(`<p>Lodge ${6175550100 + ++n}`)",
            "6175550108",
        ),
        (
            "graph",
            "",
            "post('graphql', JSON.stringify({query: '{ courses { name } }'}), {Authorization: 'Bearer open'}).then(add)",
            "showngraph",
        ),
    ];
    site.page("/", links(pages.map(|(name, ..)| format!("/{name}/"))));
    for (name, markup, script, _) in pages {
        site.put(&format!("/{name}/"), Reply::html(page(markup, script)).header("Set-Cookie", "csrf=c0ffee; Path=/"));
    }
    let data = |text: String| Reply::new("text/x-part", text);
    site.route("/api/part/*", move |hit| data(hit.target.replace("/api/part/", "shown")))
        .route("/api/graphql", move |hit| data(hit.headers["authorization"].replace("Bearer open", "showngraph")))
        .route("/api/rows", move |hit| match (hit.body[5], &*hit.headers["x-csrftoken"], &*hit.headers["cookie"]) {
            (page @ ..=b'4', "c0ffee", "csrf=c0ffee") => {
                data(format!("<p><a href=/story/{0}>row{0}x</a>", char::from(page)))
            }
            _ => data(String::new()),
        })
        .route("/story/*", |hit| Reply::html(prose(hit.numbers()[0] + 1)));
    crawl(&yearbook, &site);

    for (name, _, _, word) in pages {
        assert!(yearbook.found(&[word]).contains(&site.url(&format!("/{name}/"))), "{name}");
    }
    assert_eq!(site.times_asked("/story/4"), 1);
    let mut sent = posts(&site);
    assert!(sent.len() <= 8 && sent.windows(2).all(|pair| pair[0] != pair[1]), "{sent:?}");
    assert!(site.hits().windows(2).all(|pair| (pair[1].began - pair[0].answered).as_millis() >= 20));
    let requests = yearbook.records().into_iter().map(|record| String::from_utf8_lossy(&record.block).into_owned());
    sent = requests.filter(|block| block.starts_with("POST /api/graphql")).collect();
    assert!(sent[0].ends_with(r#"{"query":"{ courses { name } }"}"#) && !sent[0].contains("Bearer"), "{sent:?}");
}

#[test]
#[ignore = "needs chromium and the helper"]
fn nothing_that_acts_or_counts_is_sent() {
    let (site, yearbook) = (Site::new(), Yearbook::with("exclude = ['/api/excluded']"));
    let markup = "<form method=post action=/api/form><input name=email><button>Next</button></form>
        <button class=acts>Withdraw my application</button><button class=acts role=tab>Delete</button>
        <button class='acts load-more'>Save and show more</button><button class=acts aria-expanded=false>Book now</button>
        <div class=accordion-header><button class=acts><i class='fa fa-trash'></i></button><button class=acts>♥ 12</button></div>
        <div><input type=radio name=poll><button class=acts>Next</button></div>
        <ul class=nav-tabs><li><button id=going>I'm going</button></ul><form id=letter><input name=mail></form>";
    let script = "document.querySelectorAll('.acts').forEach(own => own.onclick = () => get('acted'));
        post('graphql', JSON.stringify({query: 'mutation { like }'})).then(add);
        going.onclick = () => post('attendees', 'id=3').then(add); post('letter', 'mail=&list=2').then(add);
        const parts = new FormData; parts.append('query', 'mutation { like }'); post('graphql', parts).then(add);
        get('ajax?action=postviews&id=5');
        get('graphql?query=mutation{like}').then(add);
        post('handler', new URLSearchParams(new FormData(document.forms[0]))).then(add);
        for (const name of ['cart/add', 'pageview', 'forbidden', 'excluded']) post(name, 'id=1').then(add);
        post('item', 'id=1', {'X-HTTP-Method-Override': 'DELETE'}).then(add);
        fetch(at('unread'), {method: 'POST'}); navigator.sendBeacon(at('note'));
        new Image().src = at('matomo.php?idsite=1'); document.forms[0].requestSubmit();
        post('courses', 'page=1').then(add)";
    site.page("/", page(markup, script))
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /api/forbidden$"))
        .put("/api/courses", Reply::new("text/x-part", prose(2) + " " + &prose(3)));
    crawl_with_faults(&yearbook, &site);
    assert!(reasons(&yearbook, "browser").contains("nothing shows that it only asks for data"));
    assert_eq!(posts(&site), ["/api/courses page=1"]);
    assert_eq!(site.times_asked_under("/api/"), 1, "{:?}", site.asked());
    let log = std::fs::read_to_string(yearbook.last_crawl().join("crawl.log")).unwrap();
    assert!(log.contains("it_is_a_GraphQL_mutation") && log.contains("it_would_submit_a_form"), "{log}");
}

#[test]
#[ignore = "needs chromium and the helper"]
fn on_a_host_with_credentials_nothing_is_clicked_or_posted_and_the_loss_is_named() {
    let (site, yearbook) = (Site::new(), Yearbook::with("[host.'127.0.0.1']\nusername = 'jo'\npassword = 'open'"));
    site.page(
        "/",
        page(
            "<button id=more>Load more</button>",
            &format!("add('{}'); more.onclick = () => get('more'); post('rows', '').then(add)", prose(2)),
        ),
    );
    crawl_with_faults(&yearbook, &site);
    assert_eq!(site.times_asked_under("/api/"), 0);
    assert!(reasons(&yearbook, "browser").contains("nothing is posted on a host with credentials"));
    assert_eq!(yearbook.json(&["report"])["verdict"], "attention");
}

#[test]
#[ignore = "needs chromium and the helper"]
fn a_page_that_posts_without_end_or_loses_its_data_is_named() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let text = Vec::from_iter((2..12).map(prose)).join(" ");
    site.page("/", links(["/endless/", "/broken/"]))
        .page(
            "/endless/",
            page(
                "",
                "let n = 0; (function on() { for (const _ of [1, 2]) post('rows', 'n=' + n++).then(add).then(on) })()",
            ),
        )
        .page(
            "/broken/",
            page(
                "<button id=more>Load more</button>",
                &format!("add('{text}'); more.onclick = () => get('down').then(add)"),
            ),
        )
        .route("/api/rows", |hit| Reply::new("text/x-part", hit.body.clone()))
        .put("/api/down", Reply::new("text/x-part", "").status(403));
    crawl_with_faults(&yearbook, &site);
    assert!((500..=1500).contains(&site.times_asked("/api/rows")));
    let report = yearbook.ok(&["report"]);
    let named =
        ["verdict: attention", "at the limit of 500 POST requests", "/endless/", "the server answers 403", "/broken/"];
    assert!(named.iter().all(|words| report.contains(words)), "{report}");
}

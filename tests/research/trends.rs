use super::{campus, rows};
use crate::support::browser::Browser;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, opensearch, prose, random};

#[test]
fn a_page_counts_in_every_month_in_which_it_stood() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    let table = rows(&server, "/trends.csv?q=lecture%0Awebinars&host=campus.test");
    assert_eq!(table.len(), 1 + 2 * 13);
    for row in [
        "2019-01,lecture,2,2,1.00000000",
        "2019-03,lecture,2,3,0.66666667",
        "2019-04,lecture,1,2,0.50000000",
        "2019-12,webinars,0,2,0.00000000",
        "2020-01,lecture,0,2,0.00000000",
        "2020-01,webinars,1,2,0.50000000",
    ] {
        assert!(table.contains(&row.into()), "{row} is not in {table:#?}");
    }
    let is_remote = server.get("/trends?q=lecture").text().contains("The search cluster counted");
    assert_eq!(is_remote, std::env::var(opensearch::VARIABLE).is_ok());
}

#[test]
fn each_point_is_the_total_of_the_search_that_it_opens() {
    let (yearbook, mut random, mut records) = (Yearbook::new(), random(7), Vec::new());
    for (page, month) in (0..12).flat_map(|page| (0..16).map(move |month| (page, month))) {
        let day = format!("{}-{:02}-{:02}", 2019 + month / 12, month % 12 + 1, 1 + random() % 28);
        let reply =
            Reply::html(format!("{} {}", ["amber", "beryl", "amber beryl"][random() as usize % 3], prose(page)));
        let status = [200, 200, 200, 404, 503][random() as usize % 5];
        records.extend(
            random()
                .is_multiple_of(3)
                .then(|| response(&format!("http://campus.test/{page}"), &day, &reply.status(status))),
        );
    }
    yearbook.import(&records);
    yearbook.ok(&["hide", "campus.test/1*", "--from", "2019-04", "--to", "2019-09", "--reason", "asked"]);
    let server = yearbook.serve(&[]);
    for query in
        ["amber", "amber+-beryl", "beryl+year:2020", "amber+OR+year:2019", "beryl+-year:2019", "amber&from=2019-03"]
    {
        let table = rows(&server, &format!("/trends.csv?q={query}"));
        assert!(table.len() > 12 && table.iter().filter(|row| !row.contains(",0,")).count() > 3, "{table:?}");
        for cells in table[1..].iter().map(|row| row.split(',').collect::<Vec<_>>()) {
            let found = server.get(&format!("/api/search?q={query}&from={0}&to={0}", cells[0]));
            assert_eq!(found.all(r#""total":(\d+)"#), [cells[2]], "{cells:?}");
        }
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_point_of_the_chart_opens_its_results() {
    let yearbook = campus();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    browser.open(&format!("{}/trends", server.origin));
    browser.type_into("[name=q]", "lectures");
    browser.type_into("[name=host]", "campus.test\n");
    browser.click("#chart a:nth-child(3) circle");
    browser.sees("h1", "2 results");
    browser.expect("location.search.includes('from=2019-03')");
}

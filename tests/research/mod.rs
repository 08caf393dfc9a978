//! Trends, the word cloud, the link graph and statistics.

mod counts;
mod graph;
mod trends;
mod whole_hosts;

use crate::support::program::Server;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, links};

/// The rows of a CSV, with its header.
#[track_caller]
fn rows(server: &Server, target: &str) -> Vec<String> {
    let answer = server.get(target);
    assert!(answer.status == 200 && answer.whole, "{}", answer.words());
    answer.text().strip_prefix('\u{feff}').unwrap().lines().map(String::from).collect()
}

/// Three hosts over two years. `www` links to `library`, and that to `press`.
fn campus() -> Yearbook {
    let page = |text: &str, targets: &[&str]| {
        Reply::html(format!("<title>{}</title><p>{text}</p>{}", &text[..5], links(targets)))
    };
    let library = ["http://library.campus.test/", "/fees"];
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response("http://www.campus.test/", "2019-01-10", &page("Welcome to lectures", &library)),
        response("http://www.campus.test/", "2019-04-10", &page("Welcome to lectures", &library)),
        response("http://www.campus.test/", "2020-01-10", &page("Welcome to webinars", &["http://video.test/"])),
        response("http://www.campus.test/fees", "2019-01-10", &page("=Fees for lectures", &library[..1])),
        response("http://www.campus.test/fees", "2019-04-10", &Reply::html("Gone").status(404)),
        response("http://www.campus.test/a.css", "2019-01-10", &Reply::new("text/css", "p{}")),
        response(
            "http://library.campus.test/",
            "2019-02-10",
            &page("Books", &["http://press.test/", "http://campus.test/fees"]),
        ),
        response(
            "http://library.campus.test/",
            "2020-01-10",
            &page("Books", &["http://press.test/", "http://campus.test/fees"]),
        ),
        response("http://press.test/", "2019-02-10", &page("Journals", &["http://far.test/"])),
    ]);
    yearbook
}

#[test]
fn statistics_count_each_url_once_in_a_month() {
    let yearbook = campus();
    yearbook.import(&[response("http://www.campus.test/a.css", "2019-01-20", &Reply::new("text/css", "p{top:0}"))]);
    let server = yearbook.serve(&[]);
    let table = rows(&server, "/statistics.csv?host=https://www.campus.test/&to=2019");
    let cells = |row: usize, names: [&str; 4]| {
        names.map(|name| {
            table[row].split(',').nth(table[0].split(',').position(|own| own == name).unwrap()).unwrap().to_string()
        })
    };
    assert_eq!(table.len(), 3);
    assert_eq!(cells(1, ["month", "pages", "status_200", "status_404"]), ["2019-01", "2", "3", "0"]);
    assert_eq!(cells(2, ["month", "pages", "html_files", "status_404"]), ["2019-04", "1", "1", "1"]);
    assert!(table[1].split(',').any(|cell| cell == "8"), "{table:?}");
    assert_eq!(rows(&server, "/statistics.csv?host=campus.test").len(), 5);
    server.get("/statistics?host=campus.test").says(&["Bytes, by type", "Responses, by status", "2019-04"]);
}

#[test]
fn a_cloud_has_what_pages_are_about_and_not_their_menus_or_stop_words() {
    let topics = ["glaciers", "volcanoes", "glaciers", "tides", "glaciers", "deserts"];
    let page = |(topic, number): (&str, u64)| {
        let text = format!(
            "<html lang=en><nav>Admissions Alumni</nav><p>Apply through the portal before term {number}</p>\
             <p>There would be {topic} and the {topic} with them {}</p><footer>Copyright</footer>",
            "zyxwv".repeat(number as usize + 1)
        );
        response(
            &format!("http://geo.test/{number}"),
            if topic == "tides" { "2020-06-01" } else { "2019-06-01" },
            &Reply::html(text),
        )
    };
    let yearbook = campus();
    yearbook.import(&topics.into_iter().zip(0..).map(page).collect::<Vec<_>>());
    let server = yearbook.serve(&[]);
    let words = |question: &str| {
        let all = rows(&server, &format!("/words.csv?{question}")).into_iter().skip(1);
        all.map(|row| row.split(',').next().unwrap().to_string())
            .filter(|word| !word.starts_with("zyx"))
            .collect::<Vec<_>>()
    };
    assert_eq!(words("host=geo.test"), ["glaciers", "deserts", "tides", "volcanoes"]);
    assert_eq!(words("host=geo.test&to=2019"), ["glaciers", "deserts", "volcanoes"]);
    assert!(words("q=journals+OR+welcome&from=2020").contains(&"webinars".into()));
    let link = &server.get("/words?host=geo.test").all(r#"href="([^"]*)">glaciers"#)[0];
    server.get(link).says(&["3 results"]);
}

const QUESTIONS: [&str; 6] = [
    "/trends.csv?q=books",
    "/words.csv?host=campus.test",
    "/links.csv",
    "/links.gexf",
    "/linked.csv?url=campus.test/fees",
    "/statistics.csv?host=campus.test",
];

#[test]
fn what_is_taken_down_or_not_public_is_in_no_tool_and_none_reads_a_warc() {
    let yearbook = campus();
    let answers = |server: &Server| QUESTIONS.map(|target| server.get(target).text());
    let whole = answers(&yearbook.serve(&[]));
    yearbook.ok(&["hide", "library.campus.test/*", "--reason", "asked"]);
    let server = yearbook.serve(&[]);
    yearbook.warcs().iter().for_each(|warc| std::fs::write(warc, "").unwrap());
    for (hidden, whole) in answers(&server).iter().zip(&whole) {
        assert!(hidden != whole && !hidden.contains("library"), "{hidden}");
    }
    yearbook.ok(&["unhide", "library.campus.test/*"]);
    assert_eq!(answers(&server), whole);
    drop(server);

    yearbook.configure("[access]\nreaders = 'anyone'");
    let server = yearbook.serve(&[]);
    assert!(answers(&server).iter().all(|answer| !answer.contains("2019") && !answer.contains("webinars")));
    yearbook.ok(&["release", "*", "--reason", "public"]);
    assert_eq!(answers(&server), whole);
}

#[test]
fn an_invalid_form_comes_back_with_the_reason_and_stays_text() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    for (question, saying) in [
        ("q=a&from=soon", "soon"),
        ("q=a&from=2020&to=2019", "2020"),
        ("q=a&host=campus.test/news", "is not a host"),
        ("q=a&host=%3Ci%3E+x", "is not a host"),
        ("q=a%0Ab%0Ac%0Ad&q=e%0D%0Af%0Ag", "at most 6"),
        ("q=type:image", "only pages and documents"),
    ] {
        for tool in ["trends", "words", "links", "linked", "statistics"] {
            for answer in ["", ".csv"].map(|ending| server.get(&format!("/{tool}{ending}?{question}"))) {
                assert!(answer.says(&[saying]).status == 400 && !answer.text().contains("<i>"), "{}", answer.url);
            }
        }
    }
    assert!(!server.get("/trends?q=%3Ci%3Ebooks%3C/textarea%3E").text().contains("<i>"));
    assert!(rows(&server, "/trends.csv?q=%3Dbooks")[1].contains(",'=books,"));
    for empty in [
        "/trends?q=a&to=1999",
        "/words?host=none.test",
        "/links?host=none.test",
        "/linked?url=none.test",
        "/statistics?host=none.test",
    ] {
        server.get(empty).says(&["try a longer period"]);
    }
}

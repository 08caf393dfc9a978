//! A site that outlives its server: as plain files, and served from the archive under its own name.

mod browsers;
mod copies;
mod hosts;

pub use browsers::nginx;

use crate::support::warcs::{gzip, record, response};
use crate::support::{Reply, Yearbook, files};

const HOME: &str = "<!doctype html><title>Project</title><link rel=preconnect href=https://cdn.test>\
    <link rel=stylesheet href='https://cdn.test/theme.css?v=3' integrity=sha256-old><script type=module src=/js/main.js></script>\
    <main>Welcome <img id=logo src=//cdn.test/logo> <img id=late data-src=https://cdn.test/late.png></main>\
    <a id=team href='/index.php?page=team'>Team</a> <a id=moved href=http://old.test/old>Moved</a> \
    <a id=report href=/download?id=1>Report</a> <a href=/Case>A</a> <a href=/case>a</a> <a href=/never>Never</a> \
    <a id=away href=https://elsewhere.test/>Away</a><form role=search action=/><input name=s><button id=go>Go</button></form>\
    <script>late.src = late.dataset.src</script>";
const TEAM: &str = "<!doctype html><title>Team</title><p id=out></p><div id=part></div><script>
    const show = text => out.append(text + ' ');
    show(new URLSearchParams(location.search).get('page'));
    fetch('team.json?_=' + Date.now()).then(own => own.json()).then(own => show(own.lead));
    fetch('https://api.test/rooms').then(own => own.text()).then(show);
    const request = new XMLHttpRequest();
    request.open('POST', '/ajax.php');
    request.setRequestHeader('Content-Type', 'application/x-www-form-urlencoded');
    request.onload = () => show(request.responseText);
    request.send('action=list');
    fetch('/parts/one').then(own => own.text()).then(html => part.innerHTML = html);
    </script>";

/// It gets its scripts in the ways of old sites, and of new ones.
const ODD: &str = r#"<!doctype html><title>Odd</title><p id=out></p><script>
    const show = text => out.append(text + ' ');
    document.write('<script src="https://cdn.test/written.js"><\/script><script src=beside.js><\/script>');
    new Worker('worker.js').onmessage = ({data}) => show(data);
    </script><script type=module>import(`/lab/${'de'}.mjs`).then(own => show(own.word)); '/lab/de.mjs'</script>
    <object data=drawing.svg></object><button id=jump onclick="location.href = './Help:Contents'">Go</button>"#;

/// old.test in June 2019, with what it loads from other hosts, and as it was later.
pub fn old_project(settings: &str) -> Yearbook {
    let zipped =
        Reply::new("text/css", gzip(b"main{color:green;background:url(/back.png)}")).header("Content-Encoding", "gzip");
    let script = |source: &str| Reply::new("text/javascript", source);
    let mut records = Vec::from(
        [
            ("https://old.test/", Reply::html(HOME)),
            ("https://old.test/index.php?page=team", Reply::html(TEAM)),
            (
                "https://old.test/team.json?_=1560000000000",
                Reply::new("application/json", r#"{"lead": "Palaeographers"}"#),
            ),
            ("https://old.test/parts/one", Reply::html("<img id=inner src=https://cdn.test/logo>")),
            ("https://old.test/old", Reply::redirect("/about/")),
            (
                "https://old.test/about/",
                Reply::new(
                    "text/html; charset=iso-8859-7",
                    b"<title>About</title><link rel=shortlink href=/?p=7>bequest \xe1".as_slice(),
                ),
            ),
            ("https://old.test/download?id=1", Reply::new("application/pdf", files::pdf("Report", "final"))),
            ("https://old.test/Case", Reply::html("<title>Upper</title>upper")),
            ("https://old.test/case", Reply::html("<title>Lower</title>lower")),
            ("https://old.test/lab/odd.php", Reply::new("text/html; charset=iso-8859-1", ODD)),
            ("https://old.test/lab/Help:Contents", Reply::html("<title>Help</title>namespace")),
            ("https://old.test/lab/beside.js", Reply::new("text/javascript; charset=utf-8", "show('Grüße')")),
            ("https://old.test/lab/de.mjs", script("export const word = 'Computed'")),
            (
                "https://old.test/lab/worker.js",
                script("fetch('https://api.test/rooms').then(own => own.text()).then(own => postMessage(own))"),
            ),
            (
                "https://old.test/lab/drawing.svg",
                Reply::new(
                    "image/svg+xml",
                    "<svg xmlns='http://www.w3.org/2000/svg' onload='parent.isDrawn = true'><script>fetch('https://api.test/rooms')\
                    .then(own => own.text()).then(own => parent.out.append('Drawn' + own + ' '))</script></svg>",
                ),
            ),
            ("https://old.test/twin", Reply::html("<title>Twin</title>castor")),
            ("https://old.test/twin/", Reply::html("<title>Twin</title>pollux")),
            ("https://old.test/lab/", Reply::html("<title>Lab</title>listing")),
            ("https://old.test/lab/index.html", Reply::html("<title>Lab</title>splash")),
            ("https://old.test/go", Reply::redirect("/about/#gifts")),
            ("https://cdn.test/written.js", script("show('Written')")),
            ("https://old.test/secret", Reply::html("<title>Secret</title>grades")),
            (
                "https://old.test/js/main.js",
                script("import {word} from 'https://cdn.test/lib/a.js'; document.title = word"),
            ),
            ("https://cdn.test/lib/a.js", script("export {word} from './b.js'")),
            ("https://cdn.test/lib/b.js", script("export const word = 'Imported'")),
            ("https://cdn.test/theme.css?v=3", zipped),
            ("https://cdn.test/logo", files::picture(77, 1)),
            ("https://cdn.test/late.png", files::picture(33, 2)),
            ("https://cdn.test/back.png", files::picture(11, 3)),
            ("https://cdn.test/unneeded.png", files::picture(11, 4)),
            ("https://api.test/rooms", Reply::new("text/plain", "Scriptorium")),
            ("https://elsewhere.test/", Reply::html("<title>Elsewhere</title>neighbour")),
        ]
        .map(|(url, reply)| response(url, "2019-06-01", &reply)),
    );
    let post = b"POST /ajax.php HTTP/1.1\r\nHost: old.test\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 11\r\n\r\naction=list";
    let pair = "WARC-Concurrent-To: <urn:test:response:2019-06-01T12:00:00Z:https://old.test/ajax.php>\r\n";
    records.extend([
        response("https://old.test/ajax.php", "2019-06-01", &Reply::new("application/json", "\"Posted\"")),
        record("request", "https://old.test/ajax.php", "2019-06-01T12:00:00Z", pair, post),
        response("https://old.test/about/", "2021-01-01", &Reply::html("<title>Hacked</title>pills")),
        response("https://old.test/later", "2021-01-01", &Reply::html("<title>Later</title>pills")),
    ]);
    let yearbook = Yearbook::with(settings);
    yearbook.import(&records);
    yearbook.ok(&["hide", "old.test/secret", "--reason", "names students"]);
    yearbook
}

pub fn release_all(yearbook: &Yearbook) {
    yearbook.ok(&["release", "*", "--reason", "a public site"]);
}

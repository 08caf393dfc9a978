//! Other people's programs read what we write, and we read what they write.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::erasure::two_crawls;
use crate::support::browser::Browser;
use crate::support::client::request;
use crate::support::files::picture;
use crate::support::program::Running;
use crate::support::warcs::{archive_of, record};
use crate::support::{Reply, Site, Yearbook, noise, random, until};

pub fn start(yearbook: &Yearbook, program: &str, words: &[&str]) -> Running {
    let mut command = Command::new(program);
    command.args(words).current_dir(yearbook.path(""));
    Running::start(command)
}

/// Starts a server, whose last word is to be its port.
pub fn listening(yearbook: &Yearbook, program: &str, words: &[&str]) -> (Running, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = start(yearbook, program, &[words, &[&port.to_string()]].concat());
    until(program, || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, port)
}

pub struct Pywb {
    /// The URL that a date follows.
    pub collection: String,
    _running: (Running, Yearbook),
}

pub fn pywb_with(files: &[PathBuf]) -> Pywb {
    let place = Yearbook::new();
    let files: Vec<&str> = files.iter().map(|path| path.to_str().unwrap()).collect();
    for words in [vec!["init", "web"], [&["add", "--unpack-wacz", "web"], &files[..]].concat()] {
        let output = start(&place, "wb-manager", &words).wait();
        assert_eq!(output.code, 0, "{}", output.err);
    }
    let (server, port) = listening(&place, "wayback", &["-b", "127.0.0.1", "-p"]);
    Pywb { collection: format!("http://127.0.0.1:{port}/web"), _running: (server, place) }
}

/// pywb, given only these files, replays the last captures of the twin and of the file.
fn assert_pywb_replays(files: &[PathBuf], site: &Site) {
    let pywb = pywb_with(files);
    for (path, body) in [("/twin", b"shared words".to_vec()), ("/file", noise(1, 120_000))] {
        for date in ["2000", "2999"] {
            let answer = request("GET", &format!("{}/{date}id_/{}", pywb.collection, site.url(path)), &[], "");
            assert!(answer.status == 200 && answer.body == body, "{files:?} {path} in {date}: {}", answer.status);
        }
    }
}

#[test]
#[ignore = "needs pywb and wacz"]
fn exports_and_what_an_erasure_leaves_are_valid_and_replay_in_pywb() {
    let (yearbook, site) = two_crawls("");
    for name in ["out.warc.gz", "out.wacz"] {
        yearbook.ok(&["export", "(url:twin OR url:file) -url:gone", "--output", name]);
        assert_pywb_replays(&[yearbook.path(name)], &site);
    }
    yearbook.ok(&["export", "--resources", "--output", "all.wacz"]);
    let validated = start(&yearbook, "wacz", &["validate", "-f", "all.wacz"]).wait();
    assert!(
        validated.code == 0 && validated.out.contains("the passed WACZ is valid"),
        "{}{}",
        validated.out,
        validated.err
    );

    yearbook.ok(&["erase", &site.url("/gone/*"), "--reason", "asked", "--yes"]);
    assert_pywb_replays(&yearbook.warcs(), &site);
}

/// URLs with session ids, repeated escapes, dot segments and odd parameters, as a browser would send them.
fn odd_urls(count: usize) -> BTreeSet<String> {
    let (id, short) = ("0123456789abcdefABCDEF0123456789", "abcdefghijklmnopqrstuvwx");
    let hosts = "http://campus.test https://www.campus.test http://www2.campus.test:8000 https://campus.test:80 \
http://wwwx.campus.test http://campus.test. http://192.0.2.7 http://[2001:db8::1]:8000 http://σχολή.test";
    let segments = format!(
        "a B a%20b a%2520b a%252520b %2F %252f %252e %252E%252e 100%25 %zz %2523 %3F σ %FF ~x %7Ex a+b a;v=1 \
(S({short}))/p.aspx ({short})/P.ASPX p;jsessionid={id} / !$'*,=@"
    );
    let parameters = format!(
        "p=1 P=2 p p= p-1=1 = & q=a%26b q=%2520 q=a+b q=σ q=%23 a%3Db=c to=http://a.test/ PHPSESSID={id} \
jsessionid={id} sid={id} usid={id} sid=short ASPSESSIONIDabcdEFGH={short} CFID=1&CFTOKEN=2"
    );
    let mut next = random(21);
    let mut pick = |choices: &str, least: u64, most: u64, between: &str| {
        let choices: Vec<&str> = choices.split(' ').collect();
        let count = least + (next() >> 8) % (most - least + 1);
        (0..count).map(|_| choices[(next() >> 8) as usize % choices.len()]).collect::<Vec<_>>().join(between)
    };
    let mut urls =
        BTreeSet::from([format!("http://campus.test/q?p=1&PHPSESSID={id}"), "http://campus.test/a%2520b".into()]);
    while urls.len() < count {
        let url = format!("{}/{}?{}", pick(hosts, 1, 1, ""), pick(&segments, 0, 3, "/"), pick(&parameters, 0, 3, "&"));
        // Before it looks in any index, pywb takes the `+` of such a URL for a space.
        if !(url.contains("///") && url.contains('+')) {
            urls.insert(url::Url::parse(url.trim_end_matches('?')).unwrap().into());
        }
    }
    urls
}

#[test]
#[ignore = "needs pywb"]
fn pywb_replays_odd_urls_from_an_exported_index() {
    let (yearbook, urls) = (Yearbook::new(), odd_urls(400));
    // URLs that share a key are told apart by their times.
    let minute = |number: usize, between: &str| format!("{:02}{between}{:02}", number / 60, number % 60);
    let capture = |(number, url): (usize, &String)| {
        let fields = "Content-Type: application/http; msgtype=response\r\n";
        record(
            "response",
            url,
            &format!("2019-06-01T{}:00Z", minute(number, ":")),
            fields,
            &Reply::new("text/plain", &**url).to_bytes(),
        )
    };
    yearbook.import(&urls.iter().enumerate().map(capture).collect::<Vec<_>>());
    let (index, warc) = (yearbook.ok(&["export", "--format", "cdxj", "--output", "-"]), yearbook.warcs().remove(0));
    yearbook.ok(&["export", "--output", "all.wacz"]);
    let mut package = zip::ZipArchive::new(fs::File::open(yearbook.path("all.wacz")).unwrap()).unwrap();
    let packaged = std::io::read_to_string(package.by_name("indexes/index.cdx").unwrap()).unwrap();

    let theirs = start(&yearbook, "cdx-indexer", &["--cdxj", "--sort", warc.to_str().unwrap()]).wait().out;
    assert_eq!([&index, &packaged, &theirs].map(|index| index.lines().count()), [urls.len(); 3]);
    for (ours, theirs) in [&index, &packaged].into_iter().flat_map(|ours| ours.lines().zip(theirs.lines())) {
        assert_eq!(ours.split(" {").next(), theirs.split(" {").next(), "{ours}");
    }

    let collection = yearbook.path("collections/web");
    fs::create_dir_all(collection.join("indexes")).unwrap();
    fs::write(collection.join("indexes/index.cdxj"), index).unwrap();
    std::os::unix::fs::symlink(warc.parent().unwrap(), collection.join("archive")).unwrap();
    let (_pywb, port) = listening(&yearbook, "wayback", &["-b", "127.0.0.1", "-p"]);
    let fails = |&(number, url): &(usize, &String)| {
        let address = format!("http://127.0.0.1:{port}/web/20190601{}00id_/{url}", minute(number, ""));
        request("GET", &address, &[], "").text() != *url
    };
    assert_eq!(urls.iter().enumerate().filter(fails).collect::<Vec<_>>(), []);
}

/// The archived page is in a frame, within shadow roots, within the viewer's frame.
pub const VIEWED_PAGE: &str = "(function inner(root) { for (const node of root.querySelectorAll('*')) { \
const below = node.shadowRoot ?? node.contentDocument; \
const found = below && (below.URL?.startsWith('http://campus.test/') ? below : inner(below)); \
if (found) return found; } })(document)";

/// Opens `http://campus.test/` from a WARC or a WACZ.
pub fn in_replayweb_page(file: &Path) -> (Site, Browser) {
    let (site, wacz) = (Site::new(), fs::read(file).unwrap());
    for (target, name) in [("/ui.js", "ui.js"), ("/replay/sw.js*", "sw.js")] {
        let path = format!("{}/target/peers/replaywebpage/{name}", env!("CARGO_MANIFEST_DIR"));
        site.put(target, Reply::new("text/javascript", fs::read(&path).expect(&path)));
    }
    let source = format!("/{}", file.file_name().unwrap().display());
    site.route(&source, move |hit| {
        let Some((from, to)) = hit.headers.get("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'))
        else {
            return Reply::new("application/zip", &*wacz).header("Accept-Ranges", "bytes");
        };
        let (last, to) = (wacz.len() - 1, to.parse().unwrap_or(usize::MAX));
        // Without a start, the range is so many bytes from the end.
        let (from, to) = from.parse().map_or((wacz.len().saturating_sub(to), last), |from| (from, to.min(last)));
        Reply::new("application/zip", &wacz[from..=to])
            .status(206)
            .header("Content-Range", &format!("bytes {from}-{to}/{}", wacz.len()))
    });
    site.page(
        "/",
        format!(
            "<script src=ui.js></script><replay-web-page source={source} url=http://campus.test/></replay-web-page>"
        ),
    );

    let browser = Browser::start();
    // The viewer does not always wait for its service worker, without which its frame gets a 404.
    site.page(
        "/first",
        "<script>navigator.serviceWorker.register('replay/sw.js?serveIndex=1').then(r => self.worker = r)</script>",
    );
    browser.open(&site.url("/first"));
    browser.expect("self.worker?.active?.state === 'activated'");
    browser.open(&site.url("/"));
    (site, browser)
}

#[test]
#[ignore = "needs Chromium and ReplayWeb.page"]
fn replayweb_page_opens_a_wacz() {
    let next = "a%2520b?p=1&PHPSESSID=0123456789abcdef0123456789abcdef";
    let home = format!("<title>Home</title><link rel=stylesheet href=s.css><img src=i.png><a href='{next}'>quartz</a>");
    let yearbook = archive_of(&[
        ("", "2019-06-01", Reply::html(home)),
        ("s.css", "2019-06-01", Reply::new("text/css", "a{color:rgb(1,2,3)}")),
        ("i.png", "2019-06-01", picture(16, 0)),
        (next, "2019-06-01", Reply::html("<title>Next</title>beryl")),
    ]);
    yearbook.ok(&["export", "quartz OR beryl", "--resources", "--output", "out.wacz"]);
    let ((_site, browser), page) = (in_replayweb_page(&yearbook.path("out.wacz")), VIEWED_PAGE);
    browser.expect(&format!("{page}?.images[0]?.naturalWidth === 16"));
    browser.expect(&format!("getComputedStyle({page}.links[0]).color === 'rgb(1, 2, 3)'"));
    browser.evaluate(&format!("{page}.links[0].click()"));
    browser.expect(&format!("{page}?.body?.textContent.includes('beryl')"));
}

#[test]
#[ignore = "needs warcprox"]
fn what_warcprox_writes_to_the_inbox_becomes_searchable() {
    // warcprox does not proxy to 127.0.0.1.
    let (site, yearbook) = (Site::on(2), Yearbook::new());
    site.page("/a", "quartz").page("/b", "quartz");
    let _server = yearbook.serve(&[]);
    let words = ["-z", "-d", "data/inbox", "-b", "127.0.0.1", "-p"];
    let (proxy, port) = listening(&yearbook, "warcprox", &words);
    let fetch = |path| {
        let (mut socket, mut answer) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        write!(socket, "GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", site.url(path), &site.origin[7..]).unwrap();
        socket.read_to_string(&mut answer).unwrap();
        assert!(answer.ends_with("quartz"), "{answer}");
    };
    let has_both = |path: &PathBuf| {
        let mut records = Vec::new();
        drop(
            std::fs::File::open(path)
                .and_then(|file| flate2::read::MultiGzDecoder::new(file).read_to_end(&mut records)),
        );
        ["GET /a", "GET /b"].iter().all(|request| String::from_utf8_lossy(&records).contains(request))
    };
    // It may hold a record back until the next one comes.
    until("both are written", || {
        ["/a", "/b"].into_iter().for_each(fetch);
        yearbook.files().iter().any(has_both)
    });
    // That closes its file.
    proxy.terminate();
    until("both are found", || yearbook.ok(&["search", "quartz"]).contains("the same at"));
    yearbook.ok(&["verify"]);
}

//! What another crawler finds on a real site, we find too.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::support::program::Running;
use crate::support::{Yearbook, until};

const SPIDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/spider/debug/spider-crawl");

#[test]
#[ignore = "needs debian-reference in English, German and Japanese, php-cli, and tests/spider/build.sh"]
fn every_url_that_spider_gets_from_a_real_manual_is_captured_each_month() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut server = Command::new("php");
    server.args(["-q", "-S", &address, "-t", "/usr/share/debian-reference"]);
    let _server = Running::start(server);
    until("the manual is served", || TcpStream::connect(&address).is_ok());
    let home = format!("http://{address}/");

    let spider = Command::new(SPIDER).args([&home, "2000"]).output().expect("tests/spider/build.sh has run");
    assert!(spider.status.success(), "{spider:?}");
    let printed = String::from_utf8(spider.stdout).unwrap();
    let urls = printed.lines().filter_map(|line| line.strip_prefix("200 ")?.split('#').next());
    let found: BTreeSet<&str> = urls.filter(|url| url.starts_with(&home)).collect();
    assert!(found.len() > 40 && found.contains(format!("{home}ch12.ja.html").as_str()), "{printed}");

    let yearbook = Yearbook::new();
    for month in 1..=2 {
        yearbook.ok(&["crawl", &home]);
        for url in &found {
            assert!(["200", "304"].contains(&yearbook.logged(url)[1].as_str()), "{url} in month {month}");
        }
    }
}

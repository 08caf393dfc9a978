//! Other people's programs read what we write, and we read what they write.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use super::erasure::two_crawls;
use crate::support::client::request;
use crate::support::program::Running;
use crate::support::{Site, Yearbook, noise, until};

fn start(yearbook: &Yearbook, program: &str, words: &[&str]) -> Running {
    let mut command = Command::new(program);
    command.args(words).current_dir(yearbook.path(""));
    Running::start(command)
}

/// Starts a server, whose last word is to be its port.
fn listening(yearbook: &Yearbook, program: &str, words: &[&str]) -> (Running, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = start(yearbook, program, &[words, &[&port.to_string()]].concat());
    until(program, || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, port)
}

/// pywb, given only these files, replays the last captures of the twin and of the file.
fn assert_pywb_replays(files: &[PathBuf], site: &Site) {
    let place = Yearbook::new();
    let files: Vec<&str> = files.iter().map(|path| path.to_str().unwrap()).collect();
    for words in [vec!["init", "web"], [&["add", "--unpack-wacz", "web"], &files[..]].concat()] {
        let output = start(&place, "wb-manager", &words).wait();
        assert_eq!(output.code, 0, "{}", output.err);
    }
    let (_pywb, port) = listening(&place, "wayback", &["-b", "127.0.0.1", "-p"]);
    for (path, body) in [("/twin", b"shared words".to_vec()), ("/file", noise(1, 120_000))] {
        for date in ["2000", "2999"] {
            let answer = request("GET", &format!("http://127.0.0.1:{port}/web/{date}id_/{}", site.url(path)), &[], "");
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

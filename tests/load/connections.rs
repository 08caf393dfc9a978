//! Connections that are idle, slow or paused.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use super::{ask, connect, head, together};
use crate::support::program::{Running, Server};
use crate::support::warcs::archive_of;
use crate::support::{Reply, Site, Yearbook, noise};

const FILM: &str = "/web/2020id_/http://campus.test/film.mp4";
const FILM_BYTES: usize = 2 << 20;

fn cinema() -> Yearbook {
    archive_of(&[
        ("film.mp4", "2020-01-01", Reply::new("video/mp4", noise(1, FILM_BYTES))),
        ("fees", "2020-01-01", Reply::html("tuition")),
    ])
}

/// `limit` is the arguments of the shell's `ulimit`.
fn serve_under(yearbook: &Yearbook, limit: &str) -> Server {
    let (own, mut shell) = (yearbook.command(&["serve", "--listen", "127.0.0.1:0"]), Command::new("sh"));
    shell.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh"]).arg(own.get_program()).args(own.get_args());
    Yearbook::served(Running::start(shell))
}

#[track_caller]
fn assert_that_all_goes_on(yearbook: &Yearbook, server: &Server) {
    for target in ["/healthz", "/", "/api/search?q=tuition", "/web/2020mp_/http://campus.test/fees"] {
        assert_eq!(server.get(target).status, 200, "{target}");
    }
    let site = Site::new();
    site.page("/", "news");
    yearbook.ok(&["capture", &site.url("/")]);
    yearbook.ok(&["backup", "copy"]);
}

fn is_closed(mut socket: &TcpStream) -> bool {
    socket
        .read_to_end(&mut Vec::new())
        .map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, |_| true)
}

#[test]
fn paused_downloads_hold_up_nobody_and_go_on_where_they_were() {
    let yearbook = cinema();
    // They fit only if the server raises this.
    let server = serve_under(&yearbook, "-Sn 256");
    let origin = server.replay_origin();
    let mut paused: Vec<_> = (0..600).map(|_| ask(&origin, 1, FILM)).collect();
    assert!(paused.iter_mut().all(|socket| head(socket).starts_with("http/1.1 200")));
    assert_that_all_goes_on(&yearbook, &server);
    let mut film = Vec::new();
    paused[0].read_to_end(&mut film).unwrap();
    assert!(film == noise(1, FILM_BYTES));
}

#[test]
fn with_few_files_the_client_with_most_connections_loses_some_and_resumes_by_range() {
    let yearbook = cinema();
    let server = serve_under(&yearbook, "-n 256");
    let (origin, mut modest) = (server.replay_origin(), connect(&server.origin, 3));
    let _idle: Vec<_> = (0..400).map(|_| connect(&server.origin, 1)).collect();
    modest.write_all(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").unwrap();
    assert!(head(&mut modest).starts_with("http/1.1 200"));

    let started = |_| Some(ask(&origin, 2, FILM)).map(|mut socket| (head(&mut socket), socket));
    let (paused, refused): (Vec<_>, Vec<_>) =
        (0..150).filter_map(started).partition(|(head, _)| head.contains(" 200 "));
    assert!(refused.iter().any(|(head, _)| head.starts_with("http/1.1 503") && head.contains("retry-after: ")));
    assert_that_all_goes_on(&yearbook, &server);

    let _others: Vec<_> = (10..40).map(|client| connect(&origin, client)).collect();
    let mut parts = paused.into_iter().map(|(_, mut socket)| {
        let mut part = Vec::new();
        _ = socket.read_to_end(&mut part);
        part
    });
    let part = parts.find(|part| part.len() < FILM_BYTES).unwrap();
    let rest = server.get_with(FILM, &[("Range", &format!("bytes={}-", part.len()))]);
    assert!(rest.status == 206 && [part, rest.body].concat() == noise(1, FILM_BYTES));
}

#[test]
fn a_connection_that_sends_no_whole_request_is_closed() {
    let yearbook = Yearbook::new();
    let server = yearbook.serve(&[]);
    let post = "POST /_yearbook/rewrite/2020js_/http://campus.test/ HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 99\r\n\r\nx";
    let starts = ["", "GET / HTTP/1.1\r\nHost: ", "GET /robots.txt HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", post];
    let sockets = starts.map(|start| {
        let mut socket = connect(&server.replay_origin(), 1);
        socket.write_all(start.as_bytes()).unwrap();
        socket
    });
    assert_eq!(sockets.each_ref().map(is_closed), [true; 4]);
}

#[test]
fn every_resource_of_a_page_is_served_to_one_address_at_once() {
    let yearbook = cinema();
    let server = yearbook.serve(&[]);
    let answers = together(&server, (0..300).map(|_| "/web/2020mp_/http://campus.test/fees".into()));
    assert!(answers.iter().all(|answer| answer.status == 200 && answer.text().contains("tuition")));
}

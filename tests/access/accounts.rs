//! Passwords, forms that are sent twice, and the last curator.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use super::{FORM, PASSWORD, PROXY, archive, cookie_of, form_token, free_port, post, serve_at, sign_in};
use crate::support::client::{Response, request};
use crate::support::program::{Server, column};
use crate::support::{Yearbook, until};

const SECRET: &str = "id=\"secret\">([^<]*)";

fn at_once<T: Send>(send: impl Fn(usize) -> T + Sync) -> [T; 2] {
    let send = &send;
    std::thread::scope(|threads| {
        [0, 1].map(|which| threads.spawn(move || send(which))).map(|sent| sent.join().unwrap())
    })
}

/// Sends a form with the session's token, and follows its redirect.
fn send(server: &Server, cookie: &str, path: &str, form: &str) -> Response {
    let get = |target: &str| server.get_with(target, &[("Cookie", cookie)]);
    let answer = post(server, path, cookie, &format!("{form}&token={}", form_token(&get("/account"))));
    answer.header("location").map(get).unwrap_or(answer)
}

fn signs_in(server: &Server, name: &str, password: &str) -> bool {
    post(server, "/account", "", &format!("name={name}&password={password}")).status == 303
}

#[test]
fn a_reader_changes_their_password_and_stays_signed_in_only_there() {
    let (yearbook, port) = (archive("readers = 'staff'"), free_port());
    let server = serve_at(&yearbook, port);
    let [here, elsewhere] = ["reader"; 2].map(|name| sign_in(&server, name));
    let change = |server: &Server, old: &str, new: &str, again: &str| {
        send(
            server,
            &here,
            "/account/password",
            &format!("old-password={old}&new-password={new}&new-password-again={again}"),
        )
    };
    change(&server, PASSWORD, "a-new-password", "a-new-passwort").says(&["are not the same"]);
    change(&server, PASSWORD, "short", "short").says(&["Nothing was changed: a password has at least 10"]);
    let wrong = change(&server, "not-the-old-one", "a-new-password", "a-new-password");
    assert!(!wrong.says(&["current password is wrong"]).text().contains("a-new-password"));
    for answer in at_once(|_| change(&server, PASSWORD, "a-new-password", "a-new-password")) {
        answer.says(&["Your password is changed"]);
    }
    assert_eq!(column(&yearbook.json(&["audit"]), "by").iter().filter(|by| *by == "reader").count(), 1);

    let statuses =
        |server: &Server| [&here, &elsewhere].map(|cookie| server.get_with("/", &[("Cookie", cookie)]).status);
    assert_eq!(statuses(&server), [200, 401]);
    drop(server);
    let server = serve_at(&yearbook, port);
    assert_eq!(statuses(&server), [200, 401]);
    assert!(signs_in(&server, "reader", "a-new-password") && !signs_in(&server, "reader", PASSWORD));
    let guesses: Vec<u16> = (0..5).map(|_| change(&server, "guess", PASSWORD, PASSWORD).status).collect();
    assert_eq!(guesses, [403, 403, 403, 403, 429]);
}

#[test]
fn a_form_that_is_sent_twice_generates_one_secret_and_shows_it_both_times() {
    let (yearbook, port) = (archive(""), free_port());
    let server = serve_at(&yearbook, port);
    let [cookie, other] = ["curator"; 2].map(|name| sign_in(&server, name));
    let twice = |form: &str| {
        let [first, second] = at_once(|_| send(&server, &cookie, "/accounts", form));
        let reload = |cookie| request("GET", &second.url, &[("Cookie", cookie)], "").all(SECRET);
        assert_eq!(
            [second.all(SECRET), reload(&cookie), reload(&other)],
            [first.all(SECRET), first.all(SECRET), vec![]]
        );
        (first.all(SECRET).remove(0), first)
    };
    let token = format!("Bearer {}", twice("action=add&kind=token&name=feed").0);
    assert_eq!(server.get_with("/", &[("Authorization", &token)]).status, 200);
    let (password, added) = twice("action=add&name=clerk");
    assert!(signs_in(&server, "clerk", &password));
    let reset = format!("action=password&name=clerk&revision={}", added.all("name=\"revision\" value=\"([^\"]*)")[2]);
    let (password, _) = twice(&reset);
    request("GET", &added.url, &[("Cookie", &cookie)], "").says(&["can no longer be shown"]);
    assert!(signs_in(&server, "clerk", &password));

    drop(server);
    let server = serve_at(&yearbook, port);
    send(&server, &cookie, "/accounts", &reset).says(&["has been changed since"]);
    assert!(signs_in(&server, "clerk", &password));
    let own = send(&server, &cookie, "/accounts", "action=password&name=curator").all(SECRET);
    assert!(signs_in(&server, "curator", &own[0]));
    for answer in at_once(|_| send(&server, &cookie, "/accounts", "action=remove&name=clerk")) {
        answer.says(&["token was removed"]);
    }
}

#[test]
fn a_double_click_makes_the_first_curator_and_signs_in() {
    let yearbook = Yearbook::new();
    let server = yearbook.serve(&[]);
    until("the link is printed", || server.process.said().contains("?key="));
    let key = server.process.said().split_once("?key=").unwrap().1[..32].to_string();
    let form = format!("name=first&password={PASSWORD}&key={key}");
    let [_, mut cookie] = at_once(|_| cookie_of(&post(&server, "/account/first", "", &form)));
    // The second click may carry the cookie that the first has won.
    for path in ["/account/first", "/account"] {
        let earlier = std::mem::take(&mut cookie);
        cookie = cookie_of(&post(&server, path, &earlier, &form));
        assert_eq!(
            [&earlier, &cookie].map(|cookie| server.get_with("/audit", &[("Cookie", cookie)]).status),
            [401, 200]
        );
    }
    assert_eq!(column(&yearbook.json(&["audit"]), "action"), ["user add"]);
}

#[test]
fn the_last_curator_stays_unless_another_system_supplies_curators() {
    let yearbook = archive("");
    let server = yearbook.add_user(&["second", "--curator"]).serve(&[]);
    let token = format!("Bearer {}", yearbook.ok(&["token", "add", "script", "--curator"]).trim());
    let (names, url) = (["curator", "second"], format!("{}/accounts", server.origin));
    let answers = at_once(|which| {
        request("POST", &url, &[FORM, ("Authorization", &token)], format!("action=remove&name={}", names[which]))
    });
    let last = answers.iter().position(|answer| answer.status != 303).unwrap();
    answers[last].says(&["is the last curator", "yearbook user add NAME --curator"]);
    assert_eq!(answers[1 - last].status, 303);
    yearbook.fails(&["user", "remove", names[last]], 1, "is the last curator");
    yearbook.ok(&["token", "remove", "script"]);
    yearbook.configure(PROXY);
    yearbook.ok(&["user", "remove", names[last]]);
}

#[test]
fn sign_ins_past_the_queue_are_asked_to_try_again() {
    let yearbook = archive("trusted_proxies = ['127.0.0.1']");
    let server = yearbook.serve(&[]);
    let (origin, host) = (&server.origin, server.origin.trim_start_matches("http://"));
    // The last byte of each is held back, so that all arrive together.
    let begin = |number: usize| {
        let (mut socket, form) = (TcpStream::connect(host).unwrap(), format!("name=n{number}&password="));
        let fields = format!("Host: {host}\r\nOrigin: {origin}\r\nX-Forwarded-For: 192.0.2.{number}");
        write!(socket, "POST /account HTTP/1.1\r\n{fields}\r\nContent-Length: {}\r\n\r\n{form}", form.len() + 1)
            .unwrap();
        socket
    };
    let mut sockets: Vec<TcpStream> = (0..120).map(begin).collect();
    sockets.iter_mut().for_each(|socket| socket.write_all(b"x").unwrap());
    let head =
        |socket| BufReader::new(socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let (refused, checked): (Vec<String>, Vec<String>) =
        sockets.into_iter().map(head).partition(|head: &String| head.contains(" 503 "));
    assert!(!refused.is_empty() && refused.iter().all(|head| head.contains("retry-after: 5")));
    assert!(checked.len() >= 32 && checked.iter().all(|head| head.contains(" 403 ")));
    assert!(signs_in(&server, "reader", PASSWORD));
}

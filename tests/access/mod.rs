//! Who may read and who may change, however they show who they are.

mod browsers;
mod readers;
mod routes;

use std::io::Write;
use std::process::Stdio;

use crate::support::client::{Answer, request};
use crate::support::program::Server;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

const PASSWORD: &str = "correct-horse";
const FORM: (&str, &str) = ("Content-Type", "application/x-www-form-urlencoded");

/// With one page, and the accounts `reader` and `curator`.
fn archive(access: &str) -> Yearbook {
    let yearbook = Yearbook::with(&format!("[access]\n{access}"));
    yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::html("<title>Home</title>quartz"))]);
    for words in [&["user", "add", "reader"][..], &["user", "add", "Curator", "--curator"]] {
        let mut adding = yearbook.command(words).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        write!(adding.stdin.take().unwrap(), "{PASSWORD}\r\n").unwrap();
        assert!(adding.wait().unwrap().success());
    }
    yearbook
}

fn post(server: &Server, path: &str, cookie: &str, form: &str) -> Answer {
    request("POST", &format!("{}{path}", server.origin), &[FORM, ("Origin", &server.origin), ("Cookie", cookie)], form)
}

fn cookie_of(answer: &Answer) -> String {
    answer.header("set-cookie").unwrap().split(';').next().unwrap().into()
}

/// Gives the cookie.
fn sign_in(server: &Server, name: &str) -> String {
    cookie_of(&post(server, "/account", "", &format!("name={name}&password={PASSWORD}")))
}

fn form_token(page: &Answer) -> String {
    page.text().split_once("name=\"token\" value=\"").unwrap().1.split('"').next().unwrap().into()
}

//! Accounts, signing in, and sending forms as a browser would.

use std::io::Write;
use std::process::Stdio;

use super::Yearbook;
use super::client::{Response, request};
use super::program::Server;

pub const PASSWORD: &str = "correct-horse";
pub const FORM: (&str, &str) = ("Content-Type", "application/x-www-form-urlencoded");

impl Yearbook {
    pub fn add_user(&self, words: &[&str]) -> &Self {
        let mut adding = self
            .command(&[&["user", "add"], words].concat())
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        write!(adding.stdin.take().unwrap(), "{PASSWORD}\r\n").unwrap();
        assert!(adding.wait().unwrap().success());
        self
    }

    /// Serves the archive, with a curator signed in.
    pub fn curate(&self) -> Curator {
        let server = self.add_user(&["curator", "--curator"]).serve(&[]);
        let cookie = sign_in(&server, "curator");
        Curator { token: form_token(&server.get_with("/account", &[("Cookie", &cookie)])), server, cookie }
    }
}

pub struct Curator {
    pub server: Server,
    cookie: String,
    token: String,
}

impl Curator {
    pub fn get(&self, target: &str) -> Response {
        self.server.get_with(target, &[("Cookie", &self.cookie)])
    }

    /// Follows the redirect that answers it.
    pub fn send(&self, target: &str, fields: &[(&str, &str)]) -> Response {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .append_pair("token", &self.token)
            .finish();
        self.followed(post(&self.server, target, &self.cookie, &form))
    }

    /// The same, as a form with files.
    pub fn upload(&self, target: &str, fields: &[(&str, &[u8])]) -> Response {
        let part = |(name, bytes): &(&str, &[u8])| {
            [format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n").as_bytes(), bytes, b"\r\n"]
                .concat()
        };
        let body: Vec<u8> =
            fields.iter().chain(&[("token", self.token.as_bytes())]).flat_map(part).chain(*b"--cut--\r\n").collect();
        let headers = [
            ("Content-Type", "multipart/form-data; boundary=cut"),
            ("Origin", &self.server.origin),
            ("Cookie", &self.cookie),
        ];
        self.followed(request("POST", &format!("{}{target}", self.server.origin), &headers, body))
    }

    fn followed(&self, answer: Response) -> Response {
        answer.header("location").map(|location| self.get(location)).unwrap_or(answer)
    }
}

pub fn post(server: &Server, path: &str, cookie: &str, form: &str) -> Response {
    request("POST", &format!("{}{path}", server.origin), &[FORM, ("Origin", &server.origin), ("Cookie", cookie)], form)
}

pub fn cookie_of(answer: &Response) -> String {
    answer.header("set-cookie").unwrap().split(';').next().unwrap().into()
}

/// Gives the cookie.
pub fn sign_in(server: &Server, name: &str) -> String {
    cookie_of(&post(server, "/account", "", &format!("name={name}&password={PASSWORD}")))
}

pub fn form_token(page: &Response) -> String {
    page.text().split_once("name=\"token\" value=\"").unwrap().1.split('"').next().unwrap().into()
}

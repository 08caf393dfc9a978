//! An HTTP client that sends exactly what it is given.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use url::{Position, Url};

pub struct Response {
    pub url: String,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Whether the body ended as its framing said that it would.
    pub whole: bool,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The words of a page of ours, with single spaces between them.
    pub fn words(&self) -> String {
        let inline = regex::Regex::new("</?(a|b|bdi|code|del|ins|mark|span)( [^>]*)?>")
            .unwrap()
            .replace_all(&self.text(), "")
            .into_owned();
        let bare = regex::Regex::new("<[^>]*>")
            .unwrap()
            .replace_all(&inline, " ")
            .replace("&#39;", "'")
            .replace("&#34;", "\"");
        bare.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Asserts that its words have each of these, and lack each that starts with `!`.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) -> &Self {
        let words = self.words();
        for phrase in phrases {
            let holds = phrase.strip_prefix('!').map_or(words.contains(phrase), |absent| !words.contains(absent));
            assert!(holds, "{phrase:?} fails for {}: {words}", self.url);
        }
        self
    }

    /// The first group of each match.
    pub fn all(&self, pattern: &str) -> Vec<String> {
        regex::Regex::new(pattern)
            .unwrap()
            .captures_iter(&self.text())
            .map(|found| found[1].replace("&#38;", "&"))
            .collect()
    }
}

pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
    let body = body.as_ref();
    let parsed = Url::parse(url).unwrap();
    assert_eq!(parsed.host_str(), Some("127.0.0.1"), "tests stay on loopback");
    let authority = &parsed[Position::BeforeHost..Position::AfterPort];
    let host = headers.iter().all(|(name, _)| *name != "Host").then_some(("Host", authority));
    let fields: String =
        headers.iter().copied().chain(host).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut socket = TcpStream::connect(authority).unwrap();
    let target = &parsed[Position::BeforePath..Position::AfterQuery];
    let head = format!("{method} {target} HTTP/1.1\r\n{fields}Content-Length: {}\r\n\r\n", body.len());
    socket.write_all(&[head.as_bytes(), body].concat()).unwrap();

    let mut reader = BufReader::new(socket);
    let lines: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let status = lines.first().map_or(0, |line| line.split(' ').nth(1).unwrap().parse().unwrap());
    let headers = lines
        .iter()
        .skip(1)
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (name.into(), value.trim().into()))
        .collect();
    let mut answer = Response { url: url.into(), status, headers, body: Vec::new(), whole: false };
    if method == "HEAD" {
        answer.whole = status != 0;
    } else if let Some(length) = answer.header("content-length").map(|length| length.parse().unwrap()) {
        answer.whole = reader.take(length).read_to_end(&mut answer.body).is_ok_and(|read| read as u64 == length);
    } else if answer.header("transfer-encoding").is_none() {
        answer.whole = status != 0;
    } else {
        while let Some(Ok(line)) = reader.by_ref().lines().find(|line| !line.as_ref().is_ok_and(String::is_empty)) {
            let size = u64::from_str_radix(&line, 16).unwrap();
            answer.whole = size == 0;
            if answer.whole || reader.by_ref().take(size).read_to_end(&mut answer.body).is_err() {
                break;
            }
        }
    }
    answer
}

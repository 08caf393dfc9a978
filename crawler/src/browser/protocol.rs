//! What the crawler and `yearbook-browser` say to each other, as lines of JSON. Both programs compile this file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The first takes a third less time for a page.
pub const CHROMIUM: [&str; 4] = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

/// The first of these programs that is on PATH.
pub fn find_program(names: &[&str]) -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name))).find(|path| path.is_file())
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToBrowser {
    /// One page is open at a time, with no cookies or storage from another.
    Open(String, Purpose),
    /// To the request with an id. With no response, that request fails.
    Answer(String, Option<Response>),
    /// To [`FromBrowser::Proposes`].
    Allows(bool),
}

/// What a page is opened for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// To read all that it shows when it is scrolled and its routes are followed.
    Read,
    /// The same, and its tabs, accordions and pagers are clicked.
    Reveal,
    /// To see how it looks, with its pictures and fonts.
    #[default]
    Look,
}

/// A GET or a POST that a page waits for.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Of a POST, in Base64.
    pub body: Option<String>,
    pub destination: Destination,
}

/// What a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    /// The page that is being opened.
    Page,
    Frame,
    /// A script made it with `fetch` or `XMLHttpRequest`.
    Data,
    Other,
}

/// A control that the browser would use.
#[derive(Debug, Serialize, Deserialize)]
pub struct Control {
    pub labels: Vec<String>,
    /// Its markup declares a tab, an accordion or a route, which is named after what it shows.
    pub is_a_view: bool,
    /// Only its place or its look suggests that it reveals something.
    pub is_a_guess: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// In Base64, and without any content encoding.
    pub body: String,
    /// The world could have fetched it, so a page of any origin may read it.
    pub is_public: bool,
}

/// What a reader can see of a page.
#[derive(Debug, Serialize, Deserialize)]
pub struct Appearance {
    pub text: String,
    /// Those that have loaded.
    pub pictures: u32,
    pub style_sheets: u32,
    /// A JPEG of the top of the page, in Base64.
    #[serde(default)]
    pub screenshot: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromBrowser {
    Needs(Request),
    /// It waits for [`ToBrowser::Allows`].
    Proposes(Control),
    /// It is read before its end, for this reason.
    Stopped(String),
    /// A picture, a film or a font, which it can do without.
    Shows(String),
    /// It tried to leave for this.
    GoesTo(String),
    /// All that the page showed, as HTML. This or one of the next ends the page.
    Rendered(String),
    Seen(Appearance),
    /// The helper exits after it.
    Failed(String),
}

//! What the sample campus answers in a given month. `seeds/campus/pages.toml` has the pages.

use std::collections::BTreeMap;

use serde::Deserialize;

const PAGES: &str = include_str!("../../seeds/campus/pages.toml");
const FRAME: &str = include_str!("../../seeds/campus/frame.html");
pub const CREST: &str = include_str!("../../seeds/campus/crest.svg");

/// Years since the first, and the month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum When {
    #[serde(rename = "now")]
    Now,
    #[serde(untagged)]
    Month(i32, u32),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Page {
    url: String,
    from: Option<When>,
    title: String,
    body: String,
    edits: Vec<(String, String)>,
    lists: Option<String>,
    redirect: Option<String>,
    status: Option<u16>,
}

pub struct SampleResponse {
    pub status: u16,
    /// Each line with its line break.
    pub fields: String,
    pub body: String,
}

/// The campus in one month.
pub struct Campus {
    pages: BTreeMap<String, Page>,
    when: When,
}

impl Campus {
    pub fn at(first_year: i32, when: When) -> anyhow::Result<Self> {
        let dated = (0..5).fold(PAGES.to_string(), |text, year| {
            text.replace(&format!("{{y{year}}}"), &(first_year + year).to_string())
        });
        let has_come =
            |page: &Page| when == When::Now || page.from.is_none_or(|from| from != When::Now && from <= when);
        let mut pages = BTreeMap::<String, Page>::new();
        for page in toml::from_str::<BTreeMap<String, Vec<Page>>>(&dated)?.into_values().flatten().filter(has_come) {
            match pages.get_mut(&page.url).filter(|_| !page.edits.is_empty()) {
                Some(earlier) => {
                    for (old, new) in &page.edits {
                        anyhow::ensure!(earlier.body.contains(old), "the sample page {} has no {old:?}", page.url);
                        earlier.body = earlier.body.replace(old, new);
                    }
                }
                None => drop(pages.insert(page.url.clone(), page)),
            }
        }
        let crest = Page { body: CREST.into(), ..Page::default() };
        pages.insert("www.aldermoor.example/style/crest.svg".into(), crest);
        Ok(Self { pages, when })
    }

    /// `url` has no scheme.
    pub fn respond(&self, url: &str) -> SampleResponse {
        let reply = |status, media_type: &str, body: String| SampleResponse {
            status,
            fields: format!("Content-Type: {media_type}\r\n"),
            body,
        };
        let html = |status, title, body: &str| {
            reply(status, "text/html; charset=utf-8", FRAME.replace("{title}", title).replace("{body}", body))
        };
        // An endless calendar, for a live crawl to detect as a trap.
        let week = url.strip_prefix("www.aldermoor.example/events/").and_then(|week| week.parse::<u32>().ok());
        if let Some(week) = week.filter(|_| self.when == When::Now) {
            return html(
                200,
                "What is on",
                &format!("<p>Nothing in week {week}.</p><a href=\"{}\">Next week</a>", week.saturating_add(1)),
            );
        }
        match self.pages.get(url) {
            Some(Page { redirect: Some(target), .. }) => {
                SampleResponse { status: 301, fields: format!("Location: {target}\r\n"), body: String::new() }
            }
            Some(Page { status: Some(503), .. }) => html(503, "Back soon", "<p>The site is being mended.</p>"),
            Some(Page { status: None, title, body, lists, .. }) => match url.rsplit('.').next() {
                Some("css") => reply(200, "text/css", body.clone()),
                Some("svg") => reply(200, "image/svg+xml", body.clone()),
                Some("txt") => reply(200, "text/plain", body.clone()),
                Some("pdf") => reply(200, "application/pdf", pdf(title, body)),
                _ => html(
                    200,
                    title,
                    &format!("{body}{}", lists.as_ref().map(|prefix| self.list(prefix)).unwrap_or_default()),
                ),
            },
            gone => html(
                gone.and_then(|page| page.status).unwrap_or(404),
                "Page not found",
                "<p>There is no page at this address.</p>",
            ),
        }
    }

    fn list(&self, prefix: &str) -> String {
        let listed = self
            .pages
            .values()
            .filter(|page| page.url.starts_with(prefix) && page.url != prefix && !page.title.is_empty());
        let items: Vec<String> =
            listed.map(|Page { url, title, .. }| format!("<li><a href=\"http://{url}\">{title}</a></li>")).collect();
        format!("<ul>\n{}\n</ul>", items.join("\n"))
    }
}

/// One page of ASCII lines that have no parentheses.
fn pdf(title: &str, text: &str) -> String {
    let lines: String = text.lines().map(|line| format!(" 0 -24 Td ({line}) Tj")).collect();
    let drawn = format!("BT /F 20 Tf 60 770 Td ({title}) Tj /F 12 Tf 0 -12 Td{lines} ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        "<< /Type /Pages /Count 1 /Kids [3 0 R] >>".into(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 4 0 R >> >> /Contents 5 0 R >>"
            .into(),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".into(),
        format!("<< /Length {} >>\nstream\n{drawn}\nendstream", drawn.len()),
        format!("<< /Title ({title}) >>"),
    ];
    let (mut file, mut offsets) = (String::from("%PDF-1.4\n"), String::new());
    for (number, object) in (1..).zip(objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<< /Size 7 /Root 1 0 R /Info 6 0 R >>\nstartxref\n{}\n%%EOF\n", file.len());
    format!("{file}xref\n0 7\n0000000000 65535 f \n{offsets}{trailer}")
}

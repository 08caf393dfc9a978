//! The replay check of one page: the browser looks at its capture, and then at its replay, and the two are compared.
//!
//! The replay reaches nothing but the archive. What it lacks is fetched by the crawl, and it is then replayed again.

use std::collections::{BTreeSet, HashSet};

use data_encoding::BASE64;
use url::Url;
use yearbook_archive::recording::screenshots::Shot;
use yearbook_formats::http::Fields;

use super::comparison::{Look, fault};
use super::opening::{MAX_BODY_BYTES, Opened, fields_of, mismatch, response_of};
use super::protocol::{Appearance, Destination, FromBrowser, Purpose, Request, ToBrowser};
use super::worker::{Incoming, Worker};
use super::{Check, Stop};
use crate::model::replay::{Replay, Replayed};
use crate::visit::rendering::Source;

/// What is fetched can lack more, as a style sheet lacks its font. A random URL would do so without end.
const MAX_ROUNDS: usize = 3;
/// A page that lacks more than this has a fault which fetching will not mend.
const MAX_LACKING: usize = 100;
/// The replay origin redirects only to give a page its own spelling of its URL.
const MAX_REDIRECTS: usize = 3;

impl Worker {
    pub fn check(&mut self, source: &Source<'_>, replay: &dyn Replay) -> Result<Check, Stop> {
        let mut captured = vec![self.look_at_capture(source)?];
        let (mut asked, mut rounds) = (HashSet::new(), 0);
        let mut replayed = loop {
            // A crawl goes on while its index fails, and so that must not stop it here.
            self.visitor.recorder.publish().map_err(|error| Stop::Failed(format!("the index is behind: {error}")))?;
            let (look, mut lacking) = self.look_at_replay(source, replay)?;
            lacking.retain(|request| asked.len() < MAX_LACKING && asked.insert(request.url.clone()));
            rounds += 1;
            if rounds == MAX_ROUNDS || !self.fetch(source, lacking)? {
                break vec![look];
            }
        };
        // What differs between two looks at the same thing is chance.
        if fault(&captured, &replayed).is_some() {
            captured.push(self.look_at_capture(source)?);
            replayed.push(self.look_at_replay(source, replay)?.0);
        }
        let (fault, capture) = (fault(&captured, &replayed), &source.capture);
        let keep = |shot, look: &Look| {
            self.visitor.recorder.record_screenshot(capture, shot, &look.screenshot, look.loaded.iter())
        };
        let bytes =
            keep(Shot::Capture, &captured[0])? + if fault.is_some() { keep(Shot::Replay, &replayed[0])? } else { 0 };
        Ok(Check { time: capture.time, fault, bytes })
    }

    fn look_at_capture(&mut self, source: &Source<'_>) -> Result<Look, Stop> {
        let Opened { end: FromBrowser::Seen(appearance), loaded, .. } = self.open_capture(source, Purpose::Look)?
        else {
            return Err(mismatch());
        };
        look_of(appearance, loaded)
    }

    /// Also returns the requests to the live site that would get what the replay lacked.
    fn look_at_replay(&mut self, source: &Source<'_>, replay: &dyn Replay) -> Result<(Look, Vec<Request>), Stop> {
        let page = &source.page.candidate.url;
        self.open(&address_of(source, replay), Purpose::Look)?;
        let (mut loaded, mut lacking) = (BTreeSet::new(), Vec::new());
        loop {
            let request = match self.receive(false)? {
                Incoming::Browser(FromBrowser::Needs(request)) => request,
                Incoming::Browser(FromBrowser::Seen(appearance)) => return Ok((look_of(appearance, loaded)?, lacking)),
                _ => continue,
            };
            let body = request.body.as_ref().and_then(|body| BASE64.decode(body.as_bytes()).ok());
            let fields = with_fetch_metadata(fields_of(&request), request.destination);
            let replayed = request.url.parse().ok().and_then(|address| replay.respond(&address, &fields, body));
            let replayed = replayed.filter(|own| own.body.len() as u64 <= MAX_BODY_BYTES);
            let response = replayed.as_ref().map(|own| response_of(own.status, &own.fields, &own.body, false));
            self.send(ToBrowser::Answer(request.id.clone(), response));
            match replayed {
                // The look at the capture has made the page's POSTs.
                Some(Replayed { original: Some(url), is_lacking: true, .. }) if request.body.is_none() => {
                    lacking.push(Request { url: url.into(), headers: Vec::new(), ..request })
                }
                Some(Replayed { original: Some(url), is_lacking: false, .. }) if url != *page => _ = loaded.insert(url),
                _ => {}
            }
        }
    }

    /// Returns whether the crawl got any of them.
    fn fetch(&self, source: &Source<'_>, requests: Vec<Request>) -> Result<bool, Stop> {
        let passed_on = requests.into_iter().filter(|request| self.pass_on(source, request, false).is_some());
        let (mut waiting, mut has_got_any): (HashSet<String>, _) =
            (passed_on.map(|request| request.id).collect(), false);
        while !waiting.is_empty() {
            if let Incoming::Crawl(id, fetched) = self.receive(true)? {
                has_got_any |= waiting.remove(&id) && fetched.is_some();
            }
        }
        Ok(has_got_any)
    }
}

/// The browser stays on the page that it opens, so any redirects are followed first.
fn address_of(source: &Source<'_>, replay: &dyn Replay) -> String {
    let fields = with_fetch_metadata(Fields::default(), Destination::Page);
    let onward = |address: &String| {
        let address = Url::parse(address).ok()?;
        Some(address.join(&replay.respond(&address, &fields, None)?.fields.get("Location")?).ok()?.into())
    };
    let first = replay.address_of(&source.page.candidate.url, source.capture.time);
    std::iter::successors(Some(first), onward).take(MAX_REDIRECTS).last().unwrap_or_default()
}

/// As a reader's browser sends them, in which the page is in a frame under the banner. Chromium adds them only later.
fn with_fetch_metadata(mut fields: Fields, destination: Destination) -> Fields {
    if matches!(destination, Destination::Page | Destination::Frame) {
        fields.set("Sec-Fetch-Mode", "navigate");
        fields.set("Sec-Fetch-Dest", "iframe");
    }
    fields.set("Sec-Fetch-Site", if destination == Destination::Page { "same-site" } else { "same-origin" });
    fields
}

fn look_of(appearance: Appearance, loaded: BTreeSet<Url>) -> Result<Look, Stop> {
    let Appearance { text, pictures, style_sheets, screenshot } = appearance;
    let screenshot = BASE64.decode(screenshot.as_bytes()).map_err(|_| mismatch())?;
    Ok(Look { words: Look::words_in(&text), pictures, style_sheets, screenshot, loaded })
}

//! The extractor for the readers' pages. They reach the archive only through it, with the access rules applied.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use tokio::task::spawn_blocking;
use url::Url;
use yearbook_archive::access::view::{Reader, View};
use yearbook_archive::query::history::{Crawl, When, stands_on};
use yearbook_archive::store::capture::Capture;
use yearbook_archive::transfer::export::descriptions::DescribedCollection;
use yearbook_formats::time::Period;

use crate::access::caller::Caller;
use crate::context::state::AppState;
use crate::crawl_control::{Absence, CrawlControl};
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::origin::Origin;
use crate::http::stamp::Stamp;
use crate::http::wayback::Modifier;
use crate::layout::brand::Brand;
use crate::server::peer::Client;
use crate::server::queue::Queue;

/// A request from someone who may read. Extracting it fails with 403 for anyone else.
pub struct ReaderContext {
    pub view: View,
    /// The id of the test crawl that the view is of, if it is not of the archive.
    pub test: Option<String>,
    pub pages: Origin,
    pub replay: Origin,
    /// What precedes `/DATE/URL` in a link to a capture.
    pub engine: Arc<str>,
    pub brand: Arc<Brand>,
    /// What the forms of a curator must carry. `None` for any other reader.
    pub curator_csrf_token: Option<String>,
    /// Whether they run the whole archive.
    pub is_curator: bool,
    /// It takes [`view`](Self::view), and says no more than this reader may know. A replay check has none.
    crawl_control: Option<Arc<dyn CrawlControl>>,
    /// Whose share of the server its work counts against.
    pub client: Client,
    /// For a reader who has signed in.
    ticket: Option<String>,
}

impl FromRequestParts<Arc<AppState>> for ReaderContext {
    type Rejection = HttpError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<AppState>) -> Result<Self, HttpError> {
        let caller = request.extensions.get::<Caller>().and_then(|caller| Some((caller.reader?, caller.clone())));
        let (reader, caller) = caller.ok_or_else(|| HttpError::forbidden("Sign in first."))?;
        let curator_csrf_token = caller.curates_any().then(|| caller.csrf_token().into());
        let crawl_control = app.crawl_control_for(&caller);
        let may_see_tests = (caller.session.is_some() && reader == Reader::Staff) || !caller.curated.is_empty();
        let (test, view) = match crawl_named_in(request.uri.path()).filter(|_| may_see_tests) {
            Some(crawl) => {
                let control = crawl_control.clone();
                spawn_blocking(move || control.view_of_test(crawl)).await.map_err(HttpError::internal)??.unzip()
            }
            None => (None, None),
        };
        let view = view.map_or_else(|| app.archive.view_for(reader, caller.principals()), Ok)?;
        let Caller { pages, replay, session, is_curator, address, .. } = caller;
        let ticket = session.map(|(session, _)| app.access.sessions.ticket(&session));
        Ok(Self {
            view,
            is_curator,
            test,
            engine: app.engine.clone(),
            brand: app.brand.clone(),
            curator_csrf_token,
            crawl_control: Some(crawl_control),
            client: address.into(),
            pages,
            replay,
            ticket,
        })
    }
}

/// The fingerprint of the crawl that the stamp in a path keeps to.
fn crawl_named_in(path: &str) -> Option<u32> {
    let (_, rest) = ["/web/", "/banner/"].into_iter().find_map(|section| path.split_once(section))?;
    let (_, id) = rest.split('/').next()?.split_once("-crawl")?;
    id.split(|own: char| !own.is_ascii_digit()).next()?.parse().ok()
}

impl ReaderContext {
    /// For a replay that this process asks of itself, under the pages origin and the replay origin that are given.
    pub fn offline(view: View, [pages, replay]: [Origin; 2]) -> Self {
        let (engine, client) = ("/web".into(), IpAddr::from(Ipv4Addr::UNSPECIFIED).into());
        let (brand, curator_csrf_token, is_curator, crawl_control, ticket, test) = Default::default();
        Self { view, test, pages, replay, engine, brand, curator_csrf_token, is_curator, crawl_control, client, ticket }
    }

    /// Reads the archive off the async threads, when the queue for that kind of work gives it a permit.
    pub async fn run<T: Send + 'static>(
        self,
        queue: &'static Queue,
        work: impl FnOnce(Self) -> Result<T, HttpError> + Send + 'static,
    ) -> Result<T, HttpError> {
        queue.run(self.client, move || work(self)).await?
    }

    /// Why a URL has not been captured, as far as this reader may know. A page can do without that.
    pub fn absences(&self, url: &Url) -> Vec<Absence> {
        let Some(crawl_control) = &self.crawl_control else { return Vec::new() };
        let absences = crawl_control.absences(&self.view, url);
        absences.inspect_err(|error| tracing::warn!("a URL cannot be explained: {}", error.message)).unwrap_or_default()
    }

    /// Whether they have signed in, as they must to watch a page.
    pub fn is_signed_in(&self) -> bool {
        self.ticket.is_some()
    }

    /// Whether this reader is a curator who could have a URL captured.
    pub fn may_capture(&self, url: &Url) -> bool {
        let is_in_their_sites = || self.crawl_control.as_ref().is_some_and(|control| control.covers(url));
        self.is_curator || (self.curator_csrf_token.is_some() && is_in_their_sites())
    }

    /// The collections and seeds of which this reader can see a capture, with their descriptions.
    pub fn descriptions(&self) -> Result<Vec<DescribedCollection>, HttpError> {
        let all = self.crawl_control.as_ref().map(|control| control.descriptions()).transpose()?;
        let shown = all.into_iter().flatten().map(|collection| {
            let is_its_own = |capture: &Capture| capture.is_conclusive() && *capture.collection == collection.name;
            collection.for_readers(|url| self.view.history(url).is_ok_and(|own| own.iter().any(is_its_own)))
        });
        Ok(shown.filter(|collection| !collection.seeds.is_empty()).collect())
    }

    /// The stamp for just this capture. Only a stamp that names a test crawl leads to its captures.
    pub fn stamp_of(&self, capture: &Capture) -> Stamp {
        match self.test {
            Some(_) => Stamp::of(When::In(Crawl::of(&self.view, capture))),
            None => Stamp::at(capture.time),
        }
    }

    /// The link to a capture under its banner, or in the replay engine that is set.
    pub fn link_to(&self, capture: &Capture) -> String {
        format!("{}/{}/{}", self.engine, capture.time, capture.url)
    }

    /// The same for a capture that was found for a date. From there on the reader keeps that date, if they asked for one.
    pub fn link_on(&self, capture: &Capture, on: &DateField) -> String {
        match self.date_of(capture, on).filter(|_| self.engine.starts_with('/')) {
            Some(date) => Modifier::Banner.path(Stamp::of(When::On(date)), &capture.url),
            None => self.link_to(capture),
        }
    }

    /// The link to a capture's evidence sheet, which is for the reader's date if it can be.
    pub fn evidence_on(&self, capture: &Capture, on: &DateField) -> String {
        match self.date_of(capture, on).filter(|_| !on.is_in_the_future()) {
            Some(_) => links::evidence(&capture.url, &on.input),
            None => links::evidence(&capture.url, capture.time),
        }
    }

    /// The date, if it leads to this very capture.
    fn date_of(&self, capture: &Capture, on: &DateField) -> Option<Period> {
        on.period.filter(|date| stands_on(&self.view, capture, *date).unwrap_or(false))
    }

    /// The link that takes this reader to a `/web/` path on the replay origin.
    pub fn to_replay(&self, path: &str) -> String {
        self.replay.join(
            &self.ticket.as_ref().map_or_else(|| path.into(), |ticket| format!("/_yearbook/ticket/{ticket}{path}")),
        )
    }
}

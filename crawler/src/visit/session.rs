//! Finds out whether a site needs the cookies that [`cookies`](crate::fetch::cookies) holds back.
//!
//! A response that looks like a refusal is requested again with them. If that gets the page, they are kept. Only the
//! better of the two responses is recorded.

use std::io::Read;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use url::{Position, Url};
use yearbook_archive::store::exchange::Exchange;
use yearbook_extract::interception::Interception;
use yearbook_formats::http::{self, Fields};

use super::{Fetched, Job, VisitError, Visitor};
use crate::fetch::cookies::Selection;
use crate::model::candidate::Hop;

/// How much of a page is searched for a session id, or for its words.
const START_BYTES: u64 = 256 << 10;
/// A page with more words than this is no mere notice.
const MAX_NOTICE_WORDS: usize = 100;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?is)<script\b.*?(</script|$)|<style\b.*?(</style|$)|<(nav|footer)\b.*?</(nav|footer)|<a\s.*?</a|<[^>]*",
    )
    .expect("the pattern is valid")
});

/// What a response is, as far as a missing cookie could explain it.
#[derive(Clone, Debug, PartialEq)]
enum Answer {
    Content,
    /// A short page, which may say that cookies are needed.
    Notice {
        words: usize,
        names_cookies: bool,
    },
    /// With its target, up to the query.
    Redirect(String),
    Refusal(u16),
    /// No cookie would help, or none may be tried: the server is busy, or asks for proof of a browser.
    Other,
}

/// What the response with all cookies shows.
enum Verdict {
    NoBetter,
    /// It says nothing about the site's other URLs.
    Better,
    Needed,
}

/// What a second try can add to a request.
struct HeldBack {
    all: Option<Selection>,
    /// What to request first, for a choice that has no session yet.
    entrances: Vec<Url>,
}

impl HeldBack {
    fn is_empty(&self) -> bool {
        self.all.is_none() && self.entrances.is_empty()
    }
}

impl Visitor {
    /// Fetches and inspects the job's URL, with as few cookies as will get its content.
    pub(super) async fn fetch_content(self: &Arc<Self>, job: &Job, fields: &Fields) -> Result<Fetched, VisitError> {
        let few = self.cookies.for_candidate(&job.candidate);
        // Before the response adds to them. Those that it sets for itself are tested by following its redirect.
        let held_back = HeldBack { all: self.cookies.with_all(&few), entrances: self.cookies.entrances(&few) };
        let (first, set) = self.fetch_with(job, &few, fields).await?;
        let first = self.inspect(first).await?;
        let exchange = &first.exchange;
        let takes_cookies =
            !job.is_anonymous && exchange.certificate_verified != Some(false) && exchange.legacy_tls.is_none();
        if !takes_cookies || (held_back.is_empty() && !set.has_a_token()) {
            return Ok(first);
        }
        let (mut first, answer, start) = self.classify(first).await?;
        if answer == Answer::Other {
            return Ok(first);
        }

        // Without its cookie, some sites put a new session id into the links of every page.
        let location = first.exchange.head.fields.get("Location").unwrap_or_default().into_owned();
        let with_id = few.with_session_ids(&set, |id| is_in_a_url(id, &start) || is_in_a_url(id, &location));
        let is_embed = job.candidate.hops.ends_with(Hop::Embed.letter());
        let kind = (first.exchange.head.status, matches!(answer, Answer::Notice { names_cookies: true, .. }), is_embed);
        // Visits that each held one permit while they waited for another could all wait for ever.
        let better = if let Some(with_id) = with_id {
            first.fetch_permit = None;
            self.cookies.keep(&few, &with_id);
            let second = self.second_try(job, &with_id, fields).await?;
            second.filter(|(_, again)| again.is_a_page()).map(|(second, _)| second)
        } else if answer != Answer::Content && !held_back.is_empty() && self.cookies.is_worth_a_try(&few, kind) {
            first.fetch_permit = None;
            let second = self.try_with_all(job, &few, held_back, fields, &answer).await?;
            second.inspect(|_| self.cookies.has_helped(&few, kind))
        } else {
            return Ok(first);
        };
        Ok(better.unwrap_or_else(|| {
            self.cookies.return_to(set);
            first
        }))
    }

    /// The response with the cookies that were held back, if it is better than `answer`.
    async fn try_with_all(
        self: &Arc<Self>,
        job: &Job,
        few: &Selection,
        HeldBack { mut all, entrances }: HeldBack,
        fields: &Fields,
        answer: &Answer,
    ) -> Result<Option<Fetched>, VisitError> {
        for url in entrances {
            self.second_try(job, &self.cookies.for_entrance(few, url), &Fields::default()).await?;
            all = self.cookies.with_all(few);
        }
        let Some(all) = all else { return Ok(None) };
        let Some((second, again)) = self.second_try(job, &all, fields).await? else { return Ok(None) };
        match answer.compared_with(&again) {
            Verdict::NoBetter => return Ok(None),
            Verdict::Better => {}
            Verdict::Needed => self.cookies.keep(few, &all),
        }
        Ok(Some(second))
    }

    /// `None` if it fails, since the first response is still in hand.
    async fn second_try(
        self: &Arc<Self>,
        job: &Job,
        cookies: &Selection,
        fields: &Fields,
    ) -> Result<Option<(Fetched, Answer)>, VisitError> {
        match self.fetch_with(job, cookies, fields).await {
            Ok((fetched, _)) => {
                let (fetched, answer, _) = self.classify(self.inspect(fetched).await?).await?;
                Ok(Some((fetched, answer)))
            }
            Err(VisitError::Failed(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }

    /// Also returns the start of the response, if it is HTML.
    async fn classify(self: &Arc<Self>, mut fetched: Fetched) -> Result<(Fetched, Answer, String), VisitError> {
        self.blocking(move |_| {
            let (Exchange { url, head, body, .. }, mut start) = (&mut fetched.exchange, Vec::new());
            let is_html = head.media_type().contains("html");
            if is_html {
                // A payload that cannot be decoded is judged by what came before the error.
                _ = body
                    .reader()
                    .and_then(|payload| http::decode(head, payload)?.take(START_BYTES).read_to_end(&mut start));
            }
            let is_whole = (start.len() as u64) < START_BYTES;
            let start = String::from_utf8_lossy(&start).into_owned();
            let answer = match (head.status, head.redirect_target(url)) {
                _ if fetched.interception.is_some_and(|own| own != Interception::SignIn) => Answer::Other,
                (408 | 429 | 501.., _) => Answer::Other,
                (_, Some(target)) => Answer::Redirect(target[..Position::AfterPath].into()),
                (status @ 400.., _) => Answer::Refusal(status),
                (200, _) if is_html && is_whole => Answer::of_a_page(&start),
                _ => Answer::Content,
            };
            Ok((fetched, answer, start))
        })
        .await
    }
}

/// As in `?sid=ID`, `;jsessionid=ID`, `/ID/` and `/(S(ID))/`. A form's token follows a quotation mark instead.
fn is_in_a_url(id: &str, text: &str) -> bool {
    text.match_indices(id).any(|(at, _)| text[..at].ends_with(['=', '/', '(']))
}

impl Answer {
    fn of_a_page(html: &str) -> Self {
        let text = MARKUP.replace_all(html, " ").to_lowercase();
        match text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count() {
            words @ ..=MAX_NOTICE_WORDS => {
                Self::Notice { words, names_cookies: text.contains("cookie") || text.contains("session") }
            }
            _ => Self::Content,
        }
    }

    fn is_a_page(&self) -> bool {
        matches!(self, Self::Content | Self::Notice { .. })
    }

    /// A translation is no better than its original, so a page must be much longer to count.
    fn compared_with(&self, with_cookies: &Self) -> Verdict {
        use Answer::{Content, Notice, Redirect, Refusal};
        match (self, with_cookies) {
            (Notice { names_cookies: true, .. }, Content | Notice { names_cookies: false, .. }) => Verdict::Needed,
            (Notice { words, .. }, Content) if 2 * words <= MAX_NOTICE_WORDS => Verdict::Needed,
            (Notice { words, .. }, Notice { words: more, .. }) if *more > 3 * words + 3 => Verdict::Needed,
            // It may exist in one language only.
            (Refusal(404 | 410), Content | Notice { .. }) => Verdict::Better,
            (Refusal(_) | Redirect(_), Content | Notice { .. }) => Verdict::Needed,
            (Refusal(_) | Redirect(_) | Notice { names_cookies: true, .. }, Redirect(_)) if self != with_cookies => {
                Verdict::Better
            }
            _ => Verdict::NoBetter,
        }
    }
}

//! The message that tells one address what a crawl found changed on the pages that it watches.
//!
//! Only the crawl is queued. The text is made each time that it is sent, so it has nothing that was taken down meanwhile,
//! and the queue has nothing to erase.

use std::collections::{BTreeMap, BTreeSet};

use crate::service::watches::followed;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::view::View;
use yearbook_archive::access::watches::{Audience, VOUCHED_DAYS, Watch};
use yearbook_archive::query::changes::{self, ChangeKind, PageChange};
use yearbook_archive::query::compare::{Block, Comparison, Mark};
use yearbook_archive::query::history::named_target;
use yearbook_archive::query::plain_text::{main_contents, plain_text};
use yearbook_archive::store::capture::Capture;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::history;
use yearbook_formats::quantity::count;
use yearbook_formats::time::{Period, Timestamp};
use yearbook_search_ui::http::links;

use super::{Alerts, HOUR, Message};
use crate::service::appliance::Appliance;

/// A crawl that ended longer ago is not reported.
const NEWS_SECONDS: i64 = 35 * 24 * HOUR;
/// A crawl is taken to end within this time of its start.
const LONGEST_CRAWL_SECONDS: i64 = 90 * 24 * HOUR;
/// A crawl with fewer pages of a host may not show which of their parts are a template.
const ENOUGH_PAGES: u64 = 10;
const MAX_PAGES: usize = 20;
const MAX_PASSAGES: usize = 10;
/// Of unchanged text on either side of a change, and of one change.
const CONTEXT_CHARS: usize = 60;
const MAX_CHANGE_CHARS: usize = 400;

/// What a crawl captured within a period. One that is reopened has a second period.
#[derive(Clone, Serialize, Deserialize)]
pub struct News {
    crawl: String,
    period: Period,
}

/// The changes that one watch may be told of.
struct Found {
    watch: Watch,
    view: View,
    is_lapsed: bool,
    changes: Vec<PageChange>,
}

impl Alerts {
    /// Queues a message for each address that an ended crawl has news for.
    pub(super) fn look_at_watches(&mut self, appliance: &Appliance, messages: &mut Vec<Message>) -> anyhow::Result<()> {
        let (watches, now) = (appliance.archive.watches.all()?, Timestamp::now());
        let Some(since) = watches
            .iter()
            .map(|own| own.time)
            .min()
            .max(Some(Timestamp(now.0 - NEWS_SECONDS)))
            .filter(|_| !watches.is_empty())
        else {
            return Ok(());
        };
        self.watched.retain(|_, ended| now.0 - ended.0 <= NEWS_SECONDS);
        for crawl in history::all_crawls(appliance.folder())? {
            let crawl = crawl?;
            if crawl.started.0 < since.0 - LONGEST_CRAWL_SECONDS {
                break;
            }
            let reported = self.watched.get(&crawl.id).copied();
            let is_new =
                |ended: &Timestamp| crawl.state != State::Unfinished && *ended >= since && Some(*ended) > reported;
            let Some(ended) = crawl.ended.filter(is_new) else { continue };
            let news = News {
                period: Period { from: reported.map_or(crawl.started, |own| Timestamp(own.0 + 1)), to: ended },
                crawl: crawl.id,
            };
            let addresses: BTreeSet<String> =
                news.find(appliance, watches.clone())?.into_iter().map(|own| own.watch.to.to_lowercase()).collect();
            for to in addresses {
                let blank = Message::new("watch", "changes to watched pages".into(), String::new());
                messages.push(Message { to: vec![to], news: Some(news.clone()), ..blank });
            }
            self.watched.insert(news.crawl, ended);
        }
        Ok(())
    }
}

impl News {
    fn find(&self, appliance: &Appliance, watches: Vec<Watch>) -> anyhow::Result<Vec<Found>> {
        let mut all = Vec::new();
        for watch in watches {
            let (reader, principals, is_lapsed) = match appliance.archive.watches.audience(&watch) {
                Audience::Reader(reader, principals) => (reader, principals, false),
                Audience::Lapsed(reader, principals) => (reader, principals, true),
                Audience::Nobody => continue,
            };
            let (view, period) = (
                appliance.archive.view_for(reader, &principals)?,
                Period { from: self.period.from.max(watch.time), ..self.period },
            );
            let found_in = |urls: &UrlPattern| changes::found_by(&view, urls, &self.crawl, period, watch.time);
            let (mut changes, now_at) = (found_in(&watch.urls)?, followed(&view, &watch.urls, period.to)?);
            if now_at != watch.urls {
                let (mut there, left) = (found_in(&now_at)?, changes.first().and_then(|own| own.before.clone()));
                // A page that has just moved is compared with what it said at its old address.
                if let Some(new) = there.first_mut().filter(|own| own.before.is_none() && left.is_some()) {
                    (new.before, changes) = (left, Vec::new());
                }
                changes.append(&mut there);
            }
            all.extend((!changes.is_empty()).then_some(Found { watch, view, is_lapsed, changes }));
        }
        Ok(all)
    }

    /// The message with its text. `None` if there is nothing to say to its address any more.
    pub(super) fn written(&self, appliance: &Appliance, blank: &Message) -> anyhow::Result<Option<Message>> {
        let mut watches = appliance.archive.watches.all()?;
        watches.retain(|own| blank.to.iter().any(|to| own.goes_to(to)));
        let (found, mut pages, mut others) = (self.find(appliance, watches)?, BTreeMap::new(), BTreeSet::new());
        let (mut telling, crawl) = (Vec::new(), history::find_crawl(appliance.folder(), Some(&self.crawl))?);
        let was_alone = |url: &str| {
            let (crawl, url) = (crawl.as_ref(), url::Url::parse(url).ok());
            let totals = crawl.zip(url).and_then(|(crawl, url)| crawl.host(url.host_str()?));
            totals.is_none_or(|own| own.pages.with_content() < ENOUGH_PAGES)
        };
        for Found { watch, view, is_lapsed, changes } in &found {
            let mut has_news = *is_lapsed;
            for change in changes.iter().filter(|_| !is_lapsed) {
                let url = &change.after.url;
                if pages.len() >= MAX_PAGES && !pages.contains_key(url) {
                    others.insert(url);
                } else if !pages.contains_key(url) {
                    pages.extend(describe(appliance, view, change, was_alone(url))?.map(|text| (url, text)));
                }
                has_news |= pages.contains_key(url) || others.contains(url);
            }
            telling.extend(has_news.then_some((watch, *is_lapsed)));
        }
        let subject = match pages.keys().next() {
            _ if telling.is_empty() => return Ok(None),
            None => "a page that you watch may have changed".into(),
            Some(url) if pages.len() == 1 => format!("changed: {}", shortened(url, 150)),
            Some(_) => format!("changed: {} that you watch", count((pages.len() + others.len()) as u64, "page")),
        };
        let mut text = match pages.is_empty() {
            true => String::new(),
            false => format!(
                "The crawl of {} found these changes. Words are marked as [-deleted-] and {{+inserted+}}.\n\n",
                self.period.to.date()
            ),
        };
        text.extend(pages.into_values().map(|page| page + "\n"));
        text.extend(
            (!others.is_empty()).then(|| format!("{} changed too.\n\n", count(others.len() as u64, "more page"))),
        );
        if telling.iter().any(|(_, is_lapsed)| *is_lapsed) {
            let link = appliance.link_to("/watches").unwrap_or_default();
            text += &format!(
                "You have not signed in for {VOUCHED_DAYS} days, so the archive does not know what you may read. Sign in to get the details again: {link}\n\n"
            );
        }
        let link = |watch: &Watch| appliance.link_to(&format!("/watches/stop?key={}", watch.key));
        for (watch, _) in &telling {
            let by_hand = || {
                format!(
                    "ask the administrator to run: yearbook unwatch '{}' --to {}",
                    watch.urls.to_string().replace('\'', "'\\''"),
                    watch.to
                )
            };
            text += &format!(
                "To stop watching {}, {}\n",
                watch.urls,
                link(watch).map_or_else(by_hand, |link| format!("open:\n{link}"))
            );
        }
        let unsubscribe = telling.first().and_then(|(watch, _)| link(watch));
        Ok(Some(Message { subject, text, unsubscribe, ..blank.clone() }))
    }
}

/// `None` if no word of its main content differs.
fn describe(
    appliance: &Appliance,
    view: &View,
    change: &PageChange,
    was_alone: bool,
) -> anyhow::Result<Option<String>> {
    let (after, url) = (&change.after, &change.after.url);
    let link = |label: &str, path: String| {
        appliance.link_to(&path).map(|link| format!("  {label}: {link}\n")).unwrap_or_default()
    };
    let (text, what) = match (change.kind, &change.before) {
        (ChangeKind::Removed, _) => {
            let what = match named_target(view, after) {
                Some(target) => format!("It now redirects to {target}"),
                None => format!("It has been removed or closed, and answers {}.", after.status),
            };
            let history = link("History", links::history_on(url, after.time));
            (plain_text(view, change.content())?, format!("  {what}\n{history}"))
        }
        (_, None) => {
            let read = link("Read it", format!("/web/{}/{url}", after.time));
            (plain_text(view, after)?, format!("  It is new in the archive.\n{read}"))
        }
        (kind, Some(before)) => {
            let [old, new] = main_contents(view, [before, after], was_alone)?;
            let edits = edits(&Comparison::of(&old, &new), before, after);
            let lead = match kind {
                ChangeKind::Changed if edits.is_none() => return Ok(None),
                ChangeKind::Changed => String::new(),
                _ if before.url != *url => format!("  It has moved here from {}\n", before.url),
                _ => "  It is back.\n".into(),
            };
            let edits = edits.map(|lines| lines + &link("Compare", links::compare(before, after)));
            (new, lead + edits.as_deref().unwrap_or("  Its words are as they were.\n"))
        }
    };
    let title = Some(shortened(&text.metadata.title, 150)).filter(|own| !own.is_empty());
    Ok(Some(format!("{url}\n{}{what}", title.map(|own| format!("  Title: {own}\n")).unwrap_or_default())))
}

/// A line for each passage. `None` if nothing differs.
fn edits(comparison: &Comparison, before: &Capture, after: &Capture) -> Option<String> {
    let changed = Vec::from_iter(comparison.blocks.iter().filter(|block| block.is_changed()));
    let lines: String = changed.iter().take(MAX_PASSAGES).map(|block| format!("  > {}\n", passage(block))).collect();
    Some(match changed.len() {
        0 if !comparison.differs() && (after.is_all_text() || before.digest == after.digest) => return None,
        0 => "  The file has changed, and its words have not.\n".into(),
        1..=MAX_PASSAGES => lines,
        all => format!("{lines}  {} changed too.\n", count((all - MAX_PASSAGES) as u64, "more passage")),
    })
}

/// One line, with its long unchanged parts left out.
fn passage(block: &Block) -> String {
    let mut block = block.clone();
    let last = block.pieces.len() - 1;
    for (position, piece) in block.pieces.iter_mut().enumerate() {
        let letters: Vec<char> = piece.text.chars().collect();
        piece.text = match piece.mark {
            Mark::Same if letters.len() > 2 * CONTEXT_CHARS => {
                let (start, end) = (&letters[..CONTEXT_CHARS], &letters[letters.len() - CONTEXT_CHARS..]);
                let [start, end] = [(start, position > 0), (end, position < last)]
                    .map(|(own, is_kept)| if is_kept { own } else { &[] });
                start.iter().chain(&['…']).chain(end).collect()
            }
            _ => shortened(&piece.text, MAX_CHANGE_CHARS),
        };
    }
    shortened(block.marked().trim(), 3 * MAX_CHANGE_CHARS)
}

/// Archived text can neither start a line nor reverse one, and so cannot pass for the archive's.
fn shortened(text: &str, max_chars: usize) -> String {
    let mut letters = text.chars().map(|own| {
        if own.is_control() || matches!(own, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') { ' ' } else { own }
    });
    let kept: String = letters.by_ref().take(max_chars).collect();
    if letters.next().is_some() { kept + "…" } else { kept }
}

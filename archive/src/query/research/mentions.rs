//! The hosts that archived pages link to or load from, whether or not the archive has them.

use foldhash::HashSet;
use serde::Serialize;
use yearbook_formats::time::Timestamp;

use crate::access::view::View;
use crate::error::{Error, Result};
use crate::index::{MENTION, Mention};

/// What the pages of other hosts say of one host.
#[derive(Clone, Debug, Serialize)]
pub struct MentionedHost {
    /// With its port, if that is not the usual one.
    pub host: String,
    /// Its home page: with https, unless it is named only with http.
    pub url: String,
    /// How many pages have linked to it.
    pub linking_pages: usize,
    /// How many have loaded a picture, a script, a style sheet, a frame or media from it.
    pub loading_pages: usize,
    /// The first capture of any of those pages that named it.
    pub first_seen: Timestamp,
    /// The last.
    pub last_seen: Timestamp,
    /// Each of those pages has changed or been removed since, and names it no more.
    pub is_gone: bool,
}

/// By name. A host that is taken down is not named.
pub fn mentioned_hosts(view: &View) -> Result<Vec<MentionedHost>> {
    let (texts, mut hosts) = (view.texts(), Vec::<MentionedHost>::new());
    // Of the last host, the pages that load from it and those that link to it.
    let mut pages = [HashSet::default(), HashSet::default()];
    texts.each_pair::<Error>(
        MENTION,
        |_, _| true,
        |host, rest, spans| {
            let (Mention { is_a_link, is_secure }, hidden) = (Mention::in_term(rest), texts.periods_hidden(host));
            for (page, span) in spans {
                if hidden.iter().any(|period| period.contains(span.first) && period.contains(span.last)) {
                    continue;
                }
                if hosts.last().is_none_or(|last| last.host != host) {
                    pages = Default::default();
                    hosts.push(MentionedHost {
                        host: host.into(),
                        url: format!("http://{host}/"),
                        linking_pages: 0,
                        loading_pages: 0,
                        first_seen: span.first,
                        last_seen: span.last,
                        is_gone: true,
                    });
                }
                let Some(own) = hosts.last_mut() else { continue };
                if is_secure && own.url.starts_with("http:") {
                    own.url = format!("https://{host}/");
                }
                pages[usize::from(is_a_link)].insert(page);
                [own.loading_pages, own.linking_pages] = pages.each_ref().map(HashSet::len);
                (own.first_seen, own.last_seen) = (own.first_seen.min(span.first), own.last_seen.max(span.last));
                own.is_gone &= span.next_change.is_some();
            }
            Ok(())
        },
    )?;
    Ok(hosts)
}

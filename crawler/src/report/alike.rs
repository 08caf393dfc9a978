//! Pages that all show one text, such as a maintenance notice. They answer 200, so no page is lost by the count.

use url::Url;
use yearbook_archive::access::view::{Reader, View};
use yearbook_archive::query::history::timeline;
use yearbook_archive::query::plain_text::plain_text;
use yearbook_archive::recording::host_statistics::HostStatistics;
use yearbook_archive::store::capture::Obstacle;
use yearbook_formats::time::Timestamp;

use super::finding::{Finding, FindingKind};
use super::losses::Evidence;
use super::thresholds::{MIN_ALIKE_PAGES, is_much};
use crate::error::Result;

/// Each page that is compared is read from its WARC. A sample of this size gives the share within a few percent.
const MAX_COMPARED: usize = 1000;

fn finding(host: &str, count: u64, example: String, whole: u64) -> Option<Finding> {
    (count >= MIN_ALIKE_PAGES && is_much(count, whole)).then(|| Finding {
        needs_attention: true,
        examples: vec![example],
        ..Finding::new(FindingKind::Alike, host, count, "these pages have all changed to the same text")
    })
}

/// A page's words at some time, except those that a notice varies: any with a digit, such as a request's id, or with a
/// slash. `None` if they cannot be read. A notice that is marked as an outage counts, since a mark mends nothing.
fn wording(view: &View, url: &Url, time: Timestamp) -> Option<String> {
    let mut captures = timeline(view, url).ok()?.runs.into_iter().flat_map(|run| run.captures);
    let last =
        captures.rfind(|own| own.time <= time && (own.is_conclusive() || own.obstacle == Some(Obstacle::Outage)))?;
    let text = plain_text(view, &last).ok()?;
    let words = text.lines.iter().flat_map(|line| line.text.split_whitespace());
    Some(words.filter(|word| !word.contains(|letter: char| letter.is_ascii_digit() || letter == '/')).collect())
}

impl Evidence<'_> {
    /// If many of a host's pages have changed to one text, in this crawl or in one since which they have stayed so.
    pub fn alike_pages(
        &self,
        host: &str,
        HostStatistics { pages, alike, .. }: &HostStatistics,
    ) -> Result<Option<Finding>> {
        let fresh = alike.as_ref().and_then(|(count, url)| finding(host, *count, url.to_string(), pages.kept()));
        let lasting = self.still_alike(host, pages.with_content())?;
        Ok(match (fresh, lasting) {
            (Some(fresh), lasting) if lasting.as_ref().is_none_or(|own| own.urls < fresh.urls) => {
                Some(Finding { is_new: true, ..fresh })
            }
            (_, lasting) => lasting,
        })
    }

    /// Counts the pages that still say what the previous crawl's example said.
    fn still_alike(&self, host: &str, whole: u64) -> Result<Option<Finding>> {
        let Some(last) = self.earlier.last() else { return Ok(None) };
        let Some(open) = last.finding(&FindingKind::Alike, host).filter(|_| whole > 0) else { return Ok(None) };
        let read = |view: View| {
            let notice = wording(&view, &open.examples.first()?.parse().ok()?, last.ended?)?;
            Some((view, notice))
        };
        // If the example is taken down, nothing shows that it was mended.
        let Some((view, notice)) = self.archive.view(Reader::Staff).ok().and_then(read) else {
            return Ok(Some(Finding { needs_attention: true, is_new: false, ..open.clone() }));
        };
        let urls = self.frontier.captured_pages(host)?;
        let step = urls.len().div_ceil(MAX_COMPARED).max(1);
        let same: Vec<&Url> = urls
            .iter()
            .step_by(step)
            .filter(|url| wording(&view, url, self.period.to).as_ref() == Some(&notice))
            .collect();
        Ok(same.first().and_then(|example| finding(host, (same.len() * step) as u64, example.to_string(), whole)))
    }
}

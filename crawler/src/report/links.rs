//! What pages name and the crawl did not get: broken links, missing embeds, and documents outside the scope.

use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::search::{self, Search, Sort};
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Period;

use super::finding::{Finding, FindingKind, MAX_OF_A_KIND};
use super::summary::CrawlSummary;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::{MissingUrl, OutsideDocument};
use crate::model::candidate::host_of;
use crate::scope::Scope;

const MAX_PAGES_NAMED: usize = 5;

/// Also returns how many there are of each, since only those nearest a seed are described. While the archive shows
/// nothing there is no view, and only the first page that has a link is named.
pub fn findings(
    frontier: &Frontier,
    scope: &Scope,
    view: Option<&View>,
    crawl: Period,
) -> Result<(Vec<Finding>, [u64; 2])> {
    let (broken, missing) = (frontier.broken_links(MAX_OF_A_KIND)?, frontier.missing_embeds(MAX_OF_A_KIND)?);
    let (mut findings, mut lost) = (Vec::new(), Vec::new());
    for link in frontier.failed_links()? {
        // No host's count of pages would show that this one is lost.
        let elsewhere = Url::parse(&link.url).ok().filter(|url| !scope.has_host(host_of(url)));
        let earlier = view.zip(elsewhere).map(|(view, url)| view.history(&url)).transpose()?.unwrap_or_default();
        let had_content = |own: &Capture| own.is_success() && own.is_conclusive();
        lost.extend((lost.len() < MAX_OF_A_KIND && earlier.iter().any(had_content)).then_some(link));
    }
    let others = Vec::from_iter(broken.0.into_iter().filter(|own| lost.iter().all(|other| other.url != own.url)));
    let total_lost = lost.len();
    for (MissingUrl { url, why, via }, position) in lost.into_iter().chain(others).zip(0..MAX_OF_A_KIND) {
        // The frontier knows only the first page that led to a URL. The index knows them all.
        let search = Search {
            query: format!("links:{url}"),
            period: crawl,
            is_as_of: false,
            edit: None,
            sort: Sort::default(),
            offset: 0,
            limit: MAX_PAGES_NAMED,
        };
        let found = view.map(|view| search::run(view, &search)).transpose()?;
        let (total, hits) = found.map(|found| (found.total, found.results)).unwrap_or_default();
        let mut pages = vec![via];
        for page in hits.into_iter().flat_map(|hit| [hit.url].into_iter().chain(hit.copies)) {
            pages.extend((!pages.contains(&page)).then_some(page));
        }
        let count = total.max(pages.len()) as u64;
        pages.truncate(MAX_PAGES_NAMED);
        findings.push(Finding {
            examples: pages,
            needs_attention: position < total_lost,
            ..Finding::new(FindingKind::BrokenLink, url, count, format!("{why}, and these pages link to it"))
        });
    }
    findings.extend(missing.0.into_iter().map(|MissingUrl { url, why, via }| Finding {
        examples: vec![via],
        ..Finding::new(FindingKind::MissingEmbed, url, 1, format!("{why}, and this page needs it"))
    }));
    Ok((findings, [broken.1.max(total_lost as u64), missing.1]))
}

/// A finding for each of the first documents outside the scope, and how many there are.
pub fn outside_documents(frontier: &Frontier) -> Result<(Vec<Finding>, u64)> {
    let documents = frontier.outside_documents()?;
    let finding = |OutsideDocument { url, via }: &OutsideDocument| Finding {
        examples: vec![via.to_string()],
        ..Finding::new(FindingKind::OutsideDocument, url.as_str(), 1, "it was not captured, and this page links to it")
    };
    Ok((documents.iter().take(MAX_OF_A_KIND).map(finding).collect(), documents.len() as u64))
}

impl CrawlSummary {
    /// Each document outside the scope, with a page that links to it. `None` once the crawl's frontier is gone.
    pub fn all_outside_documents(&self, folder: &DataFolder) -> Result<Option<Vec<[Url; 2]>>> {
        let Some(frontier) = Frontier::open_to_read(&self.frontier(folder))? else { return Ok(None) };
        Ok(Some(frontier.outside_documents()?.into_iter().map(|own| [own.url, own.via]).collect()))
    }
}

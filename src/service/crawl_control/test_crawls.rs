//! Test crawls, as the pages show and run them.

use std::sync::Arc;

use url::Url;
use yearbook_archive::access::view::{Reader, View};
use yearbook_archive::query::history::{Crawl, Preference, nearest};
use yearbook_archive::query::listing::urls_under;
use yearbook_crawler::model::seeds::{Entry, SeedList};
use yearbook_formats::time::Period;
use yearbook_search_ui::crawl_control::{ControlResult, TestCrawl, TestCrawlControl};

use super::remit::MAX_ADDED_LINES;
use super::{Controller, for_the_pages};
use crate::error::usage;
use crate::service::test_crawls::{self, DEFAULT_URLS};

const MAX_PAGES_LISTED: usize = 20;

impl TestCrawlControl for Controller {
    fn tests(&self) -> ControlResult<Vec<TestCrawl>> {
        let stored = for_the_pages(|| test_crawls::list(self.0.folder()))?;
        stored.iter().filter_map(|test| self.test(&test.id).transpose()).collect()
    }

    fn test(&self, id: &str) -> ControlResult<Option<TestCrawl>> {
        for_the_pages(|| self.find_test(id)?.map(|test| self.shown(&test)).transpose())
    }

    fn view_of_test(&self, fingerprint: u32) -> ControlResult<Option<(String, View)>> {
        for_the_pages(|| {
            let mut ids = test_crawls::ids(self.0.folder())?.into_iter();
            let Some(id) = ids.find(|id| Crawl::fingerprint(id.as_bytes()) == fingerprint) else { return Ok(None) };
            let view = self.find_test(&id)?.map(|test| test.archive.view(Reader::Staff)).transpose()?;
            Ok(view.map(|view| (id, view)))
        })
    }

    fn start_test(&self, collection: &str, seeds: &str, by: &str) -> ControlResult<String> {
        self.0.reload_settings();
        for_the_pages(|| {
            let seeds = SeedList::parse(seeds.as_bytes()).map_err(usage)?;
            let name = self.named(collection)?;
            self.check(&name, |bounds| bounds.check_additions(seeds.entries.iter(), MAX_ADDED_LINES))?;
            let (test, run) = self.0.tests.start(&self.0, &name, seeds, DEFAULT_URLS, by)?;
            run.settle();
            Ok(test.id.clone())
        })
    }

    fn keep_test(&self, id: &str, by: &str) -> ControlResult<()> {
        for_the_pages(|| {
            let test = self.find_test(id)?.ok_or_else(|| usage("there is no such test crawl"))?;
            let (name, seeds) = (test.collection.clone(), test.seeds()?);
            drop(test);
            self.check(&name, |bounds| bounds.check_additions(seeds.iter(), MAX_ADDED_LINES))?;
            self.0.tests.keep(&self.0, id, by).map(drop)
        })
    }

    fn discard_test(&self, id: &str, by: &str) -> ControlResult<()> {
        for_the_pages(|| {
            let mut all = test_crawls::list(self.0.folder())?.into_iter();
            match all.any(|test| test.id == id && self.controls(&test.collection)) {
                true => self.0.tests.discard(&self.0, id, by),
                false => Err(usage("there is no such test crawl")),
            }
        })
    }
}

impl Controller {
    fn find_test(&self, id: &str) -> anyhow::Result<Option<Arc<test_crawls::TestCrawl>>> {
        Ok(self.0.tests.find(&self.0, id)?.filter(|test| self.controls(test.collection.as_str())))
    }

    fn shown(&self, test: &test_crawls::TestCrawl) -> anyhow::Result<TestCrawl> {
        let (report, view) = (test.report(&self.0)?, test.archive.view(Reader::Staff)?);
        let entries = test.seeds()?;
        let mut pages: Vec<String> = Vec::new();
        for seed in entries.iter().flat_map(Entry::addresses).take(MAX_PAGES_LISTED) {
            for own in urls_under(&view, seed, DEFAULT_URLS as usize)? {
                let url: Url = own.url.parse()?;
                let capture = nearest(&view, &url, Period::at(own.last), Preference::Success)?;
                let is_shown = url == *seed || capture.is_some_and(|own| own.is_success() && own.is_page());
                let url = String::from(url);
                pages.extend((is_shown && pages.len() < MAX_PAGES_LISTED && !pages.contains(&url)).then_some(url));
            }
        }
        Ok(TestCrawl {
            estimate: report.estimate.map(|estimate| estimate.to_string()),
            crawl: self.in_full(&test.crawls, report)?,
            lines: entries.into_iter().map(|entry| entry.line).collect(),
            pages,
        })
    }
}

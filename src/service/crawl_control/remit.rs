//! Keeps a department's curator to their own collections, and those to their own sites.

use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::scope::bounds::Bounds;

use super::Controller;
use crate::config::collection::{self, Name};
use crate::error::usage;
use crate::service::departments;

/// Each is compared with every line of every department.
pub const MAX_ADDED_LINES: usize = 1000;

impl Controller {
    pub(super) fn controls(&self, collection: &str) -> bool {
        self.1.as_ref().is_none_or(|own| own.contains(collection))
    }

    /// A removed collection's crawls do not pass to the department of a new one with its name.
    pub(super) fn controls_crawl(&self, crawl: &CrawlSummary) -> bool {
        self.1.is_none() || (self.controls(&crawl.collection) && crawl.removed.is_none())
    }

    /// The collections that it controls.
    pub(super) fn names(&self) -> anyhow::Result<Vec<Name>> {
        Ok(collection::names(self.0.folder())?.into_iter().filter(|name| self.controls(name.as_str())).collect())
    }

    /// One of those, or for a curator of the archive, a new one.
    pub(super) fn named(&self, collection: &str) -> anyhow::Result<Name> {
        let name: Name = collection.parse().map_err(usage)?;
        if self.controls(collection) { Ok(name) } else { Err(usage(format!("you do not curate a collection {name}"))) }
    }

    /// Fails for a department's curator.
    pub(super) fn require_all(&self, act: &str) -> anyhow::Result<()> {
        if self.1.is_none() { Ok(()) } else { Err(usage(format!("only a curator of the archive can {act}"))) }
    }

    /// Runs a check for a department's curator, and for nobody else.
    pub(super) fn check(&self, name: &Name, check: impl FnOnce(&Bounds) -> Result<(), String>) -> anyhow::Result<()> {
        if self.1.is_none() {
            return Ok(());
        }
        let rules = self.0.archive.rules.in_force()?;
        check(&departments::bounds(self.0.folder(), &rules.rules, self.plan(name)?)?).map_err(usage)
    }
}

//! Marks the captures of an outage as inconclusive, and undoes that.

mod notice;

use std::sync::Arc;

use url::Url;
use yearbook_formats::time::{Period, Timestamp};

use crate::access::audit::AuditEntry;
use crate::access::rules::{Outage, RuleBook, Site};
use crate::access::view::{Reader, Views};
use crate::error::Result;
use crate::index::indexer::Indexer;
pub use notice::{MIN_PAGES, Notice};

/// Where and when a curator says that there was an outage.
#[derive(Clone, Debug)]
pub struct OutageOrder {
    /// Where.
    pub site: Site,
    /// When.
    pub period: Period,
    /// A page that showed the notice. Without one, it is the text that most pages changed to.
    pub example: Option<Url>,
}

/// Finds notices, and changes the outages among the rules.
pub struct Outages {
    views: Arc<Views>,
    rules: Arc<RuleBook>,
    indexer: Arc<Indexer>,
}

impl Outages {
    pub(crate) fn new(views: Arc<Views>, rules: Arc<RuleBook>, indexer: Arc<Indexer>) -> Self {
        Self { views, rules, indexer }
    }

    /// What the order would cover. `None` if its pages did not change to one text.
    pub fn preview(&self, order: &OutageOrder) -> Result<Option<Notice>> {
        notice::find(&self.views.of(Reader::Staff)?, &self.indexer.unfiltered(), order)
    }

    /// Marks the captures of a preview, and returns the outage's id. One with the same site and start is extended.
    pub fn add(&self, order: &OutageOrder, notice: &Notice, by: &str, reason: &str) -> Result<String> {
        let mut new = Outage {
            id: Outage::id_of(&order.site, order.period.from),
            site: order.site.clone(),
            period: order.period,
            captures: notice.captures.iter().map(Outage::fingerprint_of).collect(),
            reason: reason.into(),
            by: by.into(),
            time: Timestamp::now(),
        };
        let id = new.id.clone();
        self.rules.change(|rules| {
            for mut old in rules.outages.extract_if(.., |old| old.id == id) {
                new.period.to = new.period.to.max(old.period.to);
                new.captures.append(&mut old.captures);
            }
            let entry = audit_entry(by, Outage::ADD, &new, reason);
            rules.outages.push(new);
            Some(entry)
        })?;
        Ok(id)
    }

    /// Lets an outage's captures count again, and returns it. `None` if there is none with this id.
    pub fn remove(&self, id: &str, by: &str, reason: &str) -> Result<Option<Outage>> {
        let mut removed = None;
        self.rules.change(|rules| {
            removed = rules.outages.extract_if(.., |outage| outage.id == id).last();
            removed.as_ref().map(|outage| audit_entry(by, Outage::REMOVE, outage, reason))
        })?;
        Ok(removed)
    }
}

fn audit_entry(by: &str, action: &str, outage: &Outage, reason: &str) -> AuditEntry {
    let Outage { id, site, period, captures, .. } = outage;
    AuditEntry::new(by, action, id)
        .because(reason)
        .with_detail(format!("{site}, {period}, captures: {}", captures.len()))
}

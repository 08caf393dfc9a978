//! What the visits and the browser's tabs send to the crawl's thread.

use crate::browser::TabEvent;
use crate::visit::job::VisitResult;

pub enum Event {
    Visited(Box<VisitResult>),
    /// From the tab with this number.
    Browsed(u64, TabEvent),
}

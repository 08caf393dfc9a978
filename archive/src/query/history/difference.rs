//! Whether a page changed between two captures. Histories, lists of changes, evidence and reports all ask here.

use std::collections::HashMap;

use crate::error::Result;
use crate::index::BlockChange;
use crate::index::records::Records;
use crate::store::capture::{Capture, CaptureClass, Change};

/// What a reader would find to differ between two conclusive captures of a page.
#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    /// Nothing. Other markup round the same words is no difference.
    None,
    /// Only menus, sidebars or footers that changed across the site.
    Template(Vec<BlockChange>),
    /// The page's own content, or whether it has any.
    Content,
}

/// It reads only the index.
pub fn difference(records: &Records, a: &Capture, b: &Capture) -> Result<Difference> {
    let is_the_same = match a.class() {
        class if class != b.class() => false,
        CaptureClass::Gone | CaptureClass::Refused => true,
        CaptureClass::Redirect => a.redirect == b.redirect,
        CaptureClass::Content => match b.change_since(a) {
            Change::Unchanged => return Ok(Difference::None),
            // The id of a version is its own URL's.
            Change::Changed => {
                a.url != b.url
                    && a.is_all_text()
                    && a.version.is_some()
                    && records.text_hash(a)? == records.text_hash(b)?
            }
            _ => true,
        },
    };
    if !is_the_same {
        return Ok(Difference::Content);
    }
    let changes = records.template_changes(a, b)?;
    Ok(match changes.iter().all(|change| change.is_site_wide) {
        _ if changes.is_empty() => Difference::None,
        true => Difference::Template(changes),
        false => Difference::Content,
    })
}

/// Whether two captures have the same main content.
pub fn have_same_content(records: &Records, a: &Capture, b: &Capture) -> Result<bool> {
    Ok(difference(records, a, b)? != Difference::Content)
}

/// The change that each of some captures shows. They must be in order.
pub fn changes(records: &Records, captures: &[Capture]) -> Result<Vec<Change>> {
    let mut last = HashMap::new();
    let change = |capture| {
        Ok(match Capture::is_conclusive(capture).then(|| last.insert(&capture.url, capture)) {
            None => Change::Inconclusive,
            Some(None) => Change::First,
            Some(Some(earlier)) => match (capture.change_since(earlier), difference(records, earlier, capture)?) {
                (_, Difference::Template(_)) => Change::TemplateOnly,
                (_, Difference::Content) => Change::Changed,
                (change, Difference::None) => change,
            },
        })
    };
    captures.iter().map(change).collect()
}

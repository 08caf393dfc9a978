//! Asks the archive for the capture that a request names.

use url::Url;
use yearbook_archive::query::history::{self, Match, Preference, When};
use yearbook_formats::time::Period;

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::wayback::{CaptureRequest, Modifier};

/// `None` if nothing matches. A page is chosen by the reader's time, and a resource by its page's.
pub fn find_capture(reader: &ReaderContext, target: &CaptureRequest) -> Result<Option<Match>, HttpError> {
    let (when, preference) = match target.modifier {
        Modifier::Identity => (target.stamp.when, Preference::Nearest),
        Modifier::Banner | Modifier::Page => (target.stamp.when, Preference::Conclusive),
        _ => (target.stamp.page.map_or(target.stamp.when, |page| When::Nearest(Period::at(page))), Preference::Success),
    };
    let origins = [&reader.pages, &reader.replay].map(|origin| Url::parse(&origin.join("/")));
    let origins: Vec<Url> = origins.into_iter().flatten().collect();
    Ok(history::find(&reader.view, &target.url, when, preference, &origins)?)
}

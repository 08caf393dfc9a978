//! Captures of single pages: their plans, and continuing those that a restart interrupted.

use yearbook_crawler::model::plan::{CaptureRequest, Plan};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::history;
use yearbook_crawler::report::summary::CrawlSummary;

use super::appliance::Appliance;
use crate::config::collection::Name;
use crate::error::usage;

/// Under the settings of one collection, and the exclusions of the others that the request names.
pub fn plan(appliance: &Appliance, collection: &Name, request: CaptureRequest) -> anyhow::Result<Plan> {
    let mut plan = appliance.plan(collection)?;
    for other in &request.also_under {
        plan = plan.also_excluding(appliance.plan(&other.parse().map_err(usage)?)?);
    }
    Ok(Plan { capture: Some(request), ..plan })
}

/// The plan that continues an unfinished capture. `None` for anything else, and for one that has lost its request.
pub fn continuation(appliance: &Appliance, capture: &CrawlSummary) -> anyhow::Result<Option<Plan>> {
    let Some(request) = capture.request.clone().filter(|_| capture.state == State::Unfinished) else { return Ok(None) };
    let request = CaptureRequest { continues: Some(capture.id.clone()), ..request };
    plan(appliance, &capture.collection.parse().map_err(usage)?, request).map(Some)
}

/// Continues every unfinished capture. One that was paused stays so. Returns the errors.
pub fn continue_all(appliance: &Appliance) -> Vec<anyhow::Error> {
    let continue_one = |capture: CrawlSummary| {
        continuation(appliance, &capture)?.into_iter().for_each(|plan| drop(appliance.crawls.start(plan)));
        anyhow::Ok(())
    };
    match history::all_crawls(appliance.folder()) {
        Ok(all) => all.filter_map(|crawl| crawl.map_err(Into::into).and_then(continue_one).err()).collect(),
        Err(error) => vec![error.into()],
    }
}

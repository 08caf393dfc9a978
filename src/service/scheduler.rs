//! Starts each collection's crawl when it is due, ends one that has run into its next slot, and hands a running one
//! any change to its seeds or settings.
//!
//! Nothing is kept but the crawls themselves: a collection is due when a slot lies between the start of its last
//! crawl and now. So any number of missed slots are made up by one crawl, and a clock that is set back repeats none.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::{DateTime, Local, TimeDelta, TimeZone, Timelike};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::{exclusions, history};
use yearbook_formats::time::Timestamp;

use crate::config::Settings;
use crate::config::collection::{self, Name};
use crate::config::schedule::Schedule;
use crate::service::appliance::Appliance;
use crate::service::captures;

/// The wait before a crawl that an error stopped is started again.
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(5 * 60);
/// A crawl that started so far ahead did so by a wrong clock, which must not hold back all later ones.
const IMPLAUSIBLY_AHEAD: TimeDelta = TimeDelta::days(2);
/// The wait after a failed crawl doubles from 1 hour to 32, so a long outage costs about one attempt a day.
const MAX_RETRY_DOUBLINGS: usize = 5;

/// When a collection with these crawls is next due. It may be in the past.
pub fn next_run<Zone: TimeZone>(
    schedule: &Schedule,
    crawls: &[CrawlSummary],
    now: &DateTime<Zone>,
) -> Option<DateTime<Zone>> {
    let Some(last) = crawls.last().filter(|last| last.state != State::Unfinished) else { return Some(now.clone()) };
    let from = last.scheduled_from().utc().with_timezone(&now.timezone());
    if from > now.clone() + IMPLAUSIBLY_AHEAD && !schedule.is_never() {
        return Some(now.clone());
    }
    let slot = schedule.next_after(&from)?;
    // A month cannot be crawled again, so one that an outage took is tried after an hour, then two, and so on.
    let failures = crawls.iter().rev().take_while(|crawl| crawl.state == State::Failed).count();
    let retry = failures.checked_sub(1).map(|earlier| {
        last.ended.unwrap_or(last.started).utc() + TimeDelta::hours(1 << earlier.min(MAX_RETRY_DOUBLINGS))
    });
    Some(retry.map_or(slot.clone(), |retry| slot.min(retry.with_timezone(&now.timezone()))))
}

/// When an unfinished crawl has to make way for the next. A schedule that has changed counts from the change.
pub fn deadline(schedule: &Schedule, unfinished: &CrawlSummary, now: &DateTime<Local>) -> Option<DateTime<Local>> {
    match unfinished.is_rescheduled_by(&schedule.to_string()) {
        true => schedule.next_after(now),
        false => schedule.next_after(&unfinished.scheduled_from().utc().with_timezone(&Local)),
    }
}

pub struct Scheduler<'a> {
    appliance: &'a Appliance,
    /// When a collection's unfinished crawl was last started from here.
    attempts: HashMap<Name, Instant>,
    /// What is wrong at present. Each is logged when it first shows.
    errors: Vec<String>,
}

impl<'a> Scheduler<'a> {
    pub fn new(appliance: &'a Appliance) -> Self {
        Self { appliance, attempts: HashMap::new(), errors: Vec::new() }
    }

    /// Looks at the start of each minute and whenever the notifier wakes it, until the appliance stops. Settings and
    /// seeds are read again each time, and `publish` is given the settings.
    pub fn run(mut self, publish: impl Fn(&Settings)) {
        let mut seen = 0;
        for error in captures::continue_all(self.appliance) {
            tracing::error!("an unfinished capture cannot continue: {error:#}");
        }
        while !self.appliance.stop.is_cancelled() {
            let began = Timestamp::now();
            self.appliance.reload_settings();
            let settings = self.appliance.settings();
            publish(&settings);
            let errors: Vec<String> = self.look(&settings).iter().map(|error| format!("{error:#}")).collect();
            for error in errors.iter().filter(|error| !self.errors.contains(error)) {
                tracing::error!("{error}");
            }
            (self.errors, *self.appliance.last_look.lock()) = (errors, (Instant::now(), began));
            self.appliance.notifier.wait(&mut seen, Duration::from_secs((60 - Local::now().second()).into()));
        }
    }

    fn look(&mut self, settings: &Settings) -> Vec<anyhow::Error> {
        let wrong = self.appliance.settings_error();
        let mut errors =
            Vec::from_iter(wrong.map(|error| anyhow::anyhow!("the earlier settings stay in force: {error}")));
        match collection::names(self.appliance.folder()) {
            Ok(names) => errors.extend(names.iter().filter_map(|name| self.attend(name, settings).err())),
            Err(error) => errors.push(error),
        }
        errors
    }

    fn attend(&mut self, name: &Name, settings: &Settings) -> anyhow::Result<()> {
        let (folder, crawls, now) = (self.appliance.folder(), &self.appliance.crawls, Local::now());
        let plan = settings.plan(name, collection::seeds(folder, name)?);
        if !plan.seeds.has_seeds() {
            return Ok(());
        }
        exclusions::apply_to_findings(folder, &plan)?;
        let (schedule, history) = (&settings.of(name).schedule, || history::crawls(folder, name.as_str()));
        let has_overrun = |last: &CrawlSummary| {
            last.state == State::Unfinished && deadline(schedule, last, &now).is_some_and(|slot| slot <= now)
        };
        if history()?.last().is_some_and(has_overrun) {
            crawls.end(name, State::Partial, &plan)?;
        }
        // In this order, a crawl that ends meanwhile is seen as running or as ended, and is not started again.
        if let Some(run) = crawls.of(name) {
            run.replan(plan);
            return Ok(());
        }
        let history = history()?;
        let was_stopped = history.last().is_none_or(|last| last.state == State::Unfinished);
        if !was_stopped {
            self.attempts.remove(name);
        }
        let resting = self.attempts.get(name).is_some_and(|attempt| attempt.elapsed() < PAUSE_AFTER_ERROR);
        if !resting
            && !exclusions::is_retired(&plan)
            && next_run(schedule, &history, &now).is_some_and(|due| due <= now)
        {
            self.attempts.insert(name.clone(), Instant::now());
            crawls.start(plan);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use chrono::Utc;

    use super::*;

    fn crawl(started: DateTime<Utc>, state: State) -> CrawlSummary {
        let started = Timestamp(started.timestamp());
        CrawlSummary { state, started, ended: Some(started), ..Default::default() }
    }

    /// The times, of those at which the clock is read, at which a crawl starts.
    fn starts(schedule: &str, state: State, readings: &[&str]) -> Vec<String> {
        let mut crawls = Vec::new();
        let starts_at = |reading: &&&str| {
            let now: DateTime<Utc> = format!("{reading}:00:00Z").parse().unwrap();
            let due = next_run(&schedule.parse().unwrap(), &crawls, &now).is_some_and(|due| due <= now);
            crawls.extend(due.then(|| crawl(now, state)));
            due
        };
        readings.iter().filter(starts_at).map(ToString::to_string).collect()
    }

    #[test]
    fn missed_slots_are_made_up_once() {
        let readings = [
            "2027-01-15T10",
            "2027-02-01T01",
            "2027-02-01T02",
            "2027-02-01T03",
            "2027-06-20T09",
            "2027-06-20T10",
            "2027-07-01T02",
        ];
        assert_eq!(
            starts("0 2 1 * *", State::Finished, &readings),
            ["2027-01-15T10", "2027-02-01T02", "2027-06-20T09", "2027-07-01T02"]
        );
        assert_eq!(starts("never", State::Finished, &readings), ["2027-01-15T10"]);
    }

    #[test]
    fn a_clock_set_back_repeats_nothing_and_one_that_was_far_ahead_blocks_nothing() {
        assert_eq!(
            starts("0 2 1 * *", State::Finished, &["2027-02-01T02", "2027-01-31T20", "2027-02-01T02"]),
            ["2027-02-01T02"]
        );
        assert_eq!(starts("0 2 1 * *", State::Finished, &["2090-01-05T00", "2027-01-05T00", "2027-01-06T00"]).len(), 2);
    }

    #[test]
    fn a_failed_crawl_is_tried_again_ever_less_often() {
        let hours: Vec<String> = (0..10).map(|hour| format!("2027-01-05T0{hour}")).collect();
        let started = starts("@monthly", State::Failed, &hours.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(started, ["2027-01-05T00", "2027-01-05T01", "2027-01-05T03", "2027-01-05T07"]);
    }
}

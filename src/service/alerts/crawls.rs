//! The messages about a crawl: that it started late, and how it ended.

use chrono::Local;
use yearbook_archive::preserve::backup;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::verdict::Verdict;
use yearbook_crawler::report::{Report, history};
use yearbook_formats::quantity::count;
use yearbook_formats::time::Timestamp;

use super::{Alerts, HOUR, Message};
use crate::config::collection::{self, Name};
use crate::config::schedule::Schedule;
use crate::service::appliance::Appliance;
use crate::service::scheduler::next_run;
use crate::service::wording::local_time;
use crate::service::{departments, reports};

/// When alerts are first set up, or after they were off, older crawls are not reported.
const NEWS_SECONDS: i64 = 35 * 24 * HOUR;
const MAX_REPORTED_AT_ONCE: usize = 3;
/// A restart or an upgrade takes less.
const LATE_SECONDS: i64 = 6 * HOUR;

impl Alerts {
    pub(super) fn look_at_crawls(&mut self, appliance: &Appliance, messages: &mut Vec<Message>) -> anyhow::Result<()> {
        let (settings, now) = (appliance.settings(), Timestamp::now());
        for name in collection::names(appliance.folder())? {
            let crawls = history::crawls(appliance.folder(), name.as_str())?;
            let to = Vec::from_iter(departments::of(appliance, &name).unwrap_or_default().alerts);
            let known = self.crawls.get(name.as_str()).copied();
            let (mut ended, mut started) = known.unwrap_or_default();
            for (place, crawl) in
                crawls.iter().enumerate().skip(crawls.len().saturating_sub(known.map_or(1, |_| MAX_REPORTED_AT_ONCE)))
            {
                let is_news = now.0 - crawl.ended.unwrap_or(now).0 < NEWS_SECONDS;
                // Only a server keeps the schedule.
                if started < crawl.number && is_news && known.is_some() && appliance.address.is_some() {
                    let late =
                        crawls[..place].last().and_then(|before| late(crawl, before, &settings.of(&name).schedule));
                    messages.extend(late.iter().filter_map(|late| late.copy_for(&to, late.text.clone())));
                    messages.extend(late);
                }
                if crawl.state != State::Unfinished && crawl.number > ended {
                    // A failed crawl is tried again within hours, and one message a day is enough.
                    let repeats = |before: &CrawlSummary| {
                        (before.state, crawl.state) == (State::Failed, State::Failed)
                            && before.started.day() == crawl.started.day()
                    };
                    let is_wanted = settings.alerts.good_crawls || crawl.verdict() != Verdict::Good;
                    if is_news && is_wanted && !crawls[..place].last().is_some_and(repeats) {
                        messages.extend(of_its_end(appliance, &name, &crawls[..=place], &to)?);
                    }
                    ended = crawl.number;
                }
                started = started.max(crawl.number);
                self.crawls.insert(name.to_string(), (ended, started));
            }
        }
        Ok(())
    }
}

fn late(crawl: &CrawlSummary, before: &CrawlSummary, schedule: &Schedule) -> Option<Message> {
    let slots =
        std::iter::successors(schedule.next_after(&before.scheduled_from().utc().with_timezone(&Local)), |slot| {
            schedule.next_after(slot)
        });
    let slots: Vec<_> = slots.take_while(|slot| slot.timestamp() <= crawl.started.0).take(10_000).collect();
    let due = slots.first().filter(|due| crawl.started.0 - due.timestamp() > LATE_SECONDS)?;
    let lost = Some(slots.len() as u64 - 1)
        .filter(|lost| *lost > 0)
        .map(|lost| format!(" It also replaces {}.", count(lost, "later crawl")));
    let text = format!(
        "The crawl of {} was due on {}, and started only on {}.{}\n\nWhat to do: unless its schedule was just changed, find out why yearbook \
         was not running. What the sites showed only in between is not archived.\n",
        crawl.collection,
        local_time(due),
        local_time(&crawl.started.utc().with_timezone(&Local)),
        lost.unwrap_or_default(),
    );
    Some(Message::new("missed", format!("missed: the crawl of {} started late", crawl.collection), text))
}

impl Message {
    /// For a department, if it has recipients.
    fn copy_for(&self, to: &[String], text: String) -> Option<Self> {
        (!to.is_empty()).then(|| Self { to: to.into(), ..Self::new(&self.event, self.subject.clone(), text) })
    }
}

/// For the administrator, and for a department's recipients. The crawl is the last of `crawls`.
fn of_its_end(
    appliance: &Appliance,
    name: &Name,
    crawls: &[CrawlSummary],
    to: &[String],
) -> anyhow::Result<Vec<Message>> {
    let (settings, report) = (appliance.settings(), reports::report(appliance, crawls[crawls.len() - 1].clone())?);
    let Report { verdict, reasons, crawl, .. } = &report;
    let status = settings
        .backup
        .to
        .as_ref()
        .map(|to| backup::statuses(appliance.folder()).remove(&to.to_string()).unwrap_or_default());
    let backup = match status.map(|status| (status.error, status.succeeded)) {
        None => "none is set, so the archive has one copy. Set \"to\" under [backup].".into(),
        Some((Some(_), _)) => "it is failing; run: yearbook status".into(),
        Some((None, Some(time))) => {
            format!("the last was on {}. If the next fails, you will be notified.", time.date())
        }
        Some((None, None)) => "the first is under way. If it fails, you will be notified.".into(),
    };
    let damage = match appliance.archive.fixity.schedule().damaged().count() {
        0 => String::new(),
        files => format!("Damage: {}; run: yearbook verify --repair\n", count(files as u64, "WARC")),
    };
    let next = next_run(&settings.of(name).schedule, crawls, &Local::now()).filter(|_| appliance.address.is_some());
    let next = next.map(|due| format!("Next crawl: {}.\n", local_time(&due))).unwrap_or_default();
    let link = appliance.link_to(&format!("/crawls/{}", crawl.id));
    let whole = link.as_ref().map_or_else(|| format!("run: yearbook report '{}'", crawl.id), ToString::to_string);
    let text = format!("{}Backup: {backup}\n{damage}{next}\nThe full report: {whole}\n", report.summary());
    let facts = serde_json::json!({ "verdict": verdict, "reasons": reasons, "crawl": crawl.id, "collection": name, "pages": crawl.pages, "totals": crawl.totals, "url": link });
    let message = Message::new("crawl", format!("{verdict}: the crawl of {name}, {}", crawl.started.date()), text);
    let copy = message.copy_for(to, format!("{}{next}\nThe full report: {whole}\n", report.summary()));
    Ok([Message { facts: serde_json::from_value(facts)?, ..message }].into_iter().chain(copy).collect())
}

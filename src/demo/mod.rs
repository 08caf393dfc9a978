//! Makes the sample archive: real crawls of a made-up campus, with the clock set back to each month of three years.

mod campus;
mod server;

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use chrono::{DateTime, Datelike, Local, Months, TimeZone, Utc};
use parking_lot::RwLock;
use yearbook_archive::access::rules::Effect;
use yearbook_archive::access::takedown::TakedownOrder;
use yearbook_archive::error::At;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::host_policy::BrowserUse;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::progress::State;
use yearbook_formats::time::{Clock, Period};

use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
use campus::{CREST, Campus, When};

const YEARS: i32 = 3;
const SETTINGS: &str = include_str!("../../seeds/campus/yearbook.toml");
const SEEDS: &str =
    "# The university's own sites. The seed takes in the library and the departments.\nhttp://www.aldermoor.example/\n";

/// Gets the month that is being crawled, how many are done, and how many there are.
type OnProgress<'a> = &'a mut dyn FnMut(&str, u64, u64) -> std::io::Result<()>;

pub struct Sample {
    first_year: i32,
    campus: Arc<RwLock<Campus>>,
}

impl Sample {
    /// Starts the campus, and gives an empty folder the settings and seeds that lead to it.
    pub fn set_up(folder: &DataFolder) -> anyhow::Result<Self> {
        let first_year = Utc::now().year() - YEARS;
        let campus = Arc::new(RwLock::new(Campus::at(first_year, When::Now)?));
        let settings = SETTINGS.replace("{proxy}", &format!("http://{}", server::start(campus.clone())?));
        // The last section is for the campus's hosts, whose names no resolver knows.
        let settings = settings + "proxy_dns = true\n";
        durable::create_folder(&folder.seeds())?;
        let seeds = collection::path(folder, &Name::default());
        for (path, text) in [(folder.settings(), &*settings), (folder.root().join("crest.svg"), CREST), (seeds, SEEDS)]
        {
            std::fs::write(&path, text).at(&path)?;
        }
        Ok(Self { first_year, campus })
    }

    pub fn make_history(&self, appliance: &Appliance, progress: OnProgress<'_>) -> anyhow::Result<()> {
        let mut plan = collection::plan(appliance.folder(), &Name::default())?;
        plan.policy.overrides.iter_mut().for_each(|(_, host)| host.min_delay = Some(Duration::ZERO));
        let slots = self.slots();
        for (done, slot) in slots.iter().enumerate() {
            progress(&slot.format("%B %Y").to_string(), done as u64, slots.len() as u64)?;
            *self.campus.write() =
                Campus::at(self.first_year, When::Month(slot.year() - self.first_year, slot.month()))?;
            // A browser takes seconds for each crawl, and one screenshot a year shows what it is for.
            plan.policy.hosts.browser = if slot.month() == 1 { BrowserUse::Auto } else { BrowserUse::Off };
            let crawl =
                appliance.crawls.start_quietly(Plan { clock: Clock::starting_at(*slot), ..plan.clone() }).outcome();
            let state = crawl.map_err(anyhow::Error::msg)?.state;
            ensure!(state == State::Finished, "the sample was not finished");
        }
        *self.campus.write() = Campus::at(self.first_year, When::Now)?;
        self.take_down(appliance)
    }

    /// 02:00 on the first of each month, in UTC or here, whichever is later, so that the schedule finds none missed.
    fn slots(&self) -> Vec<DateTime<Utc>> {
        let first = Utc.with_ymd_and_hms(self.first_year, 1, 1, 2, 0, 0).single();
        let months = std::iter::successors(first, |slot| slot.checked_add_months(Months::new(1)));
        let later = |slot: DateTime<Utc>| {
            Local.from_local_datetime(&slot.naive_utc()).latest().map_or(slot, |here| slot.max(here.into()))
        };
        months.map(later).take_while(|slot| *slot + Duration::from_secs(60) < Utc::now()).collect()
    }

    fn take_down(&self, Appliance { archive, .. }: &Appliance) -> anyhow::Result<()> {
        let next_year = Period::named(&(self.first_year + YEARS + 1).to_string())?.from;
        for (urls, effect, reason) in [
            (
                format!("http://www.aldermoor.example/news/{}/results", self.first_year + 1),
                Effect::Hidden,
                "It lists students' marks",
            ),
            ("http://library.aldermoor.example/theses/*".into(), Effect::HiddenUntil(next_year), "A patent is pending"),
        ] {
            let order = TakedownOrder {
                urls: urls.parse().map_err(anyhow::Error::msg)?,
                period: Period::ALWAYS,
                with_copies: false,
            };
            archive.takedowns.take_down(&order, &archive.takedowns.preview(&order)?, effect, "the demo", reason)?;
        }
        Ok(())
    }
}

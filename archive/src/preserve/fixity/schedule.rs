//! Verification on a schedule: each day, the share of the archive that has waited longest.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::file::Cache;
use super::{Fixity, FixityFinding, Remedy, Verification};
use crate::error::Result;
use crate::store::durable;

const DAY_SECONDS: i64 = 24 * 3600;
/// The list has every file, so it is not written after each.
const SAVING_PAUSE: Duration = Duration::from_secs(10);
/// Of one file.
const MAX_FINDINGS_KEPT: usize = 10;

/// `custody/verified.json`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FixitySchedule {
    /// When the last daily check ended.
    #[serde(rename = "last_share")]
    pub last_run: Option<Timestamp>,
    /// When each file was last verified, and what was found.
    pub files: BTreeMap<String, (Timestamp, Vec<FixityFinding>)>,
}

impl FixitySchedule {
    /// The first finding of each file that is damaged or missing.
    pub fn damaged(&self) -> impl Iterator<Item = &FixityFinding> {
        self.files.values().filter_map(|(_, findings)| findings.iter().find(|finding| finding.is_damage()))
    }
}

impl Fixity {
    /// After a repair, so that nobody is warned of what is repaired.
    pub(crate) fn verify_damaged(&self) -> Result<()> {
        let mut schedule = self.schedule();
        let damaged: Vec<String> = schedule.damaged().map(|finding| finding.warc.clone()).collect();
        let mut cache = Cache::default();
        for warc in damaged {
            let mut found = Verification::default();
            self.verify_file(&warc, &mut cache, &mut found)?;
            found.findings.truncate(MAX_FINDINGS_KEPT);
            schedule.files.insert(warc, (Timestamp::now(), found.findings));
            durable::write_json(&self.schedule_path(), &schedule)?;
        }
        Ok(())
    }

    /// For what an erasure has found of a file. If that cannot be noted, the file is only read again.
    pub(crate) fn note(&self, warc: &str, is_sound: bool) {
        let (mut schedule, problem) = (self.schedule(), "the file is damaged or missing".into());
        let finding = FixityFinding { warc: warc.into(), offset: None, problem, remedy: Remedy::Restore };
        schedule.files.insert(warc.into(), (Timestamp::now(), Vec::from_iter((!is_sound).then_some(finding))));
        drop(durable::write_json(&self.schedule_path(), &schedule));
    }

    fn schedule_path(&self) -> PathBuf {
        self.store.folder.custody().join("verified.json")
    }

    /// One that is damaged only costs its order.
    pub fn schedule(&self) -> FixitySchedule {
        durable::read_json(&self.schedule_path()).unwrap_or_default()
    }

    /// Verifies the day's share if that is due, so that every file has its turn within `cycle`. The files in which
    /// something was found are verified every day besides, until they are repaired.
    pub fn verify_due(&self, cycle: Duration, should_continue: &dyn Fn() -> bool) -> Result<Option<Verification>> {
        let (mut schedule, now) = (self.schedule(), Timestamp::now());
        let Some(last) = schedule.last_run.filter(|last| *last <= now) else {
            return durable::write_json(&self.schedule_path(), &FixitySchedule { last_run: Some(now), ..schedule })
                .map(|()| None);
        };
        if now.0 - last.0 < DAY_SECONDS {
            return Ok(None);
        }
        let mut warcs: Vec<String> = self.files_to_verify()?.into_iter().collect();
        schedule.files.retain(|warc, _| warcs.binary_search(warc).is_ok());
        warcs.sort_by_key(|warc| schedule.files.get(warc).map(|(time, _)| *time));
        let size = |warc: &String| self.store.folder.sealed_path(warc).metadata().map_or(0, |file| file.len());
        // Days on which the server was down are made up.
        let share = (now.0 - last.0) as f64 / cycle.as_secs_f64();
        let mut allowance = share * warcs.iter().map(size).sum::<u64>() as f64;

        let (mut all, mut cache, mut saved) = (Verification::default(), Cache::default(), Instant::now());
        for warc in &warcs {
            let is_damaged = size(warc) == 0
                || schedule.files.get(warc).is_some_and(|(_, findings)| findings.iter().any(FixityFinding::is_damage));
            if allowance <= 0.0 && !is_damaged {
                continue;
            }
            if !should_continue() {
                return Ok(None);
            }
            allowance -= if is_damaged { 0.0 } else { size(warc) as f64 };
            let before = all.findings.len();
            self.verify_file(warc, &mut cache, &mut all)?;
            schedule
                .files
                .insert(warc.clone(), (now, all.findings[before..].iter().take(MAX_FINDINGS_KEPT).cloned().collect()));
            if all.findings.len() > before || saved.elapsed() > SAVING_PAUSE {
                durable::write_json(&self.schedule_path(), &schedule)?;
                saved = Instant::now();
            }
        }
        durable::write_json(&self.schedule_path(), &FixitySchedule { last_run: Some(now), ..schedule })?;
        Ok(Some(all))
    }
}

//! Verification on a schedule: each day, the share of the archive that has waited longest.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::file::Memory;
use super::{Finding, Remedy, Verification};
use crate::{Archive, Result, Timestamp, durable};

const DAY_SECONDS: i64 = 24 * 3600;
/// The list has every file, so it is not written after each.
const SAVING_PAUSE: Duration = Duration::from_secs(10);
/// Of one file.
const MAX_FINDINGS_KEPT: usize = 10;

/// `custody/verified.json`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rota {
    pub last_share: Option<Timestamp>,
    /// When each file was last verified, and what was found.
    pub files: BTreeMap<String, (Timestamp, Vec<Finding>)>,
}

impl Rota {
    /// The first finding of each file that is damaged or missing.
    pub fn damaged(&self) -> impl Iterator<Item = &Finding> {
        self.files.values().filter_map(|(_, findings)| findings.iter().find(|finding| finding.is_damage()))
    }
}

impl Archive {
    /// After a repair, so that nobody is warned of what is mended.
    pub(crate) fn verify_the_troubled(&self) -> Result<()> {
        let mut rota = self.rota();
        let troubled: Vec<String> = rota.damaged().map(|finding| finding.warc.clone()).collect();
        let mut memory = Memory::default();
        for warc in troubled {
            let mut found = Verification::default();
            self.verify_file(&warc, &mut memory, &mut found)?;
            found.findings.truncate(MAX_FINDINGS_KEPT);
            rota.files.insert(warc, (Timestamp::now(), found.findings));
            durable::write_json(&self.rota_path(), &rota)?;
        }
        Ok(())
    }

    /// For what an erasure has found of a file. If that cannot be noted, the file is only read again.
    pub(crate) fn note_fixity(&self, warc: &str, is_sound: bool) {
        let (mut rota, problem) = (self.rota(), "the file is damaged or missing".into());
        let finding = Finding { warc: warc.into(), offset: None, problem, remedy: Remedy::Restore.text().into() };
        rota.files.insert(warc.into(), (Timestamp::now(), Vec::from_iter((!is_sound).then_some(finding))));
        drop(durable::write_json(&self.rota_path(), &rota));
    }

    fn rota_path(&self) -> PathBuf {
        self.folder.custody().join("verified.json")
    }

    /// One that is damaged only costs its order.
    pub fn rota(&self) -> Rota {
        durable::read_json(&self.rota_path()).unwrap_or_default()
    }

    /// Verifies the day's share if that is due, so that every file has its turn within `cycle`. The files in which
    /// something was found are verified every day besides, until they are mended.
    pub fn verify_a_share(&self, cycle: Duration, goes_on: &dyn Fn() -> bool) -> Result<Option<Verification>> {
        let (mut rota, now) = (self.rota(), Timestamp::now());
        let Some(last) = rota.last_share.filter(|last| *last <= now) else {
            return durable::write_json(&self.rota_path(), &Rota { last_share: Some(now), ..rota }).map(|()| None);
        };
        if now.0 - last.0 < DAY_SECONDS {
            return Ok(None);
        }
        let mut warcs: Vec<String> = self.files_to_verify()?.into_iter().collect();
        rota.files.retain(|warc, _| warcs.binary_search(warc).is_ok());
        warcs.sort_by_key(|warc| rota.files.get(warc).map(|(time, _)| *time));
        let size = |warc: &String| self.folder.sealed_path(warc).metadata().map_or(0, |file| file.len());
        // Days on which the server was down are made up.
        let share = (now.0 - last.0) as f64 / cycle.as_secs_f64();
        let mut allowance = share * warcs.iter().map(size).sum::<u64>() as f64;

        let (mut all, mut memory, mut saved) = (Verification::default(), Memory::default(), Instant::now());
        for warc in &warcs {
            let is_troubled = size(warc) == 0
                || rota.files.get(warc).is_some_and(|(_, findings)| findings.iter().any(Finding::is_damage));
            if allowance <= 0.0 && !is_troubled {
                continue;
            }
            if !goes_on() {
                return Ok(None);
            }
            allowance -= if is_troubled { 0.0 } else { size(warc) as f64 };
            let before = all.findings.len();
            self.verify_file(warc, &mut memory, &mut all)?;
            rota.files
                .insert(warc.clone(), (now, all.findings[before..].iter().take(MAX_FINDINGS_KEPT).cloned().collect()));
            if all.findings.len() > before || saved.elapsed() > SAVING_PAUSE {
                durable::write_json(&self.rota_path(), &rota)?;
                saved = Instant::now();
            }
        }
        durable::write_json(&self.rota_path(), &Rota { last_share: Some(now), ..rota })?;
        Ok(Some(all))
    }
}

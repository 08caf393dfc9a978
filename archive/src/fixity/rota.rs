//! Verification on a schedule: each day, the share of the archive that has waited longest.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Finding, Verification};
use crate::{Archive, Result, Timestamp, durable};

const DAY_SECONDS: i64 = 24 * 3600;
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
        for warc in troubled {
            let mut found = Verification::default();
            self.verify_file(&warc, &mut found)?;
            found.findings.truncate(MAX_FINDINGS_KEPT);
            rota.files.insert(warc, (Timestamp::now(), found.findings));
            durable::write_json(&self.rota_path(), &rota)?;
        }
        Ok(())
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

        let mut all = Verification::default();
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
            self.verify_file(warc, &mut all)?;
            rota.files
                .insert(warc.clone(), (now, all.findings[before..].iter().take(MAX_FINDINGS_KEPT).cloned().collect()));
            durable::write_json(&self.rota_path(), &rota)?;
        }
        durable::write_json(&self.rota_path(), &Rota { last_share: Some(now), ..rota })?;
        Ok(Some(all))
    }
}

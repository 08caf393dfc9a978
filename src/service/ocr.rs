//! OCR as a server runs it, and its state in words.

use serde::Serialize;
use yearbook_archive::recording::ocr::{Amount, Outcome, Selection, Step};
use yearbook_extract::documents::ocr::{Engine, OcrError};
use yearbook_formats::quantity::count;

use crate::service::appliance::Appliance;

/// What waits for OCR, and why.
#[derive(Serialize)]
pub struct OcrStatus {
    enabled: bool,
    pub backlog: Amount,
    /// What keeps the backlog from being read.
    problem: Option<String>,
    /// Those that it is read in.
    #[serde(skip)]
    languages: String,
    #[serde(skip)]
    is_served: bool,
}

impl OcrStatus {
    /// The programs are looked for only if there is work for them.
    pub fn of(appliance: &Appliance) -> Self {
        let (ocr, settings) = (&appliance.archive.ocr, &appliance.settings().ocr);
        // While nothing can be shown, that is reported for itself.
        let backlog = ocr.backlog().unwrap_or_default();
        let (languages, problem) =
            match (settings.enabled && backlog.files > 0).then(|| Engine::find(&settings.languages)) {
                None => Default::default(),
                Some(Ok(engine)) => {
                    (engine.languages(), ocr.failure().map(|cause| format!("{cause}; it will be tried again")))
                }
                Some(Err(error)) => (String::new(), Some(error.to_string())),
            };
        Self { enabled: settings.enabled, backlog, problem, languages, is_served: appliance.address.is_some() }
    }

    /// `None` if nothing waits.
    pub fn sentence(&self) -> Option<String> {
        let next = match &self.problem {
            _ if !self.enabled => "OCR is turned off under [ocr].".into(),
            Some(problem) => format!("OCR cannot continue: {problem}"),
            None if self.is_served => format!("The server is reading them, in {}.", self.languages),
            None => "To read them, start the server or run: yearbook ocr".into(),
        };
        (self.backlog.files > 0).then(|| format!("OCR backlog: {}. {next}", in_words(self.backlog)))
    }

    /// The same, unless OCR is turned off.
    pub fn reminder(&self) -> Option<String> {
        self.sentence().filter(|_| self.enabled)
    }
}

pub fn in_words(Amount { files, pages }: Amount) -> String {
    format!("{} in {}", count(pages, "scanned page"), count(files, "file"))
}

/// Reads some scans, until the appliance is asked to stop or the settings for OCR change.
pub fn run(
    appliance: &Appliance,
    selection: Selection<'_>,
    goes_on: &mut dyn FnMut(Step<'_>) -> bool,
) -> anyhow::Result<Outcome> {
    let (ocr, settings) = (&appliance.archive.ocr, appliance.settings().ocr.clone());
    let mut goes_on =
        |step: Step<'_>| !appliance.stop.is_cancelled() && appliance.settings().ocr == settings && goes_on(step);
    let outcome = ocr.run(selection, &settings.languages, &mut goes_on)?;
    // Or a long crawl would have its WARC sealed after each scan that it finds.
    if appliance.crawls.all().is_empty() {
        ocr.seal()?;
    }
    Ok(outcome)
}

/// Reads the scans that are due, and returns whether there were any.
/// A program that is not installed is no error, since `status` reports it.
pub fn run_if_due(appliance: &Appliance) -> anyhow::Result<bool> {
    if !appliance.settings().ocr.enabled || appliance.view().is_err() {
        return Ok(false);
    }
    let Outcome { read, damaged, error, .. } = run(appliance, Selection::Due, &mut |_| true)?;
    if read.files > 0 {
        tracing::info!("OCR has read {}", in_words(read));
    }
    match (error, damaged.first()) {
        (Some(OcrError::Failed(problem)), _) => anyhow::bail!("OCR has failed: {problem}"),
        (_, Some((_, problem))) => anyhow::bail!("OCR cannot open a scan: {problem}"),
        _ => Ok(read.files > 0),
    }
}

//! Crawls, as the pages show them.

use std::collections::HashMap;
use std::time::Duration;

use url::Url;
use yearbook_crawler::model::progress::{Activity, State};
use yearbook_crawler::report::finding::FindingKind;
use yearbook_crawler::report::hosts::HostTotals;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::verdict::Verdict;
use yearbook_crawler::report::{self, Report, history, log};
use yearbook_formats::time::{Period, Timestamp};
use yearbook_search_ui::crawl_control::{
    Crawl, CrawlResult, CrawlState, CrawlVerdict, FetchOutcome, Finding, HostProgress, LogEntry, OverruleOffer,
    PastCrawl, Reason,
};

use super::Controller;
use crate::service::crawls::Crawls;
use crate::service::outages;
use crate::service::reports;

impl Controller {
    pub(super) fn list(&self, skip: usize, limit: usize) -> anyhow::Result<Vec<Crawl>> {
        let folder = self.0.folder();
        let mut summaries = Vec::new();
        for name in self.names()? {
            summaries.extend(history::crawls(folder, name.as_str())?.pop());
        }
        for run in self.0.crawls.all() {
            summaries.extend(self.find(&run.progress().crawl)?.filter(|crawl| crawl.capture));
        }
        let mut crawls: Vec<Crawl> = summaries.iter().map(|crawl| self.brief(crawl)).collect();
        crawls.retain(|crawl| !crawl.state.has_ended());
        let all =
            history::all_crawls(folder)?.filter(|crawl| crawl.as_ref().map_or(true, |own| self.controls_crawl(own)));
        let all = all.map(|crawl| crawl.map(|crawl| self.brief(&crawl)));
        let listed: Vec<String> = crawls.iter().map(|crawl| crawl.id.clone()).collect();
        let others = all.filter(|crawl| !crawl.as_ref().is_ok_and(|crawl| listed.contains(&crawl.id)));
        for crawl in others.skip(skip).take(limit) {
            crawls.push(crawl?);
        }
        Ok(crawls)
    }

    pub(super) fn brief(&self, crawl: &CrawlSummary) -> Crawl {
        self.brief_among(&self.0.crawls, crawl)
    }

    pub(super) fn brief_among(&self, running: &Crawls, crawl: &CrawlSummary) -> Crawl {
        let run = running.with_id(&crawl.id).filter(|_| crawl.state == State::Unfinished);
        let is_paused = run.as_ref().and_then(|run| run.control().pause_order()).unwrap_or(crawl.paused);
        let state = match crawl.state {
            // Nothing can take these up again.
            State::Unfinished if crawl.removed.is_some() => CrawlState::Cancelled,
            State::Unfinished if run.is_none() && crawl.capture && crawl.request.is_none() => CrawlState::Cancelled,
            State::Unfinished if is_paused => CrawlState::Paused,
            State::Unfinished if run.is_some() => CrawlState::Running,
            State::Unfinished => CrawlState::Interrupted,
            State::Finished if crawl.verdict() == Verdict::Good => CrawlState::Good,
            State::Finished => CrawlState::Attention,
            State::Partial => CrawlState::Partial,
            State::Cancelled => CrawlState::Cancelled,
            State::Failed => CrawlState::Failed,
        };
        let (totals, activity) =
            run.map(|run| run.progress()).map_or((crawl.totals, Activity::default()), |now| (now.totals, now.activity));
        let may_be_hidden =
            |url| self.0.archive.rules.in_force().map_or(true, |rules| rules.hides(&url, Timestamp::now()));
        let names_what_is_hidden = activity.url().is_some_and(may_be_hidden);
        Crawl {
            id: crawl.id.clone(),
            collection: crawl.collection.clone(),
            is_capture: crawl.capture,
            state,
            period: Period { from: crawl.started, to: crawl.ended.unwrap_or_else(Timestamp::now) },
            activity: if names_what_is_hidden { "a URL that is taken down".into() } else { activity.to_string() },
            captured: totals.captured,
            unchanged: totals.unchanged,
            failed: totals.failed,
            skipped: totals.skipped,
            queued: totals.queued,
            fetched_bytes: totals.fetched_bytes,
            stored_bytes: totals.stored_bytes,
            took: Duration::from_millis(totals.milliseconds),
            requested: Vec::new(),
            seeds: Vec::new(),
            hosts: Vec::new(),
            findings: Vec::new(),
            review: None,
        }
    }

    pub(super) fn detailed(&self, crawl: CrawlSummary) -> anyhow::Result<Crawl> {
        self.in_full(&self.0.crawls, reports::report(&self.0, crawl)?)
    }

    pub(super) fn in_full(&self, running: &Crawls, report: Report) -> anyhow::Result<Crawl> {
        let (all_clear, browser) = (report.all_clear(), report.browser_figures());
        let Report { verdict, reasons, superseded_by, can_be_overruled, crawl, history, disk, .. } = report;
        let brief = self.brief_among(running, &crawl);
        let others = if brief.state.has_ended() || crawl.capture {
            Vec::new()
        } else {
            history::crawls(self.0.folder(), &crawl.collection)?
        };
        let earlier = others.into_iter().rfind(|other| other.state == State::Finished);
        let past = |past: report::PastCrawl| PastCrawl {
            bytes: [past.fetched_bytes, past.new_bytes, past.stored_bytes],
            verdict: verdict_for_pages(past.verdict),
            started: past.started,
            pages: past.pages,
            id: past.id,
        };
        let rules = self.0.archive.rules.in_force()?;
        let overrule = |id: &str| {
            let finding = crawl.findings.iter().find(|own| own.id == id && can_be_overruled.contains(&own.id))?;
            Some(OverruleOffer { finding: id.into(), needs_confirmation: finding.kind == FindingKind::UnsafeLink })
        };
        let alike = |id: &str| crawl.findings.iter().find(|own| own.id == id && own.kind == FindingKind::Alike);
        let reason = |own: report::verdict::Reason| Reason {
            overrule: overrule(&own.id),
            needs_live_check: crawl.findings.iter().any(|finding| {
                finding.id == own.id
                    && matches!(finding.kind, FindingKind::Trap | FindingKind::Browser | FindingKind::Replay)
            }),
            screenshots: crawl.findings.iter().find(|finding| finding.id == own.id).and_then(|own| own.screenshots),
            may_be_an_outage: alike(&own.id).is_some(),
            outage: alike(&own.id).and_then(|own| outages::marked_for(&rules.rules.outages, &crawl, own)).cloned(),
            since: (own.id != crawl.id && !crawl.capture).then_some(own.since),
            id: own.id,
            what: own.what,
            advice: own.advice,
            examples: own.examples,
            can_be_accepted: own.can_be_accepted,
        };
        let review = (crawl.state != State::Unfinished).then(|| CrawlResult {
            verdict: verdict_for_pages(verdict),
            all_clear,
            browser,
            superseded_by,
            removed: crawl.removed,
            reasons: reasons.into_iter().map(reason).collect(),
            broken_links: crawl.broken_links,
            missing_embeds: crawl.missing_embeds,
            outside_documents: crawl.outside_documents,
            history: history.into_iter().map(past).collect(),
            disk: disk.sentence(),
        });
        let outages = running.with_id(&crawl.id).map(|run| run.control().outages()).unwrap_or_default();
        let outages: HashMap<String, String> = outages
            .into_iter()
            .filter_map(|(origin, why)| Some((Url::parse(&origin).ok()?.host_str()?.into(), why)))
            .collect();
        let host = |totals: &HostTotals| HostProgress {
            outage: outages.get(&totals.host).filter(|_| totals.queued > 0).cloned(),
            host: totals.host.clone(),
            pages: totals.pages.with_content(),
            captured: totals.captured,
            failed: totals.failed,
            remaining: totals.urls_remaining(earlier.as_ref().and_then(|crawl| crawl.host(&totals.host))),
            fetched_bytes: totals.fetched_bytes,
            urls_per_minute: totals.urls_per_minute(),
            time_remaining: totals.time_remaining(earlier.as_ref().and_then(|crawl| crawl.host(&totals.host))),
        };
        let finding = |finding: yearbook_crawler::report::finding::Finding| Finding {
            overrule: overrule(&finding.id),
            settlement: finding.settlement(),
            has_unsafe_examples: finding.kind == FindingKind::UnsafeLink,
            screenshots: finding.screenshots,
            heading: finding.kind.heading(),
            unit: finding.kind.unit(),
            is_new: finding.is_new,
            subject: finding.subject,
            urls: finding.urls,
            reason: finding.reason,
            examples: finding.examples,
            advice: finding.advice,
            needs_attention: finding.needs_attention,
        };
        let waiting = crawl.request.iter().flat_map(|request| &request.urls.entries).map(|entry| entry.line.clone());
        Ok(Crawl {
            requested: waiting.collect(),
            seeds: crawl.seeds.iter().map(|outcome| (outcome.seed.clone(), outcome.problem.clone())).collect(),
            hosts: crawl.hosts.iter().map(host).collect(),
            findings: crawl.findings.iter().cloned().map(finding).collect(),
            review,
            ..brief
        })
    }
}

pub(super) fn fetch(line: log::LogEntry) -> LogEntry {
    let outcome = match line.is_unchanged {
        _ if line.was_skipped() => FetchOutcome::Skipped,
        _ if line.has_failed() => FetchOutcome::Failed,
        true => FetchOutcome::Unchanged,
        false => FetchOutcome::Stored,
    };
    let log::LogEntry { time, status, size, url, found_on, note, is_speculative, .. } = line;
    LogEntry { is_speculative, time, status, size, url, found_on, outcome, note }
}

fn verdict_for_pages(verdict: Verdict) -> CrawlVerdict {
    match verdict {
        Verdict::Good => CrawlVerdict::Good,
        Verdict::Attention => CrawlVerdict::Attention,
        Verdict::Failed => CrawlVerdict::Failed,
    }
}

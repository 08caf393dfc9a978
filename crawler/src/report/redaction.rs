//! Removes the URLs that are taken down from a summary.

use url::Url;
use yearbook_formats::time::Timestamp;

use super::summary::CrawlSummary;

const TAKEN_DOWN: &str = "(taken down)";

impl CrawlSummary {
    /// Drops every mention of the URLs that pass a test at the crawl's start or end. Returns whether there was any.
    pub fn redact(&mut self, is_gone: impl Fn(&Url, Timestamp) -> bool) -> bool {
        let (before, times) = (self.clone(), [self.started, self.ended.unwrap_or_else(Timestamp::now)]);
        let names_one = |word: &str| {
            let url = word.trim_end_matches([',', ';', ')']).parse();
            word.starts_with("http") && url.is_ok_and(|url| times.iter().any(|&time| is_gone(&url, time)))
        };
        let blank = |text: &mut String| {
            *text = text
                .split(' ')
                .map(|word| if names_one(word) { TAKEN_DOWN } else { word })
                .collect::<Vec<_>>()
                .join(" ");
        };
        // A host is covered only by a rule about all of it, which is what covers this path.
        let is_a_gone_host = |host: &str| !host.contains('/') && names_one(&format!("http://{host}/*"));
        for finding in &mut self.findings {
            if is_a_gone_host(&finding.subject) {
                finding.subject = TAKEN_DOWN.into();
            }
            finding.screenshots.take_if(|_| finding.examples.first().is_none_or(|example| names_one(example)));
            finding.examples.retain(|example| !names_one(example));
            [&mut finding.subject, &mut finding.reason].into_iter().for_each(blank);
            finding.accepted.iter_mut().map(|acceptance| &mut acceptance.reason).for_each(blank);
        }
        self.seeds.iter_mut().flat_map(|seed| seed.problem.iter_mut().chain([&mut seed.seed])).for_each(blank);
        if let Some(request) = &mut self.request {
            request.urls.entries.retain(|entry| !entry.addresses().iter().any(|url| names_one(url.as_str())));
        }
        self.request.take_if(|request| request.for_page.as_ref().is_some_and(|page| names_one(page.as_str())));
        self.hosts.retain(|totals| !is_a_gone_host(&totals.host));
        *self != before
    }
}

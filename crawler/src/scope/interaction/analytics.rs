//! Knows the GET requests whose only purpose is to count a visit.

use url::Url;

use super::names::{Intent, intent_of_commands, is_in};
use crate::model::candidate::{extension, host_of};

/// With their subdomains. Their scripts are still fetched, since pages call them.
const SERVICES: &str = "google-analytics.com analytics.google.com doubleclick.net googleadservices.com clarity.ms \
    hotjar.com hotjar.io siteimproveanalytics.io plausible.io matomo.cloud piwik.pro api.segment.io mixpanel.com \
    amplitude.com nr-data.net sentry.io bat.bing.com ads.linkedin.com analytics.tiktok.com analytics.twitter.com \
    pixel.wp.com cloudflareinsights.com omtrdc.net 2o7.net scorecardresearch.com quantserve.com statcounter.com \
    crazyegg.com mc.yandex.ru hm.baidu.com tracking.monsido.com goatcounter.com usefathom.com";
/// The collectors of packages that a site can run itself.
const PROGRAMS: &str = "matomo piwik __utm count.cgi counter hit collect pageview telemetry";
/// Data can have these names too, so they count only with one of the [`REPORTED`] parameters.
const COLLECTORS: &str = "beacon pixel track tracker tracking tr impression analytics";
const REPORTED: &str = "e ev en event url href path dl ref referer referrer tid cid uid visitor sid screen res";

/// Whether requesting a URL would only report the visit.
pub fn is_analytics(url: &Url) -> bool {
    let (host, name) = (host_of(url), url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default());
    let is_under = |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let is_named = |list| is_in(list, name) || is_in(list, name.split('.').next().unwrap_or(name));
    let reports = || url.query_pairs().any(|(key, _)| is_in(REPORTED, &key));
    let collects = || {
        is_named(PROGRAMS)
            || url.path().starts_with("/b/ss/")
            || (is_named(COLLECTORS) && reports())
            || intent_of_commands(url) == Some(Intent::Reports)
    };
    // A style sheet or a picture named `counter` has a query too, for its version.
    let is_a_file = || extension(url).is_some_and(|ext| is_in("js css svg png jpg webp", &ext));
    (SERVICES.split_whitespace().any(is_under) || (url.query().is_some() && collects())) && !is_a_file()
}

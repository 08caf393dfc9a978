//! Which parameters of a request choose what is answered, and which only vary from one visit to the next.
//!
//! A parameter chooses unless its name, and for most names its value too, shows otherwise. A wrong "chooses" leaves a
//! gap in a page, but a wrong "varies" shows one record for another.

use std::sync::LazyLock;

use chrono::{DateTime, NaiveDateTime};
use regex::Regex;

use crate::time::Timestamp;

/// What stands in place of a secret value starts with this.
pub const WITHHELD: &str = "withheld-";

/// A calendar's periods start on a multiple of this, in every time zone.
pub const SLOT_SECONDS: i64 = 15 * 60;

/// No screen is narrower, so a smaller `w` may be a week and a smaller `width` a product's.
const MIN_SCREEN_PIXELS: f64 = 240.0;

/// How a parameter varies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variation {
    /// Any value gets the same answer: it is a counter, a nonce, a random value or a tracker's.
    Freely,
    /// It is a size or a pixel ratio.
    WithTheScreen(f64),
    /// It is a time, which may be that of the request or one that chooses, as a calendar's does.
    WithTheClock(Timestamp),
}

/// A pattern that is compiled when it is first used.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident = $($source:literal)+) => {
        $(#[$doc])*
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!($($source),+)).expect("the pattern is valid"));
    };
}
pub(crate) use pattern;

pattern! {
    /// The parameters of trackers, well-known sessions and cache-busting.
    TRACKING = "^(_+|utm_.*|(mtm|pk)_(campaign|kwd|keyword|source|medium|content|cid)|mc_[ce]id|_ga|_gl|_hs.*|"
        "(fb|g|d|ms|y|tw)cl(k)?id|[gw]braid|igshid|phpsessid|jsessionid|aspsessionid.*|cfid|cftoken|.*cache_?bust.*|"
        ".*no_?cache.*|bust|_dc|_ts|rand(om)?|rnd)$"
}
pattern! {
    /// The names of sessions. A short `sid` is a story's or a student's, and a term is a session too, so the value decides.
    SESSION = "^(.*sess(ion)?(_?(id|key|token))?|(.*[_.-]|osc|php|j)?sid|s_id|s)$"
}
pattern! { SESSION_ID = "[0-9A-Za-z]{16}|[0-9a-f]{8}-[0-9a-f]{4}-"
}
pattern! {
    /// `Date.now()`, `Math.random()` and jQuery's names for its callbacks.
    STAMP = r"^(1[0-9]{9}|1[0-9]{12}|0\.[0-9]{6,}|(jQuery|jsonp)[0-9_]+)$"
}
pattern! {
    /// Counters and nonces, by their [`plain`] names.
    COUNTER = "^(draw|secho|jsonrpcid|(.*[^n]|.*[^a]n)?nonce|.*[cx]srf.*|(req|request|call)(id|count|counter|seq)|counter|"
        "(trace|span|correlation|clientmutation|formbuild|viewdom|idempotency)(id|key)|cache(buster|breaker)|"
        "rand(om)?(id|value|number|string)|tz|timezone|(tz|timezone|utc)offset)$"
}
pattern! {
    /// Names under which any [`RANDOM`] value is the visit's, and no record's.
    VISIT = "^(r|req|trace|seed|salt|security|cache(key)?|(visitor|anonymous|browser|pageview)id)$"
}
pattern! {
    /// The same, if it is no number and no word with a number.
    VISIT_OR_RECORD = "^([txz]|rid|uniq(ue)?(id)?|(visit|client|device|tab|instance)id)$"
}
pattern! {
    /// Names under which a time is that of the request, unless it starts a period.
    CLOCK = "^(t|ts|now|timestamp|(client|request|current|local|browser)(time|timestamp|ts)|(sent|requested)at)$"
}
pattern! {
    /// A token under any other name may choose the answer, as a cursor does, and so its digest must be equal.
    ACCESS = "^((access|auth|api|id|user|bearer|ws)?token|apikey|jwt|bearer|auth|authorization|sid|.*sess.*)$"
}
pattern! { RANDOM = r"^(0\.)?[0-9A-Za-z_-]{8,}$" }
pattern! {
    /// `Math.random()` has more digits than a measurement.
    FRACTION = r"^0\.[0-9]{13,}$"
}
pattern! { COORDINATE = "(lat|latitude|lng|lon|long|longitude|north|south|east|west|^x|^y)$" }
pattern! {
    SCREEN = "^((screen|window|win|viewport|inner|outer|client|device|avail|display|browser|container)(width|height|size|res|resolution|[wh])|"
        "[vs][wh]|dpr|(device)?pixel(ratio|density)|(color|pixel)depth)$"
}
pattern! { SIDE = "^((max|img|image|im)?(width|height|[wh])|screen|viewport|resolution)$" }
pattern! { PICTURE_SIZE = "^(size|sz|wid|hei|m[wh]|scale|density|resize|fit)$" }
pattern! { MEASURE = r"^([0-9]{1,5}(?:\.[0-9]+)?)(px|w|x|[x,*][0-9]{1,5})?$" }
pattern! { IDENTIFIER = "(^|[^a-z])(id|ids|key|no|nr|number|code|ref|isbn|sku|phone)$|[a-z](Id|ID|Key|No|Number|Code)$" }

/// Whether a parameter is a tracker's, a session's or a cache-buster, even in the URL of a page.
pub fn is_tracking(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    // A word can be as long as a session's id, and WordPress searches for `s`.
    let is_a_session =
        || SESSION_ID.is_match(value) && (turns(value) > 2 || value.bytes().all(|byte| byte.is_ascii_hexdigit()));
    TRACKING.is_match(&name)
        || (matches!(&*name, "cb" | "_t") && value.contains(|c: char| c.is_ascii_digit()))
        || (SESSION.is_match(&name) && is_a_session())
}

/// How often a value changes between letters and digits. A name such as `Spring2025B` does so once or twice.
pub(crate) fn turns(value: &str) -> usize {
    let kinds = Vec::from_iter(value.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.is_ascii_digit()));
    kinds.windows(2).filter(|pair| pair[0] != pair[1]).count()
}

/// Whether a value is one that scripts make up for each request.
pub fn is_a_stamp(value: &str) -> bool {
    STAMP.is_match(value)
}

/// The last part of a name such as `filter[page]`, `data.page` or pywb's `page.2_`.
pub fn leaf(name: &str) -> &str {
    let is_a_repeat = |part: &str| part.trim_end_matches('_').parse::<u32>().is_ok();
    name.rsplit(['.', '[', ']']).find(|part| !part.is_empty() && !is_a_repeat(part)).unwrap_or(name)
}

/// A name's [`leaf`] in lower case, without its punctuation.
pub fn plain(name: &str) -> String {
    leaf(name).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// How a parameter of what a page loads varies. `None` if it chooses the answer.
pub fn variation(name: &str, value: &str, is_for_a_picture: bool) -> Option<Variation> {
    let own = plain(name);
    // A calendar's `time` is a whole second.
    let is_stamped = matches!(&*own, "t" | "ts" | "r" | "v" | "x" | "timestamp" | "now" | "callback" | "jsonp")
        || (own == "time" && value.len() > 10 && !value.ends_with("000"));
    let is_random = RANDOM.is_match(value) && value.contains(|c: char| c.is_ascii_digit());
    let names_a_period = time_in(value).is_some_and(|time| time.0 % SLOT_SECONDS == 0);
    if is_tracking(leaf(name), value)
        || COUNTER.is_match(&own)
        || value.strip_prefix(WITHHELD).is_some_and(|kind| !kind.starts_with("token") || ACCESS.is_match(&own))
        || (is_stamped && is_a_stamp(value) && !names_a_period)
        || (CLOCK.is_match(&own) && time_in(value).is_some() && !names_a_period)
        || (value.is_empty() && is_a_stamp(name))
        || (is_random
            && (VISIT.is_match(&own) || (VISIT_OR_RECORD.is_match(&own) && turns(value) > 1))
            && time_in(value).is_none())
        || (FRACTION.is_match(value) && !COORDINATE.is_match(&own))
    {
        return Some(Variation::Freely);
    }
    let screen = || {
        let measure = MEASURE.captures(value)?;
        let (size, unit) = (measure[1].parse().ok()?, measure.get(2).map_or("", |unit| unit.as_str()));
        let has_a_picture_s_unit = size >= 100.0 && (matches!(unit, "w" | "px") || unit.starts_with('x'));
        let is_a_size = SCREEN.is_match(&own)
            || (SIDE.is_match(&own) && (is_for_a_picture || size >= MIN_SCREEN_PIXELS))
            || (is_for_a_picture && (PICTURE_SIZE.is_match(&own) || has_a_picture_s_unit));
        is_a_size.then_some(Variation::WithTheScreen(size))
    };
    screen().or_else(|| time_in(value).map(Variation::WithTheClock)).filter(|_| !IDENTIFIER.is_match(leaf(name)))
}

/// Seconds or milliseconds since 1970, or a date with its time as JavaScript writes it.
pub fn time_in(value: &str) -> Option<Timestamp> {
    let digits = value.split('.').next().unwrap_or_default();
    if let Ok(number @ (1_000_000_000..4_000_000_000 | 1_000_000_000_000..4_000_000_000_000)) = digits.parse::<i64>() {
        return Some(Timestamp(if digits.len() > 10 { number / 1000 } else { number }));
    }
    let zoned = DateTime::parse_from_rfc3339(value)
        .or_else(|_| DateTime::parse_from_rfc2822(value))
        .or_else(|_| DateTime::parse_from_str(value.split(" (").next().unwrap_or_default(), "%a %b %d %Y %T GMT%z"));
    let local = || NaiveDateTime::parse_from_str(&value.replace(' ', "T"), "%FT%T%.f").ok();
    zoned.ok().map(|time| time.timestamp()).or_else(|| Some(local()?.and_utc().timestamp())).map(Timestamp)
}

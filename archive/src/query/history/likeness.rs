//! Whether two requests ask for the same thing, and how far apart they are if they do.
//!
//! docs/reference/matching.md has the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use url::{Url, form_urlencoded};
use yearbook_formats::http::post;
use yearbook_formats::media::{Purpose, image_media_type};
use yearbook_formats::parameters::{SLOT_SECONDS, Variation, is_tracking, plain, variation};
use yearbook_formats::surt::{POST_SHAPE, surt};
use yearbook_formats::time::Timestamp;

const DAY_SECONDS: i64 = 24 * 3600;
/// A crawl may send a request so long after a script made it.
const DELAY_SECONDS: i64 = 15 * 60;
/// A reader may keep a page open so long. It is well short of a day, which would be the next one's data.
const READING_SECONDS: i64 = 6 * 3600;
/// The distance for a value that makes no difference. A doubled size counts 0.35.
const SLIGHT: f64 = 0.001;
/// The distance between some size and none.
const UNSIZED: f64 = 2.0;

/// Where a path has a size, a pixel ratio or a time. The one group that matches holds the value.
static IN_A_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?:[/,](?:w|h|width|height)[_=:]|[:,][wh]-|=[swh])([0-9]{2,4})\b",
        r"/(?:w|width|max|resize|fit)/([0-9]{3,4})\b",
        r"[/_:-]([0-9]{3,4}[x:](?:0|[1-9][0-9]{1,3})|[0-9]{2,4}px|[0-9]{3,4}w)(?:\b|_)",
        r"[/,]dpr[_=:-]([1-4](?:\.[0-9]+)?)|@([1-4](?:\.[0-9]+)?)x\.",
        r"[/_.-]([1-3][0-9]{9}(?:[0-9]{3})?)\b",
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});

type Parameters = BTreeMap<String, Vec<String>>;

/// A GET or a POST, taken apart.
pub struct Request {
    /// Without its query and its path parameters.
    pub bare: Url,
    /// The key of `bare`, without its sizes and times.
    outline: String,
    /// Where the first of those starts in the path.
    pub first_variable: Option<usize>,
    /// Those, in order.
    in_path: Vec<String>,
    query: Parameters,
    /// `None` for a GET.
    body: Option<Parameters>,
}

/// What is known of the capture that a request is compared with.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub is_a_picture: bool,
    /// When the capture was made, and the time of the page that now asks. `None` lets any two times pass.
    pub times: Option<(Timestamp, Timestamp)>,
}

impl Request {
    /// `url` is that of a GET, or the lookup URL of a POST.
    pub fn of(url: &Url) -> Self {
        let target = post::target(url);
        let body = target.is_some().then(|| grouped(post::body_of(url).filter(|(_, value)| !value.is_empty())));
        let url = target.as_ref().unwrap_or(url);
        let (bare, mut query) = (bare(url), grouped(parameters(url)));
        query.values_mut().for_each(|values| values.sort());
        let (path, mut rest, mut outline) = (bare.path(), 0, String::new());
        let values = IN_A_PATH.captures_iter(path).filter_map(|found| found.iter().skip(1).flatten().next());
        let values = Vec::from_iter(values);
        for value in &values {
            outline.extend([&path[rest..value.start()], "*"]);
            rest = value.end();
        }
        let mut outlined = bare.clone();
        outlined.set_path(&(outline + &path[rest..]));
        let first_variable = values.first().map(|value| value.start());
        let in_path = values.iter().map(|value| value.as_str().into()).collect();
        Self { outline: surt(&outlined), bare, first_variable, in_path, query, body }
    }

    /// The first name in the query, in the order of a key, whose value may be another in a capture.
    pub fn first_varying(&self) -> Option<String> {
        let varies = |(name, values): &(&String, &Vec<String>)| {
            values.iter().any(|value| self.variation(name, value, true).is_some())
        };
        self.query.iter().filter(varies).map(|(name, _)| name.to_ascii_lowercase()).min()
    }

    /// `None` if they ask for different things, and 0 if they are the same.
    pub fn distance_to(&self, recorded: &Self, known: Circumstances) -> Option<f64> {
        if self.outline != recorded.outline || self.in_path.len() != recorded.in_path.len() {
            return None;
        }
        let in_body = match (&self.body, &recorded.body) {
            (Some(own), Some(other)) => self.between(own, other, known)?,
            (None, None) => 0.0,
            _ => return None,
        };
        let in_path = self.in_path.iter().zip(&recorded.in_path).filter(|(own, other)| own != other);
        let in_path = in_path.map(|(own, other)| {
            let read = |value: &str| match value.split(['x', ':', 'p', 'w']).next()? {
                size if size.len() < 10 => {
                    size.parse().ok().filter(|_| known.is_a_picture).map(Variation::WithTheScreen)
                }
                // An upload is often named after its time.
                _ if known.is_a_picture && known.times.is_some() => None,
                _ => variation("", value, false),
            };
            apart((own, read(own)?), (other, read(other)?), known)
        });
        Some(in_body + self.between(&self.query, &recorded.query, known)? + in_path.sum::<Option<f64>>()?)
    }

    fn between(&self, own: &Parameters, other: &Parameters, known: Circumstances) -> Option<f64> {
        let mut distance = 0.0;
        for name in BTreeSet::from_iter(own.keys().chain(other.keys())) {
            let [asked, recorded] = [own, other].map(|all| all.get(name).map_or(&[][..], Vec::as_slice));
            // Other programs do not note the shape.
            if name == POST_SHAPE && (asked.is_empty() || recorded.is_empty()) {
                continue;
            }
            // DataTables counts its requests for a page of rows. Any other draw is a lottery's.
            let chooses = plain(name) == "draw" && !own.keys().any(|name| plain(name) == "length");
            let read = |value: &str| self.variation(name, value, known.is_a_picture).filter(|_| !chooses);
            for position in 0..asked.len().max(recorded.len()) {
                distance += match (asked.get(position), recorded.get(position)) {
                    (asked, recorded) if asked == recorded => 0.0,
                    (Some(own), Some(other)) => apart((own, read(own)?), (other, read(other)?), known)?,
                    (asked, recorded) => match read(asked.or(recorded)?)? {
                        Variation::Freely => SLIGHT,
                        Variation::WithTheScreen(_) => UNSIZED,
                        Variation::WithTheClock(_) => return None,
                    },
                };
            }
        }
        Some(distance)
    }

    fn variation(&self, name: &str, value: &str, is_a_picture: bool) -> Option<Variation> {
        variation(name, value, is_a_picture)
            .or_else(|| is_a_version(&self.bare, name, value).then_some(Variation::Freely))
    }
}

/// The distance between a value that is asked for and one that was recorded.
fn apart(asked: (&str, Variation), recorded: (&str, Variation), known: Circumstances) -> Option<f64> {
    match (asked.1, recorded.1) {
        (Variation::Freely, _) | (_, Variation::Freely) => Some(SLIGHT),
        (Variation::WithTheScreen(own), Variation::WithTheScreen(other)) => {
            // A picture looks better reduced than enlarged.
            let ratio = (other.max(1.0) / own.max(1.0)).ln();
            Some(SLIGHT + (ratio / 2.0).max(-ratio))
        }
        (Variation::WithTheClock(own), Variation::WithTheClock(other)) => {
            let [local, other_local] = [asked.0, recorded.0].map(|text| text.get(.."2027-03-01T00:00:00".len()));
            let is_the_same = own == other || (local.is_some() && local == other_local);
            (is_the_same || known.times.is_none_or(|times| are_both_now(own, other, times))).then_some(SLIGHT)
        }
        _ => None,
    }
}

/// Whether each time was read from its page's clock, perhaps with the same number of days added. Otherwise one of them
/// names a period, or the place where a list goes on.
fn are_both_now(asked: Timestamp, recorded: Timestamp, (captured, page): (Timestamp, Timestamp)) -> bool {
    let is_a_boundary = |time: Timestamp| (time.0 + 1) % SLOT_SECONDS <= 1;
    let days = (recorded.0 - captured.0 + DAY_SECONDS / 2).div_euclid(DAY_SECONDS) * DAY_SECONDS;
    let reads = |clock: Timestamp| (-DELAY_SECONDS..=READING_SECONDS).contains(&(asked.0 - days - clock.0));
    (recorded.0 - days - captured.0).abs() <= DELAY_SECONDS
        && (reads(page) || reads(Timestamp::now()))
        && !(is_a_boundary(recorded) && is_a_boundary(asked) && (asked.0 - recorded.0).abs() > DELAY_SECONDS / 2)
}

fn grouped(pairs: impl Iterator<Item = (String, String)>) -> Parameters {
    let mut groups = Parameters::new();
    pairs.for_each(|(name, value)| groups.entry(name).or_default().push(value));
    groups
}

/// Without its query and its path parameters.
pub fn bare(url: &Url) -> Url {
    let mut bare = url.clone();
    bare.set_query(None);
    bare.set_path(url.path().split(';').next().unwrap_or_default());
    bare
}

fn parameters(url: &Url) -> impl Iterator<Item = (String, String)> {
    let in_path = url.path().split(';').skip(1).flat_map(|part| form_urlencoded::parse(part.as_bytes()));
    in_path.chain(url.query_pairs()).map(|(name, value)| (name.into(), value.into()))
}

/// The parameters of the path and the query that may choose a page, in order. A time there may be a calendar's.
pub fn meaningful(url: &Url) -> Vec<(String, String)> {
    let chooses = |(name, value): &(String, String)| !is_tracking(name, value) && !is_a_version(url, name, value);
    let mut pairs = Vec::from_iter(parameters(url).filter(chooses));
    pairs.sort();
    pairs
}

fn is_a_version(url: &Url, name: &str, value: &str) -> bool {
    // Next.js adds a hash of the page that the reader comes from. Only a server reads it, and an export has none.
    if name == "_rsc" {
        return url.path().ends_with(".txt");
    }
    (value.is_empty() || matches!(&*name.to_ascii_lowercase(), "v" | "ver" | "version" | "rev" | "hash"))
        && is_static(url)
}

/// Whether it is a part of a page that a server sends as a file, whatever the query.
pub fn is_static(url: &Url) -> bool {
    let extension =
        url.path().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default();
    matches!(Purpose::of_extension(&extension), Some(Purpose::Script | Purpose::Style))
        || image_media_type(&extension).is_some()
}

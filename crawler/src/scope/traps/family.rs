//! The families that a URL belongs to: its shape, its first folder and its host.

use url::{Position, Url};
use yearbook_formats::media::Purpose;

use crate::model::candidate::purpose;

/// A shape has at most this many segments and parameters, so that an ever-growing path stays in one family.
const MAX_SEGMENTS: usize = 8;

/// One shape is a trap after this many stale pages in a row. For a calendar that is over 3 years of empty months.
const SHAPE_LIMIT: u32 = 40;
/// The same for a first folder: 3 shapes, since a calendar usually has views by day, week and month.
const FOLDER_LIMIT: u32 = 120;
/// The same for a whole host: 10 shapes, so that one or two traps do not stop the rest of it.
const HOST_LIMIT: u32 = 400;

pub struct Family {
    /// As the report shows it, such as `events.campus.test/calendar.php?month&year`.
    pub pattern: String,
    /// How many doubtful fetches in a row may be stale.
    pub limit: u32,
}

/// From the narrowest. A trap that keeps changing its shape, as growing paths and facets do, runs out in a wider one.
pub struct Families(pub [Family; 3]);

impl Families {
    pub fn of(url: &Url) -> Self {
        let (host, path) = (&url[Position::BeforeHost..Position::AfterPort], path_shape(url));
        let mut keys: Vec<String> =
            url.query_pairs().map(|(key, _)| key.replace(|c: char| c.is_ascii_digit() || c.is_control(), "")).collect();
        keys.sort();
        keys.dedup();
        keys.truncate(MAX_SEGMENTS);
        let query = if keys.is_empty() { String::new() } else { format!("?{}", keys.join("&")) };
        let first = path.split('/').nth(1).unwrap_or_default();
        Self([
            Family { pattern: format!("{host}{path}{query}"), limit: SHAPE_LIMIT },
            Family { pattern: format!("{host}/{first}…"), limit: FOLDER_LIMIT },
            Family { pattern: format!("{host}…"), limit: HOST_LIMIT },
        ])
    }

    pub fn shape(&self) -> &str {
        &self.0[0].pattern
    }

    pub fn folder(&self) -> &str {
        &self.0[1].pattern
    }

    /// Whether a pattern is that of one of the three.
    pub fn include(&self, pattern: &str) -> bool {
        self.0.iter().any(|family| family.pattern == pattern)
    }

    /// The first folder with the names of the parameters: one kind of page, however deep its path grows.
    pub fn kind(&self) -> String {
        format!("{}{}", self.0[1].pattern, self.shape().split_once('?').map_or("", |(_, keys)| keys))
    }
}

/// The path with a star for each segment that varies from page to page: one with digits, and the last.
pub fn path_shape(url: &Url) -> String {
    let path = url.path().split(';').next().unwrap_or_default().trim_end_matches('/');
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    let last_is_fixed =
        url.query().is_some() && segments.len() == 1 || purpose(url).is_some_and(Purpose::is_server_program);
    let has_digits = |segment: &str| percent_encoding::percent_decode_str(segment).any(|byte| byte.is_ascii_digit());
    let shown = |(at, segment): (usize, &&str)| {
        let varies = has_digits(segment) || (at + 1 == segments.len() && !last_is_fixed);
        format!("/{}", if varies { "*" } else { segment })
    };
    let shape: String = segments.iter().enumerate().take(MAX_SEGMENTS).map(shown).collect();
    if shape.is_empty() { "/".into() } else { shape }
}

/// Whether a segment comes twice in the path, as in a loop of symbolic links or of relative URLs.
pub fn repeats_a_segment(url: &Url) -> bool {
    let mut seen = foldhash::HashSet::default();
    !url.path().split('/').filter(|segment| !segment.is_empty()).all(|segment| seen.insert(segment))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_keeps_what_names_the_program() {
        for (path, shape) in [
            ("/", "/"),
            ("/a-post/", "/*"),
            ("/find?year=1&f[0]=a&f[1]=b", "/find?f[]&year"),
            ("/cal/view.php;jsessionid=1?m=5", "/cal/view.php?m"),
            ("/diary/2027/01/", "/diary/*/*"),
            ("/wiki/Alpha", "/wiki/*"),
        ] {
            assert_eq!(
                Families::of(&format!("http://campus.test{path}").parse().unwrap()).shape(),
                format!("campus.test{shape}")
            );
        }
    }
}

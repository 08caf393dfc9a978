//! The language, view or currency that a URL appears to choose.
//!
//! The cookies that such a URL sets are kept from other URLs, unless those turn out to need them. So a mistake here costs
//! only a second try.

use std::hash::{DefaultHasher, Hash, Hasher};

use url::Url;

/// Parts of the names and values that choose.
const STEMS: [&str; 25] = [
    "lang", "lng", "locale", "culture", "lingua", "idioma", "sprach", "currenc", "mobile", "desktop", "device",
    "print", "theme", "skin", "contrast", "english", "french", "francais", "german", "deutsch", "spanish", "espanol",
    "italiano", "greek", "cymraeg",
];
/// A longer part of a URL is a title.
const MAX_PART_BYTES: usize = 24;

/// Equal for URLs that choose the same. The default is that of a URL which chooses nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Choice(Option<u64>);

impl Choice {
    pub fn of(url: &Url) -> Self {
        let (path, mut parts) = (url.path().to_ascii_lowercase(), Vec::new());
        let segments: Vec<&str> = path.split('/').collect();
        for (place, segment) in segments.iter().enumerate() {
            if has_a_stem(segment) {
                // As in `/currency/eur` and `/language.php?id=2`.
                let argument =
                    segments.get(place + 1).copied().or(url.query()).filter(|own| own.len() <= MAX_PART_BYTES);
                parts.push(format!("{segment}/{}", argument.unwrap_or_default()));
            } else if is_a_language_tag(segment) {
                parts.push((*segment).into());
            }
        }
        for (name, value) in url.query_pairs() {
            let (name, value) = (name.to_ascii_lowercase(), value.to_ascii_lowercase());
            if name == "l" || has_a_stem(&name) || has_a_stem(&value) || is_a_language_tag(&value) {
                parts.push(format!("{name}={value}"));
            }
        }
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self((!parts.is_empty()).then(|| hasher.finish()))
    }

    /// Whether it is made, and `url` does not make it too.
    pub fn is_beside(self, url: &Url) -> bool {
        self.is_made() && self != Self::of(url)
    }

    pub fn is_made(self) -> bool {
        self.0.is_some()
    }
}

fn has_a_stem(part: &str) -> bool {
    part.len() <= MAX_PART_BYTES && STEMS.iter().any(|stem| part.contains(stem))
}

/// Such as `fr`, `pt_br` or `zh-hans`.
fn is_a_language_tag(part: &str) -> bool {
    let (language, region) = part.split_once(['-', '_']).unwrap_or((part, ""));
    language.len() == 2
        && matches!(region.len(), 0 | 2 | 4)
        && language.bytes().chain(region.bytes()).all(|byte| byte.is_ascii_lowercase())
}

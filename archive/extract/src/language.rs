//! Which languages a text is in, by its own word and by the look of it. Templates often declare the wrong one.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use foldhash::HashSet;
use lru::LruCache;
use whatlang::{Detector, Info, Lang};
use yearbook_formats::digest::fingerprint;

use crate::stems::Stemmers;

const SAMPLES: usize = 3;
const SAMPLE_BYTES: usize = 600;
/// Shorter lines are labels and code more often than prose.
const PROSE_BYTES: usize = 60;
/// How many languages a text is stemmed in when nothing shows which it is.
const GUESSES: usize = 3;
const MIN_COMPARED_WORDS: usize = 30;
/// About 1 MB.
const REMEMBERED_TEXTS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

thread_local! {
    /// By the fingerprint of the samples and of what was declared. Many texts stand at several URLs.
    static DETECTED: RefCell<LruCache<u64, Languages>> = LruCache::sparse(REMEMBERED_TEXTS).into();
}

/// The languages that a text declares or appears to be in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Languages {
    /// The code of the one that most of it is in.
    pub main: Option<&'static str>,
    /// For all that it may be in.
    pub stemmers: Stemmers,
}

impl Languages {
    /// The first to be declared is taken for the main one.
    pub(super) fn declare(&mut self, tag: &str) {
        self.main = self.main.or(language_code(tag));
        self.declare_for_a_part(tag);
    }

    pub(super) fn declare_for_a_part(&mut self, tag: &str) {
        language_code(tag).into_iter().for_each(|code| self.stemmers.add(code));
    }

    pub(super) fn detect(&mut self, title: &str, body: &str) {
        let (samples, declared) = (samples(title, body), format!("{self:?}"));
        let key = fingerprint(&Vec::from_iter(samples.iter().chain([&declared]).map(String::as_bytes)));
        *self = DETECTED.with_borrow_mut(|known| *known.get_or_insert(key, || self.with_those_of(&samples)));
    }

    fn with_those_of(mut self, samples: &[String]) -> Self {
        let first = whatlang::detect(&samples[0]);
        let copy = |guess: &Info| Info::new(guess.script(), guess.lang(), guess.confidence());
        let guess = |sample: &String| match &first {
            Some(first)
                if first.is_reliable() && first.lang() == Lang::Eng && has_the_words_of(sample, &samples[0]) =>
            {
                Some(copy(first))
            }
            _ => whatlang::detect(sample),
        };
        let guesses: Vec<_> = first.iter().map(copy).chain(samples[1..].iter().filter_map(guess)).collect();
        let sure: Vec<_> =
            guesses.iter().filter(|guess| guess.is_reliable()).filter_map(|guess| code_of(guess.lang())).collect();
        sure.iter().for_each(|code| self.stemmers.add(code));
        if !self.stemmers.has_any() || (sure.is_empty() && self.main.is_none_or(|code| code == "en")) {
            self.stemmers.add("en");
        }
        if sure.is_empty() {
            let mut tried = Vec::new();
            while tried.len() < GUESSES
                && let Some(guess) = Detector::with_denylist(tried.clone()).detect_lang(&samples[0])
                && code_of(guess) != self.main
            {
                self.stemmers.add(code_of(guess).unwrap_or_default());
                tried.push(guess);
            }
        }
        let votes = |code: &&str| sure.iter().filter(|own| *own == code).count();
        let likely = guesses.first().filter(|guess| guess.confidence() > 0.5).and_then(|guess| code_of(guess.lang()));
        self.main = match (self.main, sure.iter().rev().copied().max_by_key(votes)) {
            // Japanese can be written in Chinese characters alone.
            (Some("ja"), Some("zh")) => self.main,
            (Some(_), Some(seen)) if 2 * votes(&seen) > samples.len() => Some(seen),
            (declared, seen) => declared.or(seen).or(likely),
        };
        let first_guess = guesses.first().and_then(|guess| code_of(guess.lang()));
        for code in sure.into_iter().chain(self.main.or(first_guess)) {
            self.stemmers.allow_compounds(Stemmers::of(code));
        }
        self
    }
}

/// Whether a third of a passage's words stand in another, which is far quicker to check than its language. It shows
/// that only for English: Spanish shares its commonest words with French and Portuguese.
fn has_the_words_of(passage: &str, other: &str) -> bool {
    let known: HashSet<&str> = other.split(' ').collect();
    let words = passage.split(' ').filter(|word| word.starts_with(char::is_lowercase));
    let (shared, all) = words.fold((0, 0), |(shared, all), word| (shared + usize::from(known.contains(word)), all + 1));
    all >= MIN_COMPARED_WORDS && 3 * shared >= all
}

/// Passages of prose from the start, the middle and the end. There is always one.
fn samples(title: &str, body: &str) -> Vec<String> {
    if body.len() < SAMPLES * SAMPLE_BYTES {
        return vec![in_one_script(format!("{title} {body}"))];
    }
    let sample = |number: usize| {
        let part = &body[body.ceil_char_boundary(body.len() * number / SAMPLES)..];
        let part = &part[..part.floor_char_boundary((body.len() / SAMPLES).min(64 * SAMPLE_BYTES))];
        let (prose, labels): (Vec<&str>, Vec<&str>) = part.lines().partition(|line| line.len() >= PROSE_BYTES);
        let characters = prose.into_iter().chain(labels).flat_map(|line| line.chars().chain([' ']));
        in_one_script(characters.take(SAMPLE_BYTES).collect())
    };
    (0..SAMPLES).map(sample).collect()
}

/// Prose in another script is full of names and code in Latin letters, which would outnumber its own.
fn in_one_script(mut sample: String) -> String {
    let others: usize = sample.chars().filter(|&c| c >= '\u{370}' && c.is_alphabetic()).map(char::len_utf8).sum();
    let is_latin = |c: char| ('\u{1e00}'..='\u{1eff}').contains(&c);
    if others * 3 > sample.len() && !sample.contains(is_latin) {
        sample.retain(|c| !c.is_ascii_alphabetic());
    }
    sample
}

fn code_of(language: Lang) -> Option<&'static str> {
    language_code(language.code())
}

/// The ISO 639 code for a tag such as `en-GB`, a code such as `ell`, or an English name.
pub fn language_code(tag: &str) -> Option<&'static str> {
    let tag = tag.trim().split(['-', '_', ',']).next()?.to_ascii_lowercase();
    let language = match tag.as_str() {
        "cmn" | "chinese" => return Some("zh"),
        "nb" | "nn" | "nob" | "nno" | "norwegian" => return Some("no"),
        "pes" => return Some("fa"),
        "und" | "mul" | "zxx" => return None,
        _ if tag.len() == 2 => isolang::Language::from_639_1(&tag),
        _ if tag.len() == 3 => isolang::Language::from_639_3(&tag),
        _ => return code_of(*Lang::all().iter().find(|known| known.eng_name().eq_ignore_ascii_case(&tag))?),
    }?;
    language.to_639_1().or(Some(language.to_639_3()))
}

/// The English name for a code that [`language_code`] gave.
pub fn language_name(code: &str) -> &str {
    let language = isolang::Language::from_639_1(code).or_else(|| isolang::Language::from_639_3(code));
    language.map_or(code, |language| language.to_name().trim_start_matches("Modern "))
}

#[cfg(test)]
mod tests {
    use crate::payload::text_of;

    #[test]
    fn prose_overrules_a_template_and_a_few_words_do_not() {
        let german = "Die Bibliothek der Universität ist während der Semesterferien nur am Vormittag geöffnet.";
        for (page, expected) in [
            (format!("<html lang=en-GB><p>{german}"), Some("de")),
            ("<html lang=nb-NO><p>Campus".into(), Some("no")),
            ("<p>Η βιβλιοθήκη του campus".into(), Some("el")),
            ("<p>ProxyPass ディレクティブを設定します".into(), Some("ja")),
            ("<p>42".into(), None),
        ] {
            assert_eq!(text_of("text/html", &page).languages.main, expected, "{page}");
        }
    }
}

//! Whether a page's replay shows what its capture did.

use std::collections::{BTreeSet, HashSet};

use url::Url;
use yearbook_archive::recording::screenshots::difference;
use yearbook_extract::tokens::folded_words;
use yearbook_formats::quantity::count;

/// Where the replay has other words in their place, fewer than this can be a greeting or a date that has changed.
const MIN_REPLACED_WORDS: usize = 5;
/// Less of the window than this can be a carousel, or a line that wraps in another place.
const MIN_DIFFERENCE: f32 = 0.2;

/// What the browser saw in one opening of a page.
pub struct Look {
    pub words: HashSet<String>,
    pub pictures: u32,
    pub style_sheets: u32,
    /// A JPEG.
    pub screenshot: Vec<u8>,
    /// What the page was given.
    pub loaded: BTreeSet<Url>,
}

impl Look {
    /// Without figures, which clocks and counters change.
    pub fn words_in(text: &str) -> HashSet<String> {
        folded_words(text).into_iter().filter(|word| !word.contains(char::is_numeric)).collect()
    }
}

/// What every look at the capture had and no look at the replay, as a clause. It quotes nothing, since a report outlives
/// a takedown. Neither list may be empty.
pub fn fault(captured: &[Look], replayed: &[Look]) -> Option<String> {
    let only_in = |these: &[Look], those: &[Look]| {
        let has = |word: &String, look: &Look| look.words.contains(word);
        let is_only_here =
            |word: &&String| these.iter().all(|own| has(word, own)) && !those.iter().any(|own| has(word, own));
        these[0].words.iter().filter(is_only_here).count()
    };
    let is_replaced = || replayed.iter().any(|own| own.words.iter().any(|word| !captured[0].words.contains(word)));
    let words = only_in(captured, replayed);
    let is_few = words < MIN_REPLACED_WORDS.min(captured[0].words.len().div_ceil(2));
    let fewer = |of: fn(&Look) -> u32| {
        captured.iter().map(of).min().unwrap_or(0).saturating_sub(replayed.iter().map(of).max().unwrap_or(0))
    };
    let lacking = [
        (if is_few && is_replaced() { 0 } else { words as u64 }, "word"),
        (fewer(|look| look.pictures).into(), "picture"),
        (fewer(|look| look.style_sheets).into(), "style sheet"),
    ];
    let lacking: Vec<String> =
        lacking.into_iter().filter(|(number, _)| *number > 0).map(|(number, unit)| count(number, unit)).collect();
    if !lacking.is_empty() {
        return Some(format!("its replay lacks {} that the page showed at capture", lacking.join(" and ")));
    }
    let between = |a: &Look, b: &Look| difference(&a.screenshot, &b.screenshot).unwrap_or(0.0);
    let chance = captured.get(1).map_or(0.0, |second| between(&captured[0], second));
    let least = captured.iter().flat_map(|a| replayed.iter().map(move |b| between(a, b))).fold(1.0, f32::min);
    (least > MIN_DIFFERENCE + chance).then(|| format!("{:.0}% of its window looks different in replay", 100.0 * least))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looks(texts: &[&str]) -> Vec<Look> {
        let (screenshot, loaded) = (Vec::new, BTreeSet::new);
        let look = |text: &&str| Look {
            words: Look::words_in(&format!("the school of law lists these courses {text}")),
            pictures: text.matches('*').count() as u32,
            style_sheets: 1,
            screenshot: screenshot(),
            loaded: loaded(),
        };
        texts.iter().map(look).collect()
    }

    #[test]
    fn a_loss_is_a_fault_and_chance_is_not() {
        let lacks = |what| Some(format!("its replay lacks {what} that the page showed at capture"));
        for (captured, replayed, expected) in [
            (&["torts", "torts"], &["", ""], lacks("1 word")),
            (&["a b c d e * *", "a b c d e * *"], &["error *", "error *"], lacks("5 words and 1 picture")),
            (&["morning 9:15", "morning 9:16"], &["evening", "evening"], None),
            (&["a b c d e *", "f g h i j"], &["", ""], None),
            (&["torts", "torts"], &["", "torts"], None),
        ] {
            assert_eq!(fault(&looks(captured), &looks(replayed)), expected, "{captured:?}");
        }
    }
}

//! Which words of a query need not match.
//!
//! One language's stop word is another's noun, as `die` and `war` are. So a word is excused only on the pages in whose
//! language it is a stop word, unless the query has enough of them to show its own language.

use std::sync::LazyLock;

use foldhash::HashMap;
use yearbook_extract::tokens::{folded, words};

use super::query::{Excused, Query};

/// Those that NLTK has a list for. The other lists of the crate are full of nouns.
const LANGUAGES: [&str; 31] = [
    "en", "ar", "az", "be", "bn", "ca", "da", "de", "el", "es", "eu", "fi", "fr", "he", "hu", "id", "it", "kk", "ne",
    "nl", "no", "pt", "ro", "ru", "sl", "sq", "sv", "ta", "tg", "tr", "uz",
];

/// The words of questions that the lists lack, and short lists for languages that have none.
const MORE: [(&str, &str); 15] = [
    (
        "en",
        "also anyone cannot could else may might must please shall someone something us whether whose without would",
    ),
    (
        "de",
        "ab zurück bitte darf dürfen geht gibt jemand kannst lassen lässt mache möchte müssen sollen wann warum wem wen wer \
        weshalb wieso wofür woher wohin womit wozu",
    ),
    (
        "fr",
        "a afin ça cela cet cette combien comment doit dois dont elles faire faut ici leurs où peut peuvent peux \
        pourquoi puis quand quel quelle quelles quels quoi sans si veux",
    ),
    ("es", "cómo cuál cuáles cuándo cuánto debo dónde hacer hago puede puedo quién quiero"),
    ("it", "cosa devo fare posso può quali quando"),
    ("pt", "devo faço fazer onde pode porque posso quais quanto"),
    ("nl", "af mag waar waarom wanneer welk welke"),
    ("sv", "får gör måste ska"),
    ("da", "hvem hvilke hvilken hvordan hvorfor hvornår kan må"),
    ("no", "får gjør må"),
    ("fi", "kuinka milloin miten voi voiko voin"),
    ("el", "από για είναι ένα θα μια μπορώ να πότε πού πώς τα της τι τις τους"),
    ("ru", "какие почему сколько"),
    (
        "pl",
        "a czy dla dlaczego do gdzie i jak jaki jakie jest kiedy kto co mogę można na nie o od po przez się są to w z za że",
    ),
    ("cs", "a co do jak jaké jaký je jsou k kde kdo kdy mohu na o od po pro proč s se si to u v ve z za že"),
];

/// They end a German or Dutch question, and belong to its verb.
const PARTICLES: &str = "ab an auf aus ein mit nach um vor weiter zu zurück aan af op uit";

/// Listed as the halves of contractions, or for a rare sense.
const NOT_IN_ENGLISH: [&str; 13] = ["ain", "d", "don", "haven", "ll", "m", "ma", "o", "re", "s", "t", "ve", "won"];

/// Up to so many words that all start with a capital are a name, such as `May Ball`.
const NAME_WORDS: usize = 3;
/// So many stop words show a query's language. One fewer show English, as they are seldom another's nouns.
const TELLING: usize = 3;

/// The languages of each stop word, by its lower case with and without accents, since people leave those out.
static STOP_WORDS: LazyLock<HashMap<String, Vec<&'static str>>> = LazyLock::new(|| {
    let listed = LANGUAGES.iter().flat_map(|&code| {
        let list = stop_words::lookup(code).unwrap_or_default().iter().copied();
        list.filter(move |word| code != "en" || !NOT_IN_ENGLISH.contains(word)).map(move |word| (code, word))
    });
    let more = MORE.iter().flat_map(|&(code, list)| list.split_whitespace().map(move |word| (code, word)));
    let mut all = HashMap::<String, Vec<&'static str>>::default();
    for (code, word) in listed.chain(more) {
        let is_latin = word.starts_with(|c: char| c < '\u{250}');
        let plain = (is_latin || code == "el") && !word.is_ascii();
        for spelling in [word.to_string()].into_iter().chain(plain.then(|| folded(word))) {
            let languages = all.entry(spelling).or_default();
            languages.extend((!languages.contains(&code)).then_some(code));
        }
    }
    all
});

/// The languages in which a term is a stop word, or consists of them as `est-ce` does.
pub fn languages_of(typed: &str) -> Vec<&'static str> {
    let lower = typed.to_lowercase().replace(['’', 'ʼ'], "'");
    let listed = |word: &str| STOP_WORDS.get(word).cloned().unwrap_or_default();
    let mut parts = words(&lower).map(|part| listed(&lower[part]));
    let first = parts.next().unwrap_or_default();
    let mut languages = parts.fold(first, |all, own| all.into_iter().filter(|code| own.contains(code)).collect());
    let contracted =
        lower.contains('\'') && [&*lower, lower.trim_end_matches("'s")].iter().any(|word| listed(word).contains(&"en"));
    if (contracted || lower == "can't") && !languages.contains(&"en") {
        languages.push("en");
    }
    languages
}

/// Marks the stop words among the parts of a query that must all hold.
pub fn excuse(conditions: &mut [Query]) {
    let typed: Vec<&str> = conditions.iter().flat_map(Query::wanted).map(|words| words.typed.as_str()).collect();
    if typed.len() <= NAME_WORDS && typed.iter().all(|word| word.starts_with(char::is_uppercase)) {
        return;
    }
    let is_shouted = typed.iter().all(|word| !word.contains(char::is_lowercase));
    let terms = conditions.iter().filter(|condition| !condition.wanted().is_empty()).count();
    let mut candidates = Vec::new();
    for (position, condition) in conditions.iter_mut().enumerate() {
        if let Query::Words(words) = condition
            && words.is_loose()
            && (is_shouted || !is_in_capitals(&words.typed, position))
        {
            candidates.push((languages_of(&words.typed), &mut words.excused));
        }
    }
    let mut counts = HashMap::<&str, usize>::default();
    candidates.iter().flat_map(|(languages, _)| languages).for_each(|code| *counts.entry(code).or_default() += 1);
    let own = own_languages(&counts);
    for (mut languages, excused) in candidates {
        // In a language that has all the words as stop words, they are all there is.
        languages.retain(|code| counts[code] < terms && own.as_ref().is_none_or(|own| own.contains(code)));
        let is_certain = own.as_ref().is_some_and(|own| own.len() == languages.len());
        *excused = if is_certain { Excused::Everywhere } else { Excused::In(languages) };
    }
}

/// The languages that a query has most stop words of, if those are enough to show that it is in one of them.
fn own_languages<'a>(counts: &HashMap<&'a str, usize>) -> Option<Vec<&'a str>> {
    let most = counts.values().copied().max()?;
    let leading: Vec<&str> = counts.keys().copied().filter(|code| counts[code] == most).collect();
    (most >= TELLING - usize::from(leading == ["en"])).then_some(leading)
}

pub fn is_a_particle(typed: &str) -> bool {
    PARTICLES.split(' ').any(|particle| particle == typed)
}

/// Such as `IT` and `WHO`, and the letter in `vitamin A`.
fn is_in_capitals(typed: &str, position: usize) -> bool {
    let letters = typed.chars().filter(|c| c.is_alphabetic()).count();
    typed.contains(char::is_uppercase)
        && !typed.contains(char::is_lowercase)
        && (letters > 1 || (position > 0 && !typed.starts_with('I')))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words that an English page must have.
    fn required(typed: &str) -> String {
        let query = Query::parse(typed);
        let kept = query.wanted().into_iter().filter(|words| !words.excused.on_page(|code| code == "en"));
        kept.map(|words| words.typed.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_the_words_that_carry_no_meaning_are_excused() {
        for (typed, expected) in [
            ("How do I renew a permit?", "renew permit"),
            ("what's the fee if I can't pay", "fee pay"),
            ("history of art", "history art"),
            ("men at war", "men war"),
            ("how to comment out a line", "comment line"),
            ("wie kann ich einen Drucker einrichten", "Drucker einrichten"),
            ("qu'est-ce que le but de l'université", "but université"),
            ("contact the IT desk about vitamin A", "contact IT desk vitamin A"),
            ("May Ball", "May Ball"),
            ("HOW DO I APPLY", "APPLY"),
            ("to be or not to be", "to be or not to be"),
            ("the who type:pdf", "the who"),
            ("\"the\" fees title:(of art) how to", "the fees of art"),
        ] {
            assert_eq!(required(typed), expected, "{typed}");
        }
    }
}

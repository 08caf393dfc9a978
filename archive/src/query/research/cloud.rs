//! The words that some pages are about.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use yearbook_extract::tokens::{folded, folded_words};
use yearbook_formats::digest::fingerprint;
use yearbook_formats::time::Period;

use super::occurrences::occurrences;
use super::{budget, pages};
use crate::access::view::View;
use crate::error::Result;
use crate::query::search::{Planner, Query, each_page};

/// Of more pages, a sample chooses the words.
const MAX_PAGES: usize = 1000;
const MAX_PAGE_BYTES: usize = 32 << 10;
const MAX_WORDS: usize = 100;
/// So many of the commonest words are weighed against the archive.
const MAX_CANDIDATES: usize = 2000;
/// A line on this many pages, if they are also a quarter of their host's, belongs to a template.
const TEMPLATE_PAGES: u32 = 3;
/// A template's line is also on at least one in this many of a host's pages.
const TEMPLATE_SHARE: u32 = 4;

/// What the list of English stop words lacks.
const MORE_ENGLISH: &str = "already also although always among another cannot could either else even ever every first \
    five four get gets got however least less many may might much must neither never often one per rather several shall \
    since still though three thus two upon via whether within without would yet";

/// Chinese has no spaces, and most of its words have two characters. Hiragana is mostly grammar.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}";
    let pattern =
        format!(r"\p{{Han}}{{2}}|[\p{{Katakana}}ー]{{2,}}|\p{{Hangul}}{{2,}}|[\pL\pM\xad--[{unspaced}]]{{3,}}");
    Regex::new(&pattern).expect("the pattern is fixed")
});

/// The words that set some pages apart from the rest of the archive.
#[derive(Debug, Default)]
pub struct Cloud {
    /// That match. Those with the very same text count once.
    pub pages: usize,
    /// From how many of them the words were chosen.
    pub sampled: usize,
    /// The weightiest first.
    pub words: Vec<Word>,
}

/// One word of a cloud.
#[derive(Debug, Default)]
pub struct Word {
    /// In lower case, with its accents.
    pub written: String,
    /// How many of all the cloud's pages have it, outside their site's template.
    pub pages: u64,
    /// How often it stands on those pages.
    pub occurrences: u64,
    /// It grows with the pages that have it, and with its IDF.
    pub weight: f32,
}

struct Sample<'a> {
    host: &'a str,
    language: &'a str,
    body: String,
}

/// For the pages that match a query in a period, on a host and its subdomains or anywhere.
pub fn cloud(view: &View, query: Option<&str>, host: Option<&str>, period: Period) -> Result<Cloud> {
    let (budget, query, mut texts) = (budget(), pages(host, query.map(Query::parse)), Vec::new());
    each_page(view, &query, period, &budget, |page| {
        texts.push((page.segment.versions.text_hash(page.document), page.segment, page.document))
    })?;
    // The order of hashes is as good as random, and is the same each time.
    texts.sort_unstable_by_key(|(hash, ..)| *hash);
    texts.dedup_by_key(|(hash, ..)| *hash);
    let mut samples = Vec::new();
    for &(_, segment, document) in texts.iter().take(MAX_PAGES).take_while(|_| !budget.is_spent()) {
        let (versions, stored) = (segment.versions, segment.stored(document)?);
        let body = stored.body[..stored.body.floor_char_boundary(MAX_PAGE_BYTES)].into();
        samples.push(Sample { host: versions.host(document), language: versions.language(document), body });
    }

    let mut words = weigh_words(&samples);
    query.wanted().into_iter().flat_map(|asked| &asked.folded).for_each(|asked| _ = words.remove(asked));
    let mut words: Vec<Word> = words.into_values().collect();
    keep_weightiest(&mut words, MAX_CANDIDATES);
    let planner = Planner { texts: view.texts(), budget: &budget, is_for_main_content: true };
    for word in &mut words {
        let counts = folded_words(&word.written).into_iter().map(|part| planner.versions_with_word(&part));
        word.weight *= planner.idf(counts.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or_default());
    }
    keep_weightiest(&mut words, MAX_WORDS);

    texts.sort_unstable_by_key(|&(_, segment, document)| (segment.id(), document));
    for own in texts.chunk_by(|a, b| a.1.id() == b.1.id()) {
        let documents = Vec::from_iter(own.iter().map(|&(.., document)| document));
        for word in words.iter_mut().take_while(|_| !budget.is_spent()) {
            let counts = occurrences(own[0].1, &documents, &folded_words(&word.written))?;
            word.pages += counts.iter().filter(|&&count| count > 0).count() as u64;
            word.occurrences += counts.iter().sum::<u64>();
        }
    }
    budget.check().map(|()| Cloud { pages: texts.len(), sampled: samples.len(), words })
}

fn keep_weightiest(words: &mut Vec<Word>, most: usize) {
    words.sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight).then_with(|| a.written.cmp(&b.written)));
    words.truncate(most);
}

/// By the folded word. A line that much of its host repeats has no weight.
fn weigh_words(samples: &[Sample<'_>]) -> HashMap<String, Word> {
    // A footer may carry a date or a counter.
    let key = |sample: &Sample<'_>, line: &str| {
        fingerprint(&[sample.host.as_bytes(), line.replace(char::is_numeric, "").as_bytes()])
    };
    let (mut lines, mut hosts) = (HashMap::<u64, u32>::default(), HashMap::<&str, u32>::default());
    let mut stop_words = HashMap::<&str, HashSet<String>>::default();
    for sample in samples {
        *hosts.entry(sample.host).or_default() += 1;
        let own: HashSet<u64> = sample.body.lines().map(|line| key(sample, line)).collect();
        own.into_iter().for_each(|line| *lines.entry(line).or_default() += 1);
        // Pages in any language quote English.
        for language in [sample.language, "en"] {
            let listed = || {
                stop_words::lookup(language)
                    .unwrap_or_default()
                    .iter()
                    .copied()
                    .chain(MORE_ENGLISH.split(' '))
                    .map(folded)
                    .collect()
            };
            stop_words.entry(language).or_insert_with(listed);
        }
    }
    let mut words = HashMap::<String, Word>::default();
    for sample in samples {
        let is_template = |pages: u32| pages >= TEMPLATE_PAGES && TEMPLATE_SHARE * pages >= hosts[sample.host];
        let own = sample.body.lines().filter(|line| !is_template(lines[&key(sample, line)]));
        let mut counts = HashMap::<String, (&str, u32)>::default();
        for written in own.flat_map(|line| WORD.find_iter(line)).map(|found| found.as_str()) {
            counts.entry(folded(written)).or_insert((written, 0)).1 += 1;
        }
        let applies = |language: &str| language == "en" || language == sample.language || sample.language.is_empty();
        counts.retain(|word, _| !stop_words.iter().any(|(language, list)| applies(language) && list.contains(word)));
        for (folded, (written, count)) in counts {
            let word =
                words.entry(folded).or_insert_with(|| Word { written: written.to_lowercase(), ..Word::default() });
            word.weight += 1.0 + (count as f32).ln();
        }
    }
    words
}

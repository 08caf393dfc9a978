//! One word or phrase of a query as the terms that stand for it, with their weights. Statistics are summed over all
//! shards, so that they score as one index.

use tantivy::Term;
use yearbook_extract::compounds::{Lexicon, hump_term};
use yearbook_extract::stems::{Stemmers, joined_term};
use yearbook_extract::tokens::folded;

use super::compounds::{Compound, Dictionary, FIELDS_WITH_PARTS};
use super::plan::Planner;
use super::query::{Form, Scope, Words};
use super::tune::t;
use crate::error::Result;
use crate::index::{FIELDS, TextField, weighting};

/// What a word in another form counts for, against the form that was typed.
const OTHER_FORM: f32 = 0.6;
/// The same for a word that is part of a longer one.
const PART: f32 = 0.4;

#[derive(Clone)]
pub struct Leaf {
    pub folded: Vec<String>,
    pub is_prefix: bool,
    pub fields: Vec<Weighted>,
    /// BM25's inverse document frequency.
    pub idf: f32,
    /// What a version gains, as a share of `idf`, for having the words at all.
    pub presence: f32,
    /// What the longer words start with that count for it.
    pub within: Vec<String>,
    /// It counts as a part of words such as `ProxyPass`.
    pub is_in_identifiers: bool,
}

/// One field where a leaf's words may stand.
#[derive(Clone)]
pub struct Weighted {
    pub field: TextField,
    pub weight: f32,
    pub length_effect: f32,
    pub mean_length: f32,
    pub other_forms: Vec<OtherForm>,
    /// The terms of the longer words that count for it. Each counts for [`part_weight`].
    pub compounds: Vec<Term>,
}

#[derive(Clone)]
pub struct OtherForm {
    pub term: Term,
    pub weight: f32,
    /// Set if the term is a stem written as a word, which is one only in texts of these languages.
    pub stemmers: Option<Stemmers>,
}

pub fn part_weight() -> f32 {
    t("PART", PART)
}

/// What else counts for a word, in view of the rest of its query.
#[derive(Default)]
pub struct Wider {
    /// The words that it makes with its neighbours, as `timezone` for `time zone`.
    joined: Vec<String>,
    compounds: Vec<Compound>,
    hump: Option<String>,
}

impl Wider {
    /// `others` are the query's other words. Alone, a word is not looked for in identifiers: who asks for `java` does
    /// not mean `JavaScript`.
    pub fn of(
        dictionary: &Dictionary<'_>,
        word: &str,
        joined: Vec<String>,
        others: &[&str],
        in_identifiers: bool,
    ) -> Result<Self> {
        let mut compounds = Vec::new();
        for &lexicon in dictionary.lexicons()?.iter().filter(|&&own| in_identifiers || own != Lexicon::Identifiers) {
            compounds.extend(dictionary.compounds(lexicon, word, others)?);
        }
        Ok(Self { joined, compounds, hump: in_identifiers.then(|| hump_term(word)) })
    }
}

impl Planner<'_> {
    pub(super) fn leaf(&self, words: &Words, wider: &Wider) -> Result<Leaf> {
        let fields: &[TextField] = match words.scope {
            Scope::Anywhere => &TextField::ALL,
            Scope::Title => &[TextField::Title],
            Scope::Url => &[TextField::Url],
        };
        let inflected = if let Form::Inflected(typed) = &words.form { Some(typed) } else { None };
        let spellings = inflected.into_iter().chain(&wider.joined);
        let spellings: Vec<_> = spellings.map(|typed| (folded(typed), Stemmers::ALL.stems(typed))).collect();
        let (mut weighted, mut commonest_form, mut within) = (Vec::new(), 0, Vec::new());
        for &field in fields.iter().filter(|&&field| field != TextField::Template || !self.is_for_main_content) {
            let [as_word, as_stem] = [FIELDS.words(field), FIELDS.stems(field)]
                .map(|field| move |text: &str| Term::from_field_text(field, text));
            let mut forms: Vec<OtherForm> = Vec::new();
            let mut add =
                |term: Term, stemmers: Option<Stemmers>| match forms.iter_mut().find(|known| known.term == term) {
                    Some(known) => known.stemmers = known.stemmers.zip(stemmers).map(|(a, b)| Stemmers(a.0 | b.0)),
                    None => forms.push(OtherForm { term, weight: t("OTHER_FORM", OTHER_FORM), stemmers }),
                };
            for (plain, stems) in &spellings {
                let is_typed = |word: &String| words.folded == std::slice::from_ref(word);
                add(if is_typed(plain) { as_stem(&joined_term(plain)) } else { as_word(plain) }, None);
                for stem in stems.iter().filter(|_| field != TextField::Url) {
                    add(as_stem(&stem.term()), None);
                    if !is_typed(&stem.word) {
                        add(as_word(&stem.word), Some(stem.stemmers()));
                    }
                }
            }
            let mut other_forms = Vec::new();
            for form in forms {
                let versions = self.versions_with(&form.term)?;
                commonest_form = commonest_form.max(if form.stemmers.is_none() { versions } else { 0 });
                other_forms.extend((versions > 0).then_some(form));
            }
            let in_field = wider.compounds.iter().filter(|compound| compound.fields >> field as u8 & 1 == 1);
            let hump = wider.hump.iter().filter(|_| FIELDS_WITH_PARTS.contains(&field));
            let compounds = in_field.map(|compound| &compound.term).chain(hump).map(|term| as_stem(term)).collect();
            let (weight, length_effect) = weighting(field);
            let (weight, length_effect) = (t(&format!("W{field:?}"), weight), t(&format!("B{field:?}"), length_effect));
            let mean_length = self.texts.mean_length(field)?;
            weighted.push(Weighted { field, weight, length_effect, mean_length, other_forms, compounds });
        }
        within.extend(wider.joined.iter().map(|joined| folded(joined)));
        within.extend(wider.compounds.iter().map(|compound| compound.stem.clone()));
        // A word that is common only in compounds is no rare word.
        let commonest_form = wider.compounds.iter().map(|compound| compound.versions).fold(commonest_form, u64::max);
        let mut idf = 0.0;
        for word in &words.folded {
            idf += self.idf(self.versions_with_word(word)?.max(commonest_form));
        }
        // A prefix stands for many words, so that the IDF of any one of them would flatter it.
        let is_prefix = words.form == Form::Prefix;
        let most = self.idf(if is_prefix { self.texts.versions() / 50 } else { 0 });
        let presence = t("PRESENCE", 0.0);
        Ok(Leaf {
            folded: words.folded.clone(),
            is_prefix,
            fields: weighted,
            idf: idf.min(most),
            presence,
            within,
            is_in_identifiers: wider.hump.is_some(),
        })
    }

    pub fn versions_with_word(&self, word: &str) -> Result<u64> {
        if self.budget.is_spent() { Ok(0) } else { self.texts.versions_with_word(word) }
    }

    pub(super) fn versions_with(&self, term: &Term) -> Result<u64> {
        if self.budget.is_spent() { Ok(0) } else { self.texts.versions_with(term) }
    }

    pub fn idf(&self, with_it: u64) -> f32 {
        let without = self.texts.versions().saturating_sub(with_it);
        ((without as f32 + 0.5) / (with_it as f32 + 0.5)).ln_1p().powf(t("IDF", 1.0))
    }
}

impl Leaf {
    pub fn scaled(self, by: f32) -> Self {
        Self { idf: self.idf * by, ..self }
    }
}

//! One word or phrase of a query as the terms that stand for it, with their weights. Statistics are summed over all
//! shards, so that they score as one index.

use tantivy::Term;
use yearbook_extract::stems::{Stem, Stemmers};
use yearbook_extract::tokens::folded;
use yearbook_extract::vocabulary::joined_term;

use super::compounds::FIELDS_WITH_PARTS;
use super::plan::Planner;
use super::query::{Form, Scope, Words};
use super::wider::Wider;
use crate::error::Result;
use crate::index::{FIELDS, TextField, weighting};

/// What a word in another form counts for, against the form that was typed.
pub const OTHER_FORM: f32 = 0.7;
/// The same for a word that is part of a longer one.
pub const PART: f32 = 0.4;

#[derive(Clone)]
pub struct Leaf {
    pub folded: Vec<String>,
    pub is_prefix: bool,
    pub fields: Vec<Weighted>,
    /// BM25's inverse document frequency.
    pub idf: f32,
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
    /// The terms of the longer words that count for it. Each counts for [`PART`].
    pub compounds: Vec<Term>,
}

#[derive(Clone)]
pub struct OtherForm {
    pub term: Term,
    pub kind: FormKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FormKind {
    /// Another spelling.
    Word,
    /// A stem written as a word, which is one only in texts of these languages.
    Bare(Stemmers),
    /// The term of the words that have a stem, and whether the typed word is one of them.
    Stem { has_typed: bool },
}

impl Planner<'_> {
    pub(super) fn leaf(&self, words: &Words, wider: &Wider) -> Result<Leaf> {
        let fields: &[TextField] = match words.scope {
            Scope::Anywhere => &TextField::ALL,
            Scope::Title => &[TextField::Title],
            Scope::Url => &[TextField::Url],
        };
        let spellings = Spelling::all(words, wider);
        let mut weighted = Vec::new();
        for &field in fields.iter().filter(|&&field| field != TextField::Template || !self.is_for_main_content) {
            let mut other_forms = Vec::new();
            for form in other_forms_of(&spellings, field) {
                other_forms.extend((self.versions_with(&form.term)? > 0).then_some(form));
            }
            let as_stem = |text: &str| Term::from_field_text(FIELDS.stems(field), text);
            let in_field = wider.compounds.iter().filter(|compound| compound.fields >> field as u8 & 1 == 1);
            let hump = wider.hump.iter().filter(|_| FIELDS_WITH_PARTS.contains(&field));
            let compounds = in_field.map(|compound| &compound.term).chain(hump).map(|term| as_stem(term)).collect();
            let (weight, length_effect) = weighting(field);
            let mean_length = self.texts.mean_length(field)?;
            weighted.push(Weighted { field, weight, length_effect, mean_length, other_forms, compounds });
        }
        let joined = wider.joined.iter().map(|joined| folded(joined));
        let within = joined.chain(wider.compounds.iter().map(|compound| compound.stem.clone())).collect();
        // A word that is common only in compounds is no rare word.
        let mut commonest_form = wider.compounds.iter().map(|compound| compound.versions).max().unwrap_or_default();
        if let (Form::Inflected(_), [spelling, ..]) = (&words.form, &spellings[..]) {
            commonest_form = commonest_form.max(self.versions_with_a_form(spelling)?);
        }
        let mut idf = 0.0;
        for word in &words.folded {
            idf += self.idf(self.versions_with_word(word)?.max(commonest_form));
        }
        // A prefix stands for many words, so that the IDF of any one of them would flatter it.
        let is_prefix = words.form == Form::Prefix;
        let most = self.idf(if is_prefix { self.texts.versions() / 50 } else { 0 });
        Ok(Leaf {
            folded: words.folded.clone(),
            is_prefix,
            fields: weighted,
            idf: idf.min(most),
            within,
            is_in_identifiers: wider.hump.is_some(),
        })
    }

    /// How many versions have a word in any form. It is an estimate, since some have several.
    pub(super) fn versions_with_any_form(&self, word: &str) -> Result<u64> {
        self.versions_with_a_form(&Spelling { plain: folded(word), stems: Stemmers::ALL.stems(word), is_typed: true })
    }

    fn versions_with_a_form(&self, spelling: &Spelling) -> Result<u64> {
        let as_typed = self.versions_with_word(&spelling.plain)?;
        let mut most = as_typed;
        for stem in &spelling.stems {
            let inflected = self.versions_with(&Term::from_field_text(FIELDS.stems(TextField::Body), &stem.term()))?;
            // Otherwise the word is not of this stemmer's language, and its stem is another word.
            if inflected > 0 && (stem.word == spelling.plain || 2 * inflected >= as_typed) {
                let bare = self.versions_with_word(&stem.word)?;
                most = most.max(inflected.max(bare) + inflected.min(bare) / 2);
            }
        }
        Ok(most.min(self.texts.versions()))
    }

    pub fn versions_with_word(&self, word: &str) -> Result<u64> {
        if self.budget.is_spent() { Ok(0) } else { self.texts.versions_with_word(word) }
    }

    pub(super) fn versions_with(&self, term: &Term) -> Result<u64> {
        if self.budget.is_spent() { Ok(0) } else { self.texts.versions_with(term) }
    }

    pub fn idf(&self, with_it: u64) -> f32 {
        let without = self.texts.versions().saturating_sub(with_it);
        ((without as f32 + 0.5) / (with_it as f32 + 0.5)).ln_1p()
    }
}

/// A word that stands for a leaf in any of its forms.
struct Spelling {
    plain: String,
    stems: Vec<Stem>,
    /// It is the leaf's own word, which is counted apart.
    is_typed: bool,
}

impl Spelling {
    /// The leaf's own comes first, if it has forms.
    fn all(words: &Words, wider: &Wider) -> Vec<Self> {
        let inflected = if let Form::Inflected(typed) = &words.form { Some(typed) } else { None };
        let spelling = |word: &String| {
            let plain = folded(word);
            Self { is_typed: words.folded == std::slice::from_ref(&plain), stems: Stemmers::ALL.stems(word), plain }
        };
        inflected.into_iter().chain(&wider.joined).map(spelling).collect()
    }
}

fn other_forms_of(spellings: &[Spelling], field: TextField) -> Vec<OtherForm> {
    let mut forms: Vec<OtherForm> = Vec::new();
    let mut add = |field, text: &str, kind| {
        let term = Term::from_field_text(field, text);
        match (forms.iter_mut().find(|known| known.term == term), kind) {
            (None, _) => forms.push(OtherForm { term, kind }),
            (Some(OtherForm { kind: FormKind::Bare(known), .. }), FormKind::Bare(more)) => known.0 |= more.0,
            (Some(_), _) => {}
        }
    };
    for Spelling { plain, stems, is_typed } in spellings {
        match is_typed {
            true => add(FIELDS.stems(field), &joined_term(plain), FormKind::Word),
            false => add(FIELDS.words(field), plain, FormKind::Word),
        }
        for stem in stems.iter().filter(|_| field != TextField::Url) {
            add(FIELDS.stems(field), &stem.term(), FormKind::Stem { has_typed: *is_typed && stem.word != *plain });
            if stem.word != *plain {
                add(FIELDS.words(field), &stem.word, FormKind::Bare(stem.stemmers()));
            }
        }
    }
    forms
}

impl Leaf {
    pub fn scaled(self, by: f32) -> Self {
        Self { idf: self.idf * by, ..self }
    }
}

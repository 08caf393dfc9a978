//! A query in the index's terms. Its statistics are summed over all shards, so that they score as one index.

use tantivy::Term;
use yearbook_extract::stems::{Stemmers, compound_term};

use super::budget::Budget;
use super::query::{Filter, Form, Query, Scope, Words};
use crate::access::text_index::TextIndex;
use crate::error::Result;
use crate::index::{FIELDS, Tag, TextField, weighting};

/// What a word in another form counts for, against the form that was typed.
const OTHER_FORM: f32 = 0.6;
/// What it adds that two words of the query stand next to each other, against each of them.
const NEIGHBOURS: f32 = 0.5;

pub enum Plan<'a> {
    Words(Leaf<'a>),
    Tag(Term),
    /// A query that [is about captures](Query::is_about_captures).
    Captures(&'a Query),
    /// The parts that must match, rarest first, and those that only add to the score.
    All(Vec<Plan<'a>>, Vec<Plan<'a>>),
    Any(Vec<Plan<'a>>),
    Not(Box<Plan<'a>>),
}

pub struct Leaf<'a> {
    pub folded: Vec<&'a str>,
    pub is_prefix: bool,
    pub fields: Vec<Weighted>,
    /// BM25's inverse document frequency.
    pub idf: f32,
}

/// One field where a leaf's words may stand.
pub struct Weighted {
    pub field: TextField,
    pub weight: f32,
    pub length_effect: f32,
    pub mean_length: f32,
    pub other_forms: Vec<OtherForm>,
}

pub struct OtherForm {
    pub term: Term,
    pub weight: f32,
    /// Set if the term is a stem written as a word, which is one only in texts of these languages.
    pub stemmers: Option<Stemmers>,
}

pub struct Planner<'a> {
    pub texts: TextIndex<'a>,
    pub budget: &'a Budget,
    /// Whether the words of site templates are left out.
    pub is_for_main_content: bool,
}

impl Planner<'_> {
    /// For the versions that meet all of some conditions.
    pub fn all<'q>(&self, conditions: &[&'q Query]) -> Result<Plan<'q>> {
        let mut parts = conditions.iter().map(|part| self.plan(part)).collect::<Result<Vec<_>>>()?;
        parts.sort_by(|a, b| b.selectivity().total_cmp(&a.selectivity()));
        let mut neighbours = Vec::new();
        for pair in conditions.windows(2) {
            if let [Query::Words(first), Query::Words(second)] = pair
                && [first, second].iter().all(|words| words.scope == Scope::Anywhere && words.form != Form::Prefix)
            {
                let folded = first.folded.iter().chain(&second.folded).map(String::as_str).collect();
                let leaf = self.leaf(Scope::Anywhere, folded, &Form::Exact)?;
                neighbours.push(Plan::Words(Leaf { idf: leaf.idf * NEIGHBOURS / 2.0, ..leaf }));
            }
        }
        Ok(Plan::All(parts, neighbours))
    }

    fn plan<'q>(&self, query: &'q Query) -> Result<Plan<'q>> {
        let tag = |tag: Tag<'_>| Plan::Tag(tag.term());
        Ok(match query {
            Query::All(parts) if parts.is_empty() => Plan::Any(Vec::new()),
            _ if query.is_about_captures() => Plan::Captures(query),
            Query::Words(Words { scope, folded, form }) => {
                Plan::Words(self.leaf(*scope, folded.iter().map(String::as_str).collect(), form)?)
            }
            Query::Filter(Filter::Host(host)) => tag(Tag::Host(host)),
            Query::Filter(Filter::Type(kind)) => tag(Tag::Type(*kind)),
            Query::Filter(Filter::Language(code)) => tag(Tag::Language(code)),
            Query::Filter(Filter::LinksToHost(host)) => tag(Tag::LinksToHost(host)),
            Query::Filter(Filter::LinksTo(url)) => tag(Tag::links_to(url)),
            Query::Filter(Filter::Years(_) | Filter::Collection(_)) => Plan::Captures(query),
            Query::All(_) => self.all(&query.conditions())?,
            Query::Any(parts) => Plan::Any(parts.iter().map(|part| self.plan(part)).collect::<Result<_>>()?),
            Query::Not(part) => Plan::Not(self.plan(part)?.into()),
        })
    }

    fn leaf<'q>(&self, scope: Scope, folded: Vec<&'q str>, form: &Form) -> Result<Leaf<'q>> {
        let fields: &[TextField] = match scope {
            Scope::Anywhere => &TextField::ALL,
            Scope::Title => &[TextField::Title],
            Scope::Url => &[TextField::Url],
        };
        let stems = if let Form::Inflected(typed) = form { Stemmers::ALL.stems(typed) } else { Vec::new() };
        let (mut weighted, mut commonest_form) = (Vec::new(), 0);
        for &field in fields.iter().filter(|&&field| field != TextField::Template || !self.is_for_main_content) {
            let mut other_forms: Vec<OtherForm> = Vec::new();
            if matches!(form, Form::Inflected(_)) {
                let term = Term::from_field_text(FIELDS.stems(field), &compound_term(folded[0]));
                other_forms.push(OtherForm { term, weight: OTHER_FORM, stemmers: None });
            }
            for stem in stems.iter().filter(|_| field != TextField::Url) {
                let [marked, bare] = [(FIELDS.stems(field), &stem.term()), (FIELDS.words(field), &stem.word)]
                    .map(|(field, text)| Term::from_field_text(field, text));
                other_forms.push(OtherForm { term: marked, weight: OTHER_FORM, stemmers: None });
                match other_forms.iter_mut().find(|known| known.term == bare).and_then(|known| known.stemmers.as_mut())
                {
                    Some(known) => known.0 |= stem.stemmers().0,
                    None if stem.word == folded[0] => {}
                    None => {
                        other_forms.push(OtherForm { term: bare, weight: OTHER_FORM, stemmers: Some(stem.stemmers()) })
                    }
                }
            }
            let mut present = Vec::new();
            for form in other_forms {
                let versions = self.versions_with(&form.term)?;
                commonest_form = commonest_form.max(if form.stemmers.is_none() { versions } else { 0 });
                present.extend((versions > 0).then_some(form));
            }
            let (weight, length_effect) = weighting(field);
            let mean_length = self.texts.mean_length(field)?;
            weighted.push(Weighted { field, weight, length_effect, mean_length, other_forms: present });
        }
        let mut idf = 0.0;
        for word in &folded {
            idf += self.idf(self.versions_with_word(word)?.max(commonest_form));
        }
        // A prefix stands for many words, so that the IDF of any one of them would flatter it.
        let most = self.idf(if *form == Form::Prefix { self.texts.versions() / 50 } else { 0 });
        Ok(Leaf { folded, is_prefix: *form == Form::Prefix, fields: weighted, idf: idf.min(most) })
    }

    /// Menus are excluded: a word that is in every page's menu still distinguishes the pages.
    pub fn versions_with_word(&self, word: &str) -> Result<u64> {
        let counts = [TextField::Body, TextField::Title]
            .map(|field| self.versions_with(&Term::from_field_text(FIELDS.words(field), word)));
        counts.into_iter().try_fold(0, |most, count| Ok(most.max(count?)))
    }

    fn versions_with(&self, term: &Term) -> Result<u64> {
        if self.budget.is_spent() { Ok(0) } else { self.texts.versions_with(term) }
    }

    pub fn idf(&self, with_it: u64) -> f32 {
        let without = self.texts.versions().saturating_sub(with_it);
        ((without as f32 + 0.5) / (with_it as f32 + 0.5)).ln_1p()
    }
}

impl Plan<'_> {
    /// Higher for what should be tried first, since later parts look only at what the earlier ones left.
    fn selectivity(&self) -> f32 {
        match self {
            Self::Words(leaf) if leaf.is_prefix => 0.0,
            Self::Words(leaf) => leaf.idf,
            Self::Tag(_) => 1.0,
            Self::All(parts, _) | Self::Any(parts) => parts.iter().map(Self::selectivity).fold(f32::MAX, f32::min),
            Self::Not(_) => -1.0,
            Self::Captures(_) => -2.0,
        }
    }
}

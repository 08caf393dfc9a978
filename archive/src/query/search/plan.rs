//! A query as a tree of the index's terms: what must match, and what only adds to the score.

use std::rc::Rc;

use tantivy::Term;
use yearbook_extract::stems::Stemmers;

use super::budget::Budget;
use super::compounds::Dictionary;
use super::extras::all_in_the_title;
use super::leaf::Leaf;
use super::query::{Excused, Filter, Query, Words};
use super::wider::{Sentence, Wider};
use crate::access::text_index::TextIndex;
use crate::error::Result;
use crate::index::Tag;

#[derive(Clone)]
pub enum Plan<'a> {
    Words(Rc<Leaf>),
    Tag(Term),
    /// The versions that may be in one of some languages.
    Stemmed(Stemmers),
    /// A query that [is about captures](Query::is_about_captures).
    Captures(&'a Query),
    /// The parts that must match, rarest first, and those that only add to the score.
    All(Vec<Plan<'a>>, Vec<Plan<'a>>),
    Any(Vec<Plan<'a>>),
    Not(Box<Plan<'a>>),
}

/// Conditions that must all hold, each planned by itself.
pub struct Clauses<'a> {
    /// Without the words that no page need have.
    pub each: Vec<Clause<'a>>,
    /// What only adds to the score.
    pub extras: Vec<Plan<'a>>,
    /// As they were typed.
    pub stop_words: Vec<String>,
}

pub struct Clause<'a> {
    pub query: &'a Query,
    pub plan: Plan<'a>,
    /// It is a stop word on some of the archive's pages.
    pub is_excused: bool,
}

pub struct Planner<'a> {
    pub texts: TextIndex<'a>,
    pub budget: &'a Budget,
    /// Whether the words of site templates are left out.
    pub is_for_main_content: bool,
}

impl<'a> Clauses<'a> {
    /// For the versions that meet them all.
    pub fn plan(&self) -> Plan<'a> {
        Plan::all(self.each.iter().map(|clause| clause.plan.clone()).collect(), self.extras.clone())
    }

    /// The words that say what is asked for, each once.
    pub fn content_words(&self) -> Vec<&'a str> {
        let wanted = self.each.iter().filter(|clause| !clause.is_excused).flat_map(|clause| clause.query.wanted());
        let mut words: Vec<&str> = wanted.flat_map(|words| &words.folded).map(String::as_str).collect();
        words.sort_unstable();
        words.dedup();
        words
    }
}

impl Planner<'_> {
    /// For the versions that meet all of some conditions.
    pub fn all<'q>(&self, conditions: &[&'q Query]) -> Result<Plan<'q>> {
        Ok(self.clauses(conditions)?.plan())
    }

    pub(super) fn clauses<'q>(&self, conditions: &[&'q Query]) -> Result<Clauses<'q>> {
        self.clauses_with(conditions, Some(&Dictionary::new(self.texts, self.budget)))
    }

    /// Without a dictionary, a word stands only for its own forms.
    fn clauses_with<'q>(&self, conditions: &[&'q Query], dictionary: Option<&Dictionary<'_>>) -> Result<Clauses<'q>> {
        let excuses = conditions.iter().map(|condition| self.excuse(condition)).collect::<Result<Vec<_>>>()?;
        let is_content = |position: &usize| excuses[*position].is_none() && !conditions[*position].wanted().is_empty();
        let sentence = Sentence { conditions, content: (0..conditions.len()).filter(is_content).collect() };
        let mut clauses = Clauses { each: Vec::new(), extras: self.neighbours(&sentence)?, stop_words: Vec::new() };
        for (position, (&query, excuse)) in conditions.iter().zip(excuses).enumerate() {
            if conditions[..position].contains(&query) {
                continue;
            }
            let is_excused = excuse.is_some();
            clauses.stop_words.extend(query.loose_words().filter(|_| is_excused));
            let plan = match (query, dictionary) {
                (Query::Words(Words { excused: Excused::Everywhere, .. }), _) => continue,
                (Query::Words(words), Some(dictionary)) => {
                    Plan::Words(self.leaf(words, &Wider::of(dictionary, &sentence, position)?)?.into())
                }
                _ => self.plan(query, dictionary)?,
            };
            let plan = match excuse {
                Some(pages) => {
                    Plan::Any(vec![pages.clone(), Plan::All(vec![Plan::Not(pages.into()), plan], Vec::new())])
                }
                None => plan,
            };
            clauses.each.push(Clause { query, plan, is_excused });
        }
        clauses.extras.extend(all_in_the_title(&clauses.each));
        Ok(clauses)
    }

    /// The versions that need not meet a condition, if the archive has any.
    fn excuse<'q>(&self, condition: &Query) -> Result<Option<Plan<'q>>> {
        let languages = match condition {
            Query::Words(Words { excused: Excused::In(languages), .. }) => languages,
            Query::Words(_) => return Ok(Some(Plan::Tag(Tag::Version.term()))),
            _ => return Ok(None),
        };
        let mut pages = Vec::new();
        for &code in languages {
            let term = Tag::Language(code).term();
            match code {
                // A text whose language is not known is taken for English.
                "en" => pages.push(Plan::Stemmed(Stemmers::of(code))),
                _ => pages.extend((self.versions_with(&term)? > 0).then_some(Plan::Tag(term))),
            }
        }
        Ok((!pages.is_empty()).then_some(Plan::Any(pages)))
    }

    fn plan<'q>(&self, query: &'q Query, dictionary: Option<&Dictionary<'_>>) -> Result<Plan<'q>> {
        let tag = |tag: Tag<'_>| Plan::Tag(tag.term());
        let all = |conditions: &[&'q Query]| self.clauses_with(conditions, dictionary).map(|clauses| clauses.plan());
        Ok(match query {
            Query::All(parts) if parts.is_empty() => Plan::Any(Vec::new()),
            _ if query.is_about_captures() => Plan::Captures(query),
            Query::Words(words) => Plan::Words(self.leaf(words, &Wider::default())?.into()),
            Query::Filter(Filter::Host(host)) => tag(Tag::Host(host)),
            Query::Filter(Filter::Type(kind)) => tag(Tag::Type(*kind)),
            Query::Filter(Filter::Language(code)) => tag(Tag::Language(code)),
            Query::Filter(Filter::LinksToHost(host)) => tag(Tag::LinksToHost(host)),
            Query::Filter(Filter::LinksTo(url)) => tag(Tag::links_to(url)),
            Query::Filter(Filter::Years(_) | Filter::Collection(_)) => Plan::Captures(query),
            Query::All(_) => all(&query.conditions())?,
            Query::Any(parts) => Plan::Any(parts.iter().map(|part| all(&part.conditions())).collect::<Result<_>>()?),
            Query::Not(part) => Plan::Not(self.plan(part, None)?.into()),
        })
    }
}

impl<'a> Plan<'a> {
    pub fn all(mut parts: Vec<Self>, extras: Vec<Self>) -> Self {
        parts.sort_by(|a, b| b.selectivity().total_cmp(&a.selectivity()));
        Self::All(parts, extras)
    }

    /// Those that a match is asked to have.
    pub fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Words(leaf) => vec![leaf],
            Self::All(parts, _) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Tag(_) | Self::Stemmed(_) | Self::Captures(_) | Self::Not(_) => Vec::new(),
        }
    }

    /// Higher for what should be tried first, since later parts look only at what the earlier ones left.
    fn selectivity(&self) -> f32 {
        match self {
            Self::Words(leaf) if leaf.is_prefix => 0.0,
            Self::Words(leaf) => leaf.idf,
            Self::Tag(_) => 1.0,
            Self::All(parts, _) | Self::Any(parts) => parts.iter().map(Self::selectivity).fold(f32::MAX, f32::min),
            Self::Not(_) | Self::Stemmed(_) => -1.0,
            Self::Captures(_) => -2.0,
        }
    }
}

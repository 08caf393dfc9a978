//! A query as a tree of the index's terms: what must match, and what only adds to the score.

use std::rc::Rc;

use tantivy::Term;
use yearbook_extract::stems::Stemmers;

use super::budget::Budget;
use super::compounds::Dictionary;
use super::leaf::{Leaf, Weighted, Wider};
use super::query::{Excused, Filter, Form, Query, Scope, Words};
use super::stop_words::is_a_particle;
use crate::access::text_index::TextIndex;
use crate::error::Result;
use crate::index::{Tag, TextField};

/// What it adds that two words of the query stand together as they were typed, against each of them.
const NEIGHBOURS: f32 = 0.5;
/// What the title's weight gains when it has all the words, and how much its length takes from that.
const WHOLE_TITLE: (f32, f32) = (2.0, 0.5);
/// What a word counts for that a page writes as two.
const IN_HALVES: f32 = 0.6;
/// Only a query's first words are looked for inside longer ones.
const MAX_WIDENED: usize = 32;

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
    /// The words that are found for those of the query besides their forms, to be marked.
    pub stand_ins: Vec<Words>,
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
        let word = |position: usize| match conditions.get(position) {
            Some(Query::Words(words @ Words { form: Form::Inflected(word), .. })) if words.is_loose() => Some(&**word),
            _ => None,
        };
        let is_content = |position: &usize| excuses[*position].is_none() && !conditions[*position].wanted().is_empty();
        let content: Vec<usize> = (0..conditions.len()).filter(is_content).collect();
        let mut clauses = Clauses { each: Vec::new(), extras: Vec::new(), stand_ins: Vec::new() };
        for (position, (&query, excuse)) in conditions.iter().zip(&excuses).enumerate() {
            let plan = match (query, word(position).zip(dictionary).filter(|_| position < MAX_WIDENED)) {
                (Query::Words(Words { excused: Excused::Everywhere, .. }), _) => continue,
                (Query::Words(words), Some((own, dictionary))) => {
                    let before = position.checked_sub(1).filter(is_content).and_then(word);
                    let after = word(position + 1).filter(|_| is_content(&position));
                    let parted = parted_verb(conditions, position, &content);
                    let joined =
                        [before.map(|before| format!("{before}{own}")), after.map(|after| format!("{own}{after}"))];
                    let others: Vec<&str> =
                        content.iter().filter(|&&other| other != position).filter_map(|&other| word(other)).collect();
                    let has_company = content.iter().any(|&other| other != position);
                    let wider = Wider::of(
                        dictionary,
                        own,
                        joined.into_iter().chain([parted]).flatten().collect(),
                        &others,
                        has_company,
                    )?;
                    let mut spellings = vec![Plan::Words(self.leaf(words, &wider)?.into())];
                    if let Some(halves) = dictionary.halves(own, false)?.filter(|_| words.folded.len() == 1) {
                        let halves = Words::new(&halves.join(" "), Form::Exact);
                        let idf = spellings[0].selectivity() * IN_HALVES;
                        spellings.push(Plan::Words(Leaf { idf, ..self.leaf(&halves, &Wider::default())? }.into()));
                        clauses.stand_ins.push(halves);
                    }
                    Plan::Any(spellings)
                }
                _ => self.plan(query, dictionary)?,
            };
            let plan = match excuse.clone() {
                Some(pages) => {
                    Plan::Any(vec![pages.clone(), Plan::All(vec![Plan::Not(pages.into()), plan], Vec::new())])
                }
                None => plan,
            };
            clauses.each.push(Clause { query, plan, is_excused: excuse.is_some() });
        }
        clauses.extras = self.neighbours(conditions, &content)?;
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

    /// A phrase from each word to the next, with the stop words between them. A single word makes one with the stop
    /// words beside it, as in `the Hague`.
    fn neighbours<'q>(&self, conditions: &[&Query], content: &[usize]) -> Result<Vec<Plan<'q>>> {
        let words = |position: usize| match conditions.get(position) {
            Some(Query::Words(words)) if words.scope == Scope::Anywhere && words.form != Form::Prefix => Some(words),
            _ => None,
        };
        let ends: Vec<(usize, usize)> = match *content {
            [only] => only.checked_sub(1).map(|before| (before, only)).into_iter().chain([(only, only + 1)]).collect(),
            _ => content.windows(2).map(|pair| (pair[0], pair[1])).collect(),
        };
        let mut phrases = Vec::new();
        for (first, last) in ends {
            let Some(run) = (first..=last).map(words).collect::<Option<Vec<_>>>() else { continue };
            let mut idf = 0.0;
            for word in content
                .iter()
                .filter(|own| (first..=last).contains(own))
                .filter_map(|&own| words(own))
                .flat_map(|own| &own.folded)
            {
                idf += self.idf(self.versions_with_word(word)?);
            }
            let folded = run.iter().flat_map(|words| words.folded.clone()).collect();
            let leaf = self.leaf(&Words { folded, ..Words::new("", Form::Exact) }, &Wider::default())?;
            let idf = idf.min(self.idf(0)) * NEIGHBOURS / 2.0;
            phrases.push(Plan::Words(Leaf { idf, ..leaf }.into()));
        }
        Ok(phrases)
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

/// A query that a title has in full is likely to name its page.
fn all_in_the_title<'q>(clauses: &[Clause<'q>]) -> Option<Plan<'q>> {
    let words = clauses.iter().filter(|clause| !clause.is_excused && matches!(clause.query, Query::Words(_)));
    let in_the_title = |clause: &Clause<'_>| {
        let leaf = *clause.plan.leaves().first()?;
        let title = leaf.fields.iter().find(|own| own.field == TextField::Title)?;
        Some(Plan::Words(
            Leaf {
                fields: vec![Weighted { weight: WHOLE_TITLE.0, length_effect: WHOLE_TITLE.1, ..title.clone() }],
                ..leaf.clone()
            }
            .into(),
        ))
    };
    Some(Vec::from_iter(words.filter_map(in_the_title)))
        .filter(|all| !all.is_empty())
        .map(|all| Plan::all(all, Vec::new()))
}

/// German and Dutch questions part a verb: `anlegen` for the first word of `wie lege ich ein Konto an`.
fn parted_verb(conditions: &[&Query], position: usize, content: &[usize]) -> Option<String> {
    let [Query::Words(verb), Query::Words(particle)] = [conditions[position], conditions.last()?] else { return None };
    let is_one =
        content.first() == Some(&position) && position + 1 < conditions.len() && is_a_particle(&particle.typed);
    is_one.then(|| format!("{}{}", particle.typed, verb.typed))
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

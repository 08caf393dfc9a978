//! Partial matches: the best pages that lack some of a query's words. Only words that are typed without quotes or a
//! field may be missing. All else holds as it does for results.

use std::time::Duration;

use foldhash::HashSet;
use yearbook_extract::stems::Stemmers;
use yearbook_extract::tokens::{stands_alone, words};

use super::budget::Budget;
use super::compounds::Dictionary;
use super::hit::{Describer, Hit};
use super::matching::{Context, Found, Match};
use super::plan::{Clause, Clauses, Plan};
use super::query::{Form, Query, Words};
use super::ranking::{self, Sort};
use super::scoring::Scorer;
use super::wider::Wider;
use super::{Results, Search, context, stop_words};
use crate::access::view::View;
use crate::error::Result;
use crate::index::page_family;
use crate::query::variants::Identity;

/// So many of the pages whose words score best are ranked in full. No more are listed.
const CANDIDATES: usize = 200;
/// A word in more versions makes no partial match by itself, if the query has a rarer one. It would be slow to rank them.
const COMMON_VERSIONS: u64 = 50_000;
/// What a piece of a word counts for on a page that lacks the whole.
const PIECE: f32 = 0.5;
/// A query's further words and pieces are not looked for.
const MAX_PIECES: usize = 64;
/// For finding them, and then for describing them. What is not done by then is left out.
const PATIENCE: Duration = Duration::from_secs(2);

/// Adds to `found` those that fill the page of results that is asked for, after all of the `results`.
pub fn fill(
    view: &View,
    search: &Search,
    query: &Query,
    clauses: &Clauses<'_>,
    results: &[&[Found]],
    found: &mut Results,
) -> Result<()> {
    let skipped = search.offset.saturating_sub(results.len());
    let wanted = search.offset.saturating_add(search.limit).saturating_sub(results.len()).min(CANDIDATES);
    // When some of the words came or went says nothing about the others.
    if skipped >= wanted || search.edit.is_some() || query.is_for_pictures() {
        return Ok(());
    }
    let budget = Budget::lasting(PATIENCE);
    let context = context(view, &Search { sort: Sort::Relevance, ..search.clone() }, query, &budget);
    let Some((plan, pieces)) = plan(&context, clauses)? else { return Ok(()) };
    let words = clauses.content_words();
    let best = context.remotely(&plan, |remote| remote.best_matches(&words, CANDIDATES))?;
    let matches = best.map_or_else(|| context.local_matches(&plan), |(matches, _)| Ok(matches))?;

    budget.renew(PATIENCE);
    let matches = candidates(&context, matches, results);
    let mut pages = context.pages(&matches);
    let ranked = ranking::rank(&context, &mut pages, &words)?;
    for copies in ranked.into_iter().take(wanted).skip(skipped).take_while(|_| !budget.is_spent()) {
        let lacked = lacking(&context, clauses, copies[0].version)?;
        // Its dates are those of the words that it has, so versions with fewer of them do not count.
        let (mut alike, mut pages) = (Vec::new(), Vec::new());
        for page in copies {
            let start = alike.len() as u32;
            for &version in &matches[page.versions.start as usize..page.versions.end as usize] {
                let is_shown = (version.segment, version.document) == (page.version.segment, page.version.document);
                if is_shown || lacking(&context, clauses, version)?.iter().all(|word| lacked.contains(word)) {
                    alike.push(version);
                }
            }
            pages.push(Found { versions: start..alike.len() as u32, ..*page });
        }
        let describer = Describer { context: &context, query, clauses, pieces: &pieces, matches: &alike };
        found
            .near
            .extend(describer.hit(&pages)?.filter(|_| !budget.is_spent()).map(|hit| Hit { lacks: lacked, ..hit }));
    }
    found.incomplete = budget.is_overrun().then(|| "Some partial matches are missing, as they took too long.".into());
    Ok(())
}

/// With the pieces of words that it looks for. `None` if it would match only what the query does.
fn plan<'q>(context: &Context<'_>, clauses: &Clauses<'q>) -> Result<Option<(Plan<'q>, Vec<Words>)>> {
    let (loose, strict): (Vec<&Clause<'q>>, Vec<_>) =
        clauses.each.iter().partition(|clause| clause.query.loose_words().is_some());
    let (excused, content): (Vec<&Clause<'q>>, Vec<_>) = loose.iter().partition(|clause| clause.is_excused);
    let plans = |clauses: &[&Clause<'q>]| Vec::from_iter(clauses.iter().map(|clause| clause.plan.clone()));
    let (mut some, mut pieces) = (plans(&content), Vec::new());
    let (planner, dictionary) = (context.planner(), Dictionary::new(context.view.texts(), context.budget));
    for clause in content.iter().take(MAX_PIECES) {
        let Query::Words(whole) = clause.query else { continue };
        for (piece, languages) in pieces_of(whole, &dictionary)?.into_iter().take(MAX_PIECES - pieces.len()) {
            let wider = match &piece.form {
                Form::Inflected(word) => Wider::as_a_part(&dictionary, word, &[], true)?,
                _ => Wider::default(),
            };
            let leaf = Plan::Words(planner.leaf(&piece, &wider)?.scaled(PIECE).into());
            let without_the_whole = [leaf, Plan::Not(clause.plan.clone().into())];
            some.push(Plan::All(
                without_the_whole.into_iter().chain(languages.map(Plan::Stemmed)).collect(),
                Vec::new(),
            ));
            pieces.push(piece);
        }
    }
    let has_meaning = content
        .iter()
        .flat_map(|clause| clause.query.wanted())
        .any(|own| stop_words::languages_of(&own.typed).is_empty());
    let (mut required, mut extras) = (plans(&strict), [plans(&excused), clauses.extras.clone()].concat());
    if strict.iter().any(|clause| !clause.query.wanted().is_empty()) && !loose.is_empty() {
        extras.extend(some);
    } else if has_meaning && some.len() + excused.len() > 1 {
        let is_rare = |plan: &Plan<'_>| plan.leaves().iter().any(|leaf| leaf.idf >= planner.idf(COMMON_VERSIONS));
        let (rare, common): (Vec<_>, Vec<_>) = some.iter().cloned().partition(is_rare);
        required.push(Plan::Any(if rare.is_empty() { some } else { rare.clone() }));
        extras.extend(common.into_iter().filter(|_| !rare.is_empty()));
    } else {
        return Ok(None);
    }
    Ok(Some((Plan::all(required, extras), pieces)))
}

/// The shorter words in a term, each with the languages in which it is one if that is not so in all.
fn pieces_of(whole: &Words, dictionary: &Dictionary<'_>) -> Result<Vec<(Words, Option<Stemmers>)>> {
    let inflected = |word: &str| (Words::new(word, Form::Inflected(word.into())), None);
    let phrase = |words: &str| (Words::new(words, Form::Exact), None);
    let parts: Vec<&str> = words(&whole.typed).map(|part| &whole.typed[part]).collect();
    Ok(match &whole.form {
        // Without spaces there is no telling where words end, but most have two characters.
        Form::Exact if parts.len() > 2 && whole.typed.contains(stands_alone) => {
            let pairs = parts.windows(2).filter(|pair| pair.iter().all(|part| part.starts_with(stands_alone)));
            let others = parts.iter().filter(|part| !part.starts_with(stands_alone)).map(|part| inflected(part));
            pairs.map(|pair| phrase(&pair.concat())).chain(others).collect()
        }
        Form::Inflected(_) if parts.len() > 1 => {
            let is_telling = |part: &&str| part.len() > 2 && stop_words::languages_of(part).is_empty();
            parts.into_iter().filter(is_telling).map(inflected).collect()
        }
        Form::Inflected(word) => {
            let compounded = if dictionary.has_compounds()? { dictionary.halves(word, true)? } else { None };
            let halves = compounded.iter().flatten().map(|half| (inflected(half).0, Some(Stemmers::compounding())));
            halves.chain(dictionary.halves(word, false)?.map(|halves| phrase(&halves.join(" ")))).collect()
        }
        Form::Exact | Form::Prefix => Vec::new(),
    })
}

/// The matches of the best pages that are no results, nor copies or variants of any.
fn candidates(context: &Context<'_>, mut matches: Vec<Match>, results: &[&[Found]]) -> Vec<Match> {
    let listed = || results.iter().copied().flatten();
    let pages: HashSet<u64> = listed().map(|page| page_family(page.version.page)).collect();
    let texts: HashSet<u64> = listed().map(|page| page.text_hash).collect();
    let text = |found: &Match| context.versions(*found).text_hash(found.row);
    let identities: HashSet<u64> =
        listed().filter_map(|page| context.identity(page.version)).flat_map(Identity::names).collect();
    let is_a_variant = |found: &Match| {
        context.identity(*found).into_iter().flat_map(Identity::names).any(|name| identities.contains(&name))
    };
    let is_unlisted = |found: &Match| {
        !pages.contains(&page_family(found.page)) && !texts.contains(&text(found)) && !is_a_variant(found)
    };
    let mut by_score = matches.clone();
    by_score.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.page.cmp(&b.page)));
    let (mut best, mut distinct) = (HashSet::default(), HashSet::default());
    for (step, found) in by_score.into_iter().enumerate() {
        if distinct.len() == CANDIDATES || context.budget.is_spent_at(step) {
            break;
        }
        if is_unlisted(&found)
            && context.spans(found).any(|span| context.when.counts(span))
            && best.insert(page_family(found.page))
        {
            distinct.insert(text(&found));
        }
    }
    matches.retain(|found| best.contains(&page_family(found.page)) && is_unlisted(found));
    matches
}

/// The words that a version lacks, as they were typed.
fn lacking(context: &Context<'_>, clauses: &Clauses<'_>, version: Match) -> Result<Vec<String>> {
    let scorer = Scorer { segment: context.segment(version), when: &context.when, budget: context.budget };
    let mut lacked = Vec::new();
    for Clause { query, plan, .. } in &clauses.each {
        if let Some(typed) = query.loose_words().filter(|typed| !lacked.contains(typed))
            && scorer.matches(plan, Some(&[(version.document, 0.0)]))?.is_empty()
        {
            lacked.push(typed);
        }
    }
    Ok(lacked)
}

//! A query tree in tantivy's terms, and the statistics that make all shards score as one index.

use tantivy::Term;
use tantivy::query::{
    Bm25StatisticsProvider, BooleanQuery, BoostQuery, ConstScoreQuery, ExistsQuery, Occur, PhraseQuery, TermQuery,
};
use tantivy::schema::{Field, IndexRecordOption};

use super::query::{Place, Query};
use crate::index::{FIELDS, Snapshot};

const TITLE_WEIGHT: f32 = 2.0;
const URL_WEIGHT: f32 = 1.0;

type Translated = Box<dyn tantivy::query::Query>;

pub fn translate(query: &Query) -> Translated {
    let boolean = |clauses: Vec<(Occur, Translated)>| Box::new(BooleanQuery::new(clauses));
    match query {
        Query::Phrase(Place::Title, words) => phrase(FIELDS.title, words),
        Query::Phrase(Place::Url, words) => phrase(FIELDS.url_words, words),
        Query::Phrase(Place::Anywhere, words) => {
            let places = [(FIELDS.text, 1.0), (FIELDS.title, TITLE_WEIGHT), (FIELDS.url_words, URL_WEIGHT)];
            boolean(
                places
                    .map(|(field, weight)| {
                        (Occur::Should, Box::new(BoostQuery::new(phrase(field, words), weight)) as _)
                    })
                    .into(),
            )
        }
        Query::Host(host) => {
            unscored(TermQuery::new(Term::from_field_text(FIELDS.hosts, host), IndexRecordOption::Basic))
        }
        Query::Any(parts) => boolean(parts.iter().map(|part| (Occur::Should, translate(part))).collect()),
        Query::All(parts) => boolean(parts.iter().map(|part| (Occur::Must, translate(part))).collect()),
        Query::Not(part) => {
            let every_version = ExistsQuery::new(FIELDS.schema.get_field_name(FIELDS.id).into(), false);
            boolean(vec![(Occur::Must, unscored(every_version)), (Occur::MustNot, translate(part))])
        }
    }
}

fn unscored(filter: impl tantivy::query::Query) -> Translated {
    Box::new(ConstScoreQuery::new(Box::new(filter), 0.0))
}

fn phrase(field: Field, words: &[String]) -> Translated {
    match words {
        [word] => Box::new(TermQuery::new(Term::from_field_text(field, word), IndexRecordOption::WithFreqs)),
        _ => Box::new(PhraseQuery::new(words.iter().map(|word| Term::from_field_text(field, word)).collect())),
    }
}

/// Sums over all shards, and counts versions only: captures have no words, and would make every word look rare.
impl Bm25StatisticsProvider for Snapshot {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        self.shards.iter().map(|shard| shard.searcher.total_num_tokens(field)).sum()
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.shards.iter().map(|shard| shard.manifest.versions).sum())
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        self.shards.iter().map(|shard| shard.searcher.doc_freq(term)).sum()
    }
}

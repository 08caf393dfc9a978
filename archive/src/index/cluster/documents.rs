//! Versions and spans as the cluster holds them.
//!
//! A span is a child of its version, so a month's crawl sends no text that has not changed. Words are sent as the
//! shards index them, folded and with their stems, so that both engines find the same with no analyser there. No
//! source is kept: the cluster gives ids, and cannot be asked for a text.

use foldhash::HashMap;
use serde_json::{Map, Value, json};
use tantivy::DocId;
use url::Url;
use yearbook_extract::tokens::folded_words;
use yearbook_extract::vocabulary::Vocabulary;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Month;

use super::bulk::Action;
use crate::error::Result;
use crate::index::schema::{SATURATION, weighting};
use crate::index::{FIELDS, Segment, Span, TextField, Versions, words_by_field};

pub fn field_of(field: TextField) -> &'static str {
    ["title", "url", "headings", "about", "body", "asides", "template"][field as usize]
}

/// A few signs fold into several words, and the cluster would part those.
pub fn token(folded: &str) -> String {
    folded.replace(char::is_whitespace, "_")
}

/// Signed, and in the same order, which breaks ties.
fn page(versions: &Versions, document: DocId) -> i64 {
    (versions.family(document) ^ 1 << 63) as i64
}

/// The settings and mappings of a new index.
pub fn definition(alias: &str, shards: u32) -> Value {
    let mut fields = Map::from_iter([("relation".into(), json!({"type": "join", "relations": {"version": "span"}}))]);
    for (kind, names) in [
        ("long", &["id", "page", "link_key", "text", "first", "last", "next_change"][..]),
        ("short", &["stemmers", "years", "hops"]),
        ("keyword", &["key", "tags", "host", "domains", "type", "language", "collection"]),
        ("boolean", &["public"]),
        ("integer_range", &["months"]),
    ] {
        let has_column = |name: &str| !["key", "tags", "stemmers"].contains(&name);
        fields.extend(names.iter().map(|&name| (name.into(), json!({"type": kind, "doc_values": has_column(name)}))));
    }
    // BM25 without the IDF, which a query brings as its boost: it is one for all fields and forms of a word.
    let mut similarities = Map::new();
    for field in TextField::ALL {
        let (name, (_, length_effect)) = (field_of(field), weighting(field));
        let length =
            format!("1 + {length_effect} * (doc.length * (double) field.docCount / field.sumTotalTermFreq - 1)");
        let source = format!("return query.boost * doc.freq / (doc.freq + {SATURATION} * ({length}));");
        similarities.insert(name.into(), json!({"type": "scripted", "script": {"source": source}}));
        fields.insert(name.into(), json!({"type": "text", "analyzer": "whitespace", "similarity": name}));
    }
    json!({
        "aliases": {alias: {}},
        "settings": {
            "number_of_shards": shards,
            "auto_expand_replicas": "0-1",
            "similarity": similarities,
            // Or an erased text would outlast the sweep: in a segment with few deletions, or for a node that is away.
            "merge.policy.expunge_deletes_allowed": 0,
            "soft_deletes.retention_lease.period": "1m",
        },
        "mappings": {"dynamic": "strict", "_source": {"enabled": false}, "properties": fields},
    })
}

/// What some versions can be filtered by, which only the postings hold. The documents are in order.
pub fn tags(segment: &Segment, documents: &[DocId]) -> Result<HashMap<DocId, Vec<String>>> {
    let mut tags = HashMap::<DocId, Vec<String>>::default();
    if !documents.is_empty() {
        segment.each_term_of(FIELDS.tags, documents, |tag, document| {
            tags.entry(document).or_default().push(String::from_utf8_lossy(tag).into());
        })?;
    }
    Ok(tags)
}

pub fn version(segment: &Segment, document: DocId, tags: Vec<String>, vocabulary: &mut Vocabulary) -> Result<Action> {
    let versions = &segment.versions;
    let (id, stored, stemmers) =
        (versions.id(document), segment.contents.stored(document)?, versions.stemmers(document));
    let mut source = json!({
        "relation": "version",
        "id": id as i64,
        "page": page(versions, document),
        "link_key": versions.key(document),
        "stemmers": stemmers.with_own_scripts().numbers(),
    });
    let mut wordless = source.clone();
    source["tags"] = tags.into();
    if let Ok(url) = Url::parse(&segment.contents.url(document)?) {
        source["key"] = (surt(&url) + " ").into();
        wordless["key"] = source["key"].clone();
        let mut texts_by_field = <[Vec<String>; TextField::ALL.len()]>::default();
        for (field, text) in words_by_field(
            &url,
            &stored.metadata,
            &stored.file_name,
            [&stored.headings, &stored.body, &stored.asides, &stored.template],
        ) {
            texts_by_field[field as usize]
                .push(folded_words(&text).iter().map(|word| token(word)).collect::<Vec<_>>().join(" "));
            // A stem's term starts with a capital or a dash, so it is never taken for a word.
            texts_by_field[field as usize].extend((field != TextField::Url).then(|| vocabulary.terms(stemmers, &text)));
        }
        TextField::ALL
            .into_iter()
            .zip(texts_by_field)
            .for_each(|(field, texts)| source[field_of(field)] = texts.into());
    }
    Ok(Action::index_text(id, &source, &wordless))
}

/// `number` is its position among its version's spans. It repeats what results are counted and hidden by.
pub fn span(segment: &Segment, document: DocId, number: usize, span: Span) -> Result<Action> {
    let versions = &segment.versions;
    let (host, months) = (versions.host(document), span.months());
    let last_year = Month::of(span.last).year().max(span.next_change.map_or(0, |change| Month::of(change).year() - 1));
    // A card has neither of the two values that results are counted by.
    let main_hash = versions.main_hash(document);
    let source = json!({
        "relation": {"name": "span", "parent": super::bulk::document_id(span.version, None)},
        "page": main_hash.map(|_| page(versions, document)),
        "hops": span.hops,
        "text": main_hash.map(|hash| hash as i64),
        "key": Url::parse(&segment.contents.url(document)?).map(|url| surt(&url) + " ").ok(),
        "host": host,
        "domains": Vec::from_iter(std::iter::successors(Some(host), |host| Some(host.split_once('.')?.1))),
        "type": versions.kind(document).name(),
        "language": versions.language(document),
        "collection": span.collection.to_string(),
        "public": span.is_public,
        "first": span.first.0,
        "last": span.last.0,
        "next_change": span.next_change.map(|change| change.0),
        "months": {"gte": months.start().0, "lte": months.end().0},
        "years": Vec::from_iter(months.start().year()..=last_year),
    });
    Ok(Action::index(span.version, Some(number), &source))
}

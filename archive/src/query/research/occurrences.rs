//! How often a word stands in some versions. The postings say so, however many and however long the texts are.

use tantivy::postings::Postings;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, Term};

use crate::access::text_index::FilteredSegment;
use crate::error::Result;
use crate::index::{FIELDS, TextField};

/// The count for each of some documents, which are in order. `parts` are the word's folded tokens, of which a word in
/// Chinese, Japanese or Korean has several.
pub fn occurrences(segment: FilteredSegment<'_>, documents: &[DocId], parts: &[String]) -> Result<Vec<u64>> {
    let (mut counts, mut starts, mut positions) = (vec![0; documents.len()], Vec::new(), Vec::new());
    for field in [TextField::Body, TextField::Asides] {
        let postings = parts.iter().map(|part| {
            segment
                .postings(&Term::from_field_text(FIELDS.words(field), part), IndexRecordOption::WithFreqsAndPositions)
        });
        let Some(mut postings) = postings.collect::<Result<Option<Vec<_>>>>()? else { continue };
        for (&document, count) in documents.iter().zip(&mut counts) {
            if postings.iter_mut().all(|own| own.doc() <= document && own.seek(document) == document)
                && let Some((first, rest)) = postings.split_first_mut()
            {
                if rest.is_empty() {
                    *count += u64::from(first.term_freq());
                    continue;
                }
                first.positions(&mut starts);
                for (own, offset) in rest.iter_mut().zip(1..) {
                    own.positions(&mut positions);
                    starts.retain(|start| positions.binary_search(&(start + offset)).is_ok());
                }
                *count += starts.len() as u64;
            }
        }
    }
    Ok(counts)
}

//! A page's text in the pieces that could be lines of cells, in the order in which they are drawn.
//!
//! Programs draw a table row by row and prose column by column, so that order tells the two apart.

use pdf_oxide::PdfDocument;
use pdf_oxide::extractors::SpanMergingConfig;
use pdf_oxide::layout::TextSpan;

use super::borders::Borders;

// Gaps, as multiples of the font's size.
/// Kerning is less than this.
pub const WORD_GAP: f32 = 0.15;
/// Where spaces are drawn, a gap that has none is the padding of two cells, which can be this narrow.
const PADDING: f32 = 0.22;
/// Where they are not, as in TeX, the gaps between words are less than this.
const COLUMN_GAP: f32 = 0.9;
/// Justified text stretches a space by less than this.
const STRETCHED_SPACE: f32 = 1.5;

/// So many narrow gaps can be those of a small table that has one word in each cell.
const FEW_GAPS: usize = 10;

/// Words that follow each other on one line. Positions are in points, from the page's lower left corner.
#[derive(Clone, Debug)]
pub struct Fragment {
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    /// Of its font.
    pub size: f32,
}

impl Fragment {
    /// The height of its capitals.
    pub fn top(&self) -> f32 {
        self.baseline + 0.7 * self.size
    }

    pub fn is_level_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() < 0.5 * self.size.max(other.size)
    }

    pub fn has_letters(&self) -> bool {
        self.text.contains(char::is_alphabetic)
    }
}

/// The runs of text that a page draws, in the order in which it does.
pub fn spans(document: &PdfDocument, page: usize) -> pdf_oxide::Result<Vec<TextSpan>> {
    // The library would join the texts of narrow cells.
    let unmerged =
        SpanMergingConfig { merge_tm_tj_runs: false, severe_overlap_threshold_pt: f32::MAX, ..Default::default() };
    let mut spans = document.extract_spans_with_config(page, unmerged)?;
    spans.retain(|span| {
        let is_placed = (span.bbox.x + span.bbox.y + span.bbox.width + span.font_size).is_finite();
        is_placed && !span.offset_semantic
    });
    spans.sort_by_key(|span| span.sequence);
    Ok(spans)
}

/// Whether it runs from left to right along the page.
pub fn is_upright(span: &TextSpan) -> bool {
    span.rotation_degrees == 0.0 && span.wmode == 0
}

/// Text that is not upright is omitted.
pub fn of_page(document: &PdfDocument, page: usize, borders: &Borders) -> pdf_oxide::Result<Vec<Fragment>> {
    Ok(join(spans(document, page)?.into_iter().filter(is_upright).collect(), borders))
}

/// Whether a page separates its words by moving on, and not by drawing a space.
fn has_gaps_for_spaces(spans: &[TextSpan]) -> bool {
    let is_a_gap = |pair: &&[TextSpan]| {
        let gap = (pair[1].bbox.x - pair[0].bbox.x - pair[0].bbox.width) / pair[0].font_size;
        (WORD_GAP..COLUMN_GAP).contains(&gap)
    };
    let spaces: usize = spans.iter().map(|span| span.text.matches(' ').count()).sum();
    spans.windows(2).filter(is_a_gap).count() > spaces + FEW_GAPS
}

fn join(spans: Vec<TextSpan>, borders: &Borders) -> Vec<Fragment> {
    let least_gap = if has_gaps_for_spaces(&spans) { COLUMN_GAP } else { PADDING };
    let mut fragments: Vec<Fragment> = Vec::new();
    for TextSpan { text, bbox, font_size, .. } in spans {
        let next = Fragment { text, left: bbox.x, right: bbox.x + bbox.width, baseline: bbox.y, size: font_size };
        let gap_after = |last: &Fragment| (next.left - last.right) / last.size.max(next.size);
        let is_continued = |last: &&mut Fragment| {
            let has_a_space = last.text.ends_with(' ') || next.text.starts_with(' ');
            last.is_level_with(&next)
                && (-0.5..if has_a_space { STRETCHED_SPACE } else { least_gap }).contains(&gap_after(last))
                && !borders.separate(last, &next)
        };
        match fragments.last_mut().filter(is_continued) {
            Some(last) => {
                let space = if gap_after(last) > WORD_GAP { " " } else { "" };
                last.text.extend([space, &next.text]);
                last.right = last.right.max(next.right);
            }
            None if next.text.trim().is_empty() => {}
            None => fragments.push(next),
        }
    }
    fragments
}

//! The rows of tables in a document's text. The readers separate cells by tabs, and so do some paragraphs their words.

use crate::text::display::{EMPTY_CELL, MERGED_CELL};
use crate::text::tidy::tidy_line;

/// A sheet's empty cells beyond this many in a row are not shown. They are margins, and no table is so wide.
pub const MAX_EMPTY_CELLS: usize = 256;

/// For each line that is not blank, the row that it shows, if it is one. In a spreadsheet every line is.
pub fn rows(text: &str, is_a_spreadsheet: bool) -> Vec<Option<Box<str>>> {
    let cells = |line: &str| line.split('\t').map(|cell| tidy_line(cell, usize::MAX)).collect::<Vec<_>>();
    let lines = text.split(['\n', '\r', '\x0b', '\x0c']).map(cells);
    let lines: Vec<Vec<String>> = lines.filter(|cells| cells.iter().any(|cell| !cell.is_empty())).collect();
    let mut rows = Vec::new();
    for run in lines.chunk_by(|a, b| a.len() == b.len()) {
        // Paragraphs that are indented alike have a column that is always empty.
        let is_filled = |column: usize| run.iter().any(|cells| !cells[column].is_empty());
        let is_a_table = run[0].len() > 1 && (is_a_spreadsheet || (0..run[0].len()).all(is_filled));
        rows.extend(run.iter().map(|cells| is_a_table.then(|| row(cells))));
    }
    rows
}

/// The cells with tabs between them, up to the last that has text.
pub fn row(cells: &[String]) -> Box<str> {
    let end = cells.iter().rposition(|cell| !cell.is_empty() && cell != MERGED_CELL).map_or(0, |last| last + 1);
    let runs = cells[..end].chunk_by(|a, b| a.is_empty() && b.is_empty());
    let shown = runs
        .flat_map(|run| run.iter().take(MAX_EMPTY_CELLS))
        .map(|cell| if cell.is_empty() { EMPTY_CELL } else { cell });
    shown.collect::<Vec<_>>().join("\t").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_cell_keeps_its_column_and_an_indent_is_none() {
        let text = "Fees\n\tHome\tOverseas\nLaw\t\t9250\n\nArt\t9250\t\n\tFirst\n\tSecond";
        let shown = |is_a_spreadsheet| {
            rows(text, is_a_spreadsheet).into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>().join("|")
        };
        assert_eq!(shown(false), "|(empty)\tHome\tOverseas|Law\t(empty)\t9250|Art\t9250||");
        assert!(shown(true).ends_with("|(empty)\tFirst|(empty)\tSecond"));
    }
}

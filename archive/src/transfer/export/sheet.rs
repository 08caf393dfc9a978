//! CSV that spreadsheets open rightly, and in which no cell can be taken for a formula.

use std::io::{self, Write};

/// Excel takes no more in a cell.
pub(super) const MAX_CELL_UNITS: usize = 32_000;

/// A CSV file that is being written.
pub struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    /// Writes the row of column names.
    pub fn new(mut out: W, columns: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<Self> {
        // Without this mark, Excel reads the file in a local code page.
        out.write_all("\u{feff}".as_bytes())?;
        let mut sheet = Self(csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out));
        sheet.row(columns).map(|()| sheet)
    }

    /// Writes one row. No cell can be taken for a formula.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        Ok(self.0.write_record(cells.into_iter().map(|cell| inert(cell.as_ref())))?)
    }

    /// The same for text that people have typed, whose line breaks are kept.
    pub fn typed_row(&mut self, cells: impl IntoIterator<Item = String>) -> io::Result<()> {
        let lines = |cell: String| Vec::from_iter(cell.lines().map(inert)).join("\n");
        Ok(self.0.write_record(cells.into_iter().map(lines))?)
    }

    /// Flushes what is buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Puts `'` before what would start a formula. That includes after a `;`, where many locales part the cells.
fn inert(cell: &str) -> String {
    let (mut safe, mut units, mut starts_a_cell) = (String::new(), 0, true);
    for c in cell.chars().map(|c| if c.is_control() { ' ' } else { c }) {
        let is_guarded = starts_a_cell && "=+-@＝＋－＠".contains(c);
        units += c.len_utf16() + usize::from(is_guarded);
        if units > MAX_CELL_UNITS {
            break;
        }
        safe.extend(is_guarded.then_some('\'').into_iter().chain([c]));
        starts_a_cell = c == ';' || (starts_a_cell && (c == ' ' || c == '"'));
    }
    safe
}

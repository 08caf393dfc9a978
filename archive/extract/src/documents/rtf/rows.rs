//! Notes where the rows of tables are in the body, and lays them out.

use crate::documents::tables;
use crate::text::display::MERGED_CELL;
use crate::text::tidy::{tidy, tidy_line};

/// A table's row, as positions in the body.
#[derive(Default)]
struct Row {
    /// Where its first cell starts.
    start: usize,
    /// Where each cell ends.
    ends: Vec<usize>,
    /// For each cell, whether another extends over it.
    merged: Vec<bool>,
}

/// Those that are read so far. A nested table is the text of its cell.
#[derive(Default)]
pub struct Rows {
    done: Vec<Row>,
    open: Row,
    is_in_a_table: bool,
    is_merged: bool,
}

impl Rows {
    /// `position` is the length of the body after the control word.
    pub fn control(&mut self, name: &str, position: usize) {
        match name {
            "pard" => self.is_in_a_table = false,
            "intbl" => self.is_in_a_table = true,
            "par" | "sect" | "page" if !self.is_in_a_table && self.open.ends.is_empty() => self.open.start = position,
            "trowd" => self.open.merged.clear(),
            "clmrg" | "clvmrg" => self.is_merged = true,
            "cellx" => self.open.merged.push(std::mem::take(&mut self.is_merged)),
            "cell" => self.open.ends.push(position),
            "row" => {
                // A row that defines no cells has those of the one before.
                let next = Row { start: position, ends: Vec::new(), merged: self.open.merged.clone() };
                self.done.push(std::mem::replace(&mut self.open, next));
            }
            _ => {}
        }
    }

    /// The body with a line for each row.
    pub fn lay_out(&self, body: &[u16]) -> String {
        let text = |from: usize, to: usize| String::from_utf16_lossy(&body[from..to]);
        let (mut lines, mut position) = (Vec::new(), 0);
        for Row { start, ends, merged } in &self.done {
            lines.push(tidy(&text(position, *start)));
            position = *start;
            let cell = |(column, &end): (usize, &usize)| {
                let words = tidy_line(&text(std::mem::replace(&mut position, end), end), usize::MAX);
                if words.is_empty() && merged.get(column) == Some(&true) { MERGED_CELL.into() } else { words }
            };
            lines.push(tables::row(&ends.iter().enumerate().map(cell).collect::<Vec<_>>()).into());
        }
        lines.push(tidy(&text(position, body.len())));
        lines.join("\n")
    }
}

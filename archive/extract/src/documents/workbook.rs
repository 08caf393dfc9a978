//! The cells of an Excel workbook, for those who take it as data. Nothing is left out in silence.

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::xlsx::{CellRef, HyperlinkTarget, SheetState, Worksheet, XlsxDocument};
use serde::{Deserialize, Serialize};

use super::child::{Outcome, Output, Part};
use crate::text::MAX_TEXT_BYTES;

/// What the child process is told in place of a purpose.
pub(super) const AS_CELLS: &str = "cells";

/// One visible sheet, as tab-separated text in which each row is on the line of its number.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sheet {
    /// As on its tab.
    pub name: String,
    /// What the cells show.
    pub shown: String,
    /// The same, with the target of each link in place of its label.
    pub linked: String,
}

pub(super) fn read(bytes: Vec<u8>, output: &Output) -> Outcome {
    let book = XlsxDocument::from_reader(Cursor::new(bytes))
        .map_err(|_| "it is not an .xlsx workbook, or is damaged or protected by a password")?;
    let damaged = book.worksheets.iter().find(|sheet| sheet.damage.is_some()).map(|sheet| &sheet.name);
    if let Some(name) = damaged.or(book.unreadable_sheets.first().map(|(name, _)| name)) {
        return Err(format!("its sheet {name:?} is damaged").into());
    }
    let mut room = MAX_TEXT_BYTES;
    for sheet in book.worksheets.iter().filter(|sheet| sheet.state == SheetState::Visible) {
        let links = sheet.hyperlinks.iter().filter_map(|link| match (CellRef::parse(&link.cell_ref)?, &link.target) {
            (cell, HyperlinkTarget::External(target)) => Some(((cell.row, cell.col), &**target)),
            _ => None,
        });
        let too_large = || format!("its cells have more than {} MB of text", MAX_TEXT_BYTES >> 20);
        let shown = rows(&book, sheet, &HashMap::new(), room).ok_or_else(too_large)?;
        let linked = rows(&book, sheet, &links.collect(), room).ok_or_else(too_large)?;
        room = room.saturating_sub(shown.len().max(linked.len()));
        output.send(&Part::Sheet(Sheet { name: sheet.name.clone(), shown, linked }))?;
    }
    Ok(())
}

/// `None` if the text would be longer than `room`.
fn rows(book: &XlsxDocument, sheet: &Worksheet, links: &HashMap<(u32, u32), &str>, room: usize) -> Option<String> {
    let (mut text, mut line) = (String::new(), 1);
    for row in &sheet.rows {
        text += &"\n".repeat(row.index.saturating_sub(line) as usize);
        line = line.max(row.index);
        let mut column = 0;
        for cell in &row.cells {
            let link = links.get(&(cell.reference.row, cell.reference.col));
            let value = link.map_or_else(|| book.format_cell_value(cell), |&link| link.into());
            if value.trim().is_empty() {
                continue;
            }
            text += &"\t".repeat(cell.reference.col.saturating_sub(column) as usize);
            column = cell.reference.col;
            // A quote at the start would open a field that runs on into later rows.
            text += value.replace(char::is_control, " ").trim().trim_matches('"');
            if text.len() > room {
                return None;
            }
        }
    }
    Some(text)
}

//! Finds the tables that have no borders, by the way in which their text is aligned. In doubt, there is no table.

use std::collections::BTreeSet;

use super::fragments::Fragment;
use super::table::{Cell, Table};

// Distances between baselines, as multiples of the font's size.
/// The lines of one cell are closer than this.
const LINE_SPACING: f32 = 1.4;
/// The rows of one table are closer than this.
const ROW_SPACING: f32 = 4.0;
/// A cell with more lines is a column of prose.
const MAX_LINES: usize = 8;
/// Columns that all have this many words to a line are prose.
const PROSE_WORDS: usize = 4;
/// In points. Edges that are closer are aligned.
const TOLERANCE: f32 = 1.0;

/// The lines of one cell, of which there is at least one.
type Block = Vec<Fragment>;
/// From the left, and never empty.
type Row = Vec<Block>;

/// The tables among fragments that are in the order in which they are drawn.
pub fn tables(fragments: Vec<Fragment>) -> Vec<Table> {
    let mut rows = Vec::new();
    fragments.into_iter().for_each(|fragment| add(&mut rows, fragment));
    let (mut tables, mut rest) = (Vec::new(), &rows[..]);
    while !rest.is_empty() {
        let (run, after) = rest.split_at(length_of_run(rest));
        tables.extend(table(run));
        rest = after;
    }
    tables
}

fn left(block: &Block) -> f32 {
    block.iter().map(|line| line.left).fold(f32::MAX, f32::min)
}

fn right(block: &Block) -> f32 {
    block.iter().map(|line| line.right).fold(f32::MIN, f32::max)
}

fn bottom(row: &Row) -> f32 {
    row.iter().flatten().map(|line| line.baseline).fold(f32::MAX, f32::min)
}

/// Adds a fragment as the next cell of a row, as the next line of a cell, or as a new row.
fn add(rows: &mut Vec<Row>, fragment: Fragment) {
    // The lines of a first cell pass for rows, until the next cell starts beside them.
    // What was drawn lower down before them, such as a footer, is no part of it.
    let recent = &rows[rows.len().saturating_sub(MAX_LINES + 1)..];
    let descending = recent.chunk_by(|above, below| bottom(above) > bottom(below)).next_back().unwrap_or_default();
    let beside = descending.iter().filter(|row| bottom(row) < fragment.top()).count();
    let start = rows.len() - beside;
    let is_the_next_cell = (1..=MAX_LINES).contains(&beside)
        && rows[start..].iter().flatten().all(|block| right(block) <= fragment.left + TOLERANCE)
        && rows[start + 1..].iter().all(|row| row.len() == 1);
    if is_the_next_cell {
        let lines: Block = rows.drain(start + 1..).flatten().flatten().collect();
        let row = &mut rows[start];
        row.last_mut().into_iter().for_each(|block| block.extend_from_slice(&lines));
        return row.push(vec![fragment]);
    }
    match rows.last_mut().map(Vec::as_mut_slice) {
        Some([.., before, last]) if right(before) < fragment.left && is_wrapped(last, &fragment) => last.push(fragment),
        _ => rows.push(vec![vec![fragment]]),
    }
}

/// Whether a fragment is the next line of a cell. Numbers do not wrap.
fn is_wrapped(block: &Block, next: &Fragment) -> bool {
    let last = &block[block.len() - 1];
    (0.0..LINE_SPACING * last.size).contains(&(last.baseline - next.baseline))
        && (next.left < right(block) && left(block) < next.right)
        && (last.has_letters() && next.has_letters())
        && block.len() < MAX_LINES
}

/// A strip of the page that some rows have a cell in.
#[derive(Clone)]
struct Column {
    left: f32,
    right: f32,
    rows: BTreeSet<usize>,
}

impl Column {
    /// `None` if a row has a cell in both.
    fn joined(mut self, other: &Self) -> Option<Self> {
        (self.left, self.right) = (self.left.min(other.left), self.right.max(other.right));
        other.rows.iter().all(|&row| self.rows.insert(row)).then_some(self)
    }

    fn block<'a>(&self, row: &'a Row) -> Option<&'a Block> {
        row.iter().find(|block| (self.left..=self.right).contains(&left(block)))
    }
}

/// The columns with one more row. `None` if that does not keep to them.
fn with_row(mut columns: Vec<Column>, (number, row): (usize, &Row)) -> Option<Vec<Column>> {
    for block in row {
        let new = Column { left: left(block), right: right(block), rows: [number].into() };
        let overlapped: Vec<Column> =
            columns.extract_if(.., |own| own.left < new.right && new.left < own.right).collect();
        columns.push(overlapped.iter().try_fold(new, Column::joined)?);
    }
    columns.sort_by(|a, b| a.left.total_cmp(&b.left));
    Some(columns)
}

/// How many of the first rows keep to the same columns. It is at least 1.
fn length_of_run(rows: &[Row]) -> usize {
    let (mut columns, mut length, mut widest) = (Vec::new(), 1, 0.0_f32);
    for (number, row) in rows.iter().enumerate().take_while(|_| rows[0].len() > 1) {
        let spacing = |above: &Row| {
            let top = row.iter().flatten().map(|line| line.baseline).fold(f32::MIN, f32::max);
            (bottom(above) - top) / row[0][0].size
        };
        let spacing = rows[..number].last().map_or(0.0, spacing);
        let follows = (0.0..ROW_SPACING).contains(&spacing);
        let is_a_value = columns.iter().skip(1).any(|column: &Column| column.block(row).is_some());
        let Some(wider) = with_row(columns, (number, row)).filter(|_| follows) else { break };
        columns = wider;
        // A short line after the last row is more often a paragraph, or the page's number.
        if row.len() > 1 || (is_a_value && length == number && spacing < widest + 0.1) {
            (length, widest) = (number + 1, widest.max(spacing));
        }
    }
    length
}

fn table(rows: &[Row]) -> Option<Table> {
    let columns = under_their_headings(rows.iter().enumerate().try_fold(Vec::new(), with_row)?, rows)?;
    let lines = |column: &Column| rows.iter().filter_map(|row| column.block(row)).flatten().collect::<Vec<_>>();
    let is_prose = |column: &Column| {
        let lines = lines(column);
        lines.iter().map(|line| line.text.split_whitespace().count()).sum::<usize>() >= PROSE_WORDS * lines.len()
    };
    let is_a_list = columns.len() == 2 && lines(&columns[0]).iter().all(|line| is_a_bullet(line.text.trim()));
    let is_a_table_of_contents =
        rows.iter().flatten().flatten().any(|line| line.text.replace(' ', "").contains("....."));
    // Only headings, or rows that are mostly full, show that a gap is a cell.
    let has_headings = columns.iter().skip(1).all(|column| column.rows.contains(&0));
    let is_mostly_full = rows.iter().filter(|row| row.len() == columns.len()).count() * 2 > rows.len();
    let is_a_grid = rows.len() > 1 && (has_headings || is_mostly_full);
    if !is_a_grid || is_a_list || is_a_table_of_contents || columns.iter().all(is_prose) {
        return None;
    }
    let cells = |row: &Row| columns.iter().map(|own| Cell::Text(own.block(row).cloned().unwrap_or_default())).collect();
    Some(Table(rows.iter().map(cells).collect()))
}

/// Such as `•`, `3.` or `(b)`.
fn is_a_bullet(text: &str) -> bool {
    text.chars().count() == 1 || (text.len() <= 5 && text.ends_with(['.', ')', ']']))
}

/// Values that are aligned otherwise than their heading can miss it altogether, and would make a column of their own.
/// This joins the two. `None` if it is not certain which heading such values have.
fn under_their_headings(columns: Vec<Column>, rows: &[Row]) -> Option<Vec<Column>> {
    let neighbour = |place: usize, side: isize| columns.get(place.checked_add_signed(side)?);
    let is_doubtful = |&place: &usize| {
        let mut neighbours = [-1, 1].into_iter().filter_map(|side| neighbour(place, side));
        !columns[place].rows.contains(&0) && neighbours.any(|other| other.rows.is_disjoint(&columns[place].rows))
    };
    let doubtful: Vec<usize> = (0..columns.len()).filter(is_doubtful).collect();
    if doubtful.is_empty() {
        return Some(columns);
    }
    let is_a_bare_heading =
        |column: &Column| column.rows.len() == 1 && column.block(&rows[0]).is_some_and(|block| block[0].has_letters());
    // Values that are set flush right lie to the right of their heading, and the other way round.
    let fits = |place: usize, side: isize| {
        let (column, edge) = (&columns[place], if side < 0 { right } else { left });
        let edges: Vec<f32> = rows.iter().filter_map(|row| column.block(row)).map(edge).collect();
        neighbour(place, side).is_some_and(is_a_bare_heading)
            && edges.iter().all(|own| (own - edges[0]).abs() < TOLERANCE)
    };
    // The first column may have no heading, so it decides nothing.
    let mut sides = [-1, 1].into_iter().filter(|&side| doubtful.iter().all(|&place| place == 0 || fits(place, side)));
    let side = sides.next().filter(|_| sides.next().is_none())?;
    let mut joined = columns.clone();
    for &place in doubtful.iter().rev().filter(|&&place| fits(place, side)) {
        let first = place.min(place.checked_add_signed(side)?);
        let second = joined.remove(first + 1);
        joined[first] = second.joined(&joined[first])?;
    }
    Some(joined)
}

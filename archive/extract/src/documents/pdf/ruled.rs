//! Finds the tables whose cells have borders.

use super::borders::{Border, Borders, TOLERANCE};
use super::fragments::Fragment;
use super::table::{Cell, Table};

/// In points. A column without text that is narrower than this is the space between two borders.
const NARROWEST_COLUMN: f32 = 10.0;
/// A grid with more cells is a chart's.
const MAX_CELLS: usize = 5000;

/// The tables. Their text is taken out of `fragments`.
pub fn tables(borders: &Borders, fragments: &mut Vec<Fragment>) -> Vec<Table> {
    let mut grids: Vec<Grid> = borders.grids().into_iter().filter_map(Grid::new).collect();
    grids.sort_by(|a, b| b.ys[0].total_cmp(&a.ys[0]));
    let mut tables = Vec::new();
    for grid in grids {
        if let Some(table) = grid.table(fragments) {
            fragments.retain(|fragment| grid.place_of(fragment).is_none());
            tables.push(table);
        }
    }
    tables
}

struct Grid {
    borders: Borders,
    /// The edges of its columns, from the left.
    xs: Vec<f32>,
    /// The edges of its rows, from the top.
    ys: Vec<f32>,
}

/// A row and a column.
type Place = (usize, usize);

impl Grid {
    fn new(borders: Borders) -> Option<Self> {
        let xs = edges(&borders.vertical, &borders.horizontal);
        let ys: Vec<f32> = edges(&borders.horizontal, &borders.vertical).into_iter().rev().collect();
        (xs.len() > 2 && ys.len() > 2 && xs.len() * ys.len() <= MAX_CELLS).then_some(Self { borders, xs, ys })
    }

    fn place_of(&self, fragment: &Fragment) -> Option<Place> {
        let (x, y) = ((fragment.left + TOLERANCE).min(fragment.right), fragment.baseline.midpoint(fragment.top()));
        let row = self.ys.windows(2).position(|edges| (edges[1]..edges[0]).contains(&y))?;
        Some((row, self.xs.windows(2).position(|edges| (edges[0]..edges[1]).contains(&x))?))
    }

    /// For each place, where its cell begins. A cell extends over the borders that are not drawn.
    fn origins(&self) -> Vec<Vec<Place>> {
        let is_drawn = |lines: &[Border], at: f32, along: &[f32]| {
            let middle = along[0].midpoint(along[1]);
            lines.iter().any(|line| (line.at - at).abs() <= 2.0 * TOLERANCE && (line.from..line.to).contains(&middle))
        };
        let mut origins: Vec<Vec<Place>> = Vec::new();
        for (row, ys) in self.ys.windows(2).enumerate() {
            let mut own: Vec<Place> = Vec::new();
            for (column, xs) in self.xs.windows(2).enumerate() {
                let left = own.last().filter(|_| !is_drawn(&self.borders.vertical, xs[0], ys));
                let above = origins.last().filter(|_| !is_drawn(&self.borders.horizontal, ys[0], xs));
                own.push(left.or(above.map(|above| &above[column])).copied().unwrap_or((row, column)));
            }
            origins.push(own);
        }
        origins
    }

    /// `None` unless the borders are those of cells. Some tables draw only a few of theirs.
    fn table(&self, fragments: &[Fragment]) -> Option<Table> {
        let origins = self.origins();
        let cell =
            |place: Place| if origins[place.0][place.1] == place { Cell::Text(Vec::new()) } else { Cell::Merged };
        let columns = 0..self.xs.len() - 1;
        let mut rows: Vec<Vec<Cell>> =
            (0..origins.len()).map(|row| columns.clone().map(|column| cell((row, column))).collect()).collect();
        for (fragment, place) in fragments.iter().filter_map(|own| Some((own, self.place_of(own)?))) {
            let (row, column) = origins[place.0][place.1];
            let Cell::Text(lines) = &mut rows[row][column] else { return None };
            let is_beside = |other: &Fragment| other.is_level_with(fragment) && self.place_of(other) != Some(place);
            if lines.last().is_some_and(is_beside) {
                return None;
            }
            lines.push(fragment.clone());
        }
        for row in &mut rows {
            // A cell is not called empty if its neighbour's text runs on into it.
            let mut reach = f32::MIN;
            for (cell, &edge) in row.iter_mut().zip(&self.xs) {
                if cell.fragments().is_empty() && reach > edge + NARROWEST_COLUMN {
                    *cell = Cell::Merged;
                }
                reach = cell.fragments().iter().map(|line| line.right).fold(reach, f32::max);
            }
        }
        let filled = |row: &[Cell]| row.iter().filter(|cell| !cell.fragments().is_empty()).count();
        rows.retain(|row| filled(row) > 0);
        for column in columns.rev() {
            let is_narrow = self.xs[column + 1] - self.xs[column] < NARROWEST_COLUMN;
            let is_none = |cell: &Cell| matches!(cell, Cell::Merged) || (is_narrow && cell.fragments().is_empty());
            if rows.iter().all(|row| is_none(&row[column])) {
                rows.iter_mut().for_each(|row| _ = row.remove(column));
            }
        }
        let is_a_table = rows.len() > 1 && rows.iter().any(|row| filled(row) > 1);
        (is_a_table && !rows.iter().any(|row| is_several_rows(row, rows.len()))).then_some(Table(rows))
    }
}

/// Whether it is rows with no borders between them: a column of numbers, or all of a table's body.
fn is_several_rows(row: &[Cell], rows: usize) -> bool {
    let lines = |cell: &Cell| cell.fragments().chunk_by(Fragment::is_level_with).count();
    let with_lines = |least: usize| row.iter().filter(move |cell| lines(cell) >= least);
    let has_numbers = with_lines(2).any(|cell| !cell.fragments().iter().any(Fragment::has_letters));
    (has_numbers && with_lines(2).count() > 1) || (rows <= 3 && with_lines(3).count() > 1)
}

/// The distinct positions of some lines, in order. Without an outer border, the lines across them show where it would be.
fn edges(lines: &[Border], across: &[Border]) -> Vec<f32> {
    let ends =
        [across.iter().map(|line| line.from).reduce(f32::min), across.iter().map(|line| line.to).reduce(f32::max)];
    let mut all: Vec<f32> = lines.iter().map(|line| line.at).chain(ends.into_iter().flatten()).collect();
    all.sort_by(f32::total_cmp);
    all.chunk_by(|a, b| b - a <= TOLERANCE).map(|close| close[0].midpoint(close[close.len() - 1])).collect()
}

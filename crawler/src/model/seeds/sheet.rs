//! Finds the addresses in a list that may be a saved sheet: with other columns, quotes, a title and a header.

use std::collections::BTreeMap;

use super::extent::value_in;
use super::{BadSeed, Entry, SeedColumns};

const HEADERS: [&str; 9] = ["url", "uri", "seed", "site", "website", "host", "domain", "link", "address"];

/// Text, and the number of the line that it stands on.
type Cell = (usize, String);

/// What a list has, before its entries are checked.
pub struct Cells {
    /// Each should hold an entry.
    pub addresses: Vec<Cell>,
    /// The text had more in it than a plain list can.
    pub is_a_sheet: bool,
    pub columns: Vec<SeedColumns>,
}

pub fn cells(text: &str) -> Result<Cells, BadSeed> {
    let mut columns = Vec::new();
    let lines: Vec<Cell> = (1..)
        .zip(text.lines().map(without_comment))
        .filter(|(_, line)| !line.is_empty())
        .map(|(number, line)| (number, line.into()))
        .collect();
    let tables =
        b"\t;,".iter().filter(|&&delimiter| divides(&lines, delimiter.into())).map(|&delimiter| rows(text, delimiter));
    let sheet = tables
        .filter(|rows| addresses_in(rows).iter().any(|&count| count > 0))
        .max_by_key(|rows| addresses_in(rows).into_iter().max());
    let cells = match &sheet {
        Some(rows) => {
            let column = address_column(rows)?;
            let scopes = headings(rows).find_map(|row| row.iter().position(|cell| cell.eq_ignore_ascii_case("scope")));
            columns = other_columns(rows, column, scopes);
            let line_of = |row: &[String]| {
                let address = without_last_delimiter(address_in(row, column)?);
                let scope = scope_in(row, scopes).filter(|_| Entry::parse(address).is_ok());
                Some(scope.map_or(address.into(), |scope| format!("{address} scope={scope}")))
            };
            rows.iter().filter_map(|(line, row)| Some((*line, line_of(row)?))).collect()
        }
        None => lines
            .iter()
            .map(|(line, text)| (*line, without_last_delimiter(text.trim_matches('"').trim()).into()))
            .collect(),
    };
    let addresses = without_headings(cells);
    Ok(Cells { is_a_sheet: addresses != lines, addresses, columns })
}

/// The filled cells of each seed's row, but for its address and its scope. A column without a heading gets its number,
/// and those with the same heading are joined.
fn other_columns(rows: &[(usize, Vec<String>)], addresses: usize, scopes: Option<usize>) -> Vec<SeedColumns> {
    // Titles and notes fill fewer cells.
    let header = headings(rows).filter(|row| row.get(addresses).is_some_and(|cell| !cell.is_empty()));
    let header = header.max_by_key(|row| row.iter().filter(|cell| !cell.is_empty()).count());
    let heading = |column: usize| {
        let own = header.and_then(|header| header.get(column)).filter(|cell| !cell.is_empty());
        own.cloned().unwrap_or_else(|| format!("Column {}", column + 1))
    };
    let of_row = |row: &[String]| {
        let address = address_in(row, addresses)?;
        let seed = Entry::parse(without_last_delimiter(address)).ok()?.addresses().first()?.clone();
        let is_other = |&(column, cell): &(usize, &String)| {
            !cell.is_empty() && !std::ptr::eq(cell, address) && Some(column) != scopes && value_in(cell).is_none()
        };
        let mut cells = BTreeMap::<String, String>::new();
        for (column, cell) in row.iter().enumerate().filter(is_other) {
            cells
                .entry(heading(column))
                .and_modify(|text| *text += &format!("; {cell}"))
                .or_insert_with(|| cell.clone());
        }
        (!cells.is_empty()).then(|| SeedColumns { seed, cells: cells.into_iter().collect() })
    };
    rows.iter().filter_map(|(_, row)| of_row(row)).collect()
}

fn without_comment(line: &str) -> &str {
    let starts_comment = |&(at, _): &(usize, &str)| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    line[..line.match_indices('#').find(starts_comment).map_or(line.len(), |(at, _)| at)].trim()
}

/// A URL may hold commas, so one counts as a delimiter only in a line that is no URL, or when every line has one.
fn divides(lines: &[Cell], delimiter: char) -> bool {
    let rows: Vec<&str> =
        lines.iter().map(|(_, line)| line.as_str()).filter(|line| !line.starts_with(['+', '-'])).collect();
    let follows_a_url = |row: &&str| row.ends_with(delimiter) || row.contains(&format!("/{delimiter}"));
    let divided: Vec<&str> = rows.iter().copied().filter(|row| row.contains(delimiter)).collect();
    let has_an_address =
        |row: &&str| row.split(delimiter).any(|cell| Entry::parse(cell.trim().trim_matches('"')).is_ok());
    divided.iter().any(has_an_address)
        && (divided.iter().any(|row| Entry::parse(row).is_err() || follows_a_url(row))
            || (rows.len() > 1 && divided.len() == rows.len()))
}

fn rows(text: &str, delimiter: u8) -> Vec<(usize, Vec<String>)> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        // A record's position is that of any empty lines before it.
        let start = record.position()?;
        let rest = &text[start.byte() as usize..];
        let line = start.line() as usize + rest.len() - rest.trim_start_matches('\n').len();
        let cells: Vec<String> = record.iter().map(|cell| unquoted(cell.trim()).into()).collect();
        // A rule that someone added below the sheet may be a SURT, with commas of its own.
        let whole = without_comment(rest.trim_start_matches('\n').lines().next()?).trim_end_matches([';', '\t']);
        match cells.first()?.as_bytes() {
            [b'+' | b'-', ..] if cells[0].contains('(') => Some((line, vec![whole.into()])),
            [b'#', next, ..] if next.is_ascii_digit() => Some((line, cells)),
            [b'#', ..] => None,
            _ => Some((line, cells)),
        }
    };
    reader.records().filter_map(|record| row(record.ok()?)).collect()
}

/// Quotes stay on a cell that has a space before them. Those that belong to its text are kept.
fn unquoted(cell: &str) -> &str {
    let bare = cell.trim_matches('"');
    if bare.contains('"') { cell } else { bare }
}

/// A SURT ends in a comma by right.
fn without_last_delimiter(cell: &str) -> &str {
    if cell.starts_with(['+', '-']) { cell } else { cell.trim_end_matches([',', ';']) }
}

/// A row's cell in the column of addresses or, if that is empty, an address that stands elsewhere in it.
fn address_in(row: &[String], column: usize) -> Option<&String> {
    row.get(column).filter(|cell| !cell.is_empty()).or_else(|| row.iter().find(|cell| Entry::parse(cell).is_ok()))
}

/// A row's cell in the column of scopes, or else a cell that is written as on a line.
fn scope_in(row: &[String], column: Option<usize>) -> Option<&str> {
    let own = column.and_then(|column| row.get(column)).filter(|cell| !cell.is_empty());
    own.map(|cell| value_in(cell).unwrap_or(cell)).or_else(|| row.iter().find_map(|cell| value_in(cell)))
}

/// The rows above the first address.
fn headings(rows: &[(usize, Vec<String>)]) -> impl Iterator<Item = &Vec<String>> + Clone {
    rows.iter().map(|(_, row)| row).take_while(|row| row.iter().all(|cell| Entry::parse(cell).is_err()))
}

/// For each column, how many of its cells are entries.
fn addresses_in(rows: &[(usize, Vec<String>)]) -> Vec<usize> {
    let mut counts = Vec::new();
    for (column, cell) in rows.iter().filter(|(_, row)| row.len() > 1).flat_map(|(_, row)| row.iter().enumerate()) {
        counts.resize(counts.len().max(column + 1), 0);
        counts[column] += usize::from(Entry::parse(cell).is_ok());
    }
    counts
}

/// The column that is mostly addresses. Of several, the header must name one.
fn address_column(rows: &[(usize, Vec<String>)]) -> Result<usize, BadSeed> {
    let counts = addresses_in(rows);
    // A column with nothing else in it is no stray remark, however short.
    let filled = |column: usize| {
        rows.iter().filter(|(_, row)| row.len() > 1 && row.get(column).is_some_and(|cell| !cell.is_empty())).count()
    };
    let is_bare = |column: usize| filled(column) > 0 && filled(column) <= counts[column];
    let most = counts.iter().copied().max().unwrap_or_default();
    let headings = headings(rows);
    let is_headed = |column: usize, test: &dyn Fn(&str) -> bool| {
        headings.clone().any(|row| row.get(column).is_some_and(|cell| test(&cell.to_lowercase())))
    };
    let is_named = |heading: &str| heading.contains("seed") || heading.contains("url");
    let columns: Vec<usize> = (0..counts.len())
        .filter(|&column| {
            counts[column] * 2 > most || (counts[column] > 0 && (is_bare(column) || is_headed(column, &is_named)))
        })
        .collect();
    let headed = |test: &dyn Fn(&str) -> bool| {
        columns.iter().copied().filter(|&column| is_headed(column, test)).collect::<Vec<_>>()
    };
    let by_heading = [headed(&|heading| heading.contains("seed")), headed(&|heading| heading.contains("url"))];
    let chosen = [columns.clone()].into_iter().chain(by_heading).find(|columns| columns.len() == 1);
    chosen.map(|columns| columns[0]).ok_or_else(|| {
        let numbers: Vec<String> = columns.iter().map(|column| (column + 1).to_string()).collect();
        let problem = format!(
            "columns {} all hold web addresses; give the right one the heading \"Seed\", or put each address on a line of its own",
            numbers.join(" and ")
        );
        BadSeed { line: rows.get(headings.count()).map_or(1, |(line, _)| *line), problem }
    })
}

/// Drops titles and headers above the first address. What might be a mistyped address stays, to be reported.
fn without_headings(mut cells: Vec<Cell>) -> Vec<Cell> {
    let like_an_address = |word: &str| {
        word.contains("//") || word.trim_end_matches('.').contains('.') && word.contains(char::is_alphabetic)
    };
    // A lone word in lower case may be a host's name.
    let like_a_host = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_lowercase()) && !HEADERS.iter().any(|header| text.starts_with(header))
    };
    let is_heading = |text: &str| {
        Entry::parse(text).is_err()
            && !like_a_host(text)
            && !text.split_whitespace().next().is_some_and(like_an_address)
            && !text.contains("://")
    };
    let headings = cells.iter().position(|(_, text)| !is_heading(text)).unwrap_or(0);
    cells.split_off(headings)
}

//! Prints JSON and tables.

use std::io::Write;

use serde::Serialize;

use super::console::Console;

pub fn print_json(console: &mut dyn Console, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(console, "{}", serde_json::to_string_pretty(value)?)?)
}

/// Prints rows with their columns lined up.
pub fn print_table<const N: usize>(
    console: &mut dyn Console,
    header: [&str; N],
    rows: Vec<[String; N]>,
) -> anyhow::Result<()> {
    let rows: Vec<[String; N]> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut table = Vec::new();
    for row in rows {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}", cell.replace(char::is_control, " ")))
            .collect();
        writeln!(table, "{}", cells.join("  ").trim_end())?;
    }
    Ok(console.write_all(&table)?)
}

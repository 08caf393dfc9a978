//! Finds the sheet of an Excel workbook that holds the seeds.

use yearbook_extract::documents::{Sheet, read_workbook};

use super::Entry;

/// Whether a file starts like a ZIP, as .xlsx does, or like an older or encrypted Office file.
pub fn is_an_office_file(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0")
}

/// The sheet as text. Of several with addresses, the name must say which: another may list sites not to crawl.
pub fn seed_sheet(bytes: &[u8]) -> Result<String, String> {
    let sheets =
        read_workbook(bytes).map_err(|problem| format!("{problem}; save the list as .xlsx or as CSV UTF-8"))?;
    let has_addresses = |text: &String| text.split(['\t', '\n']).any(|cell| Entry::parse(cell).is_ok());
    let listing = |Sheet { name, shown, linked }| Some((name, [shown, linked].into_iter().find(has_addresses)?));
    let mut sheets: Vec<(String, String)> = sheets.into_iter().filter_map(listing).collect();
    let is_named = |name: &str| ["seed", "seeds"].contains(&name.trim().to_lowercase().as_str());
    if sheets.iter().any(|(name, _)| is_named(name)) {
        sheets.retain(|(name, _)| is_named(name));
    }
    if sheets.len() > 1 {
        let names: Vec<String> = sheets.iter().map(|(name, _)| format!("{name:?}")).collect();
        return Err(format!("the sheets {} all hold web addresses; name the right one \"Seeds\"", names.join(" and ")));
    }
    sheets.pop().map(|(_, text)| text).ok_or_else(|| "no visible sheet has a web address in it".into())
}

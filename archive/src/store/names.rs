//! What the name of a file in `warcs/` says about where it came from.

/// What the name of an imported file starts with.
pub const IMPORT_PREFIX: &str = "import-";
/// What separates the name of a file that an erasure rewrote from the random part that the new file gets.
pub const ERASURE_MARK: &str = ".erased-";

/// Whether a file of `warcs/` came in by an import, or was made from one that did.
pub fn is_imported(warc: &str) -> bool {
    warc.starts_with(IMPORT_PREFIX)
}

/// Whether an erasure wrote the file.
pub fn is_replacement(warc: &str) -> bool {
    warc.contains(ERASURE_MARK)
}

/// What a file's name has in common with those of all that replace it.
pub fn lineage(warc: &str) -> &str {
    warc.split_once(ERASURE_MARK).map_or(warc.trim_end_matches(".warc.gz"), |(start, _)| start)
}

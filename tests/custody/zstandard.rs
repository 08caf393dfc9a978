//! Importing `.warc.zst`.

use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, prose};

const PAGES: u64 = 40;

fn url(page: u64) -> String {
    format!("http://campus.test/{page}")
}

fn records() -> Vec<Vec<u8>> {
    (0..PAGES).map(|page| response(&url(page), "2019-06-01", &Reply::html(prose(page)))).collect()
}

fn frame(bytes: &[u8], dictionary: &[u8]) -> Vec<u8> {
    let mut compressor = zstd::bulk::Compressor::with_dictionary(3, dictionary).unwrap();
    compressor.include_checksum(true).unwrap();
    compressor.compress(bytes).unwrap()
}

/// The dictionary's frame is of kind 13.
fn skippable(kind: u32, bytes: &[u8]) -> Vec<u8> {
    [&(0x184d_2a50 + kind).to_le_bytes()[..], &(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// The dictionary's frame, and a frame for each record that cannot be read without it.
fn with_a_dictionary(store: impl Fn(&[u8]) -> Vec<u8>) -> Vec<Vec<u8>> {
    let dictionary = records()[..3].concat();
    let frames = records().into_iter().map(|record| frame(&record, &dictionary));
    [skippable(13, &store(&dictionary))].into_iter().chain(frames).collect()
}

#[test]
fn a_zstandard_warc_is_imported_in_each_framing() {
    let halves =
        |record: &Vec<u8>| [frame(&record[..200], &[]), skippable(0, b"note"), frame(&record[200..], &[])].concat();
    for (form, file) in [
        ("whole", frame(&records().concat(), &[])),
        ("two frames and an extension for each record", records().iter().flat_map(halves).collect()),
        ("an extension first", [skippable(0, b"size"), frame(&records().concat(), &[])].concat()),
        ("a dictionary", with_a_dictionary(<[u8]>::to_vec).concat()),
        ("a compressed dictionary", with_a_dictionary(|dictionary| frame(dictionary, &[])).concat()),
    ] {
        let yearbook = Yearbook::new();
        std::fs::create_dir(yearbook.path("in")).unwrap();
        yearbook.file("in/crawl.warc.zst", file);
        yearbook.ok(&["import", "in"]);
        assert!(yearbook.warcs()[0].to_str().unwrap().ends_with("-crawl.warc.gz"), "{form}");
        let stored: Vec<Vec<u8>> = yearbook.records().iter().map(|record| record.payload().to_vec()).collect();
        assert!(stored == (0..PAGES).map(|page| prose(page).into_bytes()).collect::<Vec<_>>(), "{form}");
        assert_eq!(yearbook.ok(&["get", &url(7)]), prose(7), "{form}");
    }
}

#[test]
fn a_damaged_or_cut_zstandard_frame_costs_only_its_record() {
    let (yearbook, mut frames) = (Yearbook::new(), with_a_dictionary(<[u8]>::to_vec));
    let middle = frames[11].len() / 2;
    frames[11][middle] ^= 0x55;
    frames[PAGES as usize].truncate(40);
    yearbook.file("crawl.warc.zst", frames.concat());
    yearbook.fails(&["import", "crawl.warc.zst"], 1, &format!("offset {}", frames[..11].concat().len()));
    let kept: Vec<String> = yearbook.records().iter().map(|record| record.url().into()).collect();
    assert_eq!(kept, (0..PAGES - 1).filter(|&page| page != 10).map(url).collect::<Vec<_>>());
}

#[test]
fn a_zstandard_dictionary_that_is_damaged_or_too_large_is_refused() {
    let yearbook = Yearbook::new();
    for (file, says) in [
        (skippable(13, &[1; 100])[..50].to_vec(), "dictionary is cut short or damaged"),
        (skippable(13, b"\x37\xa4\x30\xec and no tables"), "dictionary is cut short or damaged"),
        (b"\x5d\x2a\x4d\x18\xff\xff\xff\xff".to_vec(), "larger than 8 MB"),
        (skippable(13, &frame(&vec![0; 9 << 20], &[])), "larger than 8 MB"),
    ] {
        yearbook.file("crawl.warc.zst", file);
        yearbook.fails(&["import", "crawl.warc.zst"], 1, says);
    }
    assert!(yearbook.warcs().is_empty());
}

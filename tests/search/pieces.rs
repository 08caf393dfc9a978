//! Files that another crawler recorded as several 206 responses.

use std::ops::Range;

use serde_json::Value;
use yearbook_formats::digest::sha1_of;

use super::at;
use crate::support::files::pdf;
use crate::support::program::column;
use crate::support::warcs::{self, record};
use crate::support::{Reply, Yearbook, noise, random};

const SMALL_SHARDS: &str = "[storage]\nshard_size = '1kB'";

fn book() -> Vec<u8> {
    pdf("Book", "palimpsest")
}

fn reply(file: &[u8], range: Range<usize>) -> Reply {
    let stated = format!("bytes {}-{}/{}", range.start, range.end - 1, file.len());
    Reply::new("application/pdf", &file[range]).status(206).header("Content-Range", &stated)
}

fn date(second: usize) -> String {
    format!("2025-01-01T{:02}:{:02}:{:02}Z", second / 3600, second / 60 % 60, second % 60)
}

fn timestamp(second: usize) -> String {
    date(second).replace(['-', 'T', ':', 'Z'], "")
}

fn piece(name: &str, second: usize, reply: Reply) -> Vec<u8> {
    record("response", &at(name), &date(second), "", &reply.to_bytes())
}

/// In seconds 1 to 3. The fourth repeats the second.
fn thirds(name: &str, file: &[u8]) -> [Vec<u8>; 4] {
    [(1, 0..250), (2, 250..500), (3, 500..file.len()), (4, 250..500)]
        .map(|(second, range)| piece(name, second, reply(file, range)))
}

fn revisit(name: &str, second: usize, file: &[u8], range: Range<usize>) -> Vec<u8> {
    let digest = format!("WARC-Payload-Digest: {}\r\n", sha1_of(&file[range.clone()]).unwrap());
    let bytes = reply(file, range.clone()).to_bytes();
    record("revisit", &at(name), &date(second), &digest, &bytes[..bytes.len() - range.len()])
}

fn statuses(yearbook: &Yearbook, name: &str) -> Vec<u64> {
    let rows: Value = serde_json::from_str(&yearbook.run(&["captures", "--json", &at(name)]).out).unwrap_or_default();
    rows.as_array().into_iter().flatten().map(|row| row["status"].as_u64().unwrap()).collect()
}

fn got(yearbook: &Yearbook, name: &str) -> Vec<u8> {
    yearbook.run(&["get", &at(name)]).bytes
}

/// Runs `hide` or `erase` for the captures of one second.
fn take_down(yearbook: &Yearbook, command: &[&str], name: &str, second: usize) {
    let time = timestamp(second);
    yearbook.ok(&[command, &[&at(name), "--from", &time, "--to", &time, "--reason", "asked"]].concat());
}

/// The index passes `verify`, and one that is built anew gives the same answers.
#[track_caller]
fn assert_a_rebuild_agrees(yearbook: &Yearbook) {
    let answers = || {
        yearbook.ok(&["verify"]);
        let found = yearbook.json(&["search", "palimpsest"]);
        let captures = yearbook.run(&["export", "--format", "cdxj", "--output", "-"]).out;
        (captures, found["total"].clone(), column(&found["results"], "timestamp"))
    };
    let before = answers();
    yearbook.ok(&["rebuild"]);
    assert_eq!(before, answers());
}

#[test]
fn pieces_replay_and_are_found_and_exported_as_their_file() {
    let (yearbook, book) = (Yearbook::new(), book());
    let ranges = [300..book.len(), 0..2, 0..100, 0..100, 50..320, 10..20];
    let pieces: Vec<_> = (1..).zip(ranges).map(|(second, range)| piece("book", second, reply(&book, range))).collect();
    yearbook.import(&pieces);
    // They are known again in another file.
    yearbook.import(&pieces[..2]);
    assert_eq!(yearbook.captures_of(&at("book")).len(), pieces.len());
    assert_eq!(yearbook.json(&["captures", &at("book")])[0]["joined"], true);

    yearbook.ok(&["export", "--format", "warc", "--output", "out.warc.gz"]);
    let (exported, path) = (Yearbook::new(), yearbook.path("out.warc.gz"));
    let whole = warcs::read(&path).pop().unwrap();
    assert!(whole.payload() == book && !whole.head().contains("content-range"), "{}", whole.head());
    assert!(whole.field("WARC-Record-ID").starts_with("<urn:uuid:"));
    exported.ok(&["import", path.to_str().unwrap()]);
    for yearbook in [&yearbook, &exported] {
        assert_eq!((statuses(yearbook, "book"), got(yearbook, "book")), (vec![200], book.clone()));
        assert_eq!(yearbook.found(&["palimpsest"]), [at("book")]);
        assert_a_rebuild_agrees(yearbook);
        let (server, address) = (yearbook.serve(&[]), format!("/web/{}id_/{}", timestamp(3), at("book")));
        assert_eq!(server.get(&address).body, book);
        assert_eq!(server.get_with(&address, &[("Range", "bytes=90-329")]).body, book[90..330]);
    }
}

#[test]
fn pieces_with_a_gap_or_of_different_versions_are_not_joined() {
    let (yearbook, book) = (Yearbook::new(), book());
    let (start, rest) = (|| reply(&book, 0..200), || reply(&book, 200..book.len()));
    let (longer, other) = ([&book[..], b"\n"].concat(), noise(1, book.len()));
    let modified = |reply: Reply, day| reply.header("Last-Modified", &format!("{day} Jan 2024 00:00:00 GMT"));
    let trickle = (1..9).map(|step| (step * 3000, reply(&book, 0..9)));
    let cases = [
        ("gap", vec![(1, start()), (2, start()), (3, reply(&book, 201..book.len()))]),
        ("tag", vec![(1, start().header("ETag", "a")), (2, rest().header("ETag", "b"))]),
        ("modified", vec![(1, modified(start(), 1)), (2, modified(rest(), 2))]),
        ("length", vec![(1, start()), (2, reply(&longer, 200..longer.len()))]),
        ("pause", vec![(1, start()), (3602, rest())]),
        ("trickle", trickle.chain([(0, start()), (27_000, rest())]).collect()),
        (
            "bytes",
            vec![
                (1, start()),
                (2, reply(&book, 200..300)),
                (3, reply(&other, 200..300)),
                (4, reply(&other, 300..book.len())),
            ],
        ),
    ];
    let records =
        cases.iter().flat_map(|(name, own)| own.iter().map(|(second, own)| piece(name, *second, own.clone())));
    yearbook.import(&records.collect::<Vec<_>>());
    for (name, pieces) in cases {
        assert_eq!(statuses(&yearbook, name), vec![206; pieces.len()], "{name}");
    }
    assert_eq!(yearbook.found(&["palimpsest"]), [""; 0]);
}

#[test]
fn pieces_in_several_warcs_are_joined_alike_in_any_order() {
    let book = book();
    let mut records = thirds("book", &book).to_vec();
    records.extend([revisit("book", 9000, &book, 250..500), revisit("book", 9001, &book, 0..250)]);
    records.push(piece("book", 9002, reply(&book, 400..book.len())));
    for seed in 0..4 {
        let (yearbook, mut next) = (Yearbook::with(if seed % 2 == 0 { SMALL_SHARDS } else { "" }), random(seed));
        records.sort_by_cached_key(|_| next());
        records.chunks(2).for_each(|warc| yearbook.import(warc));
        let captures = yearbook.json(&["captures", &at("book")]);
        assert_eq!(column(&captures, "timestamp"), [1, 9000].map(timestamp), "seed {seed}");
        assert_eq!(got(&yearbook, "book"), book, "seed {seed}");
        assert_a_rebuild_agrees(&yearbook);
    }
}

#[test]
fn pieces_in_the_shards_of_two_data_folders_are_joined() {
    let (here, there, book) = (Yearbook::new(), Yearbook::new(), book());
    here.import(&thirds("book", &book)[..2]);
    there.import(&thirds("book", &book)[2..]);
    here.ok(&["import", "--shards", there.data.to_str().unwrap()]);
    assert_eq!((statuses(&here, "book"), got(&here, "book")), (vec![200], book));
    assert_a_rebuild_agrees(&here);
}

#[test]
fn a_late_piece_that_shows_a_change_withdraws_the_file() {
    let (yearbook, book) = (Yearbook::with(SMALL_SHARDS), book());
    let ranges = [(0, 0..100), (1, 100..200), (3, 200..book.len())];
    yearbook.import(&ranges.map(|(second, range)| piece("book", second, reply(&book, range))));
    assert_eq!(yearbook.found(&["palimpsest"]), [at("book")]);
    yearbook.import(&[piece("book", 2, reply(&noise(1, book.len()), 100..200))]);
    assert_eq!((statuses(&yearbook, "book"), yearbook.found(&["palimpsest"])), (vec![206; 4], vec![]));
    assert_a_rebuild_agrees(&yearbook);
}

#[test]
fn hiding_any_piece_hides_the_file_and_all_its_pieces() {
    for (second, is_ordered_first) in [(1, false), (2, false), (4, false), (1, true), (3, true)] {
        let (yearbook, book) = (Yearbook::new(), book());
        let hide = || take_down(&yearbook, &["hide"], "book", second);
        is_ordered_first.then(hide);
        yearbook.import(&thirds("book", &book));
        (!is_ordered_first).then(hide);
        assert_eq!((statuses(&yearbook, "book"), got(&yearbook, "book")), (vec![], vec![]), "{second}");
        assert_eq!(yearbook.json(&["search", "palimpsest"])["total"], 0);
        let server = yearbook.serve(&[]);
        for second in 1..5 {
            assert_eq!(server.get(&format!("/web/{}id_/{}", timestamp(second), at("book"))).status, 404);
        }
        yearbook.ok(&["unhide", &at("book"), "--reason", "settled"]);
        assert_eq!(got(&yearbook, "book"), book);
    }
}

#[test]
fn erasing_the_file_or_any_piece_erases_all_its_pieces_for_good() {
    for second in [1, 2, 4] {
        let (yearbook, book, later) = (Yearbook::with(SMALL_SHARDS), book(), pdf("Later", "vellum"));
        let pieces = thirds("book", &book);
        yearbook.import(&[pieces[0].clone(), revisit("other", 5, &book, 0..250)]);
        yearbook.import(&[piece("book", 9000, reply(&later, 0..300)), pieces[1].clone()]);
        yearbook.import(&pieces[2..]);
        yearbook.import(&[piece("book", 9001, reply(&later, 300..later.len()))]);
        take_down(&yearbook, &["erase", "--yes"], "book", second);
        yearbook.import(&pieces);
        let dates: Vec<_> =
            yearbook.captures_of(&at("book")).iter().map(|own| own.field("WARC-Date").to_owned()).collect();
        assert!(dates.len() == 2 && dates.iter().all(|own| *own >= date(9000)), "{dates:?}");
        assert_eq!((statuses(&yearbook, "book"), got(&yearbook, "book")), (vec![200], later));
        assert_eq!(got(&yearbook, "other"), book[..250]);
        assert_eq!([yearbook.found(&["palimpsest"]), yearbook.found(&["vellum"])], [vec![], vec![at("book")]]);
        assert_a_rebuild_agrees(&yearbook);
    }
}

#[test]
fn copies_go_with_all_their_pieces_and_a_file_that_only_shares_one_is_not_erased() {
    for command in [&["hide", "--copies"][..], &["erase", "--copies", "--yes"]] {
        let (yearbook, book) = (Yearbook::new(), book());
        let other = [&book[..250], &noise(1, 500)].concat();
        yearbook.import(&[thirds("book", &book), thirds("other", &other)].concat());
        yearbook.import(&[
            piece("mirror", 10, reply(&book, 0..400)),
            piece("mirror", 11, reply(&book, 400..book.len())),
            piece("stray", 12, reply(&book, 0..250)),
            piece("whole", 13, Reply::new("application/pdf", book.clone())),
        ]);
        take_down(&yearbook, command, "book", 2);
        for name in ["book", "mirror", "stray", "whole"] {
            assert_eq!(statuses(&yearbook, name), [0; 0], "{name}");
            assert_eq!(yearbook.captures_of(&at(name)).is_empty(), command[0] == "erase", "{name}");
        }
        // The piece that it shares is hidden until a curator has looked at it.
        assert_eq!(statuses(&yearbook, "other"), [0; 0]);
        yearbook.ok(&["unhide", &at("other"), "--reason", "another file"]);
        assert_eq!(got(&yearbook, "other"), other);

        yearbook.import(&[piece("late", 20, reply(&book, 0..99)), piece("late", 21, reply(&book, 99..book.len()))]);
        assert_eq!(statuses(&yearbook, "late"), [0; 0]);
        assert_eq!(yearbook.json(&["search", "palimpsest"])["total"], 0);
    }
}

#[test]
fn a_piece_that_is_hidden_for_its_bytes_hides_a_file_that_comes_later() {
    let (yearbook, book) = (Yearbook::new(), book());
    yearbook.import(&[piece("stray", 1, reply(&book, 250..500))]);
    yearbook.ok(&["hide", &at("stray"), "--copies", "--reason", "asked"]);
    yearbook.import(&thirds("book", &book));
    assert_eq!(statuses(&yearbook, "book"), [0; 0]);
    assert_eq!(yearbook.json(&["search", "palimpsest"])["total"], 0);
}

#[test]
fn a_file_that_loses_a_piece_leaves_nothing_in_the_index() {
    let (yearbook, book) = (Yearbook::with(SMALL_SHARDS), book());
    let [first, second, third, _] = thirds("book", &book);
    yearbook.import(&[first]);
    yearbook.import(&[second, third]);
    // An order that was made before the pieces were joined names only the one.
    take_down(&yearbook, &["hide"], "book", 2);
    let mut rules: Value = serde_json::from_str(&yearbook.read("custody/rules.json")).unwrap();
    let takedowns = rules["takedowns"].as_array_mut().unwrap();
    takedowns.truncate(1);
    takedowns[0]["effect"] = "erasing".into();
    yearbook.write("custody/rules.json", rules.to_string());
    yearbook.ok(&["erase", &at("unrelated"), "--yes", "--reason", "asked"]);

    assert_eq!((statuses(&yearbook, "book"), yearbook.captures_of(&at("book")).len()), (vec![206, 206], 2));
    let holds_the_word = |path: &std::path::PathBuf| {
        std::fs::read(path).is_ok_and(|bytes| bytes.windows(10).any(|own| own == b"palimpsest"))
    };
    assert_eq!(yearbook.files().into_iter().find(holds_the_word), None);
    assert_a_rebuild_agrees(&yearbook);
}

#[test]
fn the_public_gets_a_file_only_if_every_piece_was_public() {
    let (yearbook, book) = (Yearbook::with("[access]\nreaders = 'anyone'"), book());
    let from = |name: &str, second, address: &str, range| {
        let fields = format!("WARC-IP-Address: {address}\r\n");
        record("response", &at(name), &date(second), &fields, &reply(&book, range).to_bytes())
    };
    yearbook.import(&[
        from("open", 1, "130.88.0.1", 0..200),
        from("open", 2, "130.88.0.1", 200..book.len()),
        from("mixed", 1, "130.88.0.1", 0..200),
        from("mixed", 2, "10.0.0.1", 200..book.len()),
    ]);
    yearbook.ok(&["export", "--format", "warc", "--output", "out.warc.gz"]);
    let exported = Yearbook::with("[access]\nreaders = 'anyone'");
    exported.ok(&["import", yearbook.path("out.warc.gz").to_str().unwrap()]);
    for yearbook in [yearbook, exported] {
        assert_eq!(got(&yearbook, "mixed"), book);
        let server = yearbook.serve(&[]);
        let is_served = |name| server.get(&format!("/web/2025id_/{}", at(name))).body == book;
        let found = server.get("/api/search?q=palimpsest").text();
        assert_eq!(
            ["open", "mixed"].map(|name| (is_served(name), found.contains(&at(name)))),
            [(true, true), (false, false)]
        );
    }
}

/// With the WARC of the earlier files damaged, any reading of their records would fail.
#[test]
fn joining_and_opening_a_file_read_no_piece_of_another() {
    let (yearbook, book) = (Yearbook::new(), book());
    let files = |numbers: Range<usize>| {
        let halves = |number: usize| [(2 * number, 0..200), (2 * number + 1, 200..book.len())];
        let reply = |second: usize, range| reply(&book, range).header("ETag", &(second / 2 % 2).to_string());
        Vec::from_iter(numbers.flat_map(halves).map(|(second, range)| piece("book", second, reply(second, range))))
    };
    yearbook.import(&files(0..300));
    let earlier = yearbook.warcs().pop().unwrap();
    let length = earlier.metadata().unwrap().len();
    std::fs::write(&earlier, vec![0; length as usize]).unwrap();
    yearbook.file("more.warc", files(300..302).concat());
    let imported = yearbook.run(&["import", "more.warc"]);
    assert!(imported.code == 0 && !imported.err.contains("not joined"), "{}", imported.err);
    assert_eq!((statuses(&yearbook, "book"), got(&yearbook, "book")), (vec![200; 302], book));
}

#[test]
fn pieces_that_differ_where_they_overlap_are_not_joined() {
    let (yearbook, old, new) = (Yearbook::new(), noise(1, 300), noise(2, 300));
    yearbook.import(&[piece("rents", 1, reply(&old, 0..100)), piece("rents", 2, reply(&new, 2..300))]);
    assert_eq!(statuses(&yearbook, "rents"), [206, 206]);
}

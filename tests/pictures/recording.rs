//! The screenshots that a crawl hands to the archive, with pictures that no browser could be made to repeat exactly.

use image::{ImageFormat, Rgba, RgbaImage};
use url::Url;
use yearbook_archive::archive::{Archive, Limits};
use yearbook_archive::recording::screenshots::Shot;
use yearbook_archive::store::exchange::Provenance;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Clock;

use super::{HOME, RED, encoded, png};
use crate::custody::erasure::holding;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

const PORTRAIT: &str = "http://campus.test/portrait.png";

/// A white window with a square in its corner.
fn window(side: u32) -> Vec<u8> {
    let picture = RgbaImage::from_fn(640, 480, |x, y| Rgba(if x.max(y) < side { RED } else { [255; 4] }));
    encoded(picture, ImageFormat::Jpeg)
}

/// Captures the home page and its portrait in a month of 2019, and records screenshots of it.
fn crawl(yearbook: &Yearbook, month: u32, shots: &[(Shot, &[u8])]) {
    let day = format!("2019-{month:02}-01");
    let portrait = Reply::new("image/png", png([month as u8, 0, 0, 255]));
    yearbook.import(&[response(HOME, &day, &Reply::html(&day)), response(PORTRAIT, &day, &portrait)]);
    let ownership = DataFolder::new(&yearbook.data).try_own().unwrap().unwrap();
    let archive =
        Archive::open(ownership.into(), Limits::default(), yearbook_crawler::erasure::clean_logs, &[]).unwrap();
    let provenance = Provenance { crawl: day, collection: "campus".into(), clock: Clock::SYSTEM };
    let recording = archive.recording(provenance).unwrap();
    let (capture, _) = recording.reopen(&HOME.parse().unwrap(), None).unwrap();
    let loaded: [Url; 2] = [HOME, PORTRAIT].map(|url| url.parse().unwrap());
    for (shot, jpeg) in shots {
        recording.record_screenshot(&capture, *shot, jpeg, loaded.iter()).unwrap();
    }
    recording.finish().unwrap();
}

/// Each screenshot that is stored, as its kind and month.
fn stored(yearbook: &Yearbook) -> Vec<String> {
    let shots = yearbook.records().into_iter().filter(|record| record.field("Content-Type") == "image/jpeg");
    let mut shots: Vec<String> =
        shots.map(|shot| format!("{} {}", &shot.field("WARC-Date")[5..7], shot.url().replace(HOME, ""))).collect();
    shots.sort();
    shots
}

fn address(route: &str, month: u32) -> String {
    format!("/{route}/2019{month:02}01120000/{HOME}")
}

#[test]
fn a_screenshot_is_kept_only_if_it_differs_and_the_last_stands_for_later_captures() {
    let (yearbook, [first, almost, other, broken]) = (Yearbook::new(), [0, 8, 100, 300].map(window));
    crawl(&yearbook, 1, &[(Shot::Capture, &first)]);
    crawl(&yearbook, 2, &[(Shot::Capture, &almost), (Shot::Replay, &broken)]);
    crawl(&yearbook, 3, &[(Shot::Capture, &other)]);
    assert_eq!(stored(&yearbook), ["01 urn:view:", "02 urn:replayView:", "03 urn:view:"]);
    yearbook.ok(&["verify"]);
    let server = yearbook.serve(&[]);
    assert!([1, 2, 3].map(|month| server.get(&address("screenshot", month)).body) == [first.clone(), first, other]);
    let replays = [1, 2, 3].map(|month| server.get(&address("replay-screenshot", month)));
    assert!(replays.each_ref().map(|replay| replay.status) == [404, 200, 404] && replays[1].body == broken);
    yearbook.ok(&["hide", PORTRAIT, "--from", "2019-02", "--to", "2019-02", "--reason", "asked"]);
    assert_eq!(server.get(&address("replay-screenshot", 2)).status, 404);
    assert_eq!(server.get(&address("screenshot", 3)).status, 200);
}

#[test]
fn an_erased_screenshot_leaves_the_backup_too_and_is_not_replaced_by_an_earlier_one() {
    let (yearbook, backup, [first, second]) = (Yearbook::new(), Yearbook::new(), [0, 100].map(window));
    crawl(&yearbook, 1, &[(Shot::Capture, &first)]);
    crawl(&yearbook, 2, &[(Shot::Capture, &second), (Shot::Replay, &first)]);
    let folder = backup.data.join("copy");
    yearbook.configure(&format!("[backup]\nto = {folder:?}"));
    yearbook.ok(&["backup"]);
    assert_eq!(holding(&backup, "urn:replayView:").len(), 1);
    yearbook.ok(&["erase", PORTRAIT, "--from", "2019-02", "--to", "2019-02", "--reason", "asked", "--yes"]);
    assert_eq!((stored(&yearbook), holding(&backup, "urn:replayView:").len()), (vec!["01 urn:view:".into()], 0));
    // The same look is kept again, since the screenshot that stood for it has gone.
    crawl(&yearbook, 3, &[(Shot::Capture, &second)]);
    let server = yearbook.serve(&[]);
    assert_eq!([1, 2, 3].map(|month| server.get(&address("screenshot", month)).status), [200, 404, 200]);
}

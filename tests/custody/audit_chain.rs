//! The audit trail's hash chain.

use crate::support::Yearbook;

const TRAIL: &str = "custody/audit.jsonl";

/// With 2 entries from before the chain, and 4 in it.
fn archive() -> Yearbook {
    let yearbook = Yearbook::new();
    let old = |name| {
        format!("{{\"time\":\"20190601120000\",\"by\":\"jo\",\"action\":\"token add\",\"subject\":\"{name}\"}}\n")
    };
    yearbook.write(TRAIL, old("a") + &old("b"));
    ["c", "d", "e", "f"].iter().for_each(|name| drop(yearbook.ok(&["token", "add", name])));
    yearbook
}

#[test]
fn verify_finds_each_edited_removed_or_reordered_entry() {
    let yearbook = archive();
    let (trail, head) = (yearbook.read(TRAIL), yearbook.read("audit.head"));
    yearbook.ok(&["verify"]);
    type Change = fn(&mut Vec<String>, usize);
    let changes: [Change; 5] = [
        |lines, at| lines.insert(at + 1, lines[0].replace("jo", "al")),
        |lines, at| lines[at] = lines[at].replace("token add", "user add"),
        |lines, at| drop(lines.remove(at)),
        |lines, at| lines.swap(at, (at + 1) % 6),
        |lines, at| lines[at].truncate(20),
    ];
    for (change, at) in changes.into_iter().flat_map(|change| [0, 3, 5].map(|at| (change, at))) {
        let mut lines = Vec::from_iter(trail.lines().map(String::from));
        change(&mut lines, at);
        yearbook.write(TRAIL, lines.join("\n") + "\n");
        yearbook.write("audit.head", &head);
        // A later act covers nothing up.
        for _ in 0..2 {
            let verified = yearbook.run(&["verify"]);
            assert!(verified.code == 1 && verified.out.contains("audit.jsonl"), "{lines:#?}");
            yearbook.ok(&["release", "campus.test", "--reason", "public"]);
        }
    }
    assert!(yearbook.ok(&["status"]).contains("audit trail is not as it was written"));
    yearbook.ok(&["audit", "--accept-breaks", "the disk failed"]);
    yearbook.ok(&["verify"]);
    assert!(yearbook.ok(&["audit"]).contains("the disk failed"));
}

#[test]
fn a_torn_line_is_no_break_and_a_restore_mends_or_joins_trails() {
    let (yearbook, fresh) = (archive(), Yearbook::new());
    yearbook.write(TRAIL, yearbook.read(TRAIL) + "{\"time\":\"2027");
    yearbook.ok(&["token", "add", "g"]);
    yearbook.ok(&["verify"]);
    let (backup, trail) = (yearbook.path("backup"), yearbook.read(TRAIL));
    yearbook.ok(&["backup", backup.to_str().unwrap()]);
    yearbook.write(
        TRAIL,
        trail.lines().filter(|line| !line.contains("\"d\"")).map(|line| format!("{line}\n")).collect::<String>(),
    );
    assert_eq!(yearbook.run(&["verify"]).code, 1);
    fresh.ok(&["token", "add", "own"]);
    for archive in [&yearbook, &fresh] {
        archive.ok(&["restore", backup.to_str().unwrap()]);
        archive.ok(&["verify"]);
        assert!(archive.read(TRAIL).starts_with(&trail));
    }
    assert!(!yearbook.read(TRAIL).contains("accept breaks") && fresh.read(TRAIL).contains("\"own\""));
}

#[test]
fn a_restore_replaces_an_edited_entry_and_accepts_no_forged_one() {
    let (yearbook, forger) = (archive(), Yearbook::new());
    let (backup, trail) = (yearbook.path("backup"), yearbook.read(TRAIL));
    let restore = || yearbook.run(&["restore", backup.to_str().unwrap()]).err;
    yearbook.ok(&["backup", backup.to_str().unwrap()]);
    yearbook.write(TRAIL, trail.replace("\"d\"", "\"forged\""));
    assert!(restore().contains("audit.replaced.jsonl") && !yearbook.read(TRAIL).contains("forged"));
    yearbook.ok(&["verify"]);

    forger.ok(&["token", "add", "forged"]);
    yearbook.write(TRAIL, forger.read(TRAIL));
    assert!(restore().contains("still broken"));
    assert_eq!(yearbook.run(&["verify"]).code, 1);
}

#[test]
fn a_trail_from_before_the_chain_is_covered_once_it_is_opened() {
    let (yearbook, old) = (Yearbook::new(), archive().read(TRAIL));
    yearbook.write(TRAIL, old.split_inclusive('\n').take(2).collect::<String>());
    yearbook.ok(&["verify"]);
    yearbook.write(TRAIL, old.split_inclusive('\n').nth(1).unwrap());
    assert_eq!(yearbook.run(&["verify"]).code, 1);
}

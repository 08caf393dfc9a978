//! Seeds, schedules and the scope.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Reply, Site, Yearbook};

#[test]
fn seeds_are_pasted_uploaded_and_edited_and_comments_stay() {
    let site = Site::new();
    site.page("/", "home");
    let yearbook = Yearbook::new();
    let start = format!("# ours\n{}/ # the main site\n", site.origin);
    yearbook.write("seeds/main.txt", &start);
    yearbook.ok(&["crawl"]);
    let (curator, list) = (yearbook.curate(), || yearbook.read("seeds/main.txt"));
    let add = |typed: &str, file: &[u8]| {
        curator.upload(
            "/collections",
            &[("action", b"add"), ("collection", b"main"), ("addresses", typed.as_bytes()), ("file", file)],
        )
    };

    let sheet = format!("\u{feff}Name;Address\r\nΦυσική;{}\r\n", site.url("/physics/"));
    let pasted = format!("# for the library\r\n{}\r\n", site.url("/library/"));
    add(&pasted, &sheet.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .says(&["The seeds are in the list", "3 seeds"]);
    let grown = list();
    assert!(
        grown.starts_with(&(start + &pasted.replace('\r', "")))
            && grown.contains("# Φυσική;")
            && grown.ends_with("/physics/\n"),
        "{grown}"
    );
    add(&pasted, b"").says(&["3 seeds"]);
    assert_eq!(
        add("\nphysics department", b"")
            .says(&["in the addresses that you entered, line 2", "physics department"])
            .status,
        400
    );
    add("", b"").says(&["no address was given"]);
    assert_eq!(list(), grown);

    let revision = &curator.get("/collections/main").all("name=\"revision\" value=\"(\\w+)")[0];
    let save =
        |text: &str| curator.send("/collections/main", &[("action", "seeds"), ("revision", revision), ("list", text)]);
    save("# kept\r\nhtp://wrong").says(&["line 2", "# kept"]);
    save(&format!("# only this\r\n{}\r\n", site.origin)).says(&["The seed list is saved", "1 seed"]);
    save("# from an old page").says(&["changed elsewhere meanwhile", "# from an old page"]);
    assert_eq!(list(), format!("# only this\n{}\n", site.origin));
    curator.get("/audit").says(&["edit seeds main", &format!("removed {}", site.url("/library/"))]);

    let ansi = [b"# Universit\xe9\r\n", site.origin.as_bytes(), b"\r\n"].concat();
    yearbook.write("seeds/main.txt", &ansi);
    add(&format!("{} # until 2030", site.origin), b"");
    assert_eq!(
        fs::read(yearbook.data.join("seeds/main.txt")).unwrap(),
        [&ansi, site.origin.as_bytes(), b" # until 2030\n"].concat()
    );
    let revision = &curator.get("/collections/main").all("name=\"revision\" value=\"(\\w+)")[0];
    curator
        .send("/collections/main", &[("action", "seeds"), ("revision", revision), ("list", "# Universit\u{fffd}")])
        .says(&["not UTF-8"]);

    let named = |name: &[u8]| {
        curator.upload("/collections", &[("action", b"add"), ("collection", name), ("addresses", b"-old.test")])
    };
    named(b"../escape").says(&["cannot be a collection's name"]);
    assert!(named("Τμήμα 2".as_bytes()).says(&["Τμήμα 2", "0 seeds"]).url.contains("/collections/%CE"));
    curator.send("/collections/Τμήμα 2", &[("action", "remove")]).says(&["The collection is removed", "!Τμήμα"]);
    assert!(yearbook.files().iter().any(|path| path.to_string_lossy().contains("Τμήμα 2.txt.removed")));
}

#[test]
fn a_schedule_shows_its_runs_and_is_saved_among_the_comments() {
    let site = Site::new();
    site.page("/", "<a href=/private/a>a</a>")
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /private"));
    let yearbook =
        Yearbook::with("# ask the dean first\n[host.'intranet.test'] # secret\nusername = 'a'\npassword = 'b'");
    yearbook.ok(&["crawl", &site.origin]);
    let (path, before) = (yearbook.data.join("yearbook.toml"), yearbook.read("yearbook.toml"));
    fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    let curator = yearbook.curate();
    let send = |action, field, value| curator.send("/collections/main", &[("action", action), (field, value)]);

    curator.get("/collections/main").says(&["No crawl is scheduled"]);
    assert_eq!(
        send("preview", "schedule", "30 4 29 2 *")
            .says(&["Not saved yet"])
            .all("<li>\\w+ (29 February) \\d+, 04:30 UTC")
            .len(),
        5
    );
    send("schedule", "schedule", "0 25 * * *").says(&["\"25\" is wrong for the hour"]);
    send("exclude", "pattern", "regex:(").says(&["unclosed group"]);
    send("exclude", "pattern", "campus.test/*/print").says(&["only at its end", "regex:"]);
    assert_eq!(yearbook.read("yearbook.toml"), before);
    send("schedule", "schedule", " 30 4 29 2 * ").says(&["The schedule is saved", "29 February"]);
    send("exclude", "pattern", "regex:\"print'\\d").says(&["The pattern is excluded"]);
    assert!(
        yearbook.read("yearbook.toml").starts_with(&before)
            && path.metadata().unwrap().permissions().mode() & 0o777 == 0o600
    );
    assert_eq!(yearbook.json(&["status"])["collections"][0]["schedule"], "30 4 29 2 *");

    send("exclude", "pattern", "regex:print");
    let test = |url: &str| curator.get(&format!("/collections/main?test={url}"));
    test(&site.url("/")).says(&["Yes,", "In the last crawl, it was fetched, and answered 200"]);
    test(&site.url("/private/a")).says(&["No: robots.txt forbids it"]);
    test(&site.url("/print")).says(&["No: it is excluded by regex:print"]);
    test("other.test").says(&["No: it is outside the scope of every seed"]);
    send("include", "excluded", "regex:print");
    test(&site.url("/print")).says(&["Yes,"]);

    yearbook.write("yearbook.toml", "oops = 1");
    curator.get("/crawls").says(&["line 1: unknown field", "Past crawls"]);
    send("schedule", "schedule", "never").says(&["That was not done"]);
}

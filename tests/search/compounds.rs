//! Words within compounds and identifiers.

use super::{found_by, near, sorted};
use crate::support::Reply;
use crate::support::warcs::archive_of;

fn page(path: &'static str, language: &str, title: &str, words: &str) -> (&'static str, &'static str, Reply) {
    (
        path,
        "2020-01-10",
        Reply::html(format!("<html lang={language}><meta charset=utf-8><title>{title}</title><p>{words}")),
    )
}

#[test]
fn a_compound_is_found_by_its_parts() {
    let yearbook = archive_of(&[
        page("p", "de", "Druckereinrichtung", "Hier steht alles, was Sie dazu wissen müssen."),
        page("regeln", "de", "Regeln", "Die Prüfungsordnung gilt für alle, die hier studieren."),
        page("kontakt", "de", "Kontakt", "Das Prüfungsamt hilft Ihnen vor jeder Prüfung gern weiter."),
        page("essen", "de", "Essen", "Heute gibt es Kartoffeln, und das Referat fällt aus."),
        page("zugang", "de", "Zugang", "So können Sie ein Konto anlegen und es wieder löschen."),
        page("nl", "nl", "Fietsenstalling", "Die staat achter het gebouw van de universiteit."),
        page("sv", "sv", "Kursutvärdering", "Den görs efter varje termin av alla som har läst."),
        page("geld", "nl", "Collegegeld", "Het wordt elk jaar betaald, net als de parkeervergunning."),
        page("sprache", "de", "Sprachkurs", "Dazu gibt es eine Studienberatung, die nichts kostet."),
        page("verb", "sv", "Program", "Kör install när paketet inte är installerat, och se configuration."),
        page("fi", "fi", "Kirjastokortti", "Sen saa jokainen, joka opiskelee täällä."),
    ]);
    let server = yearbook.serve(&[]);
    for (query, expected) in [
        ("Drucker einrichten", &["p"][..]),
        ("Wie richte ich einen Drucker ein?", &["p"]),
        ("wie lege ich ein Konto an", &["zugang"]),
        ("Einrichtung", &["p"]),
        ("Prüfungen", &["kontakt", "regeln"]),
        ("Ordnung Prüfung", &["regeln"]),
        ("Amt", &["kontakt"]),
        ("stalling fietsen", &["nl"]),
        ("utvärdering av kursen", &["sv"]),
        ("geld college", &["geld"]),
        ("vergunning parkeren", &["geld"]),
        ("Kurs Sprache", &["sprache"]),
        ("Beratung zum Studium", &["sprache"]),
        ("kirjasto kortti", &["fi"]),
        // These stand inside other words by chance.
        ("Karte OR Rat OR ration", &[]),
        ("\"Drucker\"", &[]),
        ("Prüfung -Ordnung", &["kontakt", "regeln"]),
    ] {
        assert_eq!(sorted(found_by(&server, query)), expected, "{query}");
    }
    assert!(server.get("/search?q=Ordnung").text().contains("Die <mark>Prüfungsordnung</mark> gilt"));
    assert_eq!(near(&server, "Kontozugang", ""), ["zugang lacks Kontozugang"]);
}

#[test]
fn an_identifier_is_found_by_its_words_and_english_prose_is_not_taken_apart() {
    let yearbook = archive_of(&[
        page("git", "en", "gitignore(5)", "It names the files that are not to be tracked."),
        page("apache", "en", "Directives", "Set ProxyPassReverse in the file of the virtual host."),
        page("pg", "en", "Tools", "Run pg_basebackup on the server, and note its timezone."),
        page(
            "travel",
            "en",
            "Passport",
            "A scholarship for JavaScript needs a pass from the office and a file system.",
        ),
    ]);
    let server = yearbook.serve(&[]);
    for (query, expected) in [
        ("ignore files", &["git"][..]),
        ("reverse proxy", &["apache"]),
        ("server backups", &["pg"]),
        ("time zone", &["pg"]),
        ("port office", &[]),
        ("ship office", &[]),
        ("java", &[]),
    ] {
        assert_eq!(found_by(&server, query), expected, "{query}");
    }
    assert_eq!(near(&server, "filesystem", ""), ["travel lacks filesystem"]);
    assert!(server.get("/search?q=reverse+proxy").text().contains("Set <mark>ProxyPassReverse</mark> in"));
}

#[test]
fn a_question_without_spaces_finds_partial_matches() {
    let yearbook = archive_of(&[
        page("hours", "zh", "通知", "图书馆的开放时间是八点。"),
        page("food", "zh", "食堂", "今天有面条。"),
    ]);
    assert_eq!(near(&yearbook.serve(&[]), "图书馆什么时候开放", ""), ["hours lacks 图书馆什么时候开放"]);
}

#[test]
fn a_hidden_page_lends_no_word_to_the_dictionary() {
    let yearbook = archive_of(&[
        page("list", "de", "Liste", "Gegen Quastel wird ein Verfahren geführt, das noch nicht beendet ist."),
        page("rules", "de", "Regeln", "Die Ordnung gilt für alle, die mit dem Quastelboot fahren."),
    ]);
    let server = yearbook.serve(&[]);
    let counts = || [near(&server, "Quastelordnung -Liste", "").len(), found_by(&server, "Boot").len()];
    assert_eq!(counts(), [1, 1]);
    yearbook.ok(&["hide", &super::at("list"), "--reason", "asked"]);
    assert_eq!(counts(), [0, 0]);
}

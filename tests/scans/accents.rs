//! Accents that are drawn apart from their letters.

use super::{at, capture, found};
use crate::support::Yearbook;
use crate::support::files::pdf_drawing;

fn text_of(pdf: &[u8]) -> String {
    let yearbook = Yearbook::new();
    yearbook.import(&[capture("a.pdf", "2019-06-01", pdf)]);
    let table = yearbook.ok(&["export", "--output", "-", "--format", "csv", "--columns", "text"]);
    table.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn what_pdftex_sets_is_read_as_it_looks() {
    let text = text_of(include_bytes!("accents.pdf"));
    let expected = "Schrödinger and Poincaré, à la façade. Ça va. Über die École, Ångström, Erdős, Dvořák, Škoda, \
        naïve Martínez, Erdoğan, İstanbul, São, île, Tōkyō, Krṣṇa, CAFÉ MÜNCHEN. ^anchor x^a ~alice ~user";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn an_accent_can_come_before_or_after_its_letter_and_signs_of_code_stay() {
    for (drawn, expected) in [
        (r"[(Mu) 416 (\310) -83 (ller and Ce) 388 (\302) -55 (sar)] TJ", "Müller and César"),
        (r"[(Caf\302) 388 (e na\310) 305 (\365ve)] TJ", "Café naïve"),
        (r"[(Dabro) -250 (wa) 333 (\316) (s  \317) 361 (sum)] TJ", "Dabro wąs šum"),
        (r"(~user) Tj 0 -14 Td (^anchor) Tj 0 -14 Td (\301echo\301 x^a) Tj", "~user ^anchor `echo` x^a"),
    ] {
        let text = text_of(&pdf_drawing("", &format!("BT /F1 12 Tf 72 720 Td {drawn} ET")));
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn the_rule_of_an_earlier_erasure_still_binds_the_text() {
    let words = r"[(The marks of Schr\310) 416 (odinger and of all the other students in the class of this year)] TJ";
    let pdf = pdf_drawing("Marks", &format!("BT /F1 12 Tf 72 720 Td {words} ET"));
    let yearbook = Yearbook::new();
    yearbook.import(&[capture("copy", "2019-06-01", &pdf)]);
    yearbook.ok(&["erase", &at("marks"), "--copies", "--reason", "asked", "--yes"]);
    assert_eq!(found(&yearbook, "Schrödinger"), [at("copy")]);
    // The hash that release 0.1.0 kept of this text, which it read as `Schr¨odinger`.
    let mut rules: serde_json::Value = serde_json::from_str(&yearbook.read("custody/rules.json")).unwrap();
    rules["takedowns"][0]["content"] = serde_json::json!(["text:31369793402a36df"]);
    yearbook.write("custody/rules.json", rules.to_string());
    assert!(found(&yearbook, "Schrödinger").is_empty());
}

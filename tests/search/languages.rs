//! Words are found as people type them, in any language.

use super::{at, found_by};
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

/// A language, a sentence in it, and another form of one of its words.
const STEMMED: [(&str, &str, &str); 18] = [
    ("ar", "تفتح المكتبات أبوابها للطلاب في الصباح الباكر", "مكتبات"),
    (
        "da",
        "Bibliotekerne på universitetet er åbne for alle studerende, og de lukker først sent om aftenen",
        "bibliotekets",
    ),
    ("de", "Die Prüfungen finden in diesem Jahr nicht im großen Hörsaal der Fakultät statt", "Prufung"),
    ("el", "Οι υποτροφίες του τμήματος ανακοινώνονται κάθε χρόνο", "ΥΠΟΤΡΟΦΙΑ"),
    ("en", "The scholarships of this faculty are given each year to those who are studying here", "study"),
    ("es", "Las investigaciones de los estudiantes se publican cada año en la revista de la facultad", "investigación"),
    ("fi", "Opiskelijat voivat lukea kirjastossa joka päivä myöhään iltaan asti", "kirjasto"),
    ("fr", "Les journaux sont consultables dans la grande salle de lecture pendant toute la semaine", "journal"),
    ("hu", "A hallgatók az egyetem könyvtárából minden héten több könyvet is kölcsönözhetnek", "konyvtar"),
    (
        "it",
        "Le lezioni del secondo semestre cominciano nella prima settimana di marzo per tutti gli studenti",
        "lezione",
    ),
    ("nl", "De scholen in de buurt van de universiteit zijn tijdens de vakantie niet geopend", "school"),
    (
        "no",
        "Forelesningene blir holdt i det store auditoriet, og de er åpne for alle som ønsker å høre på",
        "forelesning",
    ),
    ("pt", "As informações sobre os cursos estão disponíveis na secretaria da faculdade", "informação"),
    ("ro", "Profesorii și studenții se întâlnesc în fiecare săptămână în sala mare a facultății", "profesorul"),
    ("ru", "Новое расписание экзаменов висит в деканате", "экзамены"),
    ("sv", "Föreläsningarna hålls i den stora salen och är öppna för alla som vill lyssna", "föreläsningen"),
    ("ta", "மாணவர்கள் நூலகத்தில் படிக்கிறார்கள்", "மாணவர்களின்"),
    ("tr", "Öğrenciler kütüphanedeki kitapları her hafta ödünç alabilirler", "kitaplar"),
];

#[test]
fn a_word_finds_its_other_forms_whatever_language_the_page_declares() {
    for declared in [None, Some(""), Some("en")] {
        let page = |(code, sentence, _): (&str, &str, &str)| {
            response(
                &at(code),
                "2019-06-01",
                &Reply::html(format!("<html lang='{}'><p>{sentence}", declared.unwrap_or(code))),
            )
        };
        let yearbook = Yearbook::new();
        yearbook.import(&STEMMED.map(page));
        let server = yearbook.serve(&[]);
        let is_missed = |(code, _, word): &&(&str, &str, &str)| {
            found_by(&server, word) != [*code] || !found_by(&server, &format!("\"{word}\"")).is_empty()
        };
        assert_eq!(
            STEMMED.iter().filter(is_missed).map(|(code, ..)| *code).collect::<String>(),
            "",
            "declared as {declared:?}"
        );
        assert_eq!(
            (found_by(&server, "lang:el"), found_by(&server, "lang:German")),
            (vec!["el".into()], vec!["de".into()])
        );
    }
}

#[test]
fn codes_addresses_and_unspaced_scripts_work_as_typed() {
    let pages = [
        ("cs", "CS101, and C++ with Dr O’Brien: j.obrien@campus.test"),
        ("decoy", "CS 1010 is in room 101. C is taught by Brien; write to j.smith@campus.test about the dean's list."),
        ("zh", "欢迎来到大学图书馆参观学习"),
        ("apart", "图画和书馆"),
        ("ja", "東京の図書館でｶﾞｲﾀﾞﾝｽを行います"),
        ("ko", "\u{1103}\u{1169}\u{1109}\u{1165}\u{1100}\u{116a}\u{11ab}에서 공부합니다"),
        ("names", "Łukasz Søndergaard, Ёлкин, and an email on-line about 1,000 Ph.D. places"),
    ];
    let yearbook = Yearbook::new();
    yearbook.import(&pages.map(|(path, text)| response(&at(path), "2019-06-01", &Reply::html(text))));
    let server = yearbook.serve(&[]);
    for (queries, expected) in [
        (&["CS101", "cs-101", "CS:101", "“CS 101”", "c++", "O'Brien", "o’brien", "j.obrien@campus.test"][..], "cs"),
        (&["CS1010", "cs10* -c++", "dean’s", "dean", "\"dean’s list\""], "decoy"),
        (&["图书馆", "大学　学习"], "zh"),
        (&["図書館", "ガイダンス"], "ja"),
        (&["도서관"], "ko"),
        (&["lukasz sondergaard", "елкин", "e-mail", "online", "PhD", "1000"], "names"),
    ] {
        queries.iter().for_each(|query| assert_eq!(found_by(&server, query), [expected], "{query}"));
    }
}

//! Pages that are served with status 200 and only say that there is no such page, or that the server has failed.
//!
//! A page that is *about* such errors must still be found. So a page is one only if it is short, and a whole title,
//! heading or sentence says so and nothing more.

use std::sync::LazyLock;

use regex::Regex;

use super::Text;
use crate::search::folded_words;

/// Of the body, for a page whose title or heading says so.
const MAX_ANNOUNCED_BYTES: usize = 800;
/// For one that says so only in a sentence.
const MAX_UNANNOUNCED_BYTES: usize = 400;

/// Whole statements, in folded words.
const STATEMENTS: [&str; 27] = [
    "(the |this |that |your )?(requested )?(page|file|document|resource|content|article|url|object|item)\
     ( that)?( you( re| are| were| have| ve)? (requested|asked for|looking for|trying to [a-z]+|tried to [a-z]+))?\
     ( (was|is|has|could|can|does))?( ?not|n t| t| no longer| cannot| can t)( be| been| seem to)? (found|exists?|available)\
     ( on this (server|site|website))?",
    "(we |it looks like we )?(can t|cannot|can not|could not|couldn t)( seem to)? find (the|that|this) page\
     ( you( re| are| were)? (requested|asked for|looking for))?",
    "not found|nothing found|no such page|page (missing|unavailable)",
    "internal server error|bad gateway|gateway time ?out|service (temporarily )?unavailable|forbidden|access denied",
    "(database|server|runtime) error|error establishing a database connection",
    "(web)?site (is )?(down for|under) maintenance|the website encountered an unexpected error",
    "(die )?(angeforderte |gesuchte |gewunschte )?seite (wurde |konnte )?(leider )?nicht gefunden( werden)?",
    "(la |cette )?page (demandee )?(est )?(introuvable|non trouvee|n existe (pas|plus))",
    "(la )?pagina (solicitada )?(no|nao|non) (se ha |fue |foi |e stata )?(encontrada|encontrado|existe|trovata|esiste)",
    "no se (ha encontrado|encontro|encuentra) la pagina",
    "(de )?pagina (is |kan )?niet gevonden( worden)?",
    "sid(an|en) (hittades|finns|findes|finnes|blev|ble|kunde|kunne) (inte|ikke)( hittas| fundet| funnet| findes)?",
    "sivua ei (loytynyt|loydy)",
    "(az )?oldal nem talalhato",
    "pagina nu a fost gasita",
    "sayfa bulunamadi",
    "nie znaleziono strony|strona nie (zostala znaleziona|istnieje)",
    "stranka (nebyla |ne)nalezena",
    "(η )?σελιδα (που (ζητησατε|αναζητατε) )?δεν? (βρεθηκε|υπαρχει)",
    "(запрашиваемая )?страница не (найдена|существует)",
    "сторінк[уа] не знайден[оа]",
    "الصفحة غير موجودة",
    "(お 探 し の )?ペ ー ジ [がは] 見 つ か り ま せ ん( で し た)?",
    "(页 面|頁 面|网 页|網 頁) (不 存 在|未 找 到)",
    "找 不 到 (页 面|頁 面|网 页|網 頁)",
    "(요 청 하 신 )?페 이 지 를 찾 을 수 없 (습 니 다|음)",
    "(error|erreur|errore|erro|fehler|fout|σφαλμα|ошибка) 404|404 error",
];
const FILLER: &str =
    "(oops|whoops|(we re |we are )?sorry|but|unfortunately|http|error|erreur|fehler|40[34]|410|50[0-4])";

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let statements = STATEMENTS.join("|");
    Regex::new(&format!("^({FILLER} )*({statements})( {FILLER})*$")).expect("the pattern is valid")
});

pub fn is_one(text: &Text) -> bool {
    let states_it = |part: &str| part.len() < 200 && STATEMENT.is_match(&folded_words(part).join(" "));
    let title = text.metadata.title.replace(" - ", "|");
    let mut titles = title.split(['|', '–', '—', '·', '•', ':']).chain(text.headings.lines().take(2));
    let mut sentences = text.body.split(['\n', '.', '!', '。', '！']).take(3);
    (text.body.len() <= MAX_ANNOUNCED_BYTES && (title == "404" || titles.any(states_it)))
        || (text.body.len() <= MAX_UNANNOUNCED_BYTES && sentences.any(states_it))
}

#[cfg(test)]
mod tests {
    use crate::text::text_of;

    #[test]
    fn a_page_that_only_reports_an_error_is_one() {
        for page in [
            "<title>Page not found | Campus</title><p>Try the search.",
            "<title>Campus</title><h1>Oops! That page can’t be found.</h1>",
            "<title>Campus - Error 404</title>",
            "<title>Campus</title><p>Sorry, the page you are looking for doesn't exist. Go home.",
            "<title>404 Not Found</title>",
            "<h1>Error establishing a database connection</h1>",
            "<h1>Die Seite wurde leider nicht gefunden</h1>",
            "<title>Η σελίδα δεν βρέθηκε</title>",
            "<h2>ページが見つかりません</h2>",
        ] {
            assert!(text_of("text/html", page).is_soft_error(), "{page}");
        }
    }

    #[test]
    fn a_page_about_errors_is_not() {
        let help = format!("<title>404 Not Found</title><p>{}", "If your site shows this, mend the link. ".repeat(30));
        for page in [
            "<title>Room 404</title><p>The seminar is in room 404.",
            "<title>HIST 404: Modern Europe</title>",
            "<title>Lost and found</title><p>Your keys were not found.",
            "<title>What to do when a page is not found</title><p>Ring us.",
            &help,
        ] {
            assert!(!text_of("text/html", page).is_soft_error(), "{page}");
        }
    }
}

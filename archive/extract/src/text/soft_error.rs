//! Pages that are served with status 200 and only say that there is no such page, or that the server has failed.
//!
//! A page that is *about* such errors must still be found, and losing one is worse than showing an error page. So a
//! page is one only if it is short, and a whole title, heading or sentence says so and nothing more.

use std::sync::LazyLock;

use regex::Regex;

use super::Text;
use crate::tokens::folded_words;

/// The most characters that its body may have: if a sentence says so, if its title or a heading does, and if both do.
const MAX_CHARS: [usize; 3] = [400, 800, 2000];

/// Whole statements that a page is missing, in folded words.
const MISSING: [&str; 25] = [
    "(the |this |that |your )?(requested )?(web )?(page|url)\
     ( that)?( you( re| are| were| have| ve)? (requested|asked for|looking for|trying to [a-z]+|tried to [a-z]+))?\
     ( (was|is|has|could|can|does))?( ?not|n t| t| no longer| cannot| can t)( be| been| seem to)? (found|exists?|available)\
     ( on this (server|site|website))?",
    "the requested url .* was not found on this server",
    "(we |it looks like we )?(can t|cannot|can not|could not|couldn t)( seem to)? find (the|that|this) page\
     ( you( re| are| were)? (requested|asked for|looking for))?",
    "no such page|file or directory not found|error establishing a database connection",
    "(die |diese )?(angeforderte |gesuchte |gewunschte )?seite ((wurde |konnte )?(leider )?nicht gefunden( werden)?|existiert nicht)",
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
    "([您你] (访 问|訪 問) 的 )?(页 面|頁 面|网 页|網 頁) (不 存 在|未 找 到)",
    "找 不 到 (页 面|頁 面|网 页|網 頁)",
    "(요 청 하 신 )?페 이 지 를 찾 을 수 없 (습 니 다|음)",
    "(error|erreur|errore|erro|fehler|fout|σφαλμα|ошибка) 404|404( error| not found)?",
];
/// These could be part of any title, so they count only as all of the title or of the first heading.
const FAILURES: &str = "(file |document )?not found|nothing found|forbidden|access denied|bad gateway|gateway time ?out|\
    service (temporarily )?unavailable|(database|(internal )?server|runtime) error|\
    (web)?site (is )?(down for|under) maintenance|the website encountered an unexpected error";
const FILLER: &str =
    "(oops|whoops|(we re |we are )?sorry|but|unfortunately|http|error|erreur|fehler|40[34]|410|50[0-4])";

static SAYS_MISSING: LazyLock<Regex> = LazyLock::new(|| whole(&MISSING.join("|")));
static SAYS_FAILURE: LazyLock<Regex> = LazyLock::new(|| whole(FAILURES));

fn whole(statements: &str) -> Regex {
    Regex::new(&format!("^({FILLER} )*({statements})( {FILLER})*$")).expect("the pattern is valid")
}

pub fn is_one(text: &Text) -> bool {
    let length = text.body.chars().take(MAX_CHARS[2] + 1).count();
    if length > MAX_CHARS[2] {
        return false;
    }
    let says = |statement: &Regex, part: &str| part.len() < 400 && statement.is_match(&folded_words(part).join(" "));
    let is_missing = |part: &str| says(&SAYS_MISSING, part);
    let (title, mut headings) = (text.metadata.title.replace(" - ", "|"), text.headings.lines().take(2));
    // A colon may as well bring in the subject, as in "Help: 404 error".
    let in_title = title.split(['|', '–', '—', '·', '•', '»', '«', '›']).any(is_missing)
        || title.split(':').any(|part| !part.contains("404") && is_missing(part))
        || says(&SAYS_FAILURE, &title);
    let in_heading = headings.clone().take(1).any(|first| says(&SAYS_FAILURE, first)) || headings.any(is_missing);
    let in_sentence = || {
        let mut sentences = text.body.split(['\n', '!', '。', '！']).flat_map(|line| line.split(". ")).take(3);
        sentences.any(|sentence| !sentence.trim().starts_with("404") && is_missing(sentence))
    };
    match usize::from(in_title) + usize::from(in_heading) {
        0 => length <= MAX_CHARS[0] && in_sentence(),
        signs => length <= MAX_CHARS[signs],
    }
}

#[cfg(test)]
mod tests {
    use crate::payload::text_of;

    #[test]
    fn a_page_that_only_reports_an_error_is_one() {
        for page in [
            "<title>Page not found | Campus</title><p>Try the search.",
            "<title>Campus</title><h1>Oops! That page can’t be found.</h1>",
            "<title>Campus - Error 404</title>",
            "<title>Campus</title><p>Sorry, the page you are looking for doesn't exist. Go home.",
            "<title>404 Not Found</title>",
            "<title>404 - File or directory not found.</title>",
            "<title>Campus » Page not found</title>",
            "<h1>404</h1>",
            "<p>The requested URL /a.html was not found on this server.",
            "<p>您访问的页面不存在",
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
            "<title>Forbidden: a new exhibition</title>",
            "<title>Access Denied - Disability and the university</title>",
            "<title>Help: 404 error</title>",
            "<h1>Dr Lee</h1><h2>Nothing found</h2>",
            "<h1>A thesis</h1><p>File not available.",
            &help,
            &help.replace("<p>", "<div class='page sidebar-left'>"),
        ] {
            assert!(!text_of("text/html", page).is_soft_error(), "{page}");
        }
    }
}

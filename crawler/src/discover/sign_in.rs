//! Recognises a sign-in page by its content. It is not archived as the content of the URL that it protects.

use super::Discovery;

/// A sign-in page has little to say. With more words than this beyond its links, a page with a password field is an
/// article.
const MAX_SIGN_IN_WORDS: usize = 50;

/// What a link in the menu is assumed to add to the page's words.
const WORDS_FOR_A_LINK: usize = 3;
/// A longer heading, such as "How to log in to the library", belongs to an article.
const MAX_HEADING_WORDS: usize = 4;

const HEADINGS: [&str; 30] = [
    "log in",
    "login",
    "log on",
    "logon",
    "sign in",
    "signin",
    "sign on",
    "authentication",
    "password required",
    "password protected",
    "access denied",
    "permission denied",
    "restricted",
    "anmelden",
    "anmeldung",
    "connexion",
    "se connecter",
    "iniciar sesión",
    "acceso",
    "accedi",
    "entrar",
    "inloggen",
    "logga in",
    "logowanie",
    "σύνδεση",
    "είσοδος",
    "вход",
    "登录",
    "ログイン",
    "로그인",
];

/// Whether a page asks for a password and has no other business. `repeated` says whether other URLs showed the same.
pub fn is_sign_in_page(page: &Discovery, repeated: impl FnOnce() -> bool) -> bool {
    let says_so = |part: &str| {
        let words: Vec<String> =
            part.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect();
        let spaced = format!(" {} ", words.join(" "));
        words.len() <= MAX_HEADING_WORDS && HEADINGS.iter().any(|heading| spaced.contains(&format!(" {heading} ")))
    };
    // Only the title and the main headings: a sign-in box in the margin has a heading too.
    let mut parts = page
        .signs
        .headings
        .iter()
        .flat_map(|heading| heading.split(['|', '–', '—', ':', '‹', '[', '·']).flat_map(|part| part.split(" - ")));
    page.signs.asks_for_password
        && page.prose.words() <= MAX_SIGN_IN_WORDS + WORDS_FOR_A_LINK * page.links.len()
        && (parts.any(says_so) || repeated())
}

//! Recognises a sign-in page by its content. It is not archived as the content of the URL that it protects.

use serde::{Deserialize, Serialize};
use url::Url;

use super::Discovery;
use super::features::likeness;
use super::novelty::Novelty;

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

/// Whether a page asks for a password and has no other business.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum SignInLook {
    No,
    Yes,
    /// If other URLs have shown a page with this likeness.
    IfRepeated(u64),
}

impl SignInLook {
    pub fn of(url: &Url, page: &Discovery) -> Self {
        let most_words = MAX_SIGN_IN_WORDS + WORDS_FOR_A_LINK * page.links.len();
        match page.signs.asks_for_password && page.prose.words() <= most_words {
            true if is_headed_as_one(page) => Self::Yes,
            true => Self::IfRepeated(likeness(url, page)),
            false => Self::No,
        }
    }

    pub fn is_a_sign_in_page(self, novelty: &Novelty) -> bool {
        match self {
            Self::No => false,
            Self::Yes => true,
            Self::IfRepeated(likeness) => novelty.repeats(likeness),
        }
    }
}

fn is_headed_as_one(page: &Discovery) -> bool {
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
    parts.any(says_so)
}

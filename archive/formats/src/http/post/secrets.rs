//! Finds the passwords and tokens among the fields of a body, by their names and by the look of their values.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use super::body::{Field, from_base64};
use super::{DIGEST, digest};
use crate::parameters::{WITHHELD, leaf, pattern, plain, turns};

/// A value is decoded so many times in the search for secrets.
const MAX_DECODINGS: usize = 3;
/// A shorter `session_id` is a term's or a lecture's.
const MIN_SESSION_BYTES: usize = 16;
/// A shorter `pass` is a count or a grade.
const MIN_PASSWORD_BYTES: usize = 2;
/// A shorter token is the number of some record.
const MIN_TOKEN_BYTES: usize = 4;

pattern! {
    PASSWORD = "pass_?(w(or)?[dt]|phrase|code|key|field)|pwd|pword|kennwort|contrase|mot_?de_?passe|wachtwoord|salasana|losenord|"
        "saml_?response|^grant_type$|^code_verifier$|"
        "secret$|secret_(key|answer)|(^|_)(user|new|old|login|admin|txt|db|my|account|member)?(pass|pw|pswd?|mdp|senha|clave|haslo|t?otp|cv[vc])(_(confirm.*|again|repeat|hash))?$"
}
pattern! { CSRF = "[cx]srf|authenticity_token|verification_?token|^_token$|(form|request|security)_?token|sesskey|captcha|anti_?forgery" }
pattern! {
    TOKEN = "tokens?(_(value|id|key|string|hash|v))?$|(^|_)(jwt|bearer|o?auth|authorization|authentication|assertion)(_hash)?$|"
        "(api|access|private|auth|licen[cs]e|app|session|subscription)_?key$|(auth|authorization|access)_?code$"
}
pattern! {
    /// Each is a secret only if its value looks like one. A degree is a credential too.
    KEY = "^(key|pat|refresh|access)$|credential"
}
pattern! { USER = "^(u|usr|uid|uname|user(_?(name|id))?|login|e_?mail|account)$" }
pattern! {
    /// Beside a [`USER`], each is a password.
    BESIDE_A_USER = "^(p|pin|code|key|credentials?)$"
}
pattern! { SIGN_IN = "(^|_)(wp_?|do_?|user_?)?(log_?(in|on)|sign_?in|authenticate|oauth2?|j_security_check|xmlrpc)(_|$)|(^|_)(auth|sso|token(_refresh)?)$" }
pattern! { SESSION = "(^|_)((j|php)?sess(ion)?(_?id)?|sid|cookie|ticket)$" }
pattern! {
    /// Such a token chooses the next page.
    CURSOR = "(after|before|page|paging|pagination|next|prev|previous|continue|continuation|cursor|skip|sync|resumption|scroll)_?token$"
}
pattern! { BEARER = r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\b(Bearer|Basic) [\w+/=.~-]*[0-9=][\w+/=.~-]*|"
r"\b(gh[pousr]_|github_pat_|glpat-|sk[_-]|xox[abprs]-|AKIA)[\w-]{16}" }
pattern! { USER_IN_A_URL = r"://[^/\s:@]*:[^/\s@]+@" }
pattern! {
    /// A name with its value in any syntax. GraphQL's `$name` is a variable, whose value is elsewhere.
    ASSIGNMENT = r#"(\$?[A-Za-z_][\w-]*)\]?\\*["']?\s*[:=>]\s*\\*["']?"#
}
pattern! { BASE64 = "^[A-Za-z0-9+/_-]{12,}={0,2}$" }

/// How much harm a value could do, from none to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// It is no secret.
    #[default]
    None,
    /// It only shows that the request came from the site's own page.
    Csrf,
    /// It opens an account or an API.
    Token,
    /// A person signed in with it, or the body cannot be examined.
    Password,
}

impl Secrecy {
    /// What a value of a lookup URL stands for.
    pub(super) fn withheld_by(value: &str) -> Self {
        let kind = value.strip_prefix(WITHHELD).and_then(|rest| rest.split('-').next());
        [Self::Csrf, Self::Token, Self::Password].into_iter().find(|own| kind == Some(own.word())).unwrap_or_default()
    }

    fn word(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Csrf => "csrf",
            Self::Token => "token",
            Self::Password => "password",
        }
    }
}

/// Whether a request looks like a sign-in, which can give its password any name, or none.
pub fn signs_in(url: &Url, fields: &[Field]) -> bool {
    let has = |names: &Regex| {
        fields.iter().any(|own| !own.value.is_empty() && names.is_match(&in_snake_case(leaf(&own.name))))
    };
    let commands =
        fields.iter().filter(|own| matches!(&*plain(&own.name), "method" | "action" | "op" | "cmd" | "task"));
    let mut names = commands.map(|own| &*own.value).chain([url.path()]);
    names.any(|name| SIGN_IN.is_match(&in_snake_case(name))) || (has(&USER) && has(&BESIDE_A_USER))
}

/// The secrecy of each field.
pub fn grade(fields: &[Field]) -> Vec<Secrecy> {
    // A list of names and values, as in `{"name": "password", "value": "…"}`, has each name as a value beside it.
    let label = |position: Option<usize>| {
        let field = fields.get(position?)?;
        matches!(&*plain(&field.name), "name" | "key" | "id" | "field" | "type").then_some(&*field.value)
    };
    let grade = |(position, field): (usize, &Field)| {
        let labels =
            [label(position.checked_sub(1)), label(Some(position + 1)).filter(|_| plain(&field.name) == "value")];
        let names = field.path.split('/').chain(field.name.split(['[', ']', '.'])).chain(labels.into_iter().flatten());
        let by_name = names.map(|name| by_name(name, &field.value)).max().unwrap_or_default();
        by_name.max(in_text(&field.value, MAX_DECODINGS)).max(in_text(&field.name, MAX_DECODINGS))
    };
    fields.iter().enumerate().map(grade).collect()
}

/// What a lookup URL has for a field. A token leaves 32 bits of its digest, so that requests stay apart.
pub fn shown(Field { name, value, .. }: Field, secrecy: Secrecy) -> Vec<(String, String)> {
    let is_a_digest = value.len() == digest(b"").len() && value.starts_with('h');
    let marker = match secrecy {
        Secrecy::None if name == DIGEST && !is_a_digest => return vec![(name, digest(value.as_bytes()))],
        Secrecy::None => return vec![(name, value)],
        _ if Secrecy::withheld_by(&value) != Secrecy::None => value.clone(),
        Secrecy::Password => format!("{WITHHELD}{}", secrecy.word()),
        _ => format!("{WITHHELD}{}-{}", secrecy.word(), &digest(value.as_bytes())[1..9]),
    };
    let name = if in_text(&name, MAX_DECODINGS) == Secrecy::None { name } else { DIGEST.into() };
    // The rest of a text that has a token in it still says what was asked for.
    let rest = assignments(&value)
        .filter(|_| secrecy < Secrecy::Password)
        .fold(None, |rest: Option<String>, (_, own)| Some(rest.as_deref().unwrap_or(&value).replace(own, "")));
    [(name, marker)].into_iter().chain(rest.map(|rest| (DIGEST.into(), digest(rest.as_bytes())))).collect()
}

fn by_name(name: &str, value: &str) -> Secrecy {
    if matches!(value, "" | "true" | "false" | "null") || name.is_empty() {
        return Secrecy::None;
    }
    let name = in_snake_case(leaf(name));
    let is_a_pin = (name == "pin" || name.ends_with("_pin")) && value.len() >= 4 && value.parse::<u32>().is_ok();
    let is_a_token = (TOKEN.is_match(&name) && !CURSOR.is_match(&name) && value.len() >= MIN_TOKEN_BYTES)
        || (SESSION.is_match(&name) && value.len() >= MIN_SESSION_BYTES)
        || (KEY.is_match(&name) && value.len() >= MIN_SESSION_BYTES && !value.contains(' ') && turns(value) > 0);
    match () {
        () if CSRF.is_match(&name) => Secrecy::Csrf,
        () if (PASSWORD.is_match(&name) && value.len() >= MIN_PASSWORD_BYTES) || is_a_pin => Secrecy::Password,
        () if is_a_token => Secrecy::Token,
        () => Secrecy::None,
    }
}

/// `newPassword2` and `ctl00$New-Password` end in `new_password`.
fn in_snake_case(name: &str) -> String {
    let (mut snake, mut was_lower) = (String::new(), false);
    for letter in name.chars() {
        snake.extend((was_lower && letter.is_uppercase()).then_some('_'));
        snake.extend(if letter.is_alphanumeric() { letter } else { '_' }.to_lowercase());
        was_lower = letter.is_lowercase();
    }
    snake.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').into()
}

/// The secret values that a text assigns to names, with their secrecy.
fn assignments(text: &str) -> impl Iterator<Item = (Secrecy, &str)> {
    /// Enough of a value is read to judge it, and enough values to judge a text.
    const MOST: usize = 256;
    let found = ASSIGNMENT.captures_iter(text).filter_map(|found| {
        let rest = &text[found.get(0)?.end()..];
        let value = rest[..rest.floor_char_boundary(MOST)].split(['"', '\'', '&', '<', ' ', '\n', '\\']).next()?;
        let is_a_variable = found[1].starts_with('$') || (value.starts_with('$') && found[0].trim_end().ends_with(':'));
        Some((by_name(&found[1], value), value)).filter(|(secrecy, _)| *secrecy != Secrecy::None && !is_a_variable)
    });
    found.take(MOST)
}

fn in_text(text: &str, decodings: usize) -> Secrecy {
    // Compressed bytes could hold anything.
    if text.starts_with("\x1f\u{fffd}") || USER_IN_A_URL.is_match(text) {
        return Secrecy::Password;
    }
    let decoded = match () {
        () if decodings == 0 => None,
        () if text.contains('\0') => Some(text.replace('\0', "")),
        () if text.contains('%') => Some(percent_decode_str(text).decode_utf8_lossy().into()),
        () if BASE64.is_match(text) => String::from_utf8(from_base64(text)).ok(),
        () => None,
    };
    let own = [Secrecy::withheld_by(text), if BEARER.is_match(text) { Secrecy::Token } else { Secrecy::None }];
    let within = decoded.map(|decoded| in_text(&decoded, decodings - 1));
    assignments(text).map(|(secrecy, _)| secrecy).chain(own).chain(within).max().unwrap_or_default()
}

//! What signing in needs to know of a page: its forms, and whether it offers to sign out.

use std::io;

use url::{Position, Url};
use yearbook_archive::store::exchange::Exchange;
use yearbook_extract::markup::{Base, Content, Element, Role, Visitor, walk_html};

/// The fields with which SAML passes a visitor from one server to another.
const SAML: [&str; 2] = ["SAMLRequest", "SAMLResponse"];
/// Those of WS-Federation, OpenID Connect and CAS. A site's own forms may have such names too.
const FROM_A_PROVIDER: [&str; 4] = ["wresult", "id_token", "code", "ticket"];
/// In the name or the value of the button that goes on, where another refuses.
const GOING_ON: [&str; 13] = [
    "proceed", "accept", "allow", "approve", "authori", "agree", "grant", "confirm", "continue", "login", "signin",
    "submit", "yes",
];
const REFUSING: [&str; 8] = ["deny", "reject", "decline", "cancel", "disallow", "disagree", "refuse", "abort"];
const SIGNING_OUT: [&str; 4] = ["logout", "logoff", "signout", "abmelden"];

#[derive(Default)]
pub struct Page {
    /// Those that are posted.
    pub forms: Vec<Form>,
    pub offers_to_sign_out: bool,
    is_in_a_form: bool,
}

pub struct Form {
    pub action: Url,
    /// What it sends if nothing is typed or clicked.
    preset: Vec<(String, String)>,
    texts: Vec<(String, String)>,
    passwords: Vec<String>,
    buttons: Vec<(String, String)>,
}

impl Page {
    /// Empty for what is not HTML. Of a page that cannot be read whole, it has the start.
    /// One with the form of `account` does not count as offering to sign out, whatever its menu has.
    pub fn of(Exchange { url, head, body, .. }: &mut Exchange, account: Option<&Url>) -> Self {
        let mut page = Self::default();
        if head.media_type().contains("html") {
            let content = body.reader().and_then(|payload| Content::open(head, payload));
            drop(content.and_then(|content| walk_html(content, url, &mut page, &mut io::sink())));
        }
        let is_the_named = |form: &Form| {
            account.is_some_and(|named| named[..Position::AfterPath] == form.action[..Position::AfterPath])
        };
        page.offers_to_sign_out &= !page.password_form().is_some_and(is_the_named);
        page
    }

    /// A form with more passwords is for changing one.
    pub fn password_form(&self) -> Option<&Form> {
        let forms = self.forms.iter().filter(|form| form.passwords.len() == 1);
        forms.min_by_key(|form| !form.asks_for_text())
    }

    /// The form that a browser's script would send at once.
    pub fn relay(&self, is_at_a_provider: bool) -> Option<&Form> {
        let is_relayed = |(name, _): &(String, String)| {
            SAML.contains(&name.as_str()) || (is_at_a_provider && FROM_A_PROVIDER.contains(&name.as_str()))
        };
        match &self.forms[..] {
            [form] if form.passwords.is_empty() && !form.asks_for_text() && !self.offers_to_sign_out => {
                form.preset.iter().any(is_relayed).then_some(form)
            }
            _ => None,
        }
    }
}

impl Form {
    pub fn asks_for_text(&self) -> bool {
        !self.texts.is_empty()
    }

    pub fn asks_for_a_password(&self) -> bool {
        !self.passwords.is_empty()
    }

    /// Its body, with the name in its first text field, and the button that goes on.
    pub fn filled(&self, username: Option<&str>, password: Option<&str>) -> Vec<u8> {
        let says = |(name, value): &(String, String), any: &[&str]| {
            any.iter().any(|word| letters_of(&format!("{name}{value}")).contains(word))
        };
        let buttons = self.buttons.iter().filter(|button| !says(button, &REFUSING));
        let button = buttons.min_by_key(|button| !says(button, &GOING_ON)).filter(|(name, _)| !name.is_empty());
        let typed = self.texts.iter().enumerate();
        let typed = typed.map(|(place, (name, value))| (name, username.filter(|_| place == 0).unwrap_or(value)));
        let mut body = url::form_urlencoded::Serializer::new(String::new());
        body.extend_pairs(&self.preset).extend_pairs(typed).extend_pairs(self.passwords.iter().zip(password));
        body.extend_pairs(button).finish().into_bytes()
    }
}

fn letters_of(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_ascii_lowercase()
}

impl Visitor for Page {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        if matches!(role, Role::Link | Role::Form) && !self.offers_to_sign_out {
            let words = letters_of(&url[Position::BeforePath..]);
            self.offers_to_sign_out = SIGNING_OUT.iter().any(|word| words.contains(word));
        }
        None
    }

    fn element(&mut self, element: &mut Element<'_>, base: &Base) {
        let get = |name| element.get(name).map(String::from);
        if element.name() == "form" {
            self.is_in_a_form = get("method").is_some_and(|method| method.trim().eq_ignore_ascii_case("post"));
            let action = get("action").and_then(|action| base.resolve(&action)).unwrap_or_else(|| base.url.clone());
            let (preset, texts, passwords, buttons) = Default::default();
            self.forms.extend(self.is_in_a_form.then_some(Form { action, preset, texts, passwords, buttons }));
        }
        let Some(form) = self.forms.last_mut().filter(|_| self.is_in_a_form && get("disabled").is_none()) else {
            return;
        };
        let (name, kind) = (get("name").unwrap_or_default(), get("type").unwrap_or_default().to_ascii_lowercase());
        let value = |usual: &str| get("value").unwrap_or_else(|| usual.into());
        match (element.name(), &*kind) {
            ("input", "submit") | ("button", "" | "submit") => form.buttons.push((name, value(""))),
            _ if name.is_empty() => {}
            ("input", "password") => form.passwords.push(name),
            ("input", "" | "text" | "email" | "tel" | "number") => form.texts.push((name, value(""))),
            ("input", "hidden") => form.preset.push((name, value(""))),
            ("input", "checkbox" | "radio") if get("checked").is_some() => form.preset.push((name, value("on"))),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        self.is_in_a_form &= name != "form";
    }
}

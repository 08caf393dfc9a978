//! Whether a response may be what a visitor without a session gets.

use url::Url;
use yearbook_extract::interception::Interception;

use super::forms::Page;
use super::walk::is_the_same_page;
use crate::model::candidate::{Candidate, Confidence, Need};
use crate::model::login::Login;
use crate::visit::Fetched;

/// A page that a stranger does not get as the account does, and so shows whether the session still lasts.
#[derive(Clone)]
pub struct Entrance {
    pub url: Url,
    /// It does so during a session.
    pub offers_to_sign_out: bool,
}

/// What a response shows of the session.
#[derive(Clone, Copy)]
pub struct Standing {
    /// It is HTML, with status 200.
    pub is_a_page: bool,
    pub offers_to_sign_out: bool,
    /// It refuses, sends the visitor elsewhere for now, or has a form for signing in.
    turns_away: bool,
    is_missing: bool,
}

impl Standing {
    pub fn of(fetched: &mut Fetched, login: &Login) -> Self {
        let named = login.account().map(|account| &account.url);
        let (page, exchange) = (Page::of(&mut fetched.exchange, named), &fetched.exchange);
        let (status, target) = (exchange.head.status, exchange.head.redirect_target(&exchange.url));
        let leads_to_the_form = |(named, target): (&Url, Url)| {
            is_the_same_page(named, &target)
                || (named.origin() == target.origin() && named.origin() != exchange.url.origin())
        };
        Self {
            is_a_page: status == 200 && exchange.head.media_type().contains("html"),
            offers_to_sign_out: page.offers_to_sign_out,
            turns_away: fetched.interception == Some(Interception::SignIn)
                || matches!(status, 302 | 303 | 307 | 401 | 403)
                || named.zip(target).is_some_and(leads_to_the_form)
                || page.password_form().is_some()
                || page.relay(false).is_some(),
            is_missing: matches!(status, 404 | 410),
        }
    }

    /// Some sites deny to strangers that a page exists, and some only stop offering to sign out. Without an entrance
    /// a check costs a password, which a guess or a picture is not worth.
    pub fn may_be_closed(self, candidate: &Candidate, entrance: Option<&Entrance>) -> bool {
        let is_wanted =
            candidate.need != Need::Embed && !candidate.is_sitemap() && candidate.confidence != Confidence::Guess;
        let has_lost_its_way_out = self.is_a_page && entrance.is_some_and(|own| own.offers_to_sign_out);
        !self.offers_to_sign_out
            && (self.turns_away || has_lost_its_way_out || (self.is_missing && (is_wanted || entrance.is_some())))
    }
}

//! All that a crawl needs of a response: its links, and what it says for the rules on traps, sign-in pages and the
//! browser. It is much smaller than a [`Discovery`], and can be [kept](super::cache) for the next crawl.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use super::features::{Features, signature};
use super::noise::Noise;
use super::scripting::ScriptProfile;
use super::sign_in::SignInLook;
use super::{ContentKind, Discovery, Link};
use crate::scope::traps::tokens::tokens;

#[derive(Serialize, Deserialize)]
pub struct Reading {
    /// In the order of the page, each once.
    pub links: Vec<Link>,
    pub content_kind: ContentKind,
    pub features: Features,
    /// Set for a [`ContentKind::Page`].
    pub page: Option<PageReading>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PageReading {
    pub sign_in: SignInLook,
    pub scripts: ScriptProfile,
    /// Set if its URL has what may be a session id.
    pub signature: Option<u64>,
    pub names_an_icon: bool,
}

impl Reading {
    /// The `noise` is left out of its features and its signature.
    pub fn of(url: &Url, mut found: Discovery, noise: &[Arc<Noise>]) -> Self {
        let is_a_page = found.content_kind == ContentKind::Page;
        let looks = is_a_page.then(|| (SignInLook::of(url, &found), found.script_profile()));
        found.prose.remove_all(noise);
        let page = looks.map(|(sign_in, scripts)| PageReading {
            sign_in,
            scripts,
            signature: (!tokens(url).is_empty()).then(|| signature(&found)),
            names_an_icon: found.signs.names_an_icon,
        });
        Self { features: Features::of(url, &found), links: found.links, content_kind: found.content_kind, page }
    }
}

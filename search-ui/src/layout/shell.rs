//! The HTML around every page's content: the head, the institution's name and the menus.

use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use tokio::task::spawn_blocking;

use super::assets::ASSET_VERSION;
use super::brand::Brand;
use super::menu::{Menu, MenuEntry};
use crate::access::caller::Caller;
use crate::crawl_control::CrawlControl;
use crate::http::page::{Content, Layout};

/// What is the same on every page.
pub struct Shell {
    pub brand: Arc<Brand>,
    /// It knows whether the settings are valid.
    pub crawl_control: Arc<dyn CrawlControl>,
    /// In the order in which they are shown.
    pub menu_entries: Vec<MenuEntry>,
}

#[derive(Template)]
#[template(path = "layout/shell.html")]
struct Document<'a> {
    content: Content,
    brand: &'a Brand,
    menu_entries: &'a [MenuEntry],
    /// `None` on the replay origin, which has no menus.
    user: Option<&'a Caller>,
    path: &'a str,
    /// Only a curator is shown it.
    settings_error: Option<String>,
}

/// Middleware that makes a whole document of a page's content. Other responses pass unchanged.
pub async fn wrap(State(shell): State<Arc<Shell>>, request: Request, next: Next) -> Response {
    let uri = request.uri().clone();
    let mut response = next.run(request).await;
    let caller = response.extensions_mut().remove::<Caller>();
    if let Some(content) = response.extensions_mut().remove::<Content>() {
        let Shell { brand, menu_entries, crawl_control } = &*shell;
        let mut settings_error = None;
        if content.layout != Layout::Replay && caller.as_ref().is_some_and(|caller| caller.is_curator) {
            let crawl_control = crawl_control.clone();
            settings_error = spawn_blocking(move || crawl_control.settings_error()).await.unwrap_or_default();
        }
        let document =
            Document { content, brand, menu_entries, user: caller.as_ref(), path: uri.path(), settings_error };
        response.headers_mut().remove(header::CONTENT_LENGTH);
        *response.body_mut() = Body::from(document.to_string());
    }
    response
}

impl Document<'_> {
    /// `pages.js` uses this to detect that a page which Back restores belongs to a session that has ended.
    fn session_id(&self) -> Option<&str> {
        self.user?.session.as_ref().map(|(session, _)| session.id())
    }

    fn is_under(&self, section: &str) -> bool {
        self.path.strip_prefix(section).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn entries(&self, menu: Menu) -> impl Iterator<Item = &MenuEntry> {
        let may_use = move |entry: &MenuEntry| self.user.is_some_and(|user| entry.permission.check(user).is_ok());
        self.menu_entries.iter().filter(move |entry| entry.menu == menu && may_use(entry))
    }

    fn is_in(&self, menu: Menu) -> bool {
        self.entries(menu).any(|entry| self.is_under(entry.path))
    }
}

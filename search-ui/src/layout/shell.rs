//! What stands round every page: the head, the institution's name and the menus.
//!
//! A handler renders only its own part, and the guard adds the rest on the way out. So an error, which knows nothing of
//! the request, looks like any other page.

use askama::Template;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::access::caller::Caller;
use crate::http::error::Problem;
use crate::layout::assets::EDITION;
use crate::layout::brand::Brand;
use crate::pages::research::TOOLS;

/// Each with its address, under which its other pages lie too.
const CURATING: [(&str, &str); 7] = [
    ("/crawls", "Crawls"),
    ("/collections", "Collections"),
    ("/capture", "Capture now"),
    ("/takedowns", "Takedowns"),
    ("/accounts", "Accounts"),
    ("/storage", "Storage"),
    ("/audit", "Audit trail"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Column,
    /// As wide as the window.
    Wide,
    /// The page has no menus, and brings its own landmarks.
    Replay,
}

#[derive(Clone)]
struct Content {
    title: String,
    html: String,
    layout: Layout,
}

#[derive(Template)]
#[template(path = "layout/shell.html")]
struct Frame<'a> {
    content: Content,
    brand: &'a Brand,
    /// `None` on the second origin, which has no menus.
    who: Option<&'a Caller>,
    path: &'a str,
}

pub fn page(status: StatusCode, title: impl ToString, part: &impl Template) -> Result<Response, Problem> {
    laid_out(Layout::Column, status, title, part)
}

pub fn laid_out(
    layout: Layout,
    status: StatusCode,
    title: impl ToString,
    part: &impl Template,
) -> Result<Response, Problem> {
    let mut response = (status, [(header::CONTENT_TYPE, "text/html; charset=utf-8")]).into_response();
    response.extensions_mut().insert(Content { title: title.to_string(), html: part.render()?, layout });
    Ok(response)
}

pub fn surround(mut response: Response, brand: &Brand, who: Option<&Caller>, path: &str) -> Response {
    if let Some(content) = response.extensions_mut().remove::<Content>() {
        response.headers_mut().remove(header::CONTENT_LENGTH);
        *response.body_mut() = Body::from(Frame { content, brand, who, path }.to_string());
    }
    response
}

impl Frame<'_> {
    /// By this, `pages.js` tells whether a page that Back restores is of a session that has ended.
    fn session_id(&self) -> Option<&str> {
        self.who?.session.as_ref().map(|(session, _)| session.id())
    }

    fn is_under(&self, section: &str) -> bool {
        self.path.strip_prefix(section).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn is_research(&self) -> bool {
        TOOLS.iter().any(|(tool, _)| self.is_under(tool))
    }

    fn is_curating(&self) -> bool {
        CURATING.iter().any(|(section, _)| self.is_under(section))
    }
}

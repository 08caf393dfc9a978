//! An HTML page as a response.
//!
//! A handler renders only its own content, and `layout::shell` adds the head and the menus on the way out. So an error,
//! which knows nothing of the request, looks like any other page.

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::error::HttpError;

/// How the content is arranged in the window.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Column,
    /// As wide as the window.
    Wide,
    /// The page has no menus, and brings its own landmarks.
    Replay,
}

/// What a handler has rendered. It travels as an extension of the response until the shell is put around it.
#[derive(Clone)]
pub struct Content {
    pub title: String,
    pub html: String,
    pub layout: Layout,
}

/// Responds with a template as a page in one column.
pub fn page(status: StatusCode, title: impl ToString, part: &impl Template) -> Result<Response, HttpError> {
    page_in_layout(Layout::Column, status, title, part)
}

/// Responds with a template as a page in any layout.
pub fn page_in_layout(
    layout: Layout,
    status: StatusCode,
    title: impl ToString,
    part: &impl Template,
) -> Result<Response, HttpError> {
    let mut response = (status, [(header::CONTENT_TYPE, "text/html; charset=utf-8")]).into_response();
    response.extensions_mut().insert(Content { title: title.to_string(), html: part.render()?, layout });
    Ok(response)
}

//! `/account/form`: shows a form that was saved during a sign-in, and asks whether to send it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use crate::access::caller::Caller;
use crate::access::saved_forms::{FIELD, address_of};
use crate::context::state::AppState;
use crate::http::error::HttpError;
use crate::http::form::FormField;
use crate::http::links::local_path;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::layout::wording;

const MAX_SHOWN_FIELDS: usize = 50;
/// Of one field. Of an upload, only the name and the size are shown.
const MAX_SHOWN_BYTES: usize = 200_000;
/// Fields that our pages fill in for themselves.
const HIDDEN_FIELDS: [&str; 2] = ["token", "revision"];

#[derive(Template)]
#[template(path = "sign_in/saved_form.html")]
struct SavedFormPage<'a> {
    user: &'a Caller,
    id: &'a str,
    target: &'a str,
    back: String,
    is_sent: bool,
    /// Each field's label and value.
    rows: Vec<(String, String)>,
    /// How many fields are not listed.
    more: usize,
}

/// Nothing is executed here: the page's own form goes to the saved form's URL, with the new CSRF token.
pub async fn show(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    request: HeaderMap,
) -> Result<Response, HttpError> {
    let id = &parameter(&uri, "id");
    let form = app.access.saved_forms.find(id, &caller, &request)?;
    let fields = form.fields().await?;
    // It is a confirmation, which was itself sent too late.
    if let Some(original) = Some(fields.text(FIELD)).filter(|original| !original.is_empty()) {
        return Ok(Redirect::to(&address_of(&original)).into_response());
    }
    let mut entered = fields.iter().filter(|field| !field.value.is_empty() && !HIDDEN_FIELDS.contains(&&*field.name));
    let rows = entered.by_ref().take(MAX_SHOWN_FIELDS).map(row).collect();
    let back = local_path(form.page.as_deref().unwrap_or_default());
    let is_sent = form.is_sent.load(Ordering::Relaxed);
    let content = SavedFormPage { user: &caller, id, target: &form.target, back, is_sent, rows, more: entered.count() };
    page(StatusCode::OK, "Send your form?", &content)
}

fn row(FormField { name, file_name, value }: &FormField) -> (String, String) {
    let size = wording::size(&(value.len() as u64));
    let shown = match file_name {
        _ if name.contains("password") => "(saved, but not shown)".into(),
        Some(file_name) => format!("{file_name}, {size}"),
        None if value.len() > MAX_SHOWN_BYTES => {
            format!("{}… ({size} in total)", String::from_utf8_lossy(&value[..MAX_SHOWN_BYTES]))
        }
        None => String::from_utf8_lossy(value).into(),
    };
    (name.replace(['-', '_'], " "), shown)
}

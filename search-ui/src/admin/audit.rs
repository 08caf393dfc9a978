//! `/audit`: the audit trail of who did what.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use yearbook_archive::access::audit::AuditEntry;

use crate::context::curator::CuratorContext;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;

const ENTRIES_PER_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage {
    text: String,
    trail: Vec<AuditEntry>,
    paging: Paging,
}

/// The entries that contain `q`, latest first.
pub async fn audit(curator: CuratorContext) -> Result<Response, HttpError> {
    let show = |curator: &CuratorContext| {
        let text = parameter(&curator.uri, "q");
        let wanted = text.trim().to_lowercase();
        let has_the_text = |AuditEntry { by, action, subject, reason, detail, .. }: &AuditEntry| {
            [by, action, subject, reason, detail].iter().any(|candidate| candidate.to_lowercase().contains(&wanted))
        };
        let mut paging = Paging::new(&curator.uri, ENTRIES_PER_PAGE, links::with_query("/audit", &[("q", &text)]));
        let trail = paging.cut(curator.app.archive.audit.entries()?.into_iter().rev().filter(has_the_text));
        page(StatusCode::OK, "Audit trail", &AuditPage { text, trail, paging })
    };
    curator.work(show).await
}

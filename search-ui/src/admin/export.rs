//! `/export`: the form for an export, and `/export/download`, which streams it.

use std::io;

use askama::Template;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::view::Reader;
use yearbook_archive::store::capture::Capture;
use yearbook_archive::transfer::export::{DEFAULT_COLUMNS, ExportError, ExportFormat, Selection, export};
use yearbook_archive::transfer::site::{Loss, Site, write_copy};
use yearbook_formats::time::Period;

use crate::context::curator::CuratorContext;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::server::limits::EXPORTS;
use crate::server::stream::{self, Responder};

#[derive(Template)]
#[template(path = "admin/export.html")]
struct ExportPage;

/// The form.
pub async fn form() -> Result<Response, HttpError> {
    page(StatusCode::OK, "Export", &ExportPage)
}

/// What `yearbook export` writes for the parameters `q`, `from`, `to`, `format` and `resources`.
pub async fn download(curator: CuratorContext) -> Result<Response, HttpError> {
    stream::respond(&EXPORTS, curator.caller.address.into(), move |responder| {
        let [typed, from, to, name, resources] =
            ["q", "from", "to", "format", "resources"].map(|name| parameter(&curator.uri, name));
        let [from, to] = [&from, &to].map(|date| Some(date.trim()).filter(|date| !date.is_empty()));
        let (view, with_resources) = (curator.view()?, !resources.is_empty());
        let is_known = |urls: &UrlPattern| view.scan(&urls.url, urls.match_type).next().is_some();
        let selection =
            Selection::typed(&typed, Period::between(from, to)?, is_known).map_err(HttpError::bad_request)?;
        if name == "site" {
            return site(&curator, &typed, to, responder);
        }
        let (format, media_type, disposition) = match &*name {
            "wacz" => (
                ExportFormat::Wacz { with_resources, descriptions: curator.crawl_control().descriptions()? },
                "application/wacz",
                "attachment; filename=export.wacz",
            ),
            "warc" => {
                (ExportFormat::Warc { with_resources }, "application/gzip", "attachment; filename=export.warc.gz")
            }
            "csv" => (
                ExportFormat::Csv(DEFAULT_COLUMNS.split(',').map(String::from).collect()),
                "text/csv; charset=utf-8",
                "attachment; filename=export.csv",
            ),
            _ => return Err(HttpError::bad_request("the format must be wacz, warc, csv or site")),
        };
        let fields = [(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, disposition)];
        let headers = HeaderMap::from_iter(fields.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // A file that lacks a record must not look complete, so the download is aborted.
        let mut watcher = |capture: &Capture, error: Option<String>| {
            error.map_or(Ok(()), |error| Err(io::Error::other(format!("{}: {error}", capture.url))))
        };
        match export(&view, &selection, &format, responder.stream(StatusCode::OK, headers), &mut watcher) {
            Err(ExportError::Reading(error)) => Err(error.into()),
            Err(ExportError::Writing(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(HttpError::internal(error))
            }
            _ => Ok(()),
        }
    })
    .await
}

/// A site as plain files, as it stood on a date. It has what is not public only with the parameter `private`.
fn site(curator: &CuratorContext, typed: &str, date: Option<&str>, responder: &mut Responder) -> Result<(), HttpError> {
    let (own, is_private) = (curator.view()?, !parameter(&curator.uri, "private").is_empty());
    let view = if is_private { own.clone() } else { curator.app.archive.view(Reader::Public)? };
    let (urls, date) = (typed.parse().map_err(HttpError::bad_request)?, date.map(Period::named).transpose()?);
    let site = Site::new(view, urls, date).map_err(HttpError::bad_request)?;
    if !site
        .view
        .scan(&site.urls.url, site.urls.match_type)
        .any(|row| row.is_ok_and(|(_, own)| own.time <= site.date.to))
    {
        let whose = if is_private { "" } else { "public " };
        return Err(HttpError::bad_request(format!("the archive has no {whose}capture of {} by that date", site.urls)));
    }
    let fields =
        [(header::CONTENT_TYPE, "application/zip"), (header::CONTENT_DISPOSITION, "attachment; filename=site.zip")];
    let headers = HeaderMap::from_iter(fields.map(|(name, value)| (name, HeaderValue::from_static(value))));
    match write_copy(&site, &own, responder.stream(StatusCode::OK, headers), &mut |_| Ok(())) {
        // A copy that lacks a file must not look complete, so the download is aborted.
        Ok(review) => review
            .losses
            .get(&Loss::Unreadable)
            .map_or(Ok(()), |lost| Err(HttpError::internal(format!("{} cannot be read", lost[0].0)))),
        Err(ExportError::Writing(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(HttpError::internal(error)),
    }
}

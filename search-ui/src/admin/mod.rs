//! The pages on which a curator runs the archive.

pub mod accounts;
pub mod audit;
pub mod capture;
mod charts;
pub mod collections;
pub mod crawl_log;
pub mod crawls;
pub mod department;
pub mod descriptions;
pub mod export;
pub mod hosts;
mod notice;
mod overrules;
pub mod retire;
pub mod storage;
pub mod takedowns;
pub mod test_crawls;

use axum::http::StatusCode;

use crate::http::error::HttpError;

fn not_found(what: &str) -> HttpError {
    HttpError::new(
        StatusCode::NOT_FOUND,
        "Page not found",
        format!("This {what} does not exist. Use the menu above to see the list."),
    )
}

//! The pages on which a curator runs the archive.

pub mod accounts;
pub mod audit;
pub mod capture;
mod charts;
pub mod collections;
pub mod crawl_log;
pub mod crawls;
mod notice;
pub mod storage;
pub mod takedowns;

use axum::http::StatusCode;

use crate::http::error::HttpError;

fn not_found(what: &str) -> HttpError {
    HttpError::new(
        StatusCode::NOT_FOUND,
        "No such page",
        format!("There is no such {what}. Choose one from the list in the menu above."),
    )
}

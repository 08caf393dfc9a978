//! Pagination of long lists, by the query parameter `page`.

use axum::http::Uri;

use super::query::parameter;

/// Which part of a long list is shown.
#[derive(Clone)]
pub struct Paging {
    /// From 1.
    pub number: usize,
    pub size: usize,
    pub has_more: bool,
    /// The page's address without the number, ending in `?` or `&`.
    address: String,
}

impl Paging {
    pub fn new(uri: &Uri, size: usize, address: String) -> Self {
        let number = parameter(uri, "page").parse().unwrap_or(1).clamp(1, 1 << 30);
        let joint = if address.contains('?') { "&" } else { "?" };
        Self { number, size, has_more: false, address: address + joint }
    }

    pub fn skipped(&self) -> usize {
        (self.number - 1) * self.size
    }

    pub fn cut<T>(&mut self, rows: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut rows: Vec<T> = rows.into_iter().skip(self.skipped()).take(self.size + 1).collect();
        self.has_more = rows.len() > self.size;
        rows.truncate(self.size);
        rows
    }

    pub fn previous(&self) -> Option<String> {
        (self.number > 1).then(|| format!("{}page={}", self.address, self.number - 1))
    }

    pub fn next(&self) -> Option<String> {
        self.has_more.then(|| format!("{}page={}", self.address, self.number + 1))
    }
}

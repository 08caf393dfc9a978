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
    /// `size` is the number of rows on a page, and `address` is the list's link without `page`.
    pub fn new(uri: &Uri, size: usize, address: String) -> Self {
        let number = parameter(uri, "page").parse().unwrap_or(1).clamp(1, 1 << 30);
        let joint = if address.contains('?') { "&" } else { "?" };
        Self { number, size, has_more: false, address: address + joint }
    }

    /// How many rows precede this page.
    pub fn skipped(&self) -> usize {
        (self.number - 1) * self.size
    }

    /// Takes this page's rows from the whole list, and sets `has_more`.
    pub fn cut<T>(&mut self, rows: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut rows: Vec<T> = rows.into_iter().skip(self.skipped()).take(self.size + 1).collect();
        self.has_more = rows.len() > self.size;
        rows.truncate(self.size);
        rows
    }

    /// The link to the previous page. `None` on the first.
    pub fn previous(&self) -> Option<String> {
        (self.number > 1).then(|| format!("{}page={}", self.address, self.number - 1))
    }

    /// The link to the next page. `None` on the last.
    pub fn next(&self) -> Option<String> {
        self.has_more.then(|| format!("{}page={}", self.address, self.number + 1))
    }
}

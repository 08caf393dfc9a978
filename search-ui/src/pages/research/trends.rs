//! `/trends`: the share of pages that held each of some queries, month by month.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::index::cluster::Engine;
use yearbook_archive::query::research::{self, Point, Trends};

use super::charts::{Axes, percent};
use super::form::{MAX_QUERIES, ResearchForm};
use super::{download_csv, run_query, write_sheet};
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

#[derive(Template)]
#[template(path = "pages/research/trends.html")]
struct TrendsPage {
    form: ResearchForm,
    trends: Option<Trends>,
}

struct Line<'a> {
    query: &'a str,
    /// An SVG path. It has a gap for each month without pages.
    path: String,
    dots: Vec<DataPoint>,
}

struct DataPoint {
    x: String,
    y: String,
    label: String,
    link: String,
}

/// In percent.
fn share(point: &Point, query: usize) -> Option<f64> {
    (point.pages > 0).then(|| 100.0 * point.matches[query] as f64 / point.pages as f64)
}

/// With two digits at least, however small it is.
fn formatted(share: f64) -> String {
    let decimals = if share > 0.0 { (1.0 - share.log10().floor()).max(1.0) as usize } else { 1 };
    format!("{}%", format!("{share:.decimals$}").trim_end_matches('0').trim_end_matches('.'))
}

impl TrendsPage {
    fn link(&self, point: &Point, query: usize) -> String {
        self.form.link_to_results(&self.form.queries[query], point.month, point.month)
    }

    fn format_value(&self, point: &Point, query: usize) -> String {
        share(point, query).map(formatted).unwrap_or_default()
    }

    fn axes(&self, points: &[Point]) -> Axes {
        let shares = points.iter().flat_map(|point| (0..point.matches.len()).filter_map(|query| share(point, query)));
        let max = shares.fold(0.0, f64::max);
        Axes::new(points[0].month, points[points.len() - 1].month, max, if max > 0.0 { 0.0 } else { 1.0 }, formatted)
    }

    fn lines(&self, points: &[Point], axes: &Axes) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        for (number, query) in self.form.queries.iter().enumerate() {
            let (mut line, mut is_down) = (Line { query, path: String::new(), dots: Vec::new() }, false);
            for point in points {
                let share = share(point, number);
                let was_down = std::mem::replace(&mut is_down, share.is_some());
                let Some((x, y)) = share.map(|share| (axes.x(point.month), axes.y(share))) else { continue };
                line.path += &format!("{}{x:.2} {y:.2}", if was_down { 'L' } else { 'M' });
                let (matches, pages) = (wording::number(point.matches[number]), wording::count(point.pages, "page"));
                let label = format!(
                    "{query}, {}: {}, {matches} of {pages}",
                    point.month.name(),
                    self.format_value(point, number)
                );
                line.dots.push(DataPoint { x: percent(x), y: percent(y), label, link: self.link(point, number) });
            }
            lines.push(line);
        }
        lines
    }
}

fn query_archive(reader: &ReaderContext, form: &ResearchForm) -> yearbook_archive::error::Result<Trends> {
    research::trends(&reader.view, &form.queries, form.host().as_deref(), form.period)
}

/// The chart and its table.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let show = move |reader| {
        let mut form = ResearchForm::of(&uri);
        let trends = run_query(&mut form, |form| (!form.queries.is_empty()).then(|| query_archive(&reader, form)))?;
        page(form.status(), "Trends", &TrendsPage { form, trends })
    };
    reader.run(&RESEARCH, show).await
}

/// One row for each month and query.
pub async fn csv(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let form = ResearchForm::validated(&uri)?;
    if form.queries.is_empty() {
        return Err(HttpError::bad_request("name a query, with q"));
    }
    download_csv(reader.client, "trends.csv", move |out| {
        let points = query_archive(&reader, &form)?.points;
        let row = |(point, number): (&Point, usize)| {
            let share = share(point, number).map(|share| format!("{:.8}", share / 100.0)).unwrap_or_default();
            let query = form.queries[number].clone();
            vec![point.month.to_string(), query, point.matches[number].to_string(), point.pages.to_string(), share]
        };
        let cells = points.iter().flat_map(|point| (0..point.matches.len()).map(move |number| (point, number)));
        write_sheet(out, ["month", "query", "matches", "pages", "share"], cells.map(row))
    })
    .await
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_share_is_not_rounded_to_nothing() {
        assert_eq!(
            [0.0, 100.0, 33.333, 0.5, 0.000_213].map(super::formatted),
            ["0%", "100%", "33.3%", "0.5%", "0.00021%"]
        );
    }
}

//! `/trends`: the share of pages that held each of some queries, month by month.

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::cluster::Engine;
use yearbook_archive::research::{Point, Trends};

use super::charts::{Axes, percent};
use super::form::{MAX_QUERIES, Question};
use super::{answered, download_csv, write_sheet};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

#[derive(Template)]
#[template(path = "pages/research/trends.html")]
struct TrendsPage {
    question: Question,
    trends: Option<Trends>,
}

struct Line<'a> {
    query: &'a str,
    /// As SVG writes a path. It has a gap where no page stood.
    path: String,
    dots: Vec<Dot>,
}

struct Dot {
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
fn in_words(share: f64) -> String {
    let places = if share > 0.0 { (1.0 - share.log10().floor()).max(1.0) as usize } else { 1 };
    format!("{}%", format!("{share:.places$}").trim_end_matches('0').trim_end_matches('.'))
}

impl TrendsPage {
    fn link(&self, point: &Point, query: usize) -> String {
        self.question.link_to_results(&self.question.queries[query], point.month, point.month)
    }

    fn told(&self, point: &Point, query: usize) -> String {
        share(point, query).map(in_words).unwrap_or_default()
    }

    fn axes(&self, points: &[Point]) -> Axes {
        let shares = points.iter().flat_map(|point| (0..point.matches.len()).filter_map(|query| share(point, query)));
        let most = shares.fold(0.0, f64::max);
        Axes::new(points[0].month, points[points.len() - 1].month, most, if most > 0.0 { 0.0 } else { 1.0 }, in_words)
    }

    fn lines(&self, points: &[Point], axes: &Axes) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        for (number, query) in self.question.queries.iter().enumerate() {
            let (mut line, mut is_down) = (Line { query, path: String::new(), dots: Vec::new() }, false);
            for point in points {
                let share = share(point, number);
                let was_down = std::mem::replace(&mut is_down, share.is_some());
                let Some((x, y)) = share.map(|share| (axes.x(point.month), axes.y(share))) else { continue };
                line.path += &format!("{}{x:.2} {y:.2}", if was_down { 'L' } else { 'M' });
                let (matches, pages) = (wording::number(point.matches[number]), wording::count(point.pages, "page"));
                let label =
                    format!("{query}, {}: {}, {matches} of {pages}", point.month.name(), self.told(point, number));
                line.dots.push(Dot { x: percent(x), y: percent(y), label, link: self.link(point, number) });
            }
            lines.push(line);
        }
        lines
    }
}

fn ask(visit: &Visit, question: &Question) -> yearbook_archive::Result<Trends> {
    visit.view.trends(&question.queries, question.host().as_deref(), question.period)
}

pub async fn show(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let show = move |visit| {
        let mut question = Question::of(&uri);
        let trends = answered(&mut question, |question| (!question.queries.is_empty()).then(|| ask(&visit, question)))?;
        page(question.status(), "Trends", &TrendsPage { question, trends })
    };
    visit.read(&RESEARCH, show).await
}

pub async fn csv(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let question = Question::sound(&uri)?;
    if question.queries.is_empty() {
        return Err(Problem::bad_request("name a query, with q"));
    }
    download_csv(visit.client, "trends.csv", move |out| {
        let points = ask(&visit, &question)?.points;
        let row = |(point, number): (&Point, usize)| {
            let share = share(point, number).map(|share| format!("{:.8}", share / 100.0)).unwrap_or_default();
            let query = question.queries[number].clone();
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
            [0.0, 100.0, 33.333, 0.5, 0.000_213].map(super::in_words),
            ["0%", "100%", "33.3%", "0.5%", "0.00021%"]
        );
    }
}

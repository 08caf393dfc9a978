//! `/statistics`: what a host served, month by month.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::research::Tally;
use yearbook_archive::{Month, Type};

use super::charts::{Axes, percent};
use super::form::Question;
use super::{answered, download_csv, write_sheet};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

type Months = BTreeMap<Month, Tally>;

#[derive(Template)]
#[template(path = "pages/research/statistics.html")]
struct StatisticsPage {
    question: Question,
    charts: Option<Vec<Chart>>,
    offers: Vec<String>,
}

struct Chart {
    id: &'static str,
    title: &'static str,
    in_words: fn(&u64) -> String,
    series: Vec<Series>,
    /// With a value for each series.
    rows: Vec<(Month, Vec<u64>)>,
}

struct Series {
    label: String,
    /// Its name in the CSV.
    column: String,
    colour: usize,
}

struct Bar {
    colour: usize,
    /// Its x, y, width and height.
    place: [String; 4],
    label: String,
}

impl Chart {
    fn all(months: &Months) -> Vec<Self> {
        let types: BTreeSet<Type> = months.values().flat_map(|tally| tally.types.keys().copied()).collect();
        let statuses: BTreeSet<u16> = months.values().flat_map(|tally| tally.statuses.keys().copied()).collect();
        let by_type = |unit: &str| {
            let series = |&kind: &Type| Series {
                label: kind.label().into(),
                column: format!("{}_{unit}", kind.name()),
                colour: kind as usize,
            };
            types.iter().map(series).collect()
        };
        let of_types =
            |tally: &Tally| Vec::from_iter(types.iter().map(|kind| tally.types.get(kind).copied().unwrap_or_default()));
        // Cool colours for what went well, and warm ones for errors.
        let by_status = statuses.iter().map(|&status| {
            let colours: &[usize] = match status {
                ..300 => &[0, 2],
                300..400 => &[6, 5, 9],
                400..500 => &[1, 4, 8],
                _ => &[7, 3],
            };
            let colour = colours[statuses.range(status / 100 * 100..status).count() % colours.len()];
            Series { label: status.to_string(), column: format!("status_{status}"), colour }
        });
        let chart = |id, title, in_words, series, values: &dyn Fn(&Tally) -> Vec<u64>| Self {
            id,
            title,
            in_words,
            series,
            rows: months.iter().map(|(month, tally)| (*month, values(tally))).collect(),
        };
        let number: fn(&u64) -> String = |count| wording::number(count);
        vec![
            chart(
                "pages",
                "Pages and documents",
                number,
                vec![Series { label: "Pages".into(), column: "pages".into(), colour: 0 }],
                &|tally| vec![tally.pages],
            ),
            chart("bytes", "Bytes, by type", wording::size, by_type("bytes"), &|tally| {
                of_types(tally).iter().map(|own| own.1).collect()
            }),
            chart("types", "Files, by type", number, by_type("files"), &|tally| {
                of_types(tally).iter().map(|own| own.0).collect()
            }),
            chart("statuses", "Answers, by status", number, by_status.collect(), &|tally| {
                statuses.iter().map(|status| tally.statuses.get(status).copied().unwrap_or_default()).collect()
            }),
        ]
    }

    fn told(&self, value: &u64) -> String {
        (self.in_words)(value)
    }

    fn axes(&self) -> Axes {
        let most = self.rows.iter().map(|(_, values)| values.iter().sum::<u64>()).max().unwrap_or_default();
        Axes::new(self.rows[0].0, self.rows[self.rows.len() - 1].0, most as f64, 1.0, |level| {
            self.told(&(level as u64))
        })
    }

    fn bars(&self, axes: &Axes) -> Vec<Bar> {
        let (mut bars, width) = (Vec::new(), axes.slot() * 0.8);
        for (month, values) in &self.rows {
            let mut below = 0;
            for (series, value) in self.series.iter().zip(values).filter(|(_, value)| **value > 0) {
                let (bottom, top) = (axes.y(below as f64), axes.y((below + value) as f64));
                let label = format!("{}, {}: {}", series.label, month.name(), self.told(value));
                bars.push(Bar {
                    colour: series.colour,
                    place: [axes.x(*month) - width / 2.0, top, width, bottom - top].map(percent),
                    label,
                });
                below += value;
            }
        }
        bars
    }
}

pub async fn show(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let show = move |visit: Visit| {
        let mut question = Question::of(&uri);
        let months =
            answered(&mut question, |question| Some(visit.view.statistics(&question.host()?, question.period)))?;
        let offers = if months.is_none() { question.offers(&visit.view)? } else { Vec::new() };
        let charts = months.map(|months| if months.is_empty() { Vec::new() } else { Chart::all(&months) });
        page(question.status(), "Statistics", &StatisticsPage { question, charts, offers })
    };
    visit.read(&RESEARCH, show).await
}

pub async fn csv(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let question = Question::sound(&uri)?;
    let host = question.host().ok_or_else(|| Problem::bad_request("name a host"))?;
    download_csv(visit.client, "statistics.csv", move |out| {
        let months = visit.view.statistics(&host, question.period)?;
        let charts = Chart::all(&months);
        let columns = charts.iter().flat_map(|chart| &chart.series).map(|series| &*series.column);
        let row = |(number, month): (usize, &Month)| {
            let values = charts.iter().flat_map(|chart| &chart.rows[number].1).map(u64::to_string);
            [month.to_string()].into_iter().chain(values).collect()
        };
        write_sheet(out, ["month"].into_iter().chain(columns), months.keys().enumerate().map(row))
    })
    .await
}

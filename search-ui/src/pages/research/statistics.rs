//! `/statistics`: what a host served, month by month.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use yearbook_archive::query::research::{self, MonthStatistics};
use yearbook_formats::media::FileType;
use yearbook_formats::time::Month;

use super::charts::{Axes, percent};
use super::form::ResearchForm;
use super::{download_csv, run_query, write_sheet};
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::layout::wording;
use crate::server::limits::RESEARCH;

type Months = BTreeMap<Month, MonthStatistics>;

#[derive(Template)]
#[template(path = "pages/research/statistics.html")]
struct StatisticsPage {
    form: ResearchForm,
    charts: Option<Vec<MonthlyChart>>,
    suggested_hosts: Vec<String>,
}

struct MonthlyChart {
    id: &'static str,
    title: &'static str,
    formatted: fn(&u64) -> String,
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

struct MonthlyBar {
    colour: usize,
    /// Its x, y, width and height.
    rectangle: [String; 4],
    label: String,
}

impl MonthlyChart {
    fn all(months: &Months) -> Vec<Self> {
        let types: BTreeSet<FileType> = months.values().flat_map(|tally| tally.types.keys().copied()).collect();
        let statuses: BTreeSet<u16> = months.values().flat_map(|tally| tally.statuses.keys().copied()).collect();
        let by_type = |unit: &str| {
            let series = |&kind: &FileType| Series {
                label: kind.label().into(),
                column: format!("{}_{unit}", kind.name()),
                colour: kind as usize,
            };
            types.iter().map(series).collect()
        };
        let of_types = |tally: &MonthStatistics| {
            Vec::from_iter(types.iter().map(|kind| tally.types.get(kind).copied().unwrap_or_default()))
        };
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
        let chart = |id, title, formatted, series, values: &dyn Fn(&MonthStatistics) -> Vec<u64>| Self {
            id,
            title,
            formatted,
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
                of_types(tally).iter().map(|totals| totals.1).collect()
            }),
            chart("types", "Files, by type", number, by_type("files"), &|tally| {
                of_types(tally).iter().map(|totals| totals.0).collect()
            }),
            chart("statuses", "Responses, by status", number, by_status.collect(), &|tally| {
                statuses.iter().map(|status| tally.statuses.get(status).copied().unwrap_or_default()).collect()
            }),
        ]
    }

    fn format_value(&self, value: &u64) -> String {
        (self.formatted)(value)
    }

    fn axes(&self) -> Axes {
        let max = self.rows.iter().map(|(_, values)| values.iter().sum::<u64>()).max().unwrap_or_default();
        Axes::new(self.rows[0].0, self.rows[self.rows.len() - 1].0, max as f64, 1.0, |level| {
            self.format_value(&(level as u64))
        })
    }

    fn bars(&self, axes: &Axes) -> Vec<MonthlyBar> {
        let (mut bars, width) = (Vec::new(), axes.slot() * 0.8);
        for (month, values) in &self.rows {
            let mut below = 0;
            for (series, value) in self.series.iter().zip(values).filter(|(_, value)| **value > 0) {
                let (bottom, top) = (axes.y(below as f64), axes.y((below + value) as f64));
                let label = format!("{}, {}: {}", series.label, month.name(), self.format_value(value));
                bars.push(MonthlyBar {
                    colour: series.colour,
                    rectangle: [axes.x(*month) - width / 2.0, top, width, bottom - top].map(percent),
                    label,
                });
                below += value;
            }
        }
        bars
    }
}

/// The charts and their tables.
pub async fn show(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let show = move |reader: ReaderContext| {
        let mut form = ResearchForm::of(&uri);
        let months = run_query(&mut form, |form| Some(research::statistics(&reader.view, &form.host()?, form.period)))?;
        let suggested_hosts = if months.is_none() { form.suggested_hosts(&reader.view)? } else { Vec::new() };
        let charts = months.map(|months| if months.is_empty() { Vec::new() } else { MonthlyChart::all(&months) });
        page(form.status(), "Statistics", &StatisticsPage { form, charts, suggested_hosts })
    };
    reader.run(&RESEARCH, show).await
}

/// One row for each month, with the columns of all charts.
pub async fn csv(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let form = ResearchForm::validated(&uri)?;
    let host = form.host().ok_or_else(|| HttpError::bad_request("name a host"))?;
    download_csv(reader.client, "statistics.csv", move |out| {
        let months = research::statistics(&reader.view, &host, form.period)?;
        let charts = MonthlyChart::all(&months);
        let columns = charts.iter().flat_map(|chart| &chart.series).map(|series| &*series.column);
        let row = |(number, month): (usize, &Month)| {
            let values = charts.iter().flat_map(|chart| &chart.rows[number].1).map(u64::to_string);
            [month.to_string()].into_iter().chain(values).collect()
        };
        write_sheet(out, ["month"].into_iter().chain(columns), months.keys().enumerate().map(row))
    })
    .await
}

//! Bar charts of a collection's crawls. Coordinates are percentages of the drawing.

use crate::crawl_control::PastCrawl;
use crate::layout::wording;

/// So that a few crawls do not make very wide bars.
const MIN_SLOTS: usize = 12;

/// A bar chart with 3 series, and one slot for each crawl.
pub struct CrawlChart {
    pub title: &'static str,
    /// The value at its full height, formatted.
    pub max: String,
    /// The classes and names of its series.
    pub series: [(&'static str, &'static str); 3],
    pub bars: Vec<CrawlBar>,
}

/// The attributes of an SVG rectangle.
pub struct CrawlBar {
    pub class: &'static str,
    pub x: String,
    pub y: String,
    pub width: String,
    pub height: String,
    pub label: String,
}

impl CrawlChart {
    /// The chart of pages and the chart of bytes.
    pub fn both(history: &[PastCrawl]) -> [Self; 2] {
        [Self::of_pages(history), Self::of_bytes(history)]
    }

    fn of_pages(history: &[PastCrawl]) -> Self {
        let series = [("plain", "unchanged"), ("changed", "changed"), ("added", "new")];
        let heights =
            |past: &PastCrawl| [past.pages.unchanged + past.pages.template_only, past.pages.changed, past.pages.new];
        Self::of("Pages in each crawl", series, history, heights, true, |count| wording::number(count))
    }

    /// Each series is a part of the one before, so their bars overlap.
    fn of_bytes(history: &[PastCrawl]) -> Self {
        let series = [("plain", "fetched"), ("changed", "new"), ("moved", "stored")];
        Self::of("Bytes in each crawl", series, history, |past| past.bytes, false, wording::size)
    }

    fn of(
        title: &'static str,
        series: [(&'static str, &'static str); 3],
        history: &[PastCrawl],
        values: fn(&PastCrawl) -> [u64; 3],
        is_stacked: bool,
        format: fn(&u64) -> String,
    ) -> Self {
        let top =
            |past| if is_stacked { values(past).iter().sum() } else { values(past).into_iter().max().unwrap_or(0) };
        let (max, slot) =
            (history.iter().map(top).max().unwrap_or(0).max(1), 100.0 / history.len().max(MIN_SLOTS) as f64);
        let (share, percent) = (|value: u64| value as f64 * 100.0 / max as f64, |value: f64| format!("{value:.2}%"));
        let mut bars = Vec::new();
        for (index, past) in history.iter().enumerate() {
            let mut below = 0;
            for (depth, ((class, name), value)) in series.into_iter().zip(values(past)).enumerate() {
                let inset = if is_stacked { 0.1 } else { 0.1 + 0.12 * depth as f64 };
                bars.push(CrawlBar {
                    class,
                    x: percent((index as f64 + inset) * slot),
                    y: percent(100.0 - share(below + value)),
                    width: percent((1.0 - 2.0 * inset) * slot),
                    height: percent(share(value)),
                    label: format!("{}: {} {name}", past.started.date(), format(&value)),
                });
                below += if is_stacked { value } else { 0 };
            }
        }
        Self { title, max: format(&max), series, bars }
    }
}

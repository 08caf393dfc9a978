//! Bar charts of a collection's crawls. Places are in hundredths of the drawing.

use crate::layout::wording;
use crate::steering::Past;

/// So that a few crawls do not make wide slabs.
const MIN_SLOTS: usize = 12;

pub struct Chart {
    pub title: &'static str,
    /// What its full height stands for.
    pub most: String,
    /// The classes and names of its series.
    pub series: [(&'static str, &'static str); 3],
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub class: &'static str,
    pub x: String,
    pub y: String,
    pub width: String,
    pub height: String,
    pub label: String,
}

impl Chart {
    pub fn both(history: &[Past]) -> [Self; 2] {
        [Self::of_pages(history), Self::of_bytes(history)]
    }

    fn of_pages(history: &[Past]) -> Self {
        let series = [("plain", "unchanged"), ("changed", "changed"), ("added", "new")];
        let heights = |past: &Past| [past.pages.unchanged, past.pages.changed, past.pages.new];
        Self::of("Pages in each crawl", series, history, heights, true, |count| wording::number(count))
    }

    /// Each is a part of the one before, so they stand in front of each other.
    fn of_bytes(history: &[Past]) -> Self {
        let series = [("plain", "fetched"), ("changed", "new"), ("moved", "stored")];
        Self::of("Bytes in each crawl", series, history, |past| past.bytes, false, wording::size)
    }

    fn of(
        title: &'static str,
        series: [(&'static str, &'static str); 3],
        history: &[Past],
        values: fn(&Past) -> [u64; 3],
        is_stacked: bool,
        words: fn(&u64) -> String,
    ) -> Self {
        let top =
            |past| if is_stacked { values(past).iter().sum() } else { values(past).into_iter().max().unwrap_or(0) };
        let (most, slot) =
            (history.iter().map(top).max().unwrap_or(0).max(1), 100.0 / history.len().max(MIN_SLOTS) as f64);
        let (share, percent) = (|value: u64| value as f64 * 100.0 / most as f64, |place: f64| format!("{place:.2}%"));
        let mut bars = Vec::new();
        for (place, past) in history.iter().enumerate() {
            let mut below = 0;
            for (depth, ((class, name), value)) in series.into_iter().zip(values(past)).enumerate() {
                let inset = if is_stacked { 0.1 } else { 0.1 + 0.12 * depth as f64 };
                bars.push(Bar {
                    class,
                    x: percent((place as f64 + inset) * slot),
                    y: percent(100.0 - share(below + value)),
                    width: percent((1.0 - 2.0 * inset) * slot),
                    height: percent(share(value)),
                    label: format!("{}: {} {name}", past.started.date(), words(&value)),
                });
                below += if is_stacked { value } else { 0 };
            }
        }
        Self { title, most: words(&most), series, bars }
    }
}

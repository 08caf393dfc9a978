//! The axes of a chart over months. Coordinates are percentages of the drawing, from its top left.

use yearbook_formats::time::Month;

const MAX_LABELS: i32 = 6;
/// So that a few months do not make very wide bars.
const MIN_SLOTS: i32 = 3;

/// The scales and labels of a chart.
pub struct Axes {
    first: Month,
    slots: i32,
    /// The value at its full height.
    top: f64,
    /// The horizontal grid lines, each with its position and its label.
    pub levels: Vec<(String, String)>,
    pub months: Vec<(String, String)>,
}

impl Axes {
    /// Levels are at least `finest` apart.
    pub fn new(first: Month, last: Month, max: f64, finest: f64, label: impl Fn(f64) -> String) -> Self {
        let rough = (max / 4.0).max(finest);
        let power = 10f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0, 10.0].map(|factor| factor * power).into_iter().find(|step| *step >= rough).unwrap_or(rough);
        let (steps, count) = ((max / step).ceil().max(1.0), last.0 - first.0 + 1);
        let mut axes =
            Self { first, slots: count.max(MIN_SLOTS), top: steps * step, levels: Vec::new(), months: Vec::new() };
        let levels = (0..=steps as u32).map(|number| f64::from(number) * step);
        axes.levels = levels.map(|level| (percent(axes.y(level)), label(level))).collect();

        let strides = [1, 2, 3, 6, 12, 24, 60, 120];
        let stride = strides.into_iter().find(|stride| count <= stride * MAX_LABELS).unwrap_or(240);
        let name =
            |month: Month| month.period().from.utc().format(if stride < 12 { "%b %y" } else { "%Y" }).to_string();
        let labelled = (first.0..=last.0).filter(|month| month % stride == 0).map(Month);
        axes.months = labelled.map(|month| (percent(axes.x(month)), name(month))).collect();
        axes
    }

    /// The position of the middle of a month.
    pub fn x(&self, month: Month) -> f64 {
        (f64::from(month.0 - self.first.0) + 0.5) * self.slot()
    }

    /// The position of a value.
    pub fn y(&self, value: f64) -> f64 {
        100.0 - 100.0 * value / self.top
    }

    /// The width of a month.
    pub fn slot(&self) -> f64 {
        100.0 / f64::from(self.slots)
    }
}

/// A position as an SVG attribute.
pub fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

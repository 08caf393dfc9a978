//! The straight lines that a page draws, which may be the borders of cells.

use pdf_oxide::elements::{PathContent, PathOperation};

use super::fragments::Fragment;

/// In points. A filled shape that is thinner is a line, and lines that are closer touch, as those of a double border do.
pub const TOLERANCE: f32 = 3.0;
/// A page with more lines in one direction is a drawing.
const MAX_LINES: usize = 3000;

/// A horizontal or vertical line.
#[derive(Clone, Copy, Debug)]
pub struct Border {
    /// The coordinate that is constant.
    pub at: f32,
    pub from: f32,
    pub to: f32,
}

impl Border {
    pub fn reaches(&self, position: f32) -> bool {
        (self.from - TOLERANCE..=self.to + TOLERANCE).contains(&position)
    }
}

#[derive(Default)]
pub struct Borders {
    pub horizontal: Vec<Border>,
    pub vertical: Vec<Border>,
}

impl Borders {
    pub fn of(paths: &[PathContent]) -> Self {
        let mut borders = Self::default();
        paths.iter().for_each(|path| borders.add_path(path));
        if borders.horizontal.len().max(borders.vertical.len()) > MAX_LINES { Self::default() } else { borders }
    }

    fn add_path(&mut self, path: &PathContent) {
        let (area, is_stroked) = (path.bbox, path.stroke_color.is_some());
        if area.width.min(area.height) <= TOLERANCE {
            return self.add((area.x, area.y), (area.x + area.width, area.y + area.height));
        }
        let (mut start, mut pen) = ((0.0, 0.0), (0.0, 0.0));
        for operation in &path.operations {
            match *operation {
                PathOperation::MoveTo(x, y) => (start, pen) = ((x, y), (x, y)),
                PathOperation::CurveTo(.., x, y) => pen = (x, y),
                PathOperation::LineTo(x, y) if is_stroked => self.add(std::mem::replace(&mut pen, (x, y)), (x, y)),
                PathOperation::ClosePath if is_stroked => self.add(std::mem::replace(&mut pen, start), start),
                PathOperation::Rectangle(x, y, width, height) if is_stroked => {
                    let corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)];
                    corners.windows(2).for_each(|side| self.add(side[0], side[1]));
                }
                PathOperation::Rectangle(x, y, width, height) => self.add((x, y), (x + width, y + height)),
                PathOperation::LineTo(..) | PathOperation::ClosePath => {}
            }
        }
    }

    /// Adds the shape between two corners, if it is long and thin.
    fn add(&mut self, a: (f32, f32), b: (f32, f32)) {
        let (width, height) = ((a.0 - b.0).abs(), (a.1 - b.1).abs());
        if height <= TOLERANCE && width > TOLERANCE {
            self.horizontal.push(Border { at: a.1.midpoint(b.1), from: a.0.min(b.0), to: a.0.max(b.0) });
        } else if width <= TOLERANCE && height > TOLERANCE {
            self.vertical.push(Border { at: a.0.midpoint(b.0), from: a.1.min(b.1), to: a.1.max(b.1) });
        }
    }

    /// Whether one stands between two fragments of a line.
    pub fn separate(&self, left: &Fragment, right: &Fragment) -> bool {
        let between = left.right.min(right.left) - 0.5..=right.left + 0.5;
        self.vertical.iter().any(|line| between.contains(&line.at) && (line.from..line.to).contains(&left.baseline))
    }

    /// The sets of lines that touch each other.
    pub fn grids(&self) -> Vec<Self> {
        let (mut horizontal, mut vertical, mut grids) = (self.horizontal.clone(), self.vertical.clone(), Vec::new());
        let take_touching = |rest: &mut Vec<Border>, lines: &[Border]| -> Vec<Border> {
            let touches = |own: &mut Border| lines.iter().any(|line| line.reaches(own.at) && own.reaches(line.at));
            rest.extract_if(.., touches).collect()
        };
        while let Some(first) = vertical.pop() {
            let (mut grid, mut new) = (Self::default(), vec![first]);
            while !new.is_empty() {
                let across = take_touching(&mut horizontal, &new);
                grid.vertical.extend(std::mem::replace(&mut new, take_touching(&mut vertical, &across)));
                grid.horizontal.extend(across);
            }
            grids.push(grid);
        }
        grids
    }
}

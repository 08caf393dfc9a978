//! Lays out a neighbourhood in two rings around its centre, with each outer host near the inner one that it came by.

use std::f64::consts::TAU;

use yearbook_archive::query::research::{Edge, Neighbourhood};

use crate::layout::wording;

const DOT_RADII: [f64; 3] = [13.0, 8.0, 5.0];
/// Half the width and the height of each ring. Labels lie flat, so the rings are upright, which keeps those apart.
const RINGS: [(f64, f64); 3] = [(0.0, 0.0), (180.0, 190.0), (330.0, 340.0)];
const LONE_RING: (f64, f64) = (320.0, 190.0);
/// For each level. The outer labels must end within the drawing.
const MAX_LABEL_CHARS: [usize; 3] = [40, 30, 24];
const HALF_WIDTH: f64 = 515.0;

/// The SVG of a neighbourhood. Its centre is at 0, 0.
pub struct Drawing<'a> {
    pub view_box: String,
    pub dots: Vec<Dot<'a>>,
    pub arrows: Vec<Arrow<'a>>,
}

/// A host.
pub struct Dot<'a> {
    pub host: &'a str,
    pub level: usize,
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    pub label: String,
    /// The label's offset from the dot, and its `text-anchor`.
    pub beside: (f64, f64, &'static str),
}

/// The links from one host to another.
pub struct Arrow<'a> {
    pub edge: &'a Edge,
    pub path: String,
    pub width: String,
    pub label: String,
}

impl<'a> Drawing<'a> {
    /// Lays out all nodes and edges.
    pub fn of(found: &'a Neighbourhood) -> Self {
        let mut dots: Vec<Dot<'_>> = found.nodes.iter().map(|node| Dot::new(&node.host, node.level)).collect();
        let of_level = |level| (0..found.nodes.len()).filter(move |&index| found.nodes[index].level == level);
        let inner: Vec<usize> = of_level(1).collect();
        let outer: Vec<usize> = inner
            .iter()
            .flat_map(|&parent| of_level(2).filter(move |&child| found.nodes[child].parent == parent))
            .collect();
        for (ring, indexes) in [(if outer.is_empty() { LONE_RING } else { RINGS[1] }, &inner), (RINGS[2], &outer)] {
            for (number, &index) in indexes.iter().enumerate() {
                dots[index].put(ring, number, indexes.len());
            }
        }
        let arrow = |edge: &'a Edge| {
            let [from, to] = [&edge.source, &edge.target].map(|host| dots.iter().find(|dot| dot.host == host));
            Some(Arrow::new(edge, from?, to?))
        };
        let arrows = found.edges.iter().rev().filter_map(arrow).collect();
        let half_height = dots.iter().map(|dot| dot.y.abs()).fold(40.0, f64::max) + 40.0;
        Self {
            view_box: format!("{} {} {} {}", -HALF_WIDTH, -half_height, 2.0 * HALF_WIDTH, 2.0 * half_height),
            dots,
            arrows,
        }
    }
}

impl<'a> Dot<'a> {
    fn new(host: &'a str, level: usize) -> Self {
        let is_long = host.chars().count() > MAX_LABEL_CHARS[level];
        let label =
            if is_long { host.chars().take(MAX_LABEL_CHARS[level] - 1).chain(['…']).collect() } else { host.into() };
        Self { host, level, x: 0.0, y: 0.0, radius: DOT_RADII[level], label, beside: (0.0, 31.0, "middle") }
    }

    /// Down the right side and up the left, at even heights.
    fn put(&mut self, (width, height): (f64, f64), number: usize, count: usize) {
        let on_the_right = count.div_ceil(2);
        let (origin_kind, row, rows) = if number < on_the_right {
            (1.0, number, on_the_right)
        } else {
            (-1.0, number - on_the_right, count - on_the_right)
        };
        let down = origin_kind * (2.0 * (row as f64 + 0.5) / rows as f64 - 1.0);
        (self.x, self.y) = ((origin_kind * width * (down * TAU / 6.0).cos()).round(), (height * down).round());
        self.beside = match self.level {
            1 => (0.0, if down < 0.0 { -15.0 } else { 24.0 }, "middle"),
            _ => (origin_kind * 13.0, 4.0, if origin_kind > 0.0 { "start" } else { "end" }),
        };
    }
}

impl<'a> Arrow<'a> {
    /// It bends to its left, so that the one back does not hide it.
    fn new(edge: &'a Edge, from: &Dot<'_>, to: &Dot<'_>) -> Self {
        let bend = ((from.x + to.x) / 2.0 + (to.y - from.y) / 10.0, (from.y + to.y) / 2.0 - (to.x - from.x) / 10.0);
        let short = (to.radius + 8.0) / (bend.0 - to.x).hypot(bend.1 - to.y);
        let end = (to.x + (bend.0 - to.x) * short, to.y + (bend.1 - to.y) * short);
        Self {
            edge,
            path: format!("M{} {}Q{:.0} {:.0} {:.1} {:.1}", from.x, from.y, bend.0, bend.1, end.0, end.1),
            width: format!("{:.1}", (1.0 + (edge.pages as f64).log10()).min(4.5)),
            label: format!("{} to {}: {}", edge.source, edge.target, wording::count(edge.pages, "page")),
        }
    }
}

//! Groups a page's lines into the [blocks](crate::text::blocks) that could belong to its site's template.

use foldhash::HashMap;

use super::regions::{Landmark, LandmarkKind};
use crate::text::blocks::Likelihood;

/// A template surrounds the content, so only this many blocks at either end of a page are candidates.
const OUTER_BLOCKS: usize = 100;
/// The same for prose that the markup says nothing about.
const OUTER_PLAIN_BLOCKS: usize = 12;
/// An item in a list of links may have so many other letters, such as those of a date.
const ITEM_LETTERS: usize = 24;
/// Prose of this length that is also most of its page is the page's content.
const ARTICLE_LETTERS: usize = 200;

/// Where an element stands.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The nearest `main` or `article` around it, or what is named so.
    content: Option<Landmark>,
    /// The nearest menu, sidebar, header or footer.
    label: Option<Landmark>,
    /// The container that is the outermost sidebar around it.
    sidebar: Option<usize>,
    is_in_a_list: bool,
    /// It follows the main heading, in the element that holds that.
    is_under_the_heading: bool,
}

/// An element that holds lines: a division, a list or a table's cell.
#[derive(Default)]
struct Container {
    position: Position,
    /// For a cell, the position of its table. Its end tag may be omitted, so the next cell cannot go by it.
    table: Option<Position>,
    has_the_main_heading: bool,
    lines: usize,
    links: usize,
    /// Outside links, and within them.
    letters: [usize; 2],
}

pub struct Outline {
    /// The first is the page itself.
    containers: Vec<Container>,
    open: Vec<usize>,
    /// `None` for a main heading.
    lines: Vec<Option<OutlinedLine>>,
    links_in_the_line: usize,
}

#[derive(Clone, Copy)]
struct OutlinedLine {
    container: usize,
    /// It is several links and little else, as the menu of a page without boxes is.
    is_a_row_of_links: bool,
}

/// The candidates, and what lies in each.
pub struct Grouping {
    pub blocks: Vec<Likelihood>,
    pub by_line: Vec<Option<usize>>,
    /// For the containers that are blocks by themselves.
    pub by_container: Vec<Option<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Container(usize),
    /// All prose of a sidebar is one block, so that a box of facts is its page's own if any fact is.
    Sidebar(usize),
    /// A footer may have a date of its own beside the site's lines.
    Line(usize),
}

impl Position {
    /// Whether nothing shows it to be in the main content.
    fn is_outside(self) -> bool {
        self.content.is_none() && (self.label.is_some() || !self.is_under_the_heading)
    }

    fn within(self, landmark: Landmark, container: usize) -> Self {
        let is_an_articles = self.content.is_some_and(|content| !content.is_only_named);
        match landmark.kind {
            LandmarkKind::Main if !landmark.is_only_named => Self { content: Some(landmark), ..Self::default() },
            LandmarkKind::Main | LandmarkKind::Article if self.label.is_some() || is_an_articles => self,
            LandmarkKind::Main | LandmarkKind::Article => Self { content: Some(landmark), ..self },
            LandmarkKind::Header | LandmarkKind::Footer if is_an_articles => self,
            LandmarkKind::Sidebar => Self { label: Some(landmark), sidebar: self.sidebar.or(Some(container)), ..self },
            _ => Self { label: Some(landmark), ..self },
        }
    }
}

impl Container {
    fn is_a_list_of_links(&self) -> bool {
        let [plain, linked] = self.letters;
        let has_short_items = self.links >= 2 && 3 * self.links >= 2 * self.lines && plain <= ITEM_LETTERS * self.links;
        let is_a_list = self.position.label.is_some() || self.links >= 2;
        is_a_list && self.links > 0 && (linked >= plain || has_short_items)
    }

    /// `None` if it is content, however many pages repeat it.
    fn likelihood(&self, page_letters: usize) -> Option<Likelihood> {
        let (Position { label, sidebar, .. }, letters) = (self.position, self.letters.iter().sum::<usize>());
        let is_the_article = letters >= ARTICLE_LETTERS && 2 * letters > page_letters && !self.is_a_list_of_links();
        let signs = [label.is_some(), self.position.is_outside(), self.is_a_list_of_links()];
        let are_breadcrumbs = label.is_some_and(|label| label.kind == LandmarkKind::Breadcrumbs);
        match signs.iter().filter(|&&sign| sign).count() {
            _ if label.is_none() && (self.has_the_main_heading || is_the_article) => None,
            _ if are_breadcrumbs && self.is_a_list_of_links() => Some(Likelihood::Breadcrumbs),
            0 => None,
            1 => Some(Likelihood::Possible),
            2 if sidebar.is_some() && !self.is_a_list_of_links() => Some(Likelihood::Sidebar),
            2 => Some(Likelihood::Probable),
            _ => Some(Likelihood::Evident),
        }
    }
}

impl Outline {
    pub fn new() -> Self {
        Self { containers: vec![Container::default()], open: Vec::new(), lines: Vec::new(), links_in_the_line: 0 }
    }

    /// The container that the parser is in.
    pub fn current(&self) -> usize {
        self.open.last().copied().unwrap_or_default()
    }

    /// Returns whether the element is a container, whose end must be [reported](Self::close).
    pub fn open(&mut self, tag: &str, landmark: Option<Landmark>) -> bool {
        let (parent, number) = (&self.containers[self.current()], self.containers.len());
        let is_a_list = matches!(tag, "ul" | "ol" | "dl");
        let is_a_box = matches!(tag, "div" | "section" | "table" | "td" | "form" | "center") || tag.contains('-');
        if landmark.is_none() && !is_a_list && (parent.position.is_in_a_list || !is_a_box) {
            return false;
        }
        let table = (tag == "td").then(|| parent.table.unwrap_or(parent.position));
        let outer = table.unwrap_or(parent.position);
        let position = landmark.map_or(outer, |landmark| outer.within(landmark, number));
        let position = Position { is_in_a_list: position.is_in_a_list || is_a_list, ..position };
        self.containers.push(Container { position, table, ..Container::default() });
        self.open.push(number);
        true
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    /// What is only named as a menu or a sidebar, and holds the main heading, is a wrapper.
    pub fn note_the_main_heading(&mut self) {
        let current = self.current();
        let container = &mut self.containers[current];
        container.has_the_main_heading = true;
        // The page itself holds its template too.
        container.position.is_under_the_heading = current > 0;
        for &number in self.open.iter().rev() {
            let position = &mut self.containers[number].position;
            if !position.label.is_some_and(|label| label.is_only_named) {
                break;
            }
            (position.label, position.sidebar) = (None, None);
        }
    }

    pub fn add_link(&mut self) {
        let current = self.current();
        self.containers[current].links += 1;
        self.links_in_the_line += 1;
    }

    /// `letters` are those outside links, and within them.
    pub fn add_line(&mut self, letters: [usize; 2], is_the_main_heading: bool) {
        let current = self.current();
        let container = &mut self.containers[current];
        container.lines += 1;
        container.letters = [0, 1].map(|part| container.letters[part] + letters[part]);
        let is_a_row_of_links = std::mem::take(&mut self.links_in_the_line) >= 2 && letters[1] > 4 * letters[0];
        self.lines.push((!is_the_main_heading).then_some(OutlinedLine { container: current, is_a_row_of_links }));
    }

    /// Also returns whether it is prose that the markup says nothing about.
    fn group_of(&self, number: usize, line: OutlinedLine, page_letters: usize) -> Option<(Group, Likelihood, bool)> {
        let own = &self.containers[line.container];
        let (likelihood, is_a_list) = (own.likelihood(page_letters), own.is_a_list_of_links());
        let Position { label, sidebar, .. } = own.position;
        Some(match (label, sidebar) {
            (None, _) if line.is_a_row_of_links && !(is_a_list && likelihood.is_some()) => {
                let likelihood = if own.position.is_outside() { Likelihood::Probable } else { Likelihood::Possible };
                (Group::Line(number), likelihood, false)
            }
            _ if is_a_list || label.is_none() => (Group::Container(line.container), likelihood?, !is_a_list),
            (_, Some(sidebar)) => (Group::Sidebar(sidebar), likelihood?, false),
            (_, None) => (Group::Line(number), likelihood?, false),
        })
    }

    pub fn finish(&self) -> Grouping {
        let page_letters = self.containers.iter().flat_map(|container| container.letters).sum();
        let (mut numbers, mut groups) = (HashMap::default(), Vec::new());
        let group_of = |(number, line): (usize, &Option<OutlinedLine>)| {
            let (group, likelihood, is_plain) = self.group_of(number, (*line)?, page_letters)?;
            Some(*numbers.entry(group).or_insert_with(|| {
                groups.push((group, likelihood, is_plain));
                groups.len() - 1
            }))
        };
        let by_line: Vec<Option<usize>> = self.lines.iter().enumerate().map(group_of).collect();

        let plain = groups.iter().filter(|(.., is_plain)| *is_plain).count();
        let (totals, mut seen) = ([groups.len() - plain, plain], [0, 0]);
        let (mut blocks, mut by_container) = (Vec::new(), vec![None; self.containers.len()]);
        let block_of = |(group, likelihood, is_plain): (Group, Likelihood, bool)| {
            let sort = usize::from(is_plain);
            let from_an_end = seen[sort].min(totals[sort] - 1 - seen[sort]);
            seen[sort] += 1;
            let block = (from_an_end < [OUTER_BLOCKS, OUTER_PLAIN_BLOCKS][sort]).then_some(blocks.len())?;
            if let Group::Container(container) = group {
                by_container[container] = Some(block);
            }
            blocks.push(likelihood);
            Some(block)
        };
        let by_group: Vec<Option<usize>> = groups.into_iter().map(block_of).collect();
        Grouping { blocks, by_line: by_line.into_iter().map(|group| by_group[group?]).collect(), by_container }
    }
}

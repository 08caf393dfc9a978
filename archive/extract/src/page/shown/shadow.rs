//! Declared shadow roots. A root takes the place of its host's children, and each child appears in the slot that it names.

use std::io;
use std::ops::Range;

use foldhash::HashMap;

use super::copy;
use crate::markup::{Base, Element, Token, tokenize};

/// Browsers nest no deeper. The tags beyond are kept as they stand.
const MAX_DEPTH: usize = 512;
/// The elements that can have a shadow root, besides the custom ones.
const HOSTS: &str = "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span";
/// The start tags that end a paragraph.
const PARAGRAPH_ENDS: &str = "address article aside blockquote details dialog div dl fieldset figcaption figure footer \
    form h1 h2 h3 h4 h5 h6 header hgroup hr main menu nav ol p pre search section table ul";

/// An element, or any other token.
#[derive(Default)]
struct Node {
    /// The places of its first and last token in the page.
    start: Range<usize>,
    end: Range<usize>,
    children: Vec<usize>,
    /// The name of its host's slot that it goes to. A comment has none.
    goes_to: Option<Box<str>>,
    /// Its name, if it is a slot.
    slot: Option<Box<str>>,
    shadow_root: Option<usize>,
}

/// The first node is the page.
struct Tree {
    nodes: Vec<Node>,
    /// Each with its name.
    open: Vec<(String, usize)>,
}

/// The children of one host that have not been shown yet, by slot.
struct Scope<'a> {
    assigned: HashMap<&'a str, Vec<usize>>,
    /// The scope that the host itself stands in.
    outer: Option<usize>,
}

enum Task {
    Node { node: usize, scope: Option<usize> },
    Bytes(Range<usize>),
}

/// Writes the flat tree, as a browser lays it out. Other templates stay as they are.
pub fn flatten(page: &[u8], base: &Base) -> io::Result<Option<Vec<u8>>> {
    let (mut tree, mut bytes) = (Tree { nodes: vec![Node::default()], open: Vec::new() }, Vec::new());
    tokenize(page, base.charset, |token| {
        let (node, is_its_end) = match &token {
            Token::Start(element) => (tree.start(element), false),
            Token::End { name, .. } => tree.end(name).map_or_else(|| (tree.leaf(None), false), |node| (node, true)),
            Token::Text { .. } => (tree.leaf(Some("")), false),
            Token::Other(_) => (tree.leaf(None), false),
        };
        let from = bytes.len();
        copy(token, &mut bytes)?;
        let Node { start, end, .. } = &mut tree.nodes[node];
        *(if is_its_end { end } else { start }) = from..bytes.len();
        Ok(())
    })?;
    Ok(tree.nodes.iter().any(|node| node.shadow_root.is_some()).then(|| tree.write(&bytes)))
}

impl Tree {
    fn parent(&self) -> usize {
        self.open.last().map_or(0, |(_, node)| *node)
    }

    fn leaf(&mut self, goes_to: Option<&str>) -> usize {
        let (parent, node) = (self.parent(), self.nodes.len());
        self.nodes.push(Node { goes_to: goes_to.map(Into::into), ..Node::default() });
        self.nodes[parent].children.push(node);
        node
    }

    fn start(&mut self, element: &Element<'_>) -> usize {
        let tag = element.name();
        self.open.pop_if(|(open, _)| is_ended_by(open, tag));
        let (parent, node) = (self.parent(), self.leaf(Some(&element.get("slot").unwrap_or_default())));
        if !element.can_have_content() || self.open.len() == MAX_DEPTH {
            return node;
        }
        let can_host = |(host, _): &(String, usize)| host.contains('-') || HOSTS.split(' ').any(|own| own == host);
        if declares_a_root(element)
            && self.open.last().is_some_and(can_host)
            && self.nodes[parent].shadow_root.is_none()
        {
            self.nodes[parent].children.pop();
            self.nodes[parent].shadow_root = Some(node);
        }
        self.nodes[node].slot = (tag == "slot").then(|| element.get("name").unwrap_or_default().into());
        self.open.push((tag.into(), node));
        node
    }

    /// The element that an end tag ends. None reaches out of a template.
    fn end(&mut self, name: &str) -> Option<usize> {
        let depth = self.open.iter().rposition(|(open, _)| open == name || open == "template")?;
        let node = Some(&self.open[depth]).filter(|(open, _)| open == name)?.1;
        self.open.truncate(depth);
        Some(node)
    }

    /// No node is written twice, and a child that no slot takes is not written at all.
    fn write(&self, bytes: &[u8]) -> Vec<u8> {
        let (mut out, mut scopes) = (Vec::with_capacity(bytes.len()), Vec::<Scope<'_>>::new());
        let mut tasks = vec![Task::Node { node: 0, scope: None }];
        let plan = |tasks: &mut Vec<Task>, nodes: &[usize], scope: Option<usize>| {
            tasks.extend(nodes.iter().rev().map(|&node| Task::Node { node, scope }));
        };
        while let Some(task) = tasks.pop() {
            let (node, scope) = match task {
                Task::Node { node, scope } => (&self.nodes[node], scope),
                Task::Bytes(place) => {
                    out.extend_from_slice(&bytes[place]);
                    continue;
                }
            };
            if let (Some(name), Some(own)) = (&node.slot, scope) {
                match scopes[own].assigned.remove(&**name) {
                    Some(assigned) => plan(&mut tasks, &assigned, scopes[own].outer),
                    None => plan(&mut tasks, &node.children, scope),
                }
                continue;
            }
            out.extend_from_slice(&bytes[node.start.clone()]);
            tasks.push(Task::Bytes(node.end.clone()));
            let Some(root) = node.shadow_root else {
                plan(&mut tasks, &node.children, scope);
                continue;
            };
            let mut assigned = HashMap::<&str, Vec<usize>>::default();
            for &child in &node.children {
                if let Some(slot) = self.nodes[child].goes_to.as_deref() {
                    assigned.entry(slot).or_default().push(child);
                }
            }
            plan(&mut tasks, &self.nodes[root].children, Some(scopes.len()));
            scopes.push(Scope { assigned, outer: scope });
        }
        out
    }
}

/// Chromium 90 to 111 knew the attribute by its shorter name.
pub fn declares_a_root(element: &Element<'_>) -> bool {
    let mode = || element.get("shadowrootmode").or_else(|| element.get("shadowroot"));
    element.name() == "template"
        && mode().is_some_and(|mode| ["open", "closed"].iter().any(|own| own.eq_ignore_ascii_case(&mode)))
}

/// Whether an element's end tag may be omitted before a start tag.
fn is_ended_by(open: &str, next: &str) -> bool {
    match open {
        "p" => PARAGRAPH_ENDS.split(' ').any(|own| own == next),
        "dt" | "dd" => matches!(next, "dt" | "dd"),
        "td" | "th" => matches!(next, "td" | "th" | "tr"),
        "li" | "option" | "tr" => open == next,
        _ => false,
    }
}

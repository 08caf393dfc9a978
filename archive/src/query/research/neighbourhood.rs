//! The part of the link graph that lies within two links of a host, in either direction.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use yearbook_formats::time::Period;

use super::graph::each_edge;
use super::{Edge, budget};
use crate::access::view::View;
use crate::error::{Error, Result};

/// So many hosts of each level can be distinguished in a drawing.
const MAX_DRAWN: [usize; 2] = [14, 36];

/// The hosts within two links of one.
#[derive(Debug, Default)]
pub struct Neighbourhood {
    /// The centre first, and then each level, its most linked hosts first. Empty if the host has no links.
    pub nodes: Vec<Node>,
    /// Between those nodes, the strongest first.
    pub edges: Vec<Edge>,
    /// Whether there are more hosts than these.
    pub has_more: bool,
}

/// One host of a neighbourhood.
#[derive(Debug)]
pub struct Node {
    /// Without `www`.
    pub host: String,
    /// How many links lie between it and the centre.
    pub level: usize,
    /// The place of the node, one level in, that it has its strongest edge with.
    pub parent: usize,
}

/// As much of it as can be drawn.
pub fn neighbourhood(view: &View, centre: &str, period: Period) -> Result<Neighbourhood> {
    let (budget, mut known) = (budget(), HashSet::from_iter([centre.to_string()]));
    let mut found = Neighbourhood::default();
    found.nodes.push(Node { host: centre.into(), level: 0, parent: 0 });
    for (level, most) in (1..).zip(MAX_DRAWN) {
        let inner: HashMap<String, usize> = found.nodes.iter().map(|node| node.host.clone()).zip(0..).collect();
        found.edges.clear();
        let is_wanted = |source: &str, target: &str| {
            (inner.contains_key(source) || inner.contains_key(target)) && !budget.is_spent()
        };
        each_edge::<Error>(view, period, is_wanted, |edge| {
            found.edges.push(edge);
            Ok(())
        })?;
        found.edges.sort_by_key(|edge| Reverse(edge.pages));
        // The weight of each new host, and its parent.
        let mut outer = HashMap::<&str, (usize, usize)>::default();
        for Edge { source, target, pages, .. } in &found.edges {
            for (own, other) in [(source, target), (target, source)] {
                if let Some(&parent) = inner.get(own).filter(|_| !known.contains(other)) {
                    outer.entry(other).or_insert((0, parent)).0 += pages;
                }
            }
        }
        let mut outer = Vec::from_iter(outer);
        outer.sort_unstable_by_key(|&(host, (weight, _))| (Reverse(weight), host));
        found.has_more |= outer.len() > most;
        known.extend(outer.iter().map(|(host, _)| host.to_string()));
        found.nodes.extend(outer.iter().take(most).map(|&(host, (_, parent))| Node {
            host: host.into(),
            level,
            parent,
        }));
    }
    let drawn: HashSet<&String> = found.nodes.iter().map(|node| &node.host).collect();
    found.edges.retain(|edge| drawn.contains(&edge.source) && drawn.contains(&edge.target));
    budget.check().map(|()| if found.edges.is_empty() { Neighbourhood::default() } else { found })
}

/// The hosts that every edge of a whole neighbourhood has at one end: its centre, and the first level.
pub(crate) fn inner_hosts(view: &View, centre: &str, period: Period) -> Result<HashSet<String>> {
    let mut hosts = HashSet::default();
    let touches = |source: &str, target: &str| source == centre || target == centre;
    each_edge::<Error>(view, period, touches, |edge| {
        hosts.extend([edge.source, edge.target]);
        Ok(())
    })?;
    Ok(hosts)
}

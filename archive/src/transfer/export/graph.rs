//! The link graph of hosts, as CSV and as GEXF.

use std::io::{BufWriter, Write};

use foldhash::HashSet;
use quick_xml::escape::escape;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::product::SOFTWARE;
use yearbook_formats::time::Period;

use super::{ExportError, Sheet};
use crate::access::view::View;
use crate::query::research::{Edge, each_edge, inner_hosts};

/// How the link graph is written.
#[derive(Clone, Copy, Debug)]
pub enum GraphFormat {
    /// A row for each edge.
    Csv,
    /// For Gephi.
    Gexf,
}

/// Writes the two levels round a host or, without one, all of it. Returns how many edges that was.
pub fn export_graph(
    view: &View,
    centre: Option<&str>,
    period: Period,
    format: GraphFormat,
    out: impl Write,
) -> Result<u64, ExportError> {
    let inner = centre.map(|centre| inner_hosts(view, centre, period)).transpose()?;
    let is_wanted = |source: &str, target: &str| {
        inner.as_ref().is_none_or(|inner| inner.contains(source) || inner.contains(target))
    };
    let (mut out, mut edges) = (BufWriter::with_capacity(256 << 10, out), 0);
    match format {
        GraphFormat::Csv => {
            // Gephi knows the first three by these names.
            let mut sheet = Sheet::new(&mut out, ["source", "target", "weight", "first_seen", "last_seen"])?;
            each_edge::<ExportError>(view, period, is_wanted, |edge| {
                edges += 1;
                let Edge { source, target, pages, first_seen, last_seen } = edge;
                Ok(sheet.row([source, target, pages.to_string(), first_seen.day(), last_seen.day()])?)
            })?;
            sheet.finish()?;
        }
        GraphFormat::Gexf => {
            write!(out, include_str!("graph_head.gexf"), SOFTWARE)?;
            let mut written = HashSet::default();
            each_edge::<ExportError>(view, period, is_wanted, |Edge { source, target, .. }| {
                for host in [source, target].iter().filter(|host| written.insert(fingerprint(&[host.as_bytes()]))) {
                    writeln!(out, r#"<node id="{0}" label="{0}"/>"#, escape(host))?;
                }
                Ok(())
            })?;
            writeln!(out, "</nodes>\n<edges>")?;
            each_edge::<ExportError>(view, period, is_wanted, |edge| {
                edges += 1;
                let (source, target, weight) = (escape(edge.source), escape(edge.target), edge.pages);
                write!(out, r#"<edge id="{edges}" source="{source}" target="{target}" weight="{weight}"><attvalues>"#)?;
                for (name, time) in [("first_seen", edge.first_seen), ("last_seen", edge.last_seen)] {
                    write!(out, r#"<attvalue for="{name}" value="{}"/>"#, time.day())?;
                }
                Ok(writeln!(out, "</attvalues></edge>")?)
            })?;
            writeln!(out, "</edges>\n</graph>\n</gexf>")?;
        }
    }
    out.flush()?;
    Ok(edges)
}

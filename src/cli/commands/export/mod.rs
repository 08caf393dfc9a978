//! `yearbook export`

mod site;

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::view::View;
use yearbook_archive::index::node_name;
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::transfer::export::{self, COLUMNS, DEFAULT_COLUMNS, ExportError, GraphFormat, Selection, export};
use yearbook_formats::quantity::count;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Period;

use crate::cli::command::{Command, Mode, Sender};
use crate::cli::console::{Console, Progress};
use crate::cli::exit::Exit;
use crate::config::descriptions;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Of the captures that cannot be read, this many are named.
const MAX_NAMED: u64 = 100;

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
enum Format {
    Warc,
    Wacz,
    Cdxj,
    Csv,
    /// The link graph of hosts, as CSV
    Links,
    /// The link graph of hosts, for Gephi
    Gexf,
    /// A site as plain files, in a folder or a ZIP, which work from any web server
    Site,
}

enum Product {
    Captures(export::ExportFormat),
    Graph(GraphFormat),
    Site,
}

/// Export the captures that match a query, a URL or a period. Hidden captures are not exported
#[derive(Args, Clone, Serialize, Deserialize)]
#[command(after_help = "Examples:
  yearbook export 'www.example.edu/physics/*' --from 2027 --to 2027 --output physics.wacz
  yearbook export tuition fees --resources --output fees.warc.gz
  yearbook export host:news.example.edu --columns date,url,title --output news.csv
  yearbook export --from 2027 --output hosts.gexf
  yearbook export old.example.edu --format site --at 2027-06 --output old-site")]
pub struct Export {
    /// A search query, a URL, a URL prefix that ends in *, or a domain such as *.example.edu. For the link graph, a
    /// host. The default is everything
    query: Vec<String>,
    /// The format to write. The default follows from the file extension of the output
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// The file to write, or - for standard output. A WARC is gzipped unless the name ends in .warc. A site is a
    /// new folder unless the name ends in .zip
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The start of the period, such as 2027, 2027-03 or 2027-03-15
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The end of the period. The whole year, month or day is included
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// For WARC and WACZ: include the pictures, styles, scripts and frames that each page needs
    #[arg(long)]
    resources: bool,
    /// For a site: the date on which it stood so. The default is its last captures
    #[arg(long, value_name = "DATE")]
    at: Option<String>,
    /// For a site: include what is neither public nor released
    #[arg(long)]
    include_private: bool,
    /// For CSV: the columns, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = DEFAULT_COLUMNS, value_parser = column, long_help = format!("For CSV, any of: {}", COLUMNS.join(",")))]
    columns: Vec<String>,
}

fn column(typed: &str) -> Result<String, String> {
    let name = typed.trim().to_lowercase();
    COLUMNS.contains(&&*name).then_some(name).ok_or_else(|| format!("the columns are {}", COLUMNS.join(", ")))
}

impl Command for Export {
    /// Redirects the output to a file, which gets its name only when it is complete.
    fn submit(self, folder: &DataFolder, console: &mut dyn Console, send: Sender<'_, Self>) -> anyhow::Result<Exit> {
        let (format, path) = (self.format()?, self.output.clone());
        let is_a_site = matches!(format, Product::Site);
        if is_a_site { self.site_and_date().map(drop) } else { self.selection(|_| false).map(drop) }?;
        if path == Path::new("-") {
            return send(self, console);
        }
        let unwritable = |cause: io::Error| usage(format!("{}: {cause}", path.display()));
        let parent = std::path::absolute(&path)
            .and_then(|path| path.parent().unwrap_or(&path).canonicalize())
            .map_err(unwritable)?;
        let own = [folder.warcs(), folder.custody(), folder.index(), folder.seeds(), folder.spool()];
        let is_beside_them = ["yearbook.toml", "format", "lock"]
            .iter()
            .any(|name| path.ends_with(name) && folder.root().canonicalize().is_ok_and(|root| root == parent));
        if is_beside_them || own.iter().filter_map(|own| own.canonicalize().ok()).any(|own| parent.starts_with(own)) {
            return Err(usage(format!("{} is among the archive's own files; choose another place", path.display())));
        }
        let is_warc = matches!(format, Product::Captures(export::ExportFormat::Warc { .. }));
        let is_plain = is_warc && path.extension().is_some_and(|suffix| suffix == "warc");
        if !is_warc && path.extension().is_some_and(|suffix| suffix == "gz") {
            return Err(usage("only a WARC is gzipped; to compress another format, pipe --output - to gzip"));
        }
        let write = |file: &File| {
            let mut sink: Box<dyn Write> =
                if is_plain { Box::new(flate2::write::MultiGzDecoder::new(file)) } else { Box::new(file) };
            let mut output = Output { sink: &mut sink, console, is_whole: false };
            let exit = send(self, &mut output)?;
            let is_whole = output.is_whole;
            sink.flush().with_context(|| path.display().to_string()).map(|()| (exit, is_whole))
        };
        if is_a_site && path.extension().is_none_or(|suffix| !suffix.eq_ignore_ascii_case("zip")) {
            site::check_is_free(&path)?;
            let zip = tempfile::tempfile_in(&parent).map_err(unwritable)?;
            let (exit, is_whole) = write(&zip)?;
            return if is_whole { site::unpack(&zip, &parent, &path).map(|()| exit) } else { Ok(exit) };
        }
        // A pipe or a device cannot be replaced.
        if path.exists() && !path.is_file() {
            return Ok(write(&File::options().write(true).open(&path).map_err(unwritable)?)?.0);
        }
        let draft = tempfile::Builder::new()
            .prefix(".yearbook-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(parent)
            .map_err(unwritable)?;
        let (exit, is_whole) = write(draft.as_file())?;
        if is_whole {
            draft
                .as_file()
                .sync_all()
                .and_then(|()| Ok(draft.persist(&path).map(drop)?))
                .with_context(|| path.display().to_string())?;
        }
        Ok(exit)
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let view = &appliance.view()?;
        match self.format()? {
            Product::Captures(export::ExportFormat::Wacz { with_resources, .. }) => {
                let descriptions = descriptions::all(appliance.folder())?;
                self.captures(view, &export::ExportFormat::Wacz { with_resources, descriptions }, console)
            }
            Product::Captures(format) => self.captures(view, &format, console),
            Product::Site => self.site(appliance, console),
            Product::Graph(format) => self.graph(view, format, console),
        }
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }
}

impl Export {
    fn format(&self) -> anyhow::Result<Product> {
        let name = self.output.to_string_lossy().to_lowercase();
        let by_name = || Format::from_str(name.trim_end_matches(".gz").rsplit('.').next()?, true).ok();
        let format = self
            .format
            .or_else(by_name)
            .ok_or_else(|| usage("name the format, with --format warc, wacz, cdxj, csv, links, gexf or site"))?;
        if format != Format::Site && (self.at.is_some() || self.include_private) {
            return Err(usage("--at and --include-private are for --format site"));
        }
        Ok(match (format, self.resources) {
            (Format::Warc, with_resources) => Product::Captures(export::ExportFormat::Warc { with_resources }),
            (Format::Wacz, with_resources) => {
                Product::Captures(export::ExportFormat::Wacz { with_resources, descriptions: Vec::new() })
            }
            (Format::Site, _) => Product::Site,
            (_, true) => return Err(usage("--resources is for WARC and WACZ")),
            (Format::Cdxj, _) => Product::Captures(export::ExportFormat::Cdxj),
            (Format::Csv, _) => Product::Captures(export::ExportFormat::Csv(self.columns.clone())),
            (Format::Links, _) => Product::Graph(GraphFormat::Csv),
            (Format::Gexf, _) => Product::Graph(GraphFormat::Gexf),
        })
    }

    fn selection(&self, is_known: impl Fn(&UrlPattern) -> bool) -> anyhow::Result<Selection> {
        let period = Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?;
        Selection::typed(&self.query.join(" "), period, is_known).map_err(usage)
    }

    fn named(&self, error: ExportError) -> anyhow::Error {
        match error {
            ExportError::Writing(cause) => anyhow::Error::from(cause).context(self.output.display().to_string()),
            error => error.into(),
        }
    }

    fn graph(&self, view: &View, format: GraphFormat, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (typed, period) = (self.query.join(" "), self.selection(|_| false)?.period);
        let home = parse_typed_url(typed.trim().trim_start_matches("host:")).filter(|url| url.path() == "/");
        let centre = home.as_ref().and_then(|url| url.host_str()).filter(|host| !host.contains('*')).map(node_name);
        if centre.is_none() && !self.query.is_empty() {
            return Err(usage(format!(
                "{typed:?} is not a host; the link graph is of one, such as www.example.edu, or of all"
            )));
        }
        let edges =
            export::export_graph(view, centre, period, format, &mut *console).map_err(|error| self.named(error))?;
        console.output_is_whole();
        console.note(&format!("{} exported", count(edges, "edge")));
        Ok(Exit::Done)
    }

    fn captures(&self, view: &View, format: &export::ExportFormat, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let selection = self.selection(|urls| view.scan(&urls.url, urls.match_type).next().is_some())?;
        let (console, mut written, mut lost) = (std::cell::RefCell::new(console), 0, 0);
        let exported = export(view, &selection, format, Shared(&console), &mut |capture, problem| {
            *if problem.is_some() { &mut lost } else { &mut written } += 1;
            if capture.corrupt && problem.is_none() {
                console.borrow_mut().note(&format!(
                    "corrupt, and exported as it is: {} of {}",
                    capture.url,
                    capture.time.iso()
                ));
            }
            if let Some(problem) = problem.filter(|_| lost <= MAX_NAMED) {
                console.borrow_mut().note(&format!("skipped: {} of {}: {problem}", capture.url, capture.time.iso()));
            }
            let progress = || Progress {
                done: 0,
                total: 0,
                summary: format!("{written} exported"),
                activity: capture.url.to_string(),
            };
            if written % 100 == 99 { console.borrow_mut().progress(&progress()) } else { Ok(()) }
        });
        exported.map_err(|error| self.named(error))?;
        let console = console.into_inner();
        console.output_is_whole();
        let rest = if lost > 0 {
            format!("; {lost} could not be read. To find the causes, run: yearbook verify")
        } else {
            String::new()
        };
        console.note(&format!("{} exported{rest}", count(written, "capture")));
        Ok(if lost > 0 { Exit::Failed } else { Exit::Done })
    }
}

struct Shared<'a, 'b>(&'a std::cell::RefCell<&'b mut dyn Console>);

impl Write for Shared<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.borrow_mut().flush()
    }
}

/// A console whose result goes to a file.
struct Output<'a> {
    sink: &'a mut dyn Write,
    console: &'a mut dyn Console,
    is_whole: bool,
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Console for Output<'_> {
    fn note(&mut self, line: &str) {
        self.console.note(line);
    }

    fn error(&mut self, problem: &str) {
        self.console.error(problem);
    }

    fn progress(&mut self, progress: &Progress) -> io::Result<()> {
        self.console.progress(progress)
    }

    fn output_is_whole(&mut self) {
        self.is_whole = true;
    }
}

//! The child process that reads one document. It reports what it finds as it goes, so that what came before an error
//! is kept.

use super::{Purpose, office, open_document, pdf, rtf};
use std::error::Error;
use std::io::{self, Read, Write};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getpid, getrlimit, kill_process, setrlimit};
use serde::{Deserialize, Serialize};
use yearbook_formats::media::FileType;

use super::workbook::{self, Sheet};
use crate::text::tidy::tidy;
use crate::text::{MAX_TEXT_BYTES, Metadata};

/// No larger document is read.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
pub const MAX_MEMORY_BYTES: u64 = 1536 << 20;
/// Of processor time, so that a busy machine reads as much as an idle one. A long book earns more as it goes.
pub const SECONDS: u64 = 30;
const SECONDS_FOR_EACH_MB: u64 = 15;
/// By the clock, since a deadlock takes no processor time.
pub const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

pub type Outcome = Result<(), Box<dyn Error>>;

/// One line of the answer.
#[derive(Serialize, Deserialize)]
pub enum Part {
    Type(FileType),
    Metadata(Metadata),
    Language(String),
    /// A page of a PDF begins. A scan has the size that it is best drawn at, in pixels along its longer side.
    Page {
        scan: Option<u32>,
    },
    Words(String),
    /// The last words as they were before their accents were mended.
    Unmended(String),
    /// The fingerprint of what a scanned page shows. The words alone do not tell its file from others.
    Drawing(u64),
    Sheet(Sheet),
    Problem(String),
    End,
}

#[derive(Clone, Copy)]
pub enum Container {
    Pdf,
    Rtf,
    /// Microsoft's compound file, which the old Office formats and any encrypted one are in.
    Compound,
    Zip,
    FlatOpenDocument,
}

impl Container {
    pub fn of(start: &[u8], claimed: FileType) -> Option<Self> {
        let has = |sign: &str, within: usize| {
            start[..start.len().min(within)].windows(sign.len()).any(|own| own == sign.as_bytes())
        };
        let is_package = || {
            ["[Content_Types].xml", "_rels/", "docProps/", "vnd.oasis.opendocument"]
                .iter()
                .any(|sign| has(sign, 32 << 10))
        };
        // Scripts that serve files put blank lines and warnings before them.
        Some(match start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start() {
            [b'%', b'P', b'D', b'F', b'-', ..] => Self::Pdf,
            [b'{', b'\\', b'r', b't', b'f', ..] => Self::Rtf,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Compound,
            [b'P', b'K', 3, 4, ..] if claimed.is_document() || is_package() => Self::Zip,
            [b'<', ..] if has("<office:document ", 1024) => Self::FlatOpenDocument,
            _ if claimed == FileType::Pdf && has("%PDF-", 1024) => Self::Pdf,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub struct Output {
    bytes: usize,
}

impl Output {
    pub fn send(&self, part: &Part) -> Outcome {
        Ok(io::stdout().write_all(&[serde_json::to_vec(part)?, vec![b'\n']].concat())?)
    }

    pub fn words(&mut self, words: &str) -> Outcome {
        self.words_with_cells(tidy(words))
    }

    /// The same, but its tabs are kept, since they may separate the cells of a table.
    pub fn words_with_cells(&mut self, mut words: String) -> Outcome {
        words.truncate(words.ceil_char_boundary(MAX_TEXT_BYTES.saturating_sub(self.bytes)));
        self.bytes += words.len();
        limit(Resource::Cpu, SECONDS + SECONDS_FOR_EACH_MB * (self.bytes as u64 >> 20))?;
        self.send(&Part::Words(words))
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= MAX_TEXT_BYTES
    }

    pub fn metadata(&self, mut metadata: Metadata) -> Outcome {
        // What programs put there unasked says less than the file's name.
        let title = metadata.title.trim().to_lowercase();
        if ["untitled", "powerpoint presentation", "slide 1", "document"].contains(&&*title)
            || title.starts_with("microsoft word - ")
        {
            metadata.title.clear();
        }
        metadata.tidy();
        self.send(&Part::Metadata(metadata))
    }
}

/// Reads a document from standard input, and writes a [`Part`] on each line of standard output.
/// `claimed` is the name of the type that it is said to be, and `purpose` that of a [`Purpose`].
pub fn read_for_parent(claimed: &str, purpose: &str) -> Outcome {
    limit_this_process(SECONDS)?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    std::thread::spawn(|| {
        std::thread::sleep(LONGEST_WAIT);
        kill_process(getpid(), Signal::XCPU)
    });
    let mut output = Output::default();
    let outcome = if purpose == workbook::AS_CELLS {
        workbook::read(bytes, &output)
    } else {
        let purpose = if purpose == Purpose::Display.name() { Purpose::Display } else { Purpose::Index };
        read(bytes, FileType::named(claimed).unwrap_or_default(), purpose, &mut output)
    };
    if let Err(error) = outcome {
        output.send(&Part::Problem(error.to_string()))?;
    }
    output.send(&Part::End)
}

fn limit(resource: Resource, most: u64) -> io::Result<()> {
    let maximum = getrlimit(resource).maximum;
    Ok(setrlimit(resource, Rlimit { current: Some(maximum.unwrap_or(most).min(most)), maximum })?)
}

/// `seconds` are of processor time.
pub fn limit_this_process(seconds: u64) -> io::Result<()> {
    limit(Resource::Data, MAX_MEMORY_BYTES).and(limit(Resource::Cpu, seconds)).and(limit(Resource::Core, 0))?;
    // On a machine with less memory than that, the kernel is to end this process and no other.
    drop(std::fs::write("/proc/self/oom_score_adj", "1000"));
    Ok(())
}

fn read(bytes: Vec<u8>, claimed: FileType, purpose: Purpose, output: &mut Output) -> Outcome {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20).into());
    }
    match Container::of(&bytes, claimed).ok_or("its content is not of a format that can be read")? {
        Container::Pdf => pdf::read(bytes, purpose, output),
        Container::Rtf => rtf::read(&bytes, purpose, output),
        Container::Compound => office::read_compound(bytes, output),
        Container::Zip => office::read_package(bytes, output),
        Container::FlatOpenDocument => open_document::read_flat(&bytes, output),
    }
}

/// The readers' own messages say what is wrong, and not that something is.
pub fn damaged(error: impl std::fmt::Display) -> String {
    format!("it is damaged: {error}")
}

pub const LOCKED: &str = "it is protected by a password";

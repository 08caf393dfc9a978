//! The child process that reads one document. It tells what it finds as it goes, so that what came before a fault
//! is kept.

mod office;
mod open_document;
mod pdf;
mod rtf;

use std::error::Error;
use std::io::{self, Read, Write};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getpid, getrlimit, kill_process, setrlimit};
use serde::{Deserialize, Serialize};

use super::tidy::tidy;
use super::{MAX_TEXT_BYTES, Metadata, Type};

pub const MAX_FILE_BYTES: u64 = 256 << 20;
pub const MAX_MEMORY_BYTES: u64 = 1536 << 20;
/// Of processor time, so that a busy machine reads as much as an idle one. A long book earns more as it goes.
const SECONDS: u64 = 30;
const SECONDS_FOR_EACH_MB: u64 = 15;
/// By the clock, since a deadlock takes no processor time.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

type Outcome = Result<(), Box<dyn Error>>;

/// One line of the answer.
#[derive(Serialize, Deserialize)]
pub enum Part {
    Type(Type),
    Metadata(Metadata),
    Language(String),
    Words(String),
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
    pub fn of(start: &[u8], claimed: Type) -> Option<Self> {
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
            _ if claimed == Type::Pdf && has("%PDF-", 1024) => Self::Pdf,
            _ => return None,
        })
    }
}

#[derive(Default)]
struct Answer {
    bytes: usize,
}

impl Answer {
    fn tell(&self, part: &Part) -> Outcome {
        Ok(io::stdout().write_all(&[serde_json::to_vec(part)?, vec![b'\n']].concat())?)
    }

    fn words(&mut self, words: &str) -> Outcome {
        let mut words = tidy(words);
        words.truncate(words.ceil_char_boundary(MAX_TEXT_BYTES.saturating_sub(self.bytes)));
        self.bytes += words.len();
        limit(Resource::Cpu, SECONDS + SECONDS_FOR_EACH_MB * (self.bytes as u64 >> 20))?;
        self.tell(&Part::Words(words))
    }

    fn is_full(&self) -> bool {
        self.bytes >= MAX_TEXT_BYTES
    }

    fn metadata(&self, mut metadata: Metadata) -> Outcome {
        // What programs put there unasked tells less than the file's name.
        let title = metadata.title.trim().to_lowercase();
        if ["untitled", "powerpoint presentation", "slide 1", "document"].contains(&&*title)
            || title.starts_with("microsoft word - ")
        {
            metadata.title.clear();
        }
        metadata.tidy();
        self.tell(&Part::Metadata(metadata))
    }
}

/// Reads a document from standard input, and writes a [`Part`] on each line of standard output.
/// `claimed` is the name of the type that it is said to be.
pub fn read_for_parent(claimed: &str) -> Outcome {
    limit_this_process()?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    std::thread::spawn(|| {
        std::thread::sleep(LONGEST_WAIT);
        kill_process(getpid(), Signal::XCPU)
    });
    let mut answer = Answer::default();
    if let Err(fault) = read(bytes, Type::named(claimed).unwrap_or_default(), &mut answer) {
        answer.tell(&Part::Problem(fault.to_string()))?;
    }
    answer.tell(&Part::End)
}

fn limit(resource: Resource, most: u64) -> io::Result<()> {
    let maximum = getrlimit(resource).maximum;
    Ok(setrlimit(resource, Rlimit { current: Some(maximum.unwrap_or(most).min(most)), maximum })?)
}

fn limit_this_process() -> io::Result<()> {
    limit(Resource::Data, MAX_MEMORY_BYTES).and(limit(Resource::Cpu, SECONDS)).and(limit(Resource::Core, 0))?;
    // On a machine with less memory than that, the kernel is to end this process and no other.
    drop(std::fs::write("/proc/self/oom_score_adj", "1000"));
    Ok(())
}

fn read(bytes: Vec<u8>, claimed: Type, answer: &mut Answer) -> Outcome {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20).into());
    }
    match Container::of(&bytes, claimed).ok_or("its content is not of a format that can be read")? {
        Container::Pdf => pdf::read(bytes, answer),
        Container::Rtf => rtf::read(&bytes, answer),
        Container::Compound => office::read_compound(bytes, answer),
        Container::Zip => office::read_package(bytes, answer),
        Container::FlatOpenDocument => open_document::read_flat(&bytes, answer),
    }
}

/// The readers' own messages say what is wrong, and not that something is.
fn damaged(fault: impl std::fmt::Display) -> String {
    format!("it is damaged: {fault}")
}

const LOCKED: &str = "it is protected by a password";

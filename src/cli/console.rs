//! Where a command's words go: to this process's terminal, or over the control socket to another's.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use yearbook_archive::preserve::backup::{Observer, Step};

use crate::cli::journal;

/// How often progress is written where it cannot be redrawn.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// There it is kept, and a crawl takes days.
const JOURNAL_INTERVAL: Duration = Duration::from_secs(15 * 60);

/// Writing to a console writes the command's result, to standard output.
pub trait Console: Write {
    /// A line for the user, on standard error.
    fn note(&mut self, line: &str);

    /// The same for an error. It gets the prefix `error: `, and that priority in the journal.
    fn error(&mut self, problem: &str);

    fn progress(&mut self, progress: &Progress) -> io::Result<()>;

    fn end_progress(&mut self) {}

    /// Says that nothing is missing from the end of what was written, whatever the exit status.
    fn output_is_whole(&mut self) {}
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
    pub summary: String,
    pub activity: String,
}

/// Shows on a console what a backup or a restore reports.
pub struct BackupConsole<'a>(pub &'a mut dyn Console);

impl Observer for BackupConsole<'_> {
    fn note(&mut self, line: &str) {
        self.0.note(line);
    }

    fn progress(&mut self, step: Step, file: &str) -> std::io::Result<()> {
        self.0.progress(&Progress {
            done: step.done,
            total: step.total,
            summary: step.to_string(),
            activity: file.into(),
        })
    }
}

/// A console that keeps its output, to be shown later.
#[derive(Default)]
pub struct BufferedOutput {
    output: Vec<u8>,
    /// Each with whether it is an error.
    notes: Vec<(String, bool)>,
}

impl BufferedOutput {
    /// What was written to standard output.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    pub fn play(self, console: &mut dyn Console) -> io::Result<()> {
        console.write_all(&self.output).and_then(|()| console.flush())?;
        for (line, is_error) in &self.notes {
            if *is_error { console.error(line) } else { console.note(line) }
        }
        Ok(())
    }
}

impl Write for BufferedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Console for BufferedOutput {
    fn note(&mut self, line: &str) {
        self.notes.push((line.into(), false));
    }

    fn error(&mut self, problem: &str) {
        self.notes.push((problem.into(), true));
    }

    fn progress(&mut self, _: &Progress) -> io::Result<()> {
        Ok(())
    }
}

/// The one progress bar, which the log must also make room for.
static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style = ProgressStyle::with_template("{bar:12} {wide_msg}").expect("the template is valid");
    ProgressBar::no_length().with_style(style)
});

pub struct Terminal {
    last_logged: Instant,
}

impl Terminal {
    /// Also sends the log to standard error.
    pub fn start() -> Self {
        BAR.finish_and_clear();
        // The S3 library logs each retry.
        let ours = Targets::new().with_default(Level::INFO).with_target("object_store", Level::ERROR);
        let log = tracing_subscriber::fmt().with_target(false).with_writer(|| Log);
        if *journal::IS_LISTENING {
            log.event_format(journal::Format).finish().with(ours).init()
        } else {
            log.finish().with(ours).init()
        }
        Self { last_logged: Instant::now() }
    }
}

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        if out.is_terminal() {
            self.end_progress();
            // U+0080 to U+009F are control characters too, and only these two bytes can spell them.
            let is_control =
                |at: usize| matches!(bytes[at..], [0xc2, 0x80..=0x9f, ..] | [..0x09 | 0x0b..0x20 | 0x7f, ..]);
            let shown = (0..bytes.len())
                .filter(|&at| bytes[at] != b'\r')
                .map(|at| if is_control(at) { b'?' } else { bytes[at] });
            out.write_all(&shown.collect::<Vec<u8>>())?;
        } else {
            out.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

impl Console for Terminal {
    fn note(&mut self, line: &str) {
        write_line(Level::INFO, line);
    }

    fn error(&mut self, problem: &str) {
        write_line(Level::ERROR, &format!("error: {problem}"));
    }

    fn progress(&mut self, progress: &Progress) -> io::Result<()> {
        if io::stderr().is_terminal() {
            if BAR.is_finished() {
                BAR.reset();
            }
            BAR.set_length(progress.total.max(1));
            BAR.set_position(progress.done);
            BAR.set_message(printable(&format!("{}: {}", progress.summary, progress.activity)).into_owned());
        } else if self.last_logged.elapsed() >= if *journal::IS_LISTENING { JOURNAL_INTERVAL } else { LOG_INTERVAL } {
            self.last_logged = Instant::now();
            self.note(&format!("{}: {}", progress.summary, progress.activity));
        }
        Ok(())
    }

    fn end_progress(&mut self) {
        if !BAR.is_finished() {
            BAR.finish_and_clear();
        }
    }
}

fn write_line(level: Level, line: &str) {
    let line = if *journal::IS_LISTENING { journal::line(level, line) } else { format!("{line}\n") };
    // If standard error is closed, nobody can be informed.
    let _ = Log.write_all(line.as_bytes());
}

/// Standard error, above the progress bar.
struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BAR.suspend(|| io::stderr().write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Text from a server or a file must not send control sequences to the terminal.
fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(is_control) { text.replace('\r', "").replace(is_control, "?").into() } else { text.into() }
}

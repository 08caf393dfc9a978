//! The log as journald reads it: a line for each event, with its priority first and no time.

use std::fmt;
use std::os::fd::AsFd;
use std::sync::LazyLock;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Whether standard error goes to the journal. A child inherits the variable though its output goes elsewhere, so
/// systemd names the very stream.
pub static IS_LISTENING: LazyLock<bool> = LazyLock::new(|| {
    let stream = rustix::fs::fstat(std::io::stderr().as_fd()).map(|own| format!("{}:{}", own.st_dev, own.st_ino));
    std::env::var("JOURNAL_STREAM").is_ok_and(|named| stream.is_ok_and(|own| own == named))
});

/// Text from a server cannot start a line of its own, and so cannot pose as another event.
pub fn line(level: Level, text: &str) -> String {
    let priority = [(Level::ERROR, 3), (Level::WARN, 4)]
        .iter()
        .find(|(own, _)| *own == level)
        .map_or(6, |(_, priority)| *priority);
    format!("<{priority}>{}\n", text.lines().map(str::trim).collect::<Vec<_>>().join(" | "))
}

pub struct Format;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Format {
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        writer.write_str(&line(*event.metadata().level(), &text))
    }
}

//! The manual's transcripts, run through the real program on a clean data folder.
//!
//! In a `console` block, each `$` line is run by the shell, and must print the lines below it. A `toml` block of the
//! tutorial becomes the settings, and its steps in the browser are done over HTTP. `sh` blocks are not run. The package
//! and its systemd unit need root, and are tested in `unattended/deploy.rs`.
//!
//! After rewording a message, run this test with `UPDATE_MANUAL=1` to write the new output into the pages.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use regex::{Captures, Regex};
use tempfile::TempDir;

use crate::support::program::{Running, Server};
use crate::support::session::{PASSWORD, cookie_of, post, sign_in};
use crate::support::{Reply, Site, Yearbook, links, until};

/// The site that the manual crawls. A site on loopback takes its place.
const EXAMPLE_SITE: &str = "https://www.example.edu";
const EXAMPLE_FOLDER: &str = "/home/you/archive";
/// Added to the tutorial's settings, so that the test waits neither for politeness nor for disk space.
const NO_WAITING: &str = "[collection.main]\nmin_delay = '0s'\ndelay_factor = 0\nmin_free = '1MB'\n";
/// A command that takes this long, as it can on a busy machine, also prints lines of progress.
const PROGRESS_AFTER: Duration = Duration::from_secs(10);
/// These pages continue with the tutorial's archive, in this order.
const LATER_PAGES: [&str; 4] =
    ["troubleshooting.md", "how-to/import-export.md", "how-to/take-down.md", "how-to/sign-in.md"];

/// What differs from run to run, and the word that replaces it before two outputs are compared.
const VARIABLE: [(&str, &str); 5] = [
    (r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", "TIME"),
    (r"\b[\d.]+ [kMGT]?B\b", "SIZE"),
    (r"key=\w+|\brobots-[0-9a-f]{8}\b|\b[0-9a-f]{12,}\b|\b[a-z0-9]{20}\b", "ID"),
    (r"\S+ \(shell, uid \d+\)", "USER"),
    // The columns of a table are as wide as their values.
    (r"\b {2,}", " "),
];

#[test]
fn the_manual_shows_what_its_commands_print() {
    let mut reader = Reader { folder: tempfile::tempdir().unwrap(), site: campus(), server: None, stale: Vec::new() };
    reader.follow("tutorial.md");
    assert!(reader.server.is_some(), "the tutorial no longer starts the server");
    LATER_PAGES.iter().for_each(|page| reader.follow(page));
    assert!(
        reader.stale.is_empty(),
        "{}\nIf the program is right, run this test with UPDATE_MANUAL=1.",
        reader.stale.join("\n")
    );
}

/// A small site with a forbidden page, a broken link, and a page that changes after the first crawl.
fn campus() -> Site {
    let site = Site::new();
    let menu = links(["/fees", "/results", "/private/grades.html", "/old-timetable"]);
    site.page("/", format!("<title>Example University</title><p>Welcome to the university.</p>{menu}"))
        .page("/results", "<title>Exam results</title><p>The students on this list have passed their final exams, and will graduate in July.")
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /private/\n"))
        .put("/sitemap.xml", Reply::new("application/xml", "<urlset></urlset>"))
        .put("/favicon.ico", Reply::new("image/x-icon", "icon"))
        .route("/fees", |hit| {
            let fees = if hit.attempt == 1 { "9,000" } else { "9,500" };
            Reply::html(format!("<title>Tuition fees</title><p>Tuition fees are {fees} euros a year."))
        });
    site
}

/// Someone who follows the manual in an empty folder.
struct Reader {
    server: Option<Server>,
    site: Site,
    folder: TempDir,
    /// A description of each command whose output is not the one shown.
    stale: Vec<String>,
}

impl Reader {
    fn follow(&mut self, page: &str) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains("\n```console\n"), "{page} has no transcript");
        let blocks = Regex::new("(?ms)^```(console|toml)\n(.*?)^```").unwrap();
        let current = blocks.replace_all(&text, |block: &Captures<'_>| {
            if &block[1] == "console" {
                return format!("```console\n{}```", self.transcript(&text, &block[2]));
            }
            if page == "tutorial.md" {
                let settings = self.folder.path().join("yearbook-data/yearbook.toml");
                fs::write(settings, format!("{}{NO_WAITING}", &block[2])).unwrap();
            }
            block[0].to_string()
        });
        if std::env::var_os("UPDATE_MANUAL").is_some() {
            fs::write(path, &*current).unwrap();
            self.stale.clear();
        }
    }

    /// Runs the commands of a block, and returns the block with what they printed.
    fn transcript(&mut self, page: &str, block: &str) -> String {
        let mut current = String::new();
        for step in Regex::new(r"(?m)^\$ ").unwrap().split(block).skip(1) {
            let (line, shown) = step.split_once('\n').unwrap();
            let printed =
                if line.starts_with("yearbook serve") { self.serve(page, line) } else { self.run(line, shown) };
            if masked(shown) != masked(&printed) {
                self.stale.push(format!("`{line}` is shown to print:\n{shown}\nbut it prints:\n{printed}"));
            }
            current += &format!("$ {line}\n{printed}");
        }
        current
    }

    fn start(&self, line: &str) -> Running {
        let line = line.replace(EXAMPLE_SITE, &self.site.origin);
        assert!(!line.contains("example."), "`{line}` would leave this machine");
        let programs = Path::new(env!("CARGO_BIN_EXE_yearbook")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec {line} 2>&1")]).current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
        shell.envs([("TZ", "UTC"), ("USER", "you"), ("YEARBOOK_LISTEN", "127.0.0.1:0")]);
        Running::start(shell)
    }

    fn run(&self, line: &str, shown: &str) -> String {
        if line.starts_with("yearbook crawl") {
            // Captures are dated to the second, and those of two crawls must differ.
            std::thread::sleep(Duration::from_secs(1));
        }
        let started = Instant::now();
        let output = self.start(line).wait();
        assert_eq!(output.code, 0, "`{line}` failed: {}", output.out);
        let was_quick = started.elapsed() < PROGRESS_AFTER;
        let printed = self.with_example_names(&output.out);
        printed.split_inclusive('\n').filter(|line| was_quick || masked(shown).contains(&masked(line))).collect()
    }

    /// Starts the server, signs in, and returns what the server printed at its start.
    fn serve(&mut self, page: &str, line: &str) -> String {
        let server = Yearbook::served(self.start(line));
        until("the server prints the link", || {
            server.process.said().split_once("key=").is_some_and(|(_, rest)| rest.contains('\n'))
        });
        let printed = server.process.said();
        self.use_the_browser(page, &server, printed.split_once("key=").unwrap().1.lines().next().unwrap());
        self.server = Some(server);
        self.with_example_names(&printed)
    }

    /// The numbered steps of "Start the server and sign in".
    fn use_the_browser(&self, page: &str, server: &Server, key: &str) {
        let assert_named = |label: &str| assert!(page.contains(&format!("**{label}**")), "the tutorial lacks {label}");
        assert_eq!(server.get("/search?q=tuition").status, 401);
        assert_named(&server.get(&format!("/account/first?key={key}")).all("<button[^>]*>([^<]+)</button>")[0]);
        let made = post(server, "/account/first", "", &format!("key={key}&name=archivist&password={PASSWORD}"));
        let results = server.get_with("/search?q=tuition", &[("Cookie", &cookie_of(&made))]);
        results.says(&["Search", "Curate", "9,500"]);

        let cookie = sign_in(server, "archivist");
        let replay = server.get_with(&results.all("href=\"(/web/\\d+/[^\"]+)\"")[0], &[("Cookie", &cookie)]);
        let frame = &replay.says(&["Captured", &self.site.url("/fees")]).all("<iframe[^>]* src=\"([^\"]+)\"")[0];
        assert!(frame.starts_with(&server.replay_origin()), "{frame}");
    }

    /// Puts the manual's site, ports and folder in place of this run's.
    fn with_example_names(&self, printed: &str) -> String {
        let folder = self.folder.path().canonicalize().unwrap();
        let mut text =
            printed.replace(&self.site.origin, EXAMPLE_SITE).replace(folder.to_str().unwrap(), EXAMPLE_FOLDER);
        if let Some(server) = &self.server {
            let replay_port = server.replay_origin().rsplit(':').next().unwrap().to_string();
            text = text
                .replace(&server.origin, "http://127.0.0.1:8080")
                .replace(&format!("port {replay_port}"), "port 8081");
        }
        text
    }
}

fn masked(output: &str) -> String {
    VARIABLE
        .iter()
        .fold(output.into(), |text, (pattern, word)| Regex::new(pattern).unwrap().replace_all(&text, *word).into())
}

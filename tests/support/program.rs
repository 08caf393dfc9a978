//! The built program, with a data folder of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::client::{self, Response};
use super::warcs::{self, Record};
use super::{opensearch, until};

const QUICK: [&str; 5] =
    ["schedule = 'never'", "min_delay = '0s'", "delay_factor = 0", "retry_delay = '20ms'", "min_free = '1MB'"];

pub struct Yearbook {
    scratch: TempDir,
    pub data: PathBuf,
}

pub struct Output {
    pub code: i32,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Yearbook {
    pub fn new() -> Self {
        Self::with("")
    }

    /// With these settings, which start in `[crawl]`, and otherwise with no delays.
    pub fn with(settings: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let yearbook = Self { data: scratch.path().join("data"), scratch };
        yearbook.configure(settings);
        yearbook
    }

    pub fn configure(&self, settings: &str) {
        let own = settings.split("\n[").next().unwrap();
        let quick = QUICK.iter().filter(|line| !own.contains(line.split(' ').next().unwrap()));
        self.write(
            "yearbook.toml",
            format!(
                "[crawl]\n{}{settings}\n{}",
                quick.map(|line| format!("{line}\n")).collect::<String>(),
                opensearch::section(self.scratch.path())
            ),
        );
    }

    /// Writes a file in the data folder.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.data.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.data.join(name)).unwrap()
    }

    /// Writes a file in the folder that commands run in.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.scratch.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_yearbook"));
        command.arg("--data").arg(&self.data).args(words).current_dir(&self.scratch).stdin(Stdio::null());
        command.env("TZ", "UTC").env_remove("SSL_CERT_FILE");
        std::env::vars_os()
            .filter(|(name, _)| {
                let name = name.to_string_lossy().to_uppercase();
                name.starts_with("AWS_") || name.ends_with("_PROXY")
            })
            .for_each(|(name, _)| _ = command.env_remove(name));
        command
    }

    pub fn run(&self, words: &[&str]) -> Output {
        self.start(words).wait()
    }

    /// Runs a command that must succeed, and gives what it printed.
    #[track_caller]
    pub fn ok(&self, words: &[&str]) -> String {
        let output = self.run(words);
        assert_eq!(output.code, 0, "{words:?}: {}{}", output.out, output.err);
        output.out
    }

    /// Runs a command that must end with `code` and say something on standard error.
    #[track_caller]
    pub fn fails(&self, words: &[&str], code: i32, saying: &str) {
        let output = self.run(words);
        assert!(
            output.code == code && output.err.contains(saying),
            "{words:?} ended with {}: {}",
            output.code,
            output.err
        );
    }

    #[track_caller]
    pub fn json(&self, words: &[&str]) -> Value {
        let answer = serde_json::from_str(&self.ok(&[&[words[0], "--json"], &words[1..]].concat())).unwrap();
        if words[0] == "search" {
            opensearch::check_engine(&answer);
        }
        answer
    }

    /// The URLs that a search finds, best first.
    #[track_caller]
    pub fn found(&self, words: &[&str]) -> Vec<String> {
        column(&self.json(&[&["search"], words].concat())["results"], "url")
    }

    pub fn start(&self, words: &[&str]) -> Running {
        Running::start(self.command(words))
    }

    pub fn serve(&self, words: &[&str]) -> Server {
        Self::served(self.start(&[&["serve", "--listen", "127.0.0.1:0"], words].concat()))
    }

    /// Its folder is made within the one that commands run in, so that a kill leaves nothing behind.
    pub fn demo(&self) -> Server {
        let mut command = self.command(&["demo", "--listen", "127.0.0.1:0"]);
        command.env("TMPDIR", self.scratch.path());
        let process = Running::start(command);
        // It makes some forty crawls first, beside other tests.
        assert!((0..4).any(|_| super::waited(|| process.said().contains("is serving"))), "{}", process.said());
        Self::served(process)
    }

    pub fn served(process: Running) -> Server {
        let address =
            || Some(process.said().split_once("is serving")?.1.split_once(" at ")?.1.split_once("/\n")?.0.to_string());
        until("the server listens", || address().is_some());
        Server { origin: address().unwrap(), process }
    }

    /// All files in `warcs/`, open ones too.
    pub fn warcs(&self) -> Vec<PathBuf> {
        listing(&self.data.join("warcs"))
    }

    /// Every file in the data folder.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths = listing(&self.data);
        while let Some(place) = paths.iter().position(|path| path.is_dir()) {
            let folder = paths.remove(place);
            paths.extend(listing(&folder));
        }
        paths
    }

    /// The path of a file in the folder that commands run in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn records(&self) -> Vec<Record> {
        self.warcs().iter().flat_map(|path| warcs::read(path)).collect()
    }

    /// The response and revisit records of a URL.
    pub fn captures_of(&self, url: &str) -> Vec<Record> {
        self.records().into_iter().filter(|record| record.url() == url && record.kind() != "request").collect()
    }

    /// What the last crawl's report found of a kind, by subject.
    pub fn findings(&self, kind: &str) -> Vec<Value> {
        self.json(&["report"])["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["kind"] == kind)
            .cloned()
            .collect()
    }

    pub fn last_crawl(&self) -> PathBuf {
        let number = |path: &PathBuf| path.to_str().unwrap().rsplit('-').next().unwrap().parse::<u32>().unwrap();
        listing(&self.data.join("crawls")).into_iter().max_by_key(number).unwrap()
    }

    /// The columns of a URL's last line in the last crawl's log.
    #[track_caller]
    pub fn logged(&self, url: &str) -> Vec<String> {
        let log = fs::read_to_string(self.last_crawl().join("crawl.log")).unwrap();
        let mut lines = log.lines().map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
        lines.rfind(|columns| columns[3] == url).unwrap_or_else(|| panic!("{url} is not in\n{log}"))
    }
}

fn listing(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// One field of each object in a JSON array, as text.
pub fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].as_str().map_or_else(|| row[name].to_string(), String::from))
        .collect()
}

/// A process that is killed if the test leaves it running.
pub struct Running {
    child: Child,
    out: NamedTempFile,
    err: NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let (out, err) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap()).spawn();
        Self { child: child.unwrap_or_else(|cause| panic!("{:?}: {cause}", command.get_program())), out, err }
    }

    /// What it has written so far, to either stream.
    pub fn said(&self) -> String {
        [&self.out, &self.err].map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()).concat()
    }

    pub fn wait(mut self) -> Output {
        until("the command ends", || self.child.try_wait().unwrap().is_some());
        let bytes = fs::read(&self.out).unwrap();
        let code = self.child.wait().unwrap().code().unwrap_or(-1);
        Output { code, out: String::from_utf8_lossy(&bytes).into(), bytes, err: fs::read_to_string(&self.err).unwrap() }
    }

    pub fn reload(&self) {
        kill_process(Pid::from_child(&self.child), Signal::HUP).unwrap();
    }

    pub fn terminate(self) -> Output {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

pub struct Server {
    pub origin: String,
    pub process: Running,
}

impl Server {
    pub fn replay_origin(&self) -> String {
        let port = || Some(self.process.said().split_once("comes from port ")?.1.split_once('\n')?.0.to_string());
        until("it names the port", || port().is_some());
        format!("http://127.0.0.1:{}", port().unwrap())
    }

    /// Without the prefix, and with any labels.
    pub fn metric(&self, name: &str) -> Option<i64> {
        self.get("/metrics")
            .text()
            .lines()
            .find_map(|line| line.strip_prefix(&format!("yearbook_{name} "))?.parse().ok())
    }

    /// Follows redirects, which must stay on loopback.
    pub fn get(&self, target: &str) -> Response {
        self.get_with(target, &[])
    }

    pub fn get_with(&self, target: &str, headers: &[(&str, &str)]) -> Response {
        let mut url = url::Url::parse(&format!("{}{target}", self.origin)).unwrap();
        for _ in 0..10 {
            let answer = client::request("GET", url.as_str(), headers, "");
            match answer.header("location") {
                Some(location) => url = url.join(location).unwrap(),
                None => return answer,
            }
        }
        panic!("{target} redirects without end");
    }
}

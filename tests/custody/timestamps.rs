//! RFC 3161 timestamps, with `openssl ts` as the authority and as the judge.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::clock::Clock;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Site, Yearbook, links, prose, until};

const SETTINGS: &str = "[tsa]\ndefault_tsa = own\n[own]\nserial = serial\nsigner_cert = authority.pem\nsigner_key = key.pem\n\
    signer_digest = sha256\ndefault_policy = 1.2.3.4\ndigests = sha256\nclock_precision_digits = 3\naccuracy = secs:1\n\
    tsa_name = yes\ness_cert_id_alg = sha256";

struct Authority {
    site: Site,
    folder: tempfile::TempDir,
}

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-c", script]).current_dir(folder).output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

impl Authority {
    fn new() -> Self {
        let (site, folder) = (Site::on(9), tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("tsa.cnf"), SETTINGS).unwrap();
        shell(
            folder.path(),
            "echo 01 >serial; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
             -out authority.pem -subj /CN=tsa.test -addext extendedKeyUsage=critical,timeStamping",
        );
        let path = folder.path().to_owned();
        site.route("/", move |hit| {
            std::fs::write(path.join("query"), &hit.body).unwrap();
            shell(&path, "openssl ts -reply -config tsa.cnf -queryfile query -out reply");
            Reply::new("application/timestamp-reply", std::fs::read(path.join("reply")).unwrap())
        });
        Self { site, folder }
    }

    fn settings(&self) -> String {
        format!("schedule = 'never'\n[evidence]\ntimestamp_url = '{}'", self.site.origin)
    }

    /// Unpacks the proof from a capture's evidence download.
    fn proof(&self, yearbook: &Yearbook, url: &str) -> PathBuf {
        let (wacz, folder) =
            (yearbook.serve(&[]).get(&format!("/evidence.wacz?url={url}")).body, yearbook.path("wacz"));
        drop(std::fs::remove_dir_all(&folder));
        zip::ZipArchive::new(std::io::Cursor::new(wacz)).unwrap().extract(&folder).unwrap();
        std::fs::copy(self.folder.path().join("authority.pem"), folder.join("proof/authority.pem")).unwrap();
        folder.join("proof")
    }
}

/// Runs the manual's lines, which the download has too.
fn holds(proof: &Path) -> bool {
    let manual = include_str!("../../docs/how-to/evidence.md");
    let lines = manual
        .split("```sh\n")
        .filter_map(|block| block.split("```").next())
        .find(|own| own.starts_with("hash="))
        .unwrap();
    let readme = std::fs::read_to_string(proof.join("readme.txt")).unwrap();
    assert!(lines.lines().all(|line| readme.contains(line)));
    shell(proof, lines).contains("Verification: OK")
}

fn site() -> Site {
    let (site, shared) = (Site::new(), format!("<title>Fees</title>quartz {}", prose(1)));
    site.page("/", links(["/a-private", "/b-fees", "/moved"])).page("/a-private", &shared).page("/b-fees", &shared);
    site.put("/moved", Reply::redirect("/b-fees"));
    site
}

#[test]
#[ignore = "needs openssl"]
fn a_proof_holds_alone_outlasts_an_erasure_and_fails_for_one_changed_byte() {
    let (authority, site) = (Authority::new(), site());
    let (yearbook, fees) = (Yearbook::with(&authority.settings()), site.url("/b-fees"));
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!((authority.site.hits().len(), yearbook.captures_of(&fees)[0].kind()), (1, "revisit"));
    assert!(holds(&authority.proof(&yearbook, &site.url("/moved"))));
    let proof = authority.proof(&yearbook, &fees);
    let [statement, reply] = ["statement.txt", "timestamp.tsr"].map(|name| std::fs::read(proof.join(name)).unwrap());
    assert!(holds(&proof) && !shell(&proof, "cat *").contains("private"));
    for name in ["content", "statement.txt", "path.txt", "timestamp.tsr"] {
        let (path, bytes) = (proof.join(name), std::fs::read(proof.join(name)).unwrap());
        let mut changed = bytes.clone();
        changed[bytes.len() - 9] ^= 1;
        std::fs::write(&path, changed).unwrap();
        assert!(!holds(&proof), "{name}");
        std::fs::write(&path, bytes).unwrap();
    }

    yearbook.ok(&["erase", &site.url("/a-private"), "--reason", "asked", "--yes"]);
    assert_eq!(yearbook.captures_of(&fees)[0].kind(), "response");
    let (restored, backup) = (Yearbook::new(), yearbook.path("backup"));
    for words in [&["timestamp"][..], &["rebuild"], &["backup", backup.to_str().unwrap()]] {
        yearbook.ok(words);
    }
    restored.ok(&["restore", backup.to_str().unwrap()]);
    for archive in [&yearbook, &restored] {
        let proof = authority.proof(archive, &fees);
        assert_eq!(
            ["statement.txt", "timestamp.tsr"].map(|name| std::fs::read(proof.join(name)).unwrap()),
            [&*statement, &*reply]
        );
        assert!(holds(&proof) && !shell(&archive.data, "cat custody/timestamps/*").contains("private"));
        archive.ok(&["verify"]);
    }
}

#[test]
#[ignore = "needs openssl"]
fn old_files_are_stamped_once_the_authority_answers_and_the_sheet_says_when() {
    let (authority, yearbook) = (Authority::new(), Yearbook::new());
    yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::html("quartz"))]);
    yearbook.serve(&[]).get("/evidence?url=campus.test").says(&["No timestamp covers"]);
    yearbook.configure(&authority.settings());
    authority.site.set_down(true);
    yearbook.ok(&["crawl", &site().origin]);
    assert!(yearbook.ok(&["status"]).contains("No timestamp has been given"));

    authority.site.set_down(false);
    authority.site.forget_hits();
    let (now, hours) = (chrono::Utc::now(), chrono::TimeDelta::hours);
    let clock = Clock::new(&yearbook, now + hours(1));
    let server = clock.serve(&yearbook);
    until("it is stamped", || server.get("/evidence?url=campus.test").text().contains("attests"));
    server.get("/evidence?url=campus.test").says(&[&now.format("%B %Y").to_string(), "days after it was made"]);
    yearbook.ok(&["token", "add", "a"]);
    clock.move_to(now + hours(20), &server);
    assert_eq!(authority.site.hits().len(), 1);
    clock.move_to(now + hours(26), &server);
    until("the day's acts are stamped", || authority.site.hits().len() == 2);
    drop(server);
    let statement = std::fs::read_to_string(authority.proof(&yearbook, "campus.test").join("statement.txt")).unwrap();
    let digest = shell(&yearbook.data, "printf quartz | sha256sum | cut -c1-64");
    let record = "Record: <urn:test:response:2019-06-01T12:00:00Z:http://campus.test/>";
    assert_eq!(
        statement,
        format!("URL: http://campus.test/\nCaptured: 2019-06-01T12:00:00Z\nStatus: 200\n{record}\nSHA-256: {digest}")
    );
}

#[test]
#[ignore = "needs openssl"]
fn rewriting_a_capture_its_checksum_and_the_trail_is_found() {
    let authority = Authority::new();
    let [yearbook, forger] = ["9250", "1000"].map(|fee| {
        let yearbook = Yearbook::with(&authority.settings());
        yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::html(fee))]);
        yearbook
    });
    yearbook.ok(&["timestamp"]);
    std::fs::copy(&forger.warcs()[0], &yearbook.warcs()[0]).unwrap();
    shell(&yearbook.data, "rm -r index; cd warcs; sha256sum * >../custody/checksums.sha256");
    ["custody/audit.jsonl", "audit.head"].iter().for_each(|name| yearbook.write(name, forger.read(name)));
    let found = yearbook.run(&["verify"]).out;
    assert!(
        found.contains("not the one that was timestamped") && found.contains("lacks the entry that the timestamp"),
        "{found}"
    );
    yearbook.configure("");
    yearbook.serve(&[]).get("/evidence?url=campus.test").says(&["1000", "does not cover this capture"]);

    // Its last reply, whatever is asked.
    authority.site.put(
        "/",
        Reply::new("application/timestamp-reply", std::fs::read(authority.folder.path().join("reply")).unwrap()),
    );
    forger.fails(&["timestamp"], 1, "for another request");
    authority.site.page("/", "Sign in to the network");
    forger.fails(&["timestamp"], 1, "no RFC 3161 reply");
}

#[test]
#[ignore = "needs openssl"]
fn an_erasure_is_no_cover_for_a_forgery_and_a_late_original_is_no_alarm() {
    let (authority, late) = (Authority::new(), Reply::html("late"));
    let refers = "WARC-Refers-To-Target-URI: http://campus.test/late\r\nWARC-Refers-To-Date: 2019-01-01T12:00:00Z\r\n";
    let [yearbook, forger] = ["9250", "1000"].map(|fee| {
        let yearbook = Yearbook::with(&authority.settings());
        yearbook.import(&[
            response("http://campus.test/", "2019-06-01", &Reply::html(fee)),
            response("http://campus.test/gone", "2019-06-01", &Reply::html("gone")),
            record("revisit", "http://campus.test/late", "2019-06-01T12:00:00Z", refers, b"HTTP/1.1 200 OK\r\n\r\n"),
        ]);
        yearbook.ok(&["timestamp"]);
        yearbook.ok(&["erase", "campus.test/gone", "--reason", "asked", "--yes"]);
        yearbook
    });
    let replacement = yearbook.warcs().remove(0);
    yearbook.import(&[response("http://campus.test/late", "2019-01-01", &late)]);
    assert!(yearbook.ok(&["verify"]).contains("1 timestamp, from"));
    let sheet = yearbook.serve(&[]).get("/evidence?url=campus.test/late&on=2020");
    assert!(!sheet.says(&["No timestamp covers"]).text().contains("yearbook verify"));

    std::fs::copy(&forger.warcs()[0], replacement).unwrap();
    shell(&yearbook.data, "rm -r index; cd warcs; sha256sum * >../custody/checksums.sha256");
    yearbook.ok(&["timestamp"]);
    assert!(yearbook.run(&["verify"]).out.contains("was timestamped without 1 of its captures"));
    yearbook.serve(&[]).get("/evidence?url=campus.test").says(&["1000", "does not cover this capture"]);
}

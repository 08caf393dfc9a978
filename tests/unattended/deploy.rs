//! The Debian package, and the nginx example.

use std::path::Path;
use std::process::Command;

use super::{certificate_for, free_port};
use crate::support::files::pdf;
use crate::support::program::Running;
use crate::support::scans::scan_of;
use crate::support::session::PASSWORD;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, until};

#[track_caller]
fn printed_by(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{out}{err}");
    out
}

#[test]
#[ignore = "needs root, dpkg-dev, systemd-nspawn, pdftoppm, and a Debian root in target/peers, as .ci/run makes it"]
fn under_systemd_the_package_installs_crawls_reloads_backs_up_upgrades_and_purges() {
    let (project, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    std::fs::create_dir(scratch.path().join("site")).unwrap();
    std::fs::write(
        scratch.path().join("site/index.html"),
        "<a href=fees.pdf>fees</a> <a href=courses.html>courses</a> <a href=scan.pdf>scan</a>",
    )
    .unwrap();
    let script = "fetch(['cgi-bin', 'courses'].join('/')).then(r => r.text()).then(text => list.append(text))";
    let courses = format!("<title>Courses</title><main id=list></main><script>{script}</script>");
    std::fs::write(scratch.path().join("site/courses.html"), courses).unwrap();
    std::fs::write(scratch.path().join("site/fees.pdf"), pdf("Fees", "Annual dues")).unwrap();
    let printed = scratch.path().join("printed.pdf");
    std::fs::write(&printed, pdf("", "The senate grants each professor a sabbatical year")).unwrap();
    std::fs::write(scratch.path().join("site/scan.pdf"), scan_of(&printed, 1..=1)).unwrap();
    let package = printed_by(
        Command::new(project.join("deploy/build-deb.sh"))
            .arg(env!("CARGO_BIN_EXE_yearbook"))
            .arg(project.join("browser/target/debug/yearbook-browser"))
            .arg(scratch.path()),
    );
    std::fs::rename(package.trim(), scratch.path().join("first.deb")).unwrap();
    let mut boot = Command::new(project.join("tests/unattended/boot.sh"));
    let said = printed_by(boot.arg(project.join("target/peers/debian")).arg(scratch.path()));
    for line in ["Overall exposure level for yearbook.service: 1.", "all is intact", "\nthe trial has passed"] {
        assert!(said.contains(line), "{said}");
    }
}

#[test]
#[ignore = "needs nginx and curl"]
fn behind_the_nginx_example_a_reader_signs_in_and_replays_over_tls_on_both_origins() {
    let (yearbook, names) = (Yearbook::new(), ["archive.example.edu", "example-archive.org"]);
    let example = include_str!("../../deploy/nginx.conf");
    yearbook.configure(&example.lines().filter_map(|line| line.strip_prefix("#   ")).collect::<Vec<_>>().join("\n"));
    let odd = format!("http://campus.test/a//b%2Fc/{}?x=../y", "long".repeat(1900));
    yearbook.import(&[response(&odd, "2019-06-01", &Reply::html("quartz"))]);
    yearbook.add_user(&["clerk"]);
    let server = yearbook.serve(&[]);

    let (certificate, key) = certificate_for(&names);
    let (certificate, key, [plain, secure]) =
        (yearbook.file("nginx/all.pem", certificate), yearbook.file("nginx/all.key", key), [free_port(), free_port()]);
    let mut servers = example
        .replace("listen [::]", "# listen [::]")
        .replace("listen 80", &format!("listen 127.0.0.1:{plain}"))
        .replace("listen 443", &format!("listen 127.0.0.1:{secure}"));
    servers = servers
        .replace("http://127.0.0.1:8080", &server.origin)
        .replace("http://127.0.0.1:8081", &server.replay_origin());
    for (ending, file) in [("pem", &certificate), ("key", &key)] {
        servers = ["pages", "replay"].iter().fold(servers, |text, name| {
            text.replace(&format!("/etc/ssl/yearbook/{name}.{ending}"), file.to_str().unwrap())
        });
    }
    let folders: String =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;")).concat();
    let config = yearbook.file(
        "nginx/nginx.conf",
        format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders}\n{servers} }}"),
    );
    let mut command = Command::new("nginx");
    command.args(["-e", "stderr", "-p"]).arg(config.parent().unwrap()).arg("-c").arg(&config);
    let nginx = Running::start(command);
    until("nginx listens", || {
        std::net::TcpStream::connect(("127.0.0.1", secure)).is_ok() || nginx.said().contains("emerg")
    });

    // The body, and then the status and the address at the end of all redirects.
    let jar = yearbook.file("cookies", "");
    let curl = |words: &[&str]| {
        let mut curl = Command::new("curl");
        curl.args(["-sSL", "--noproxy", "*", "--path-as-is", "-w", " %{http_code} %{url_effective}", "--cacert"])
            .arg(&certificate)
            .arg("-b")
            .arg(&jar)
            .arg("-c")
            .arg(&jar);
        curl.args([
            "--connect-to",
            &format!(":443:127.0.0.1:{secure}"),
            "--connect-to",
            &format!(":80:127.0.0.1:{plain}"),
        ]);
        printed_by(curl.args(words))
    };
    let capture = format!("https://{}/web/2019id_/{odd}", names[0]);
    assert!(
        curl(&[&format!("http://{}/healthz", names[0])]).ends_with("ok\n 200 https://archive.example.edu/healthz"),
        "{}",
        nginx.said()
    );
    assert!([&capture, &capture.replace(names[0], names[1])].iter().all(|url| curl(&[url]).contains(" 401 ")));
    curl(&[
        "-H",
        "Origin: https://archive.example.edu",
        "-d",
        &format!("name=clerk&password={PASSWORD}"),
        "https://archive.example.edu/account",
    ]);
    assert!(curl(&[&capture]).starts_with("quartz 200 https://example-archive.org/"), "{}", nginx.said());
    assert!(curl(&[&capture.replace("id_", "")]).contains("src=\"https://example-archive.org/_yearbook/ticket/"));
    assert!(curl(&["https://archive.example.edu/metrics"]).contains("yearbook_captures 1\n"));
}

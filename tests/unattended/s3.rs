//! The drill, against a real S3 server.

use std::process::Command;

use super::backups::answers;
use super::site_of;
use crate::support::client::request;
use crate::support::program::Running;
use crate::support::{Reply, Yearbook, noise, until};

/// SeaweedFS, with the bucket `copies`. Also gives its address.
fn start_s3(yearbook: &Yearbook) -> (Running, String) {
    let identity = r#"{"identities": [{"name": "a", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}"#;
    let (config, held) = (
        yearbook.file("s3/identities.json", identity),
        [(); 8].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap()),
    );
    let ports = held.map(|listener| listener.local_addr().unwrap().port());
    let mut command = Command::new("weed");
    command.current_dir(config.parent().unwrap()).args([
        "server",
        "-dir=.",
        "-s3",
        "-s3.config=identities.json",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
    ]);
    command.args([
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=100",
        "-volume.max=30",
        "-volume.minFreeSpace=0",
        "-s3.port.iceberg=0",
    ]);
    command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);
    let flags = ["s3", "filer", "master", "volume"]
        .into_iter()
        .flat_map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
    command.args(flags.zip(ports).map(|(flag, port)| format!("{flag}={port}")));
    let weed = Running::start(command);
    for port in [ports[2], ports[0]] {
        until("SeaweedFS listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    }
    until("the bucket is made", || {
        request("POST", &format!("http://127.0.0.1:{}/buckets/copies/", ports[2]), &[], "").status == 201
    });
    (weed, format!("http://127.0.0.1:{}", ports[0]))
}

#[test]
#[ignore = "needs SeaweedFS's weed"]
fn backed_up_during_a_crawl_and_restored_after_losing_the_folder_it_gives_the_same_answers() {
    let (site, yearbook) = (site_of(1, 30), Yearbook::new());
    let (_weed, endpoint) = start_s3(&yearbook);
    let keys = [("AWS_ENDPOINT_URL", &*endpoint), ("AWS_ACCESS_KEY_ID", "key"), ("AWS_SECRET_ACCESS_KEY", "secret")];
    let run = |words: &[&str], secret: &str| {
        let mut command = yearbook.command(words);
        command.envs(keys).env("AWS_SECRET_ACCESS_KEY", secret);
        Running::start(command).wait()
    };
    let ok = |words: &[&str]| {
        let output = run(words, "secret");
        assert_eq!(output.code, 0, "{words:?}: {}", output.err);
        output.out
    };
    // Large enough to be sent in parts.
    site.put("/2", Reply::new("video/mp4", noise(1, 20 << 20))).page("/0", "the marks of Jane Roe");
    yearbook.ok(&["crawl", &site.origin]);
    site.page("/1", "changed").put("/20", Reply::html("slow").after(600_000)).forget_hits();
    let server = yearbook.serve(&[]);
    let crawling = yearbook.start(&["crawl"]);
    until("the crawl is in the middle", || site.times_asked("/20") == 1);
    assert!(yearbook.warcs().iter().any(|warc| warc.extension().unwrap() == "open"));
    assert!(run(&["backup", "s3://copies/year book"], "wrong").err.contains("refuses access; check access_key"));
    ok(&["backup", "s3://copies/year book"]);
    assert!(ok(&["backup", "--check"]).contains("; 0 sent"));
    yearbook.ok(&["cancel"]);
    drop((crawling, server));
    let before = answers(&yearbook, &site);
    assert_eq!(before[0].lines().filter(|line| line.contains("/19\"")).count(), 2);

    std::fs::remove_dir_all(&yearbook.data).unwrap();
    ok(&["restore", "s3://copies/year book/"]);
    // Or it would go on with its crawl.
    yearbook.ok(&["pause"]);
    assert_eq!(answers(&yearbook, &site), before);
    std::fs::remove_file(&yearbook.warcs()[0]).unwrap();
    assert!(ok(&["verify", "--repair"]).contains("all is intact"));

    ok(&["backup", "--take-over"]);
    site.page("/20", "quick");
    yearbook.configure(&format!(
        "[backup]\nto = 's3://copies/year book'\nendpoint = '{endpoint}'\naccess_key = 'key'\nsecret_key = 'secret'"
    ));
    assert!(yearbook.run(&["crawl"]).err.contains("backed up") && yearbook.json(&["report"])["verdict"] == "good");
    yearbook.ok(&["erase", &site.url("/0"), "--reason", "asked", "--yes"]);
    let (files, erased) = (yearbook.warcs(), answers(&yearbook, &site));
    std::fs::remove_dir_all(&yearbook.data).unwrap();
    ok(&["restore", "s3://copies/year book"]);
    assert_eq!((yearbook.warcs(), answers(&yearbook, &site)), (files, erased));
}

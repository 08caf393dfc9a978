//! The drill, against a real S3 server.

use std::process::Command;

use yearbook_formats::digest::Sha256;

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

#[test]
#[ignore = "needs SeaweedFS's weed, and curl"]
fn erase_and_status_say_when_versions_or_a_lock_keep_what_was_erased() {
    let (site, yearbook) = (site_of(1, 3), Yearbook::new());
    let (_weed, endpoint) = start_s3(&yearbook);
    let s3 = |method: &str, target: &str, more: &[&str]| {
        let mut curl = Command::new("curl");
        curl.args([
            "-sS",
            "--fail-with-body",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            "key:secret",
        ]);
        let output = curl.args(["-X", method]).args(more).arg(format!("{endpoint}/{target}")).output().unwrap();
        assert!(output.status.success(), "{target}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let send = |target: &str, xml: &str| {
        // An older curl signs the body, and does not send its digest.
        let digest = format!("x-amz-content-sha256: {}", Sha256::of(xml.as_bytes()).unwrap().hex());
        s3("PUT", target, &["-H", "Content-Type: application/xml", "-H", &digest, "-d", xml])
    };
    s3("PUT", "versioned", &[]);
    send("versioned?versioning=", "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>");
    s3("PUT", "locked", &["-H", "x-amz-bucket-object-lock-enabled: true"]);
    send(
        "locked?object-lock=",
        "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule><DefaultRetention>\
         <Mode>COMPLIANCE</Mode><Days>30</Days></DefaultRetention></Rule></ObjectLockConfiguration>",
    );
    yearbook.configure(&format!("[backup]\nendpoint = '{endpoint}'\naccess_key = 'key'\nsecret_key = 'secret'"));
    yearbook.ok(&["crawl", &site.origin]);
    let places = ["s3://copies/y", "s3://versioned/y", "s3://locked/year book"];
    places.iter().for_each(|place| _ = yearbook.ok(&["backup", place]));

    let erased = yearbook.run(&["erase", &site.url("/0"), "--reason", "asked", "--yes"]);
    let line = |text: &str, place: &str| {
        text.lines().find(|line| line.contains(&format!("the backup in {place}"))).unwrap_or_default().to_owned()
    };
    assert!(erased.code == 1 && line(&erased.err, places[0]).contains("no longer has"), "{}", erased.err);
    for said in [erased.err, yearbook.ok(&["status"])] {
        let (versioned, locked) = (line(&said, places[1]), line(&said, places[2]));
        assert!(versioned.contains("keeps old versions of") && !versioned.contains("Lock"), "{said}");
        assert!(locked.contains("Object Lock protects them until 20"), "{said}");
    }

    let status = yearbook.json(&["status"]);
    let kept = status["backups"][places[1]]["retained"]["objects"].as_array().unwrap();
    assert!(kept.iter().any(|name| name.as_str().unwrap().starts_with("warcs/")));
    for version in s3("GET", "versioned?versions=", &[]).split("<Version>").skip(1) {
        let field = |name: &str| version.split_once(&format!("<{name}>")).unwrap().1.split_once('<').unwrap().0;
        if kept.contains(&field("Key")[2..].into()) {
            s3("DELETE", &format!("versioned/{}?versionId={}", field("Key"), field("VersionId")), &[]);
        }
    }
    places.iter().for_each(|place| _ = yearbook.ok(&["backup", place]));
    let said = yearbook.ok(&["status"]);
    assert!(line(&said, places[1]).is_empty() && !line(&said, places[2]).is_empty(), "{said}");
}

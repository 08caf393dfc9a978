//! What SeaweedFS lacks, against a mock of S3: archive classes, required checksums and temporary credentials.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use openssl::base64::encode_block;
use openssl::sha::sha256;
use serde_json::json;

use super::backups::answers;
use super::site_of;
use crate::support::program::{Output, Running};
use crate::support::site::Hit;
use crate::support::{Reply, Site, Yearbook, noise};

const PLACE: &str = "s3://b/y";
const KEYS: &str = "access_key = 'key'\nsecret_key = 'secret'";
const CHECKSUM: &str = "x-amz-checksum-sha256";

#[derive(Default)]
struct Object {
    bytes: Vec<u8>,
    checksum: Option<String>,
    class: Option<&'static str>,
    /// Once a retrieval is requested, whether it is still going on.
    is_ongoing: Option<bool>,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<String, Object>,
    parts: BTreeMap<u64, Vec<u8>>,
    /// Otherwise it requires them, as Object Lock does.
    refuses_checksums: bool,
    has_versions: bool,
}

struct Bucket(Site, Arc<Mutex<State>>);

fn xml(body: impl Into<Vec<u8>>) -> Reply {
    Reply::new("application/xml", body).header("ETag", "\"1\"").header("Last-Modified", "Fri, 01 Jan 2027 00:00:00 GMT")
}

fn refusal(status: u16, code: &str) -> Reply {
    xml(format!("<Error><Code>{code}</Code></Error>")).status(status)
}

impl State {
    fn answer(&mut self, hit: &Hit) -> Reply {
        let url = url::Url::parse(&format!("http://mock{}", hit.target)).unwrap();
        let query: BTreeMap<_, _> = url.query_pairs().collect();
        let (key, checksum) = (url.path().get(3..).unwrap_or_default(), hit.headers.get(CHECKSUM).cloned());
        match (&*hit.method, self.objects.get_mut(key)) {
            ("GET", _) if query.contains_key("versions") => refusal(403, "AccessDenied"),
            ("GET", _) if key.is_empty() => {
                let listed = self.objects.iter().filter(|(key, _)| key.starts_with(&*query["prefix"]));
                let rows = listed.map(|(key, object)| format!("<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2027-01-01T00:00:00Z</LastModified></Contents>", object.bytes.len()));
                xml(format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(rows)))
            }
            ("PUT", _) if self.refuses_checksums && checksum.is_some() => refusal(501, "NotImplemented"),
            ("PUT", _) if !self.refuses_checksums && checksum.is_none() => refusal(400, "InvalidRequest"),
            ("PUT", _) => {
                match query.get("partNumber") {
                    Some(number) => drop(self.parts.insert(number.parse().unwrap(), hit.body.clone())),
                    None => drop(
                        self.objects
                            .insert(key.into(), Object { bytes: hit.body.clone(), checksum, ..Object::default() }),
                    ),
                }
                xml("")
            }
            ("POST", _) if query.contains_key("uploads") => xml("<Result><UploadId>1</UploadId></Result>"),
            ("POST", _) if query.contains_key("uploadId") => {
                let parts: Vec<_> = std::mem::take(&mut self.parts).into_values().collect();
                let digests: Vec<u8> = parts.iter().flat_map(|part| sha256(part)).collect();
                let checksum = Some(format!("{}-{}", encode_block(&sha256(&digests)), parts.len()));
                self.objects.insert(key.into(), Object { bytes: parts.concat(), checksum, ..Object::default() });
                xml("<Result><ETag>1</ETag></Result>")
            }
            (_, None) => refusal(404, "NoSuchKey"),
            ("POST", Some(object)) if object.is_ongoing == Some(true) => refusal(409, "RestoreAlreadyInProgress"),
            ("POST", Some(object)) => {
                let has_days = String::from_utf8_lossy(&hit.body).contains("<Days>");
                assert!(query.contains_key("restore") && has_days != object.class.unwrap().ends_with("ACCESS"));
                object.is_ongoing = Some(true);
                xml("").status(202)
            }
            ("GET", Some(object)) if object.class.is_some() && object.is_ongoing != Some(false) => {
                refusal(403, "InvalidObjectState")
            }
            ("GET", Some(object)) => xml(object.bytes.clone()),
            ("HEAD", Some(object)) => {
                let is_tiered = object.class.is_some_and(|class| class.ends_with("ACCESS"));
                let headers = [
                    (CHECKSUM, object.checksum.clone().filter(|_| hit.headers.contains_key("x-amz-checksum-mode"))),
                    (
                        if is_tiered { "x-amz-archive-status" } else { "x-amz-storage-class" },
                        object.class.map(String::from),
                    ),
                    ("x-amz-restore", object.is_ongoing.map(|is| format!("ongoing-request=\"{is}\""))),
                    ("x-amz-version-id", self.has_versions.then(|| "1".into())),
                ];
                headers
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value?)))
                    .fold(xml(""), |reply, (name, value)| reply.header(name, &value))
            }
            _ => {
                self.objects.remove(key);
                xml("").status(204)
            }
        }
    }
}

impl Bucket {
    /// With an archive of a small site, whose settings name its endpoint.
    fn with_archive(keys: &str) -> (Self, Site, Yearbook) {
        let (bucket, site) = (Self(Site::new(), Arc::default()), site_of(1, 2));
        let state = bucket.1.clone();
        bucket.0.route("/b*", move |hit| state.lock().unwrap().answer(hit));
        let yearbook = Yearbook::with(&bucket.settings(keys));
        yearbook.ok(&["crawl", &site.origin]);
        (bucket, site, yearbook)
    }

    fn settings(&self, keys: &str) -> String {
        format!("[backup]\nendpoint = '{}'\n{keys}", self.0.origin)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.1.lock().unwrap()
    }

    fn change(&self, prefix: &str, change: impl Fn(&mut Object)) {
        self.state().objects.iter_mut().filter(|(key, _)| key.starts_with(prefix)).for_each(|(_, own)| change(own));
    }

    fn finish_retrievals(&self) {
        self.change("", |object| object.is_ongoing = object.is_ongoing.map(|_| false));
    }
}

fn run_with(yearbook: &Yearbook, words: &[&str], variables: &[(&str, &str)]) -> Output {
    let mut command = yearbook.command(words);
    command.envs(variables.iter().copied());
    Running::start(command).wait()
}

#[test]
fn archived_objects_are_checked_by_their_stored_checksums_and_new_files_are_still_sent() {
    let (bucket, site, yearbook) = Bucket::with_archive(KEYS);
    // Large enough to be sent in parts.
    site.put("/1", Reply::new("video/mp4", noise(1, 17 << 20)));
    yearbook.ok(&["crawl"]);
    yearbook.ok(&["backup", PLACE]);
    assert!(bucket.state().objects.values().any(|own| own.checksum.as_ref().unwrap().ends_with("-2")));
    bucket.change("y/warcs/", |object| object.class = Some("GLACIER"));
    site.page("/1", "new");
    yearbook.ok(&["crawl"]);
    let said = yearbook.ok(&["backup", "--check"]);
    assert!(said.contains("2 archived files checked by stored checksum"), "{said}");
    assert_eq!(bucket.state().objects.keys().filter(|key| key.starts_with("y/warcs/")).count(), 3);

    let checksums: Vec<_> = bucket.state().objects.values_mut().map(|own| own.checksum.take().unwrap()).collect();
    let summary = yearbook.json(&["backup", "--check"]);
    assert_eq!((&summary["checked_by_size"], &summary["sent_files"]), (&json!(2), &json!(0)));

    for (object, checksum) in bucket.state().objects.values_mut().zip(checksums) {
        object.checksum = Some(format!("AAAAAA{}", &checksum[6..]));
    }
    assert_eq!(yearbook.json(&["backup", "--check"])["sent_files"], 2);
    assert!(bucket.state().objects.values().all(|own| own.class.is_none() && own.is_ongoing.is_none()));
}

#[test]
fn a_restore_requests_archived_objects_says_how_long_and_finishes_when_run_again() {
    for (prefix, class, hours) in [("y/warcs/", "GLACIER", 5), ("y/", "DEEP_ARCHIVE_ACCESS", 12)] {
        let (bucket, site, yearbook) = Bucket::with_archive(KEYS);
        yearbook.ok(&["backup", PLACE]);
        let before = answers(&yearbook, &site);
        bucket.change(prefix, |object| object.class = Some(class));
        std::fs::remove_dir_all(&yearbook.data).unwrap();
        yearbook.configure(&bucket.settings(KEYS));
        let wait = format!("up to {hours} hours");
        if prefix == "y/" {
            yearbook.fails(&["restore", PLACE], 1, "limit the bucket's lifecycle rule");
            bucket.finish_retrievals();
        }
        (0..2).for_each(|_| yearbook.fails(&["restore", PLACE], 1, &wait));
        assert!(!yearbook.data.join("seeds/main.txt").exists(), "no crawl may start in half an archive");
        bucket.finish_retrievals();
        yearbook.ok(&["restore", PLACE]);
        assert!(yearbook.data.join("seeds/main.txt").exists());
        assert_eq!(answers(&yearbook, &site), before);
    }
}

#[test]
fn a_backup_whose_manifest_was_archived_goes_on_after_one_retrieval() {
    let (bucket, _site, yearbook) = Bucket::with_archive(KEYS);
    yearbook.ok(&["backup", PLACE]);
    bucket.change("", |object| object.class = Some("DEEP_ARCHIVE"));
    yearbook.fails(&["backup"], 1, "up to 12 hours");
    bucket.finish_retrievals();
    yearbook.ok(&["backup"]);
    bucket.change("", |object| object.is_ongoing = None);
    yearbook.ok(&["backup"]);
}

#[test]
fn a_service_that_refuses_checksums_still_gets_its_backup() {
    let (bucket, _site, yearbook) = Bucket::with_archive(KEYS);
    bucket.state().refuses_checksums = true;
    yearbook.ok(&["backup", PLACE]);
    assert_eq!(bucket.0.hits().iter().filter(|hit| hit.headers.contains_key(CHECKSUM)).count(), 1);
}

#[test]
fn versions_that_may_not_be_listed_are_reported_only_if_the_bucket_has_any() {
    let (bucket, site, yearbook) = Bucket::with_archive(KEYS);
    yearbook.ok(&["backup", PLACE]);
    yearbook.ok(&["erase", &site.url("/0"), "--reason", "asked", "--yes"]);
    bucket.state().has_versions = true;
    yearbook.fails(&["erase", &site.url("/1"), "--reason", "asked", "--yes"], 1, "s3:ListBucketVersions");
    assert!(yearbook.ok(&["status"]).contains("keeps old versions"));
}

#[test]
fn temporary_credentials_come_from_the_environment_or_a_role() {
    let (bucket, _site, yearbook) = Bucket::with_archive("");
    let signs_with = |variables: &[(&str, &str)], key: &str, token: Option<&str>| {
        bucket.0.forget_hits();
        let output = run_with(&yearbook, &["backup", PLACE], variables);
        assert_eq!(output.code, 0, "{}", output.err);
        for hit in bucket.0.hits() {
            assert!(hit.headers["authorization"].contains(&format!("Credential={key}/")));
            assert_eq!(hit.headers.get("x-amz-security-token").map(String::as_str), token);
        }
    };
    yearbook.fails(&["backup", PLACE], 2, "S3 needs access_key");
    let session = [("AWS_ACCESS_KEY_ID", "short"), ("AWS_SECRET_ACCESS_KEY", "lived"), ("AWS_SESSION_TOKEN", "token")];
    signs_with(&session, "short", Some("token"));

    let (issuer, expiry) = (Site::new(), "2999-01-01T00:00:00Z");
    let issued =
        |key: &str| json!({"AccessKeyId": key, "SecretAccessKey": "s", "Token": "t", "Expiration": expiry}).to_string();
    let instance = [("AWS_METADATA_ENDPOINT", &*issuer.origin)];
    let failed = run_with(&yearbook, &["backup", PLACE], &instance);
    assert!(failed.err.contains("no credentials for S3 came from AWS_METADATA_ENDPOINT"), "{}", failed.err);
    issuer.page("/latest/api/token", "pass").page("/latest/meta-data/iam/security-credentials/", "role");
    issuer.page("/latest/meta-data/iam/security-credentials/role", issued("instance")).page("/pod", issued("pod"));
    signs_with(&instance, "instance", Some("t"));

    let (file, pod) = (yearbook.file("token", "proof"), issuer.url("/pod"));
    let file = file.to_str().unwrap();
    signs_with(
        &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &pod), ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file)],
        "pod",
        Some("t"),
    );
    issuer.page(
        "/sts*",
        format!(
            "<Response><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>web</AccessKeyId>\
         <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>{expiry}</Expiration>\
         </Credentials></AssumeRoleWithWebIdentityResult></Response>"
        ),
    );
    let sts = issuer.url("/sts");
    signs_with(
        &[("AWS_WEB_IDENTITY_TOKEN_FILE", file), ("AWS_ROLE_ARN", "arn"), ("AWS_ENDPOINT_URL_STS", &sts)],
        "web",
        Some("t"),
    );

    // Another key's token would make this one invalid.
    yearbook.configure(&bucket.settings(KEYS));
    signs_with(&session, "key", None);
    bucket.0.put("/b*", refusal(400, "ExpiredToken"));
    yearbook.fails(&["backup", PLACE], 1, "refuses the session token");
}

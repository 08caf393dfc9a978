//! The command line: wrong input, the control socket and the schedule.

use std::fs;
use std::io::Read;
use std::process::Stdio;
use std::sync::{Arc, Barrier};

use serde_json::Value;

use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook, links, noise, until};

#[test]
fn wrong_input_is_named_before_any_request() {
    let site = Site::new();
    let yearbook = Yearbook::new();
    yearbook.fails(&["crawl"], 2, "the collection main has no seeds");
    yearbook.fails(&["crawl", &site.origin, "htp://campus.test"], 2, "\"htp://campus.test\" is not a web address");
    yearbook.fails(&["serve", &site.origin, "physics"], 2, "\"physics\" is not a web address");
    yearbook.fails(&["crawl", &site.origin, "--collection", "../x"], 2, "cannot be a collection's name");
    yearbook.fails(&["crawl", &site.origin, "--seeds", "absent.txt"], 2, "absent.txt");
    yearbook.fails(&["search", "x", "--from", "2027-13"], 2, "\"2027-13\" is not a date");
    yearbook.fails(&["search", "x", "--from", "2028", "--to", "2027"], 2, "swap the two dates");
    yearbook.fails(&["get", "campus.test", "--at", "01/02/2027"], 2, "\"01/02/2027\" is not a date");
    assert!(!yearbook.data.join("seeds").exists());

    for (setting, says) in [
        ("min_dealy = '1s'", "line 3: unknown field `min_dealy`"),
        ("min_delay = 10", "line 3: expected a time"),
        ("idle_timeout = '0s'", "line 3: expected a time above zero"),
        ("max_size = 'large'", "line 3: expected a size"),
        ("delay_factor = nan", "line 3: expected a number"),
        ("schedule = '0 25 1 * *'", "line 3: \"25\" is wrong for the hour"),
        ("allow_networks = ['10.0.0.0/33']", "line 3: expected a network"),
        ("contact = \"a@b.test\\r\\nX: y\"", "line 3: expected an e-mail address"),
        ("min_delay = '5s'\nmax_delay = '2s'", "line 4: max_delay is less than min_delay"),
        ("[host.'campus.test']\nschedule = 'never'", "line 4: this cannot be set for a host"),
        ("[host.'https://campus.test/']", "line 3: expected a host name"),
        ("exclude = ['regex:(']", "line 3: regex parse error"),
        ("bandwidth = '10Mb'", "line 3: expected a size for each second"),
        ("hours = 'night'", "line 3: expected times of day"),
        ("ca_file = 'yearbook.toml'", "line 3: "),
        ("[host.'*.campus.test']\npassword = 'x'", "line 4: headers and passwords go to one host alone"),
        ("[access]\nreaders = 'all'", "line 4: expected \"local\""),
        ("[access]\npublic_url = 'https://a.test/archive'", "line 4: expected an address with no path"),
        ("[access]\npublic_url = 'https://a.test'\nreplay_url = 'https://A.test/'", "line 5: replay_url must differ"),
        ("[access.header]\nuser = 'Remote-User'\nreader_group = '*'", "line 4: a header is trusted only from a proxy"),
        ("[access.oidc]\nissuer = 'https://a.test'\nclient_id = 'a'", "line 4: nobody would be let in"),
    ] {
        yearbook.write("yearbook.toml", format!("\u{feff}# ours\r\n[crawl]\r\n{setting}\r\n"));
        yearbook.fails(&["crawl", &site.origin], 2, &format!("yearbook.toml, {says}"));
    }
    yearbook.configure("");
    yearbook.write("seeds/main.txt", format!("{}\n\nwww campus test\n", site.origin));
    yearbook.fails(&["crawl"], 2, "main.txt, line 3: \"www campus test\"");
    yearbook.fails(&["serve"], 2, "main.txt, line 3");
    assert_eq!(site.asked(), [""; 0]);
}

#[test]
fn every_command_has_help_with_an_example() {
    let yearbook = Yearbook::new();
    let help = yearbook.ok(&["--help"]);
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|command| *command != "help").collect();
    assert!(commands.len() >= 8);
    for command in commands {
        assert!(yearbook.ok(&[command, "--help"]).contains(&format!("\n  yearbook {command}")), "{command}");
    }
}

#[test]
fn every_command_works_while_the_server_runs_however_deep_the_folder_lies() {
    let site = Site::new();
    let file = noise(1, 300_000);
    site.page("/", links(["file"]) + "welcome").put("/file", Reply::new("application/zip", file.clone()));
    let mut yearbook = Yearbook::new();
    yearbook.data = yearbook.data.join("deep".repeat(30));
    let server = yearbook.serve(&[]);
    // Settings that change later hold for the next crawl.
    yearbook.configure("contact = 'later@campus.test'");

    yearbook.ok(&["crawl", &site.origin]);
    assert!(site.hits()[0].headers["user-agent"].contains("later@campus.test"));
    yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::html("imported"))]);
    assert_eq!(yearbook.run(&["get", &site.url("/file")]).bytes, file);
    assert!(server.get("/search?q=welcome+OR+imported").text().contains("2 results"));
    yearbook.fails(&["captures", "campus.test/absent"], 1, "is not in the archive");
    yearbook.fails(&["serve", "--listen", "127.0.0.1:0"], 1, &format!("already served, at {}", server.origin));
    assert!(yearbook.ok(&["status"]).contains(&server.origin));

    let readings = [&["search", "welcome"][..], &["captures", "campus.test"], &["verify"]];
    let served = readings.map(|words| yearbook.ok(words));
    assert_eq!(server.process.terminate().code, 0);
    assert_eq!(readings.map(|words| yearbook.ok(words)), served);
}

#[test]
fn a_running_crawl_can_be_searched_and_given_more_seeds() {
    let (site, added, released) = (Site::new(), Site::on(2), Arc::new(std::sync::RwLock::new(())));
    let (held, gate) = (released.write().unwrap(), released.clone());
    site.page("/", links(["slow"]) + "early")
        .route("/slow", move |_| gate.read().map(|_| Reply::html("late")).unwrap());
    added.page("/", "added");
    let yearbook = Yearbook::with("idle_timeout = '5m'");
    let first = yearbook.start(&["crawl", &site.origin]);
    until("the crawl is under way", || site.times_asked("/slow") == 1);
    until("the first page is found", || yearbook.found(&["early"]).len() == 1);
    assert_eq!(yearbook.json(&["status"])["warcs"][0]["sealed"], false);

    let second = yearbook.start(&["crawl", &added.origin]);
    until("the new seed is fetched", || added.times_asked("/") == 1);
    drop(held);
    assert_eq!((first.wait().code, second.wait().code), (0, 0));
    assert_eq!(yearbook.found(&["late OR added"]).len(), 2);
    assert_eq!(site.times_asked("/"), 1);
}

#[test]
fn commands_that_start_together_all_succeed() {
    let (yearbook, together) = (Yearbook::new(), Barrier::new(6));
    std::thread::scope(|threads| {
        for command in ["verify", "status", "verify", "status", "verify", "verify"] {
            let (yearbook, together) = (&yearbook, &together);
            threads.spawn(move || {
                together.wait();
                assert!(yearbook.json(&[command]).is_object());
            });
        }
    });
}

#[test]
fn a_server_crawls_what_is_new_or_overdue_once() {
    let (site, news) = (Site::new(), Site::on(2));
    site.page("/", "main");
    news.page("/", "news");
    let yearbook = Yearbook::with("schedule = '@yearly'\n[collection.news]\nschedule = 'never'");
    yearbook.write("seeds/news.txt", &news.origin);
    let serve_until = |crawls: usize, words: &[&str]| {
        let server = yearbook.serve(words);
        until("the crawls end", || server.process.said().matches("finished").count() == crawls);
        let status = yearbook.json(&["status"]);
        server.process.terminate();
        status["collections"].clone()
    };
    let collections = serve_until(2, &[&site.origin]);
    assert!(
        collections[0]["next_run"].as_str().unwrap().ends_with("0101000000") && collections[1]["next_run"].is_null()
    );

    for crawl in fs::read_dir(yearbook.data.join("crawls")).unwrap() {
        let path = crawl.unwrap().path().join("crawl.json");
        let mut summary: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        summary["started"] = "20150601000000".into();
        fs::write(path, summary.to_string()).unwrap();
    }
    let collections = serve_until(1, &[&site.origin]);
    assert_eq!(
        (&collections[0]["last_crawl"]["number"], &collections[1]["last_crawl"]["number"]),
        (&2.into(), &1.into())
    );
    assert!(collections[0]["next_run"].as_str() > collections[0]["last_crawl"]["ended"].as_str());
    assert_eq!((site.times_asked("/"), news.times_asked("/")), (2, 1));
}

#[test]
fn a_command_whose_output_is_not_read_holds_up_no_other() {
    let yearbook = Yearbook::new();
    yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::new("image/png", noise(1, 2_000_000)))]);
    let mut stuck =
        yearbook.command(&["get", "campus.test"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    stuck.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(yearbook.json(&["status"])["captures"], 1);
    assert_eq!(stuck.wait_with_output().unwrap().stdout, noise(1, 2_000_000)[1..]);
}

//! Debian's MediaWiki, whose scripts ask for bundles of modules by addresses that they put together.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use super::HELPER;
use crate::support::browser::Browser;
use crate::support::program::Running;
use crate::support::{Yearbook, prose, until};

const HOME: &str = "/usr/share/mediawiki";

fn wiki(yearbook: &Yearbook) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let (folder, origin) = (yearbook.path("wiki"), format!("http://{address}"));
    let php = |words: &[&str]| {
        let mut command = Command::new("php");
        command.args(words).current_dir(&folder).env("MW_CONFIG_FILE", folder.join("LocalSettings.php"));
        command
    };
    let maintain = |script: &str, words: &[&str]| {
        let output = php(&[&format!("{HOME}/maintenance/{script}.php")]).args(words).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    yearbook.file("wiki/Main Page", "[[Plain]] [[Table]] [[Folded]]");
    yearbook.file("wiki/Plain", format!("{} [[Category:All]]", prose(1)));
    yearbook.file("wiki/Table", "{| class=\"wikitable sortable\"\n! Fee\n|-\n| 2\n|-\n| 1\n|}");
    yearbook.file("wiki/Folded", format!("<div class=\"mw-collapsible\">{}</div>", prose(2)));
    let place = folder.to_str().unwrap();
    maintain(
        "install",
        &[
            "--dbtype=sqlite",
            "--dbpath",
            place,
            "--confpath",
            place,
            "--server",
            &origin,
            "--scriptpath=",
            "--pass=correct-horse-staple",
            "Wiki",
            "admin",
        ],
    );
    let settings = std::fs::read_to_string(folder.join("LocalSettings.php")).unwrap();
    yearbook.file(
        "wiki/LocalSettings.php",
        settings
            + "$wgPingback = false; $wgUseInstantCommons = false; $wgUsePathInfo = false; $wgCacheDirectory = __DIR__;",
    );
    maintain("importTextFiles", &["--overwrite", "Plain", "Table", "Folded", "Main Page"]);
    let server = Running::start(php(&["-d", "opcache.enable_cli=1", "-S", &address, "-t", HOME]));
    until("the wiki listens", || TcpStream::connect(&address).is_ok());
    (server, origin)
}

#[test]
#[ignore = "needs mediawiki, php-cli, php-sqlite3, chromium, chromedriver and the helper"]
fn its_pages_replay_with_no_missing_resource() {
    // Its special pages are a thousand more.
    let yearbook =
        Yearbook::with("browser = true\nexclude = ['regex:Special(:|%3A)|oldid=|api\\.php|action=(edit|info)']");
    let (php, origin) = wiki(&yearbook);
    let mut crawl = yearbook.command(&["crawl", &origin]);
    assert!(crawl.env("PATH", format!("{HELPER}:{}", std::env::var("PATH").unwrap())).status().unwrap().success());
    drop(php);

    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    for (title, sign) in [
        ("Main_Page", "body"),
        ("Table", ".headerSort"),
        ("Plain", "body"),
        ("Folded", ".mw-collapsible-toggle"),
        ("Table&action=history", "body"),
    ] {
        browser.top().open(&format!("{}/web/9999/{origin}/index.php?title={title}", server.origin));
        let missing = "performance.getEntriesByType('resource').filter(entry => entry.responseStatus >= 400).map(entry => entry.name)";
        browser
            .replayed()
            .expect(&format!("{missing}.length > 0 || window.mw?.loader?.getState('mediawiki.page.ready') == 'ready'"));
        // Long enough for what it loads last, and for it to put its modules in local storage.
        std::thread::sleep(std::time::Duration::from_secs(3));
        assert_eq!(browser.evaluate(missing), serde_json::json!([]), "{title}");
        browser.expect(&format!(
            "mw.loader.getState('mediawiki.page.ready') == 'ready' && !!document.querySelector('{sign}')"
        ));
    }
}

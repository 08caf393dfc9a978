//! What one crawl's pages have stored never shows in another's.

use serde_json::json;

use crate::support::browser::{Reader, in_each_browser};
use crate::support::{Reply, Site, Yearbook, links};

/// It lists what each kind of storage holds, and then stores the page's own word there.
const SCRIPT: &str = "(async () => {
    const word = document.title, cache = await caches.open('own');
    const seen = [localStorage.word, sessionStorage.word, document.cookie.slice(5), await (await caches.match('/word'))?.text(),
        (await indexedDB.databases()).map(base => base.name).sort().pop()];
    localStorage.word = sessionStorage.word = word;
    document.cookie = 'word=' + word;
    await cache.put('/word', new Response(word));
    // Two of these are more than the quota.
    localStorage.filling = 'x'.repeat(3e6);
    indexedDB.open(word).onsuccess = () => window.seen = seen.map(each => each ?? '');
})()";

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn pages_share_storage_within_a_crawl_and_with_no_other() {
    let (site, yearbook) = (Site::new(), Yearbook::with("browser = false"));
    site.put("/s.js", Reply::new("text/javascript", SCRIPT));
    for (word, paths) in [("florins", ["/", "/old", "/older"]), ("guilders", ["/", "/new", "/newer"])] {
        for path in paths {
            site.page(path, format!("<title>{word}</title><script src=/s.js></script>{}", links(paths)));
        }
        yearbook.ok(&["crawl", &site.origin]);
    }
    let server = yearbook.serve(&[]);
    let first_capture = |path: &str| {
        let time = yearbook.json(&["captures", &site.url(path)])[0]["timestamp"].take();
        format!("{}/web/{}/{}", server.origin, time.as_str().unwrap(), site.url(path))
    };

    in_each_browser(Reader::NextYearAbroad, |browser| {
        for (path, word) in [("/new", ""), ("/newer", "guilders"), ("/old", ""), ("/older", "florins")] {
            browser.open(&first_capture(path));
            browser.replayed().expect("!!window.seen");
            assert_eq!(browser.evaluate("seen"), json!(vec![word; 5]), "{path}");
        }
    });
}

//! What one crawl's pages have stored never shows in another's.

use serde_json::json;

use crate::support::browser::{Reader, in_each_browser};
use crate::support::warcs::record;
use crate::support::{Reply, Yearbook};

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
    // Each page's name, the fields and the time of its record, and the word that it is to find in storage.
    let visits = [
        ("april", "", "2019-04-01T09:00:00Z", ""),
        ("later", "", "2019-04-01T17:00:00Z", "april"),
        ("march", "", "2019-03-01T09:00:00Z", ""),
        ("evening", "Yearbook-Crawl: one\r\n", "2019-05-01T23:00:00Z", ""),
        ("morning", "Yearbook-Crawl: one\r\n", "2019-05-02T01:00:00Z", "evening"),
        ("again", "Yearbook-Crawl: two\r\n", "2019-05-02T02:00:00Z", ""),
    ];
    let yearbook = Yearbook::new();
    yearbook.import(&visits.map(|(name, fields, time, _)| {
        let page = Reply::html(format!("<title>{name}</title><script>{SCRIPT}</script>"));
        record("response", &format!("http://campus.test/{name}"), time, fields, &page.to_bytes())
    }));
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::NextYearAbroad, |browser| {
        for (name, _, _, word) in visits {
            browser.open(&format!("{}/web/2019/campus.test/{name}", server.origin));
            browser.replayed().expect("!!window.seen");
            assert_eq!(browser.evaluate("seen"), json!(vec![word; 5]), "{name}");
        }
    });
}

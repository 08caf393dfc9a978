//! `spider-crawl URL LIMIT` crawls a site with spider, and prints the status and the URL of each response.
//!
//! It follows `robots.txt`, fetches the files of pages too, and stops after `LIMIT` URLs. spider follows no
//! redirect to a loopback address, so it misses what only a redirect leads to.

use std::process::ExitCode;

use spider::tokio;
use spider::website::Website;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let limit = arguments.get(1).and_then(|limit| limit.parse::<u16>().ok()).filter(|&limit| limit > 0);
    let ([url, _], Some(limit)) = (arguments.as_slice(), limit) else {
        eprintln!("usage: spider-crawl URL LIMIT, where LIMIT is a number of URLs from 1 to 65535");
        return ExitCode::from(2);
    };
    match tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| runtime.block_on(crawl(url, limit))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{url}: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn crawl(url: &str, limit: u16) -> Result<(), Box<dyn std::error::Error>> {
    let mut site = Website::new(url);
    site.with_limit(limit.into()).with_depth(0).with_concurrency_limit(Some(2));
    site.with_respect_robots_txt(true).with_full_resources(true);
    // A channel that can hold the whole crawl drops nothing.
    let mut pages = site.subscribe(usize::from(limit) + 1);
    let printer = tokio::spawn(async move {
        let mut has_content = false;
        while let Ok(page) = pages.recv().await {
            println!("{} {}", page.status_code.as_u16(), page.get_url_final());
            has_content |= page.status_code.is_success();
        }
        has_content
    });
    site.crawl().await;
    site.unsubscribe();
    printer.await?.then_some(()).ok_or("no request succeeded".into())
}

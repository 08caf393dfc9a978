//! FullCalendar, which asks a feed for the weeks that it shows.

use chrono::{Datelike, Months, Utc};
use serde_json::json;

use super::{replay, site_with_packages};
use crate::rendering::crawl;
use crate::support::{Reply, Yearbook};

const PAGE: &str = "<!doctype html><title>Events</title><h1>Events</h1><div id=calendar></div>
    <link rel=stylesheet href=/node_modules/fullcalendar/skeleton.css>
    <script src=/node_modules/temporal-polyfill/global.js></script>
    <script src=/node_modules/fullcalendar/all/global.js></script>
    <script>new FullCalendar.Calendar(calendar, {
        initialView: 'dayGridMonth', headerToolbar: {start: 'title', end: 'prev,next'}, events: '/feed'
    }).render()</script>";

#[test]
#[ignore = "needs chromium, firefox-esr, their drivers, the helper and npm ci"]
fn it_shows_the_month_of_its_capture_and_the_next() {
    let (site, yearbook, day) = (site_with_packages(), Yearbook::new(), Utc::now().date_naive().with_day(20).unwrap());
    let events = [("Colloquium", day), ("Regatta", day + Months::new(1))];
    site.page("/", PAGE).route("/feed?*", move |hit| {
        let asked = Vec::from_iter(url::form_urlencoded::parse(&hit.target.as_bytes()["/feed?".len()..]));
        let bound = |name| asked.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value);
        let shown = events.iter().filter(|(_, day)| (bound("start")..bound("end")).contains(&&*day.to_string()));
        let shown = Vec::from_iter(shown.map(|(title, day)| json!({"title": title, "start": day.to_string()})));
        Reply::new("application/json", json!(shown).to_string())
    });
    crawl(&yearbook, &site);
    events.iter().for_each(|(title, _)| assert_eq!(yearbook.found(&[title]), [site.url("/")], "{title}"));
    replay(&yearbook, site, |browser| {
        for (title, day) in events {
            browser.sees("#calendar", &day.format("%B %Y").to_string());
            browser.sees("#calendar", title);
            browser.click("button[aria-label^=Next]");
        }
    });
}

//! 120 monthly crawls through the real scheduler.

use chrono::{DateTime, Datelike, Months, NaiveDate, TimeDelta, TimeZone, Utc};
use chrono_tz::Europe::Athens;

use super::site_of;
use crate::support::clock::Clock;
use crate::support::hook::Hook;
use crate::support::{Reply, Yearbook, prose, until};

/// 03:30 on the 28th. In March 2027 the clocks skip that time, and in October 2029 they repeat it.
fn slot(month: u32) -> DateTime<Utc> {
    let wall = (NaiveDate::from_ymd_opt(2027, 1, 28).unwrap() + Months::new(month)).and_hms_opt(3, 30, 0).unwrap();
    let placed = |wall| Athens.from_local_datetime(&wall).earliest();
    placed(wall).or_else(|| placed(wall + TimeDelta::minutes(30))).unwrap().to_utc()
}

#[test]
#[ignore = "takes minutes"]
fn ten_years_of_monthly_crawls_outlast_clock_changes_downtime_kills_and_a_dead_host() {
    let (site, department, hook) = (site_of(1, 9), site_of(2, 4), Hook::new());
    let yearbook =
        Yearbook::with(&format!("schedule = '30 3 28 * *'\nretries = 0\n[alerts]\nwebhook = '{}'", hook.url));
    yearbook.write("seeds/main.txt", format!("{}\n{}", site.origin, department.origin));
    let (clock, minutes) = (Clock::new(&yearbook, slot(0)), TimeDelta::minutes);
    let (mut server, mut expected, mut late) = (None, Vec::new(), 0);
    for month in 0..120 {
        site.page("/0", format!("<title>Fees</title>The fee is {} florins", 1000 + month)).forget_hits();
        let is_half_lost = month == 70;
        (4..9).for_each(|page| {
            if is_half_lost {
                site.remove(&format!("/{page}"))
            } else {
                _ = site.page(&format!("/{page}"), prose(1000 + page))
            }
        });
        department.set_down(month >= 40);
        if month == 43 {
            yearbook.write("seeds/main.txt", &site.origin);
        }
        let (is_killed, is_down, has_an_outage) = (month % 11 == 5, month % 13 == 7, month == 90);
        site.put("/3", Reply::html(prose(1003)).after(if is_killed { 600_000 } else { 0 })).set_down(has_an_outage);

        let mut start = slot(month);
        match server.take().filter(|_| !is_down) {
            Some(running) => {
                clock.move_to(start - minutes(3), &running);
                assert_eq!(site.asked(), [""; 0], "month {month} is crawled early");
                clock.move_to(start, server.insert(running));
            }
            None => {
                (start, late) = if is_down { (start + TimeDelta::days(9), late + 1) } else { (start, late) };
                clock.set(start);
                server = Some(clock.serve(&yearbook));
            }
        }
        if is_killed {
            until("the crawl is in the middle", || site.times_asked("/3") == 1);
            drop(server.take());
            site.page("/3", prose(1003));
            server = Some(clock.serve(&yearbook));
        }
        let running = server.as_ref().unwrap();
        if has_an_outage {
            expected.push((start, "failed"));
            hook.await_text("crawl", expected.len());
            site.set_down(false);
            start += minutes(62);
            clock.move_to(start, running);
        }
        expected.push((start, if is_half_lost || (40..43).contains(&month) { "attention" } else { "good" }));
        hook.await_text("crawl", expected.len());

        // Through the hour that may come twice, and now and then back before the slot and through it again.
        site.forget_hits();
        let wanderings: &[i64] = if month % 7 == 3 { &[60, -2000, 1, 5000] } else { &[60] };
        wanderings.iter().for_each(|&offset| clock.move_to(start + minutes(offset), running));
        assert_eq!(running.metric("crawl_running{collection=\"main\"}"), Some(0), "month {month} is crawled twice");
        assert_eq!(site.asked(), [""; 0]);
    }

    let (server, told) = (server.unwrap(), hook.all("crawl"));
    assert_eq!(
        (told.len(), yearbook.data.join("crawls").read_dir().unwrap().count(), hook.all("missed").len()),
        (121, 121, late)
    );
    for ((message, (start, verdict)), number) in told.iter().zip(&expected).zip(1..) {
        assert_eq!(
            (&message["crawl"], &message["verdict"]),
            (&format!("{}-main-{number}", start.format("%F")).into(), &(*verdict).into()),
            "{}",
            message["text"]
        );
    }
    expected.retain(|(_, verdict)| *verdict != "failed");
    for ((start, _), fee) in expected.iter().zip(1000..) {
        let page = server.get(&format!("/web/{}mp_/{}", start.format("%Y%m%d"), site.url("/0"))).text();
        assert!(page.contains(&format!("The fee is {fee} florins")), "{} {}: {page}", start.year(), start.month());
    }
    assert!(yearbook.ok(&["verify"]).contains("all is intact") && hook.all("damage").is_empty());
}

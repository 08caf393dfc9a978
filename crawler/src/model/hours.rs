//! The times of day at which crawling is allowed, in the machine's time zone.

use chrono::{Local, NaiveTime};

/// Ranges that may run over midnight. With none, every hour is allowed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hours(Vec<(NaiveTime, NaiveTime)>);

impl Hours {
    /// `22:00-06:00`, several such with commas between, or `any`.
    pub fn parse(text: &str) -> Option<Self> {
        let time = |text: &str| match text.trim() {
            "24:00" => Some(NaiveTime::MIN),
            text => NaiveTime::parse_from_str(text, "%H:%M").ok(),
        };
        let range = |range: &str| range.split_once(['-', '–']).and_then(|(from, to)| time(from).zip(time(to)));
        if text.trim() == "any" {
            Some(Self::default())
        } else {
            text.split(',').map(range).collect::<Option<_>>().map(Self)
        }
    }

    pub(crate) fn allow_now(&self) -> bool {
        self.0.is_empty() || self.allow(Local::now().time())
    }

    fn allow(&self, time: NaiveTime) -> bool {
        self.0.iter().any(|&(from, to)| if from < to { (from..to).contains(&time) } else { time >= from || time < to })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_may_run_over_midnight() {
        let hours = Hours::parse("22:00-6:00, 12:00 – 13:00").unwrap();
        let allowed: Vec<u32> =
            (0..24).filter(|&hour| hours.allow(NaiveTime::from_hms_opt(hour, 0, 0).unwrap())).collect();
        assert_eq!(allowed, [0, 1, 2, 3, 4, 5, 12, 22, 23]);
        assert!(Hours::parse("00:00-24:00").unwrap().allow(NaiveTime::MIN));
        assert_eq!(Hours::parse("22-6"), None);
    }
}

//! The segments of a video in an MPEG-DASH manifest.

use yearbook_extract::markup::Base;

use super::xml_elements::{XmlElement, walk};
use super::{Discovery, MAX_LINKS};
use crate::model::candidate::Hop;

/// What an element passes on to the representations within it.
#[derive(Clone)]
struct Inherited {
    /// Of the element that stated it.
    depth: usize,
    base: Base,
    template: Option<XmlElement>,
    /// The start times of the segments, if a timeline lists them.
    times: Vec<u64>,
}

pub fn read(xml: &str, base: &Base, found: &mut Discovery) {
    let mut levels = vec![Inherited { depth: 0, base: base.clone(), template: None, times: Vec::new() }];
    let (mut times, mut clock) = (Vec::new(), 0u64);
    // Bounds the work, however many segments the manifest claims.
    let mut remaining = MAX_LINKS;
    walk(xml, |around, element| {
        let depth = around.len();
        let current = &levels[levels.len() - 1];
        let number = |name| element.get(name).and_then(|value| value.parse::<u64>().ok());
        match element.name.as_str() {
            "s" => {
                clock = number("t").unwrap_or(clock);
                for _ in (0..=number("r").unwrap_or(0)).take(remaining) {
                    times.push(clock);
                    clock = clock.saturating_add(number("d").unwrap_or(0));
                    remaining -= 1;
                }
            }
            "segmenttemplate" => {
                levels.push(Inherited {
                    depth,
                    base: current.base.clone(),
                    template: Some(element.clone()),
                    times: std::mem::take(&mut times),
                });
                clock = 0;
            }
            "baseurl" => {
                if let Some(url) = current.base.resolve(&element.text) {
                    if !url.path().ends_with('/') {
                        found.add(&url, Hop::Embed);
                    }
                    remaining = remaining.saturating_sub(current.times.len() / 64);
                    levels.extend((remaining > 0).then(|| Inherited {
                        depth,
                        base: Base::new(&url),
                        ..current.clone()
                    }));
                }
            }
            "segmenturl" | "initialization" => found.resolve(
                &current.base,
                element.get("media").or(element.get("sourceurl")).unwrap_or_default(),
                Hop::Embed,
            ),
            "representation" => {
                for name in segment_names(current, element, around).take(remaining) {
                    found.resolve(&current.base, &name, Hop::Embed);
                    remaining -= 1;
                }
            }
            _ => {}
        }
        while levels.pop_if(|level| level.depth > depth).is_some() {}
    });
}

fn segment_names<'a>(
    inherited: &'a Inherited,
    representation: &'a XmlElement,
    around: &[XmlElement],
) -> impl Iterator<Item = String> + use<'a> {
    let stated = |name| inherited.template.as_ref().and_then(|template| template.get(name));
    let number = |name, default: f64| stated(name).and_then(|value| value.parse().ok()).unwrap_or(default);
    let length = around
        .iter()
        .rev()
        .find_map(|element| element.get("duration").or(element.get("mediapresentationduration")))
        .map_or(0.0, seconds);
    let counted = (length * number("timescale", 1.0) / number("duration", f64::INFINITY)).ceil() as usize;
    let (count, first) =
        (if inherited.times.is_empty() { counted } else { inherited.times.len() }, number("startnumber", 1.0) as u64);
    let media = stated("media").into_iter().flat_map(move |pattern| (0..count).map(move |index| (pattern, index)));
    stated("initialization").map(|pattern| (pattern, 0)).into_iter().chain(media).map(move |(pattern, index)| {
        // Between dollars stand names, such as `Number%05d`.
        let filled = |(part, position): (&str, usize)| {
            let (name, width) = part
                .split_once("%0")
                .map_or((part, 0), |(name, width)| (name, width.trim_end_matches('d').parse().unwrap_or(0).min(20)));
            match name {
                _ if position % 2 == 0 => part.into(),
                "Number" => format!("{:0width$}", first.saturating_add(index as u64)),
                "Time" => format!("{:0width$}", inherited.times.get(index).unwrap_or(&0)),
                "RepresentationID" => representation.get("id").unwrap_or_default().into(),
                "Bandwidth" => format!("{:0>width$}", representation.get("bandwidth").unwrap_or_default()),
                _ => "$".into(),
            }
        };
        pattern.split('$').zip(0..).map(filled).collect::<String>()
    })
}

/// `PT1H2M3.5S`
fn seconds(duration: &str) -> f64 {
    let parts = duration.split_once('T').map_or("", |(_, time)| time).split_inclusive(['H', 'M', 'S']);
    let value = |part: &str| {
        [('H', 3600.0), ('M', 60.0), ('S', 1.0)]
            .iter()
            .find_map(|(unit, size)| Some(part.strip_suffix(*unit)?.parse::<f64>().ok()? * size))
    };
    parts.filter_map(value).sum()
}

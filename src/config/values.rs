//! The kinds of value in the settings. Each is checked as it is read, so that an error points at its line.

use std::time::Duration;

use bytesize::ByteSize;
use ipnet::IpNet;
use lettre::message::{Mailbox, Mailboxes};
use serde::Deserialize;
use toml::Value;
use url::Url;
use yearbook_crawler::model::host_policy::{BrowserUse, Robots};
use yearbook_crawler::model::hours::Hours;
use yearbook_crawler::model::patterns::Pattern;
use yearbook_crawler::model::proxy::ProxyChoice;
use yearbook_search_ui::access::settings::Readers;
use yearbook_search_ui::layout::brand::Colour;

use crate::config::schedule::Schedule;

const MAX_DURATION: Duration = Duration::from_secs(30 * 24 * 3600);

/// Declares a value that is read from TOML by a function, whose `None` gives the message.
macro_rules! value {
    ($name:ident($kind:ty), $expected:literal, $read:expr) => {
        #[derive(Clone, Debug, Deserialize)]
        #[serde(try_from = "Value")]
        pub struct $name(pub $kind);

        impl TryFrom<Value> for $name {
            type Error = &'static str;

            fn try_from(value: Value) -> Result<Self, Self::Error> {
                let read: fn(&Value) -> Option<$kind> = $read;
                read(&value).map(Self).ok_or(concat!("expected ", $expected))
            }
        }
    };
}

value!(
    Delay(Duration),
    "a time of at most 30 days, in quotes and with its unit, such as \"500ms\", \"10s\" or \"1m\"",
    duration
);
value!(
    Timeout(Duration),
    "a time above zero and of at most 30 days, in quotes and with its unit, such as \"30s\" or \"1h\"",
    |value| { duration(value).filter(|time| !time.is_zero()) }
);
value!(SizeOrZero(u64), "a size in quotes and with its unit, such as \"500MB\" or \"2GB\"", size);
value!(Size(u64), "a size above zero, in quotes and with its unit, such as \"500MB\" or \"4GB\"", |value| size(value)
    .filter(|&bytes| bytes > 0));
value!(Factor(f64), "a number from 0 to 1000", |value| {
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|factor| (0.0..=1000.0).contains(factor))
});
value!(Retries(u32), "a whole number from 0 to 100", |value| value
    .as_integer()?
    .try_into()
    .ok()
    .filter(|&count| count <= 100));
value!(Connections(usize), "a whole number from 1 to 1000", |value| value
    .as_integer()?
    .try_into()
    .ok()
    .filter(|count| (1..=1000).contains(count)));
value!(Network(IpNet), "a network such as \"10.0.0.0/8\", or one address", |value| {
    let text = value.as_str()?.trim();
    text.parse().ok().or_else(|| Some(text.parse::<std::net::IpAddr>().ok()?.into()))
});
value!(Contact(String), "an e-mail address or a URL in plain ASCII, such as \"mailto:archive@example.edu\"", |value| {
    let text = value.as_str()?.trim();
    (text.len() <= 200 && text.contains(['@', '.']) && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)))
        .then(|| text.into())
});
value!(
    UserAgent(Option<String>),
    "1 to 500 characters of plain ASCII on one line, such as \"ExampleArchive/1.0 (+https://archive.example.edu)\", or \"default\"",
    |value| match value.as_str()?.trim() {
        "default" => Some(None),
        text => ((1..=500).contains(&text.len()) && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)))
            .then(|| Some(text.into())),
    }
);
value!(Count(u64), "a whole number above zero", |value| value.as_integer()?.try_into().ok().filter(|&count| count > 0));
value!(Rate(u64), "a size for each second of at least 1kB, such as \"10MB/s\"", |value| {
    let text = value.as_str()?.trim().trim_end_matches("/s");
    // Networks are sold in bits, and taking those for bytes would be eight times too much.
    size(&text.into()).filter(|&bytes| bytes >= 1000 && text.ends_with('B'))
});
value!(AllowedHours(Hours), "times of day such as \"22:00-06:00\", or \"any\"", |value| Hours::parse(value.as_str()?));
value!(
    Proxy(ProxyChoice),
    "an address such as \"http://proxy.example.edu:3128\", \"environment\" or \"none\"",
    |value| match value.as_str()?.trim() {
        "default" => Some(ProxyChoice::Default),
        "none" => Some(ProxyChoice::Direct),
        "environment" => Some(ProxyChoice::Environment),
        text =>
            ProxyChoice::address(text).filter(|url| matches!(url.scheme(), "http" | "https")).map(ProxyChoice::Address),
    }
);
value!(Engine(Url), "an address such as \"https://wayback.example.edu/campus\"", |value| {
    Url::parse(value.as_str()?.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none())
});
value!(Nodes(Vec<Url>), "an address such as \"https://search.example.edu:9200\", or a list of them", |value| {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
    all.map(|one| Some(Engine::try_from(one.clone()).ok()?.0).filter(|url| url.fragment().is_none()))
        .collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty())
});
value!(IndexName(String), "a name of lower-case letters, digits, - and _, such as \"yearbook\"", |value| {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    let name = value.as_str().filter(|name| name.len() <= 100 && name.chars().all(is_plain))?;
    name.starts_with(char::is_alphanumeric).then(|| name.into())
});
value!(Shards(u32), "a number from 1 to 1024", |value| value
    .as_integer()
    .filter(|count| (1..=1024).contains(count))?
    .try_into()
    .ok());
value!(Paint(Colour), "a colour in hexadecimal, such as \"#7a1f3d\"", |value| value.as_str()?.parse().ok());
value!(Hook(Url), "an address such as \"https://chat.example.edu/hooks/…\"", |value| {
    Url::parse(value.as_str()?.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
});
value!(Authority(Url), "an address such as \"https://tsa.example.edu\"", |value| Some(
    Hook::try_from(value.clone()).ok()?.0
));
value!(Sender(Mailbox), "an e-mail address, such as \"archive@example.edu\"", |value| value
    .as_str()?
    .trim()
    .trim_start_matches("mailto:")
    .parse()
    .ok());
value!(
    Recipients(Vec<Mailbox>),
    "an e-mail address, or a list such as [\"it@example.edu\", \"archivist@example.edu\"]",
    |value| {
        let one = |value: &Value| {
            Some(
                value
                    .as_str()?
                    .trim()
                    .trim_start_matches("mailto:")
                    .replace(';', ",")
                    .parse::<Mailboxes>()
                    .ok()?
                    .into_iter(),
            )
        };
        let all = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .map(one)
            .collect::<Option<Vec<_>>>()?;
        Some(all.into_iter().flatten().collect::<Vec<_>>()).filter(|all| !all.is_empty())
    }
);
value!(Server((String, Option<u16>)), "a host, with any port, such as \"smtp.example.edu:587\"", |value| {
    let url = Url::parse(&format!("smtp://{}", value.as_str()?.trim().trim_start_matches("smtp://"))).ok()?;
    let host = url.host_str().filter(|host| !host.is_empty() && url.path().is_empty() && url.username().is_empty())?;
    Some((host.trim_matches(['[', ']']).into(), url.port()))
});
value!(
    Admitted(Readers),
    "\"local\", \"staff\", \"anyone\", or a list of networks such as [\"10.0.0.0/8\"]",
    |value| {
        let network = |value: &Value| Network::try_from(value.clone()).ok().map(|network| network.0);
        match value.as_str().map(|word| word.trim().to_lowercase()).as_deref() {
            Some("local") => Some(Readers::Local),
            Some("staff") => Some(Readers::Staff),
            Some("anyone") => Some(Readers::Anyone),
            Some(_) => Some(Readers::Networks(vec![network(value)?])),
            None => value.as_array()?.iter().map(network).collect::<Option<_>>().map(Readers::Networks),
        }
    }
);
value!(Site(Url), "an address with no path, such as \"https://archive.example.edu\"", |value| {
    Engine::try_from(value.clone())
        .ok()
        .map(|site| site.0)
        .filter(|url| url.as_str() == url.origin().ascii_serialization() + "/")
});
value!(
    Issuer(String),
    "the provider's https address, just as it gives it, such as \"https://login.example.edu\"",
    |value| {
        let url = Engine::try_from(value.clone()).ok()?.0;
        let is_local = url.host_str().is_some_and(|host| {
            host == "localhost"
                || host.trim_matches(['[', ']']).parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
        });
        (url.scheme() == "https" || is_local).then_some(value.as_str()?.trim().into())
    }
);
value!(Browser(BrowserUse), "\"auto\", \"always\", true or false", |value| {
    match value
        .as_bool()
        .map(|flag| flag.to_string())
        .or(value.as_str().map(|word| word.trim().to_lowercase()))?
        .as_str()
    {
        "false" => Some(BrowserUse::Off),
        "auto" => Some(BrowserUse::Auto),
        "true" => Some(BrowserUse::On),
        "always" => Some(BrowserUse::Always),
        _ => None,
    }
});
value!(HeaderName(String), "the name of a header, such as \"X-Remote-User\"", |value| {
    let name = value.as_str()?.trim();
    (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)))
        .then(|| name.to_lowercase())
});
value!(Cycle(Option<Duration>), "a time of at least 1 day, such as \"30d\", or \"never\"", |value| match value
    .as_str()?
    .trim()
{
    "never" => Some(None),
    text => humantime::parse_duration(&text.to_lowercase()).ok().filter(|time| time.as_secs() >= 24 * 3600).map(Some),
});

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Flag(pub bool);

#[derive(Deserialize)]
#[serde(transparent)]
pub struct RobotsChoice(pub Robots);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CronSchedule(pub Schedule);

impl TryFrom<String> for CronSchedule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct UrlPattern(pub Pattern);

impl TryFrom<String> for UrlPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Pattern::parse(&text).map(Self)
    }
}

fn duration(value: &Value) -> Option<Duration> {
    match value {
        Value::Integer(0) => Some(Duration::ZERO),
        // To the parser, a capital M is a month.
        _ => {
            humantime::parse_duration(&value.as_str()?.trim().to_lowercase()).ok().filter(|time| *time <= MAX_DURATION)
        }
    }
}

fn size(value: &Value) -> Option<u64> {
    match value {
        Value::Integer(0) => Some(0),
        _ => Some(value.as_str()?.trim())
            .filter(|text| text.ends_with(char::is_alphabetic))?
            .parse()
            .ok()
            .map(|ByteSize(bytes)| bytes),
    }
}

//! Times, durations, sizes and other quantities as people type them on a command line.

use std::{net::IpAddr, time::Duration};

use bytesize::{ByteSize, PIB};
use ipnet::IpNet;
use jiff::tz::TimeZone;
use spoor_api::time::{TimeError, parse_period};
use spoor_model::Window;
pub use spoor_model::duration_or_zero;
use url::Url;

fn period(text: &str) -> Result<Window, TimeError> {
    parse_period(text, crate::now_ms(), &TimeZone::system())
}

/// Reads a flag's time, in the local zone unless it has one. There is no data from before 1970.
pub fn time(text: &str) -> Result<i64, TimeError> {
    period(text).map(|period| period.from_ms.max(0))
}

/// Like [`time`], for the end of a window, which takes in all of a day.
pub fn end(text: &str) -> Result<i64, TimeError> {
    period(text).map(|period| period.to_ms.max(0))
}

/// Like [`time`], for the start of a window, which may also be 0.
pub fn start(text: &str) -> Result<i64, TimeError> {
    time(text).or_else(TimeError::or_beginning)
}

/// An empty variable names none.
pub fn network(text: &str) -> Result<Option<IpNet>, &'static str> {
    let parse = |text: &str| text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let given = Some(text.trim()).filter(|text| !text.is_empty());
    given.map(parse).transpose().map_err(|_| "expected an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}

/// An address that others may be shown.
pub fn bare_url(text: &str) -> Result<Url, &'static str> {
    let is_bare = |url: &Url| url.query().or(url.fragment()).or(url.password()).is_none() && url.username().is_empty();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url));
    url.ok_or("must be an address such as https://example.org/, with no password, `?` or `#`")
}

/// A length of time in its largest unit that leaves two or more.
pub fn span(millis: u64) -> String {
    match millis / 1000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// A duration of at least a millisecond.
pub fn duration(text: &str) -> Result<Duration, String> {
    Some(duration_or_zero(text)?).filter(|duration| duration.as_millis() > 0).ok_or("must be at least 1ms".into())
}

/// How long history is kept. Months that were read as minutes would remove all of it for good.
pub fn retention(text: &str) -> Result<Duration, String> {
    if text.trim_end().ends_with(['m', 'M']) && !duration(text).is_ok_and(|age| age.as_secs() >= 86_400) {
        return Err("m could be minutes or months: write 180d for six months, or 6min for six minutes".into());
    }
    duration(text)
}

pub fn size(text: &str) -> Result<usize, String> {
    // `256M` is binary to some programs and decimal to others, so a unit has to be written out.
    match text.parse().ok().filter(|_| text.trim_end().ends_with(|c| matches!(c, '0'..='9' | 'b' | 'B'))) {
        Some(ByteSize(bytes @ 1..=PIB)) => Ok(bytes as usize),
        Some(_) => Err("must be from 1B to 1024TiB".into()),
        None => Err("expected a size such as 4096, 512KiB, 256MiB or 2GB".into()),
    }
}

/// A whole number of things.
pub fn count<T: TryFrom<u32>>(text: &str) -> Result<T, String> {
    let count = text.parse().ok().filter(|count: &u32| (1..=100_000_000).contains(count));
    count.and_then(|count| count.try_into().ok()).ok_or("must be from 1 to 100000000".into())
}

pub fn positive(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("must be a number above 0".into())
}

/// The settings that result when none of their flags is given.
pub fn defaults<T: clap::Args>() -> T {
    let matches = T::augment_args(clap::Command::new("spoor")).get_matches_from(["spoor"]);
    T::from_arg_matches(&matches).expect("each flag has a default")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit() {
        assert_eq!(duration("250ms"), Ok(Duration::from_millis(250)));
        assert_eq!(duration("1.5h"), Ok(Duration::from_secs(5400)));
        for (text, seconds) in
            [("130s", 130), ("30m", 1800), ("30 min", 1800), ("6H", 21_600), ("90d", 7_776_000), ("1.5d", 129_600)]
        {
            assert_eq!(duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        assert_eq!(duration_or_zero("0"), Ok(Duration::ZERO));
        for bad in ["60", "", "s", "-1s", "0s", "1e9d", "99999d", "6M", "6mo", "1y"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn sizes_are_binary_or_decimal() {
        assert_eq!(size("256MiB"), Ok(256 << 20));
        assert_eq!(size("2 gb"), Ok(2_000_000_000));
        assert_eq!(size("4096"), Ok(4096));
        assert!(size("0").is_err() && size("1M").is_err());
    }
}
